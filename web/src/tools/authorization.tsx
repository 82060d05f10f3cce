import { useEffect } from "react";
import { api, body } from "@/api/client";
import { useChange } from "@/api/queries";
import type { McpServer } from "@/api/schema";
import { safeUrl } from "@/lib/links";
import { FormDialog } from "@/ui/Dialog";
import { Field, type ReadField } from "@/ui/Form";
import { ErrorNotice, Notice } from "@/ui/Notice";
import { onServer, TOOLS } from "./tools";

/** In this tab's storage, the server that the user left to authorize. */
const AUTHORIZING = "parley.authorizing";
const redirect_uri = `${location.origin}/settings/tools`;

export function AuthorizeDialog({ server, onClose }: { server: McpServer; onClose: () => void }) {
  async function begin(field: ReadField) {
    const request = {
      redirect_uri,
      client_id: field("client_id") || null,
      client_secret: field("client_secret") || null,
    };
    const begun = await body(
      api.POST("/api/mcp-servers/{server_id}/authorization", { ...onServer(server.id), body: request }),
    );
    const url = safeUrl(begun.authorization_url);
    if (!url) throw new Error("The server’s sign-in page is not a web address.");
    sessionStorage.setItem(AUTHORIZING, server.id);
    location.assign(url);
  }
  return (
    <FormDialog title={`Authorize ${server.name}`} action="Continue" onClose={onClose} changes={[]} submit={begin}>
      <p>You will sign in at the server, and then come back here.</p>
      <details>
        <summary className="link">The server needs a registered client</summary>
        <div className="stack client-fields">
          <Field
            label="Client id"
            name="client_id"
            hint={
              <>
                Register it with the redirect URI <code>{redirect_uri}</code>.
              </>
            }
          />
          <Field label="Client secret (optional)" name="client_secret" type="password" />
        </div>
      </details>
    </FormDialog>
  );
}

async function complete([serverId, answer]: [string, URLSearchParams]) {
  const [code, state] = [answer.get("code"), answer.get("state")];
  if (!code || !state)
    throw new Error(`The server did not authorize Parley: ${answer.get("error_description") ?? answer.get("error")}`);
  const request = { ...onServer(serverId), body: { code, state, iss: answer.get("iss") } };
  return await body(api.POST("/api/mcp-servers/{server_id}/authorization/complete", request));
}

/** Hands in the code that the user has come back with, and says how that went. */
export function AuthorizationOutcome() {
  const { mutate, data, error, isPending } = useChange(complete, TOOLS);
  useEffect(() => {
    const serverId = sessionStorage.getItem(AUTHORIZING);
    const answer = new URLSearchParams(location.search);
    if (!serverId || !answer.has("state")) return;
    sessionStorage.removeItem(AUTHORIZING);
    history.replaceState(null, "", location.pathname);
    mutate([serverId, answer]);
  }, [mutate]);
  if (isPending) return <Notice>Finishing the authorization…</Notice>;
  return data ? <Notice tone="good">{data.name} is authorized.</Notice> : <ErrorNotice error={error} />;
}
