import { useQuery } from "@tanstack/react-query";
import { Globe, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, body } from "@/api/client";
import type { SearchSettings, WebSearchView } from "@/api/schema";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Field, type ReadField, Segments, SelectField } from "@/ui/Form";
import { Loaded } from "@/ui/states";
import { TOOLS, useTools } from "./tools";

type Backend = SearchSettings["backend"];
const BACKENDS: Record<Backend, string> = { searxng: "SearXNG", tavily: "Tavily", mcp: "An MCP tool" };

export function WebSearch() {
  const query = useQuery({ queryKey: [...TOOLS, "search"], queryFn: () => body(api.GET("/api/tools/web-search")) });
  const [asking, ask] = useState<"edit" | "remove">();
  const onClose = () => ask(undefined);
  return (
    <Section title="Web search" about="Lets agents look up what is current, and name their sources.">
      <Loaded query={query}>
        {({ backend, url, tool }) => (
          <Items>
            <Item
              icon={Globe}
              title={backend ? BACKENDS[backend] : "Not set up"}
              badge={backend && <span className="badge good">On</span>}
              detail={backend ? (url ?? tool ?? "With your saved key") : "Use SearXNG, Tavily or an MCP server’s tool."}
              actions={
                <>
                  <Button aria-label={`${backend ? "Change" : "Set up"} web search`} onClick={() => ask("edit")}>
                    {backend ? "Change" : "Set up"}
                  </Button>
                  {backend && <IconButton icon={Trash2} label="Turn off web search" onClick={() => ask("remove")} />}
                </>
              }
            />
          </Items>
        )}
      </Loaded>
      {asking === "edit" && query.data && <SearchDialog saved={query.data} onClose={onClose} />}
      {asking === "remove" && (
        <FormDialog
          title="Turn off web search?"
          action="Turn off"
          danger
          onClose={onClose}
          changes={[TOOLS]}
          submit={() => api.DELETE("/api/tools/web-search")}
        >
          <p>Its address and key are forgotten.</p>
        </FormDialog>
      )}
    </Section>
  );
}

function SearchDialog({ saved, onClose }: { saved: WebSearchView; onClose: () => void }) {
  const [backend, setBackend] = useState(saved.backend ?? "searxng");
  const tools = useTools().data?.filter(({ source }) => source !== "built-in");
  const save = (field: ReadField) =>
    api.PUT("/api/tools/web-search", {
      body: { backend, url: field("url") || null, api_key: field("api_key") || null, tool: field("tool") || null },
    });
  return (
    <FormDialog title="Web search" action="Save" onClose={onClose} changes={[TOOLS]} submit={save}>
      <Segments
        label="Backend"
        options={Object.entries(BACKENDS) as [Backend, string][]}
        value={backend}
        onChange={setBackend}
      />
      {backend === "searxng" && (
        <Field
          label="URL"
          name="url"
          type="url"
          required
          placeholder="https://search.example.com"
          defaultValue={(saved.backend === backend && saved.url) || ""}
          hint="The instance must allow the json format."
        />
      )}
      {backend === "tavily" && <Field label="API key" name="api_key" type="password" required />}
      {backend === "mcp" && (
        <SelectField
          label="Tool"
          name="tool"
          required
          defaultValue={saved.tool ?? ""}
          hint="Any tool that takes one required string."
        >
          <option value="">{tools?.length ? "Choose a tool" : "Add an MCP server first"}</option>
          {tools?.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </SelectField>
      )}
    </FormDialog>
  );
}
