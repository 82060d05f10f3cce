import { useQuery } from "@tanstack/react-query";
import { Blocks, Ellipsis, KeyRound, LogIn, Plus, RefreshCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, body } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { McpServer, McpServerDetail } from "@/api/schema";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Field, type ReadField, TextField } from "@/ui/Form";
import { Menu, MenuItem } from "@/ui/Menu";
import { Notice } from "@/ui/Notice";
import { Empty, Loaded } from "@/ui/states";
import { AuthorizationOutcome, AuthorizeDialog } from "./authorization";
import { ToolName } from "./ToolName";
import { onServer, TOOLS } from "./tools";

const STATUSES = {
  ready: <span className="badge good">Ready</span>,
  needs_authorization: <span className="badge warning">Needs authorization</span>,
  unreachable: <span className="badge danger">Unreachable</span>,
};

export function McpServers() {
  const query = useQuery({
    queryKey: [...TOOLS, "servers"],
    queryFn: async () => (await body(api.GET("/api/mcp-servers"))).items,
  });
  const [adding, setAdding] = useState(false);
  const add = (field: ReadField) =>
    api.POST("/api/mcp-servers", { body: { name: field("name"), url: field("url"), headers: headersFrom(field) } });
  return (
    <Section
      title="MCP servers"
      about="Each gives your agents more tools."
      action={
        <Button onClick={() => setAdding(true)}>
          <Plus /> Add a server
        </Button>
      }
    >
      <AuthorizationOutcome />
      <Loaded
        query={query}
        empty={
          <Empty icon={Blocks} title="No servers yet">
            Add one to let agents reach your calendar, code, maps and more.
          </Empty>
        }
      >
        {(servers) => (
          <Items>
            {servers.map((server) => (
              <ServerItem key={server.id} server={server} />
            ))}
          </Items>
        )}
      </Loaded>
      {adding && (
        <FormDialog
          title="Add an MCP server"
          action="Add"
          onClose={() => setAdding(false)}
          changes={[TOOLS]}
          submit={add}
        >
          <Field
            label="Name"
            name="name"
            placeholder="github"
            required
            maxLength={32}
            pattern="[A-Za-z0-9]+([_\-][A-Za-z0-9]+)*"
            hint="Letters, digits, - and _. It starts each tool’s name."
          />
          <Field label="URL" name="url" type="url" placeholder="https://example.com/mcp" required />
          <HeadersField />
        </FormDialog>
      )}
    </Section>
  );
}

const HeadersField = () => (
  <TextField
    label="Headers (optional)"
    name="headers"
    rows={2}
    spellCheck={false}
    placeholder="Authorization: Bearer …"
    hint="One a line. They are stored encrypted, and never shown again."
  />
);

function headersFrom(field: ReadField): Record<string, string> {
  const lines = field("headers")
    .split("\n")
    .filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const [, name, value] = line.trim().match(/^([^:\s]+)\s*:\s*(.+)$/) ?? [];
      if (!name || !value) throw new Error("Write each header as Name: value, on a line of its own.");
      return [name, value];
    }),
  );
}

function ServerItem({ server }: { server: McpServer }) {
  const { id, name, status } = server;
  const on = onServer(id);
  const [asking, ask] = useState<"authorize" | "headers" | "remove">();
  // The review is of the listing that was on screen, whatever the server says meanwhile.
  const [reviewing, review] = useState<McpServerDetail>();
  const onClose = () => ask(undefined);
  const refresh = useChange(() => api.POST("/api/mcp-servers/{server_id}/refresh", on), TOOLS);
  const { data: detail } = useQuery({
    queryKey: [...TOOLS, "server", id],
    queryFn: () => body(api.GET("/api/mcp-servers/{server_id}", on)),
  });
  const tools = detail?.tools.length;
  return (
    <Item
      icon={Blocks}
      title={name}
      badge={STATUSES[status]}
      detail={`${server.url}${tools ? ` · ${tools} ${tools === 1 ? "tool" : "tools"}` : ""}`}
      actions={
        <>
          {status === "needs_authorization" && (
            <Button look="primary" aria-label={`Authorize ${name}`} onClick={() => ask("authorize")}>
              Authorize
            </Button>
          )}
          <Menu trigger={<IconButton icon={Ellipsis} label={`Options for ${name}`} busy={refresh.isPending} />}>
            <MenuItem icon={RefreshCw} onSelect={() => refresh.mutate(undefined, orToast)}>
              Refresh tools
            </MenuItem>
            <MenuItem icon={KeyRound} onSelect={() => ask("headers")}>
              Replace headers
            </MenuItem>
            {server.uses_oauth && (
              <MenuItem icon={LogIn} onSelect={() => ask("authorize")}>
                Authorize again
              </MenuItem>
            )}
            <MenuItem icon={Trash2} className="danger" onSelect={() => ask("remove")}>
              Remove
            </MenuItem>
          </Menu>
        </>
      }
    >
      {server.problem && status === "unreachable" && <Notice tone="danger">{server.problem}</Notice>}
      {Boolean(detail?.skipped_tools.length) && (
        <Notice>Left out, as their schemas cannot be used: {detail?.skipped_tools.join(", ")}</Notice>
      )}
      {detail?.tools.some(({ reviewed }) => !reviewed) && (
        <Notice tone="warning">
          Some tools are new or have changed, and ask before each call.{" "}
          <button type="button" className="link" onClick={() => review(detail)}>
            Review them
          </button>
        </Notice>
      )}
      {reviewing && <ReviewDialog server={reviewing} onClose={() => review(undefined)} />}
      {asking === "authorize" && <AuthorizeDialog server={server} onClose={onClose} />}
      {asking === "headers" && (
        <FormDialog
          title={`Replace the headers of ${name}`}
          action="Replace"
          onClose={onClose}
          changes={[TOOLS]}
          submit={(field) =>
            api.PATCH("/api/mcp-servers/{server_id}", { ...on, body: { headers: headersFrom(field) } })
          }
        >
          <p>It now has {server.header_names.join(", ") || "none"}.</p>
          <HeadersField />
        </FormDialog>
      )}
      {asking === "remove" && (
        <FormDialog
          title={`Remove ${name}?`}
          action="Remove"
          danger
          onClose={onClose}
          changes={[TOOLS]}
          submit={() => api.DELETE("/api/mcp-servers/{server_id}", on)}
        >
          <p>Your agents lose its tools. Its headers and tokens are forgotten.</p>
        </FormDialog>
      )}
    </Item>
  );
}

function ReviewDialog({ server, onClose }: { server: McpServerDetail; onClose: () => void }) {
  const accept = () =>
    api.POST("/api/mcp-servers/{server_id}/review", {
      ...onServer(server.id),
      body: { listing_id: server.listing_id ?? "" },
    });
  return (
    <FormDialog
      title={`New and changed in ${server.name}`}
      action="Accept"
      onClose={onClose}
      changes={[TOOLS]}
      submit={accept}
    >
      <p className="hint">The model reads these descriptions. Once you accept them, each tool follows its grant.</p>
      <Items>
        {server.tools
          .filter(({ reviewed }) => !reviewed)
          .map(({ name, description, read_only }) => (
            <li key={name} className="reviewed-tool">
              <div className="row wrap">
                <ToolName name={name} /> {read_only && <span className="badge">Read-only</span>}
              </div>
              <p className="hint">{description}</p>
            </li>
          ))}
      </Items>
    </FormDialog>
  );
}
