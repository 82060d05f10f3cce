import { KeyRound, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, body } from "@/api/client";
import type { ApiKey, IssuedApiKey } from "@/api/schema";
import { me } from "@/auth/session";
import { day } from "@/lib/format";
import { CodeBlock } from "@/markdown/CodeBlock";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { Dialog, FormDialog } from "@/ui/Dialog";
import { Field, type ReadField, SelectField } from "@/ui/Form";
import { Notice } from "@/ui/Notice";
import { Empty, Loaded } from "@/ui/states";
import { KEYS, useKeys } from "./keys";
import { clientSnippets, snippetFor } from "./snippets";

function issue(field: ReadField) {
  const days = Number(field("days"));
  const expires_at = days ? new Date(Date.now() + days * 86_400_000).toISOString() : null;
  return body(
    api.POST("/api/keys", { body: { name: field("name"), scope: field("scope") as ApiKey["scope"], expires_at } }),
  );
}

export function KeySettings() {
  const query = useKeys();
  const [making, setMaking] = useState(false);
  const [issued, setIssued] = useState<IssuedApiKey>();
  const [revoking, setRevoking] = useState<ApiKey>();
  return (
    <>
      <Section
        title="API keys"
        about="For your own programs. A key reaches only your data."
        action={
          <Button onClick={() => setMaking(true)}>
            <Plus /> New key
          </Button>
        }
      >
        <Loaded
          query={query}
          empty={
            <Empty icon={KeyRound} title="No keys yet">
              Make one to call Parley from a script or an app.
            </Empty>
          }
        >
          {(keys) => (
            <Items>
              {keys.map((key) => (
                <Item
                  key={key.id}
                  icon={KeyRound}
                  title={key.name}
                  badge={
                    <>
                      <span className="badge">{key.scope}</span>
                      {key.id === me().key_id && <span className="badge good">This browser</span>}
                    </>
                  }
                  detail={`Ends in ${key.hint} · made ${day(key.created_at)}${key.expires_at ? ` · expires ${day(key.expires_at)}` : ""}`}
                  actions={<IconButton icon={Trash2} label={`Revoke ${key.name}`} onClick={() => setRevoking(key)} />}
                />
              ))}
            </Items>
          )}
        </Loaded>
      </Section>
      <Section title="Send a message from a terminal" about="The reply comes back as server-sent events.">
        <CodeBlock caption="Snippet" language="bash" code={snippetFor("parley_…", "run")} />
      </Section>
      <Section title="Use an OpenAI or Ollama client" about="Give it this base URL, and a key with the scope run.">
        {Object.entries(clientSnippets("parley_…")).map(([caption, code]) => (
          <CodeBlock key={caption} caption={caption} language="python" code={code} />
        ))}
      </Section>
      {making && (
        <FormDialog
          title="New API key"
          action="Make the key"
          onClose={() => setMaking(false)}
          changes={[KEYS]}
          submit={issue}
          onDone={(key) => {
            setMaking(false);
            setIssued(key);
          }}
        >
          <Field label="Name" name="name" placeholder="What will use it" maxLength={200} required />
          <SelectField label="Scope" name="scope" defaultValue="run">
            <option value="read">read: look, and change nothing</option>
            <option value="run">run: also chat</option>
            <option value="admin">admin: also change settings and delete</option>
          </SelectField>
          <SelectField label="Expires" name="days">
            <option value="">Never</option>
            {[7, 30, 90, 365].map((days) => (
              <option key={days} value={days}>
                In {days} days
              </option>
            ))}
          </SelectField>
        </FormDialog>
      )}
      {issued && (
        <Dialog title="Your new key" onClose={() => setIssued(undefined)}>
          <Notice tone="warning">Copy it now. It is never shown again.</Notice>
          <CodeBlock wrapped caption="Key" code={issued.key} />
          <CodeBlock caption="Snippet" language="bash" code={snippetFor(issued.key, issued.scope)} />
          <Button look="primary" onClick={() => setIssued(undefined)}>
            Done
          </Button>
        </Dialog>
      )}
      {revoking && (
        <FormDialog
          title={`Revoke ${revoking.name}?`}
          action="Revoke"
          danger
          onClose={() => setRevoking(undefined)}
          changes={[KEYS]}
          submit={() => api.DELETE("/api/keys/{key_id}", { params: { path: { key_id: revoking.id } } })}
        >
          <p>
            {revoking.id === me().key_id
              ? "This browser uses it, and will be signed out."
              : "Whatever uses it stops working at once."}
          </p>
        </FormDialog>
      )}
    </>
  );
}
