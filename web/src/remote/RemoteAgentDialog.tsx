import { useState } from "react";
import { AGENTS, onAgent } from "@/agents/agents";
import { api, body } from "@/api/client";
import type { Agent } from "@/api/schema";
import { me } from "@/auth/session";
import { CodeBlock } from "@/markdown/CodeBlock";
import { Button } from "@/ui/Button";
import { Dialog, FormDialog } from "@/ui/Dialog";
import { Checkbox, Field, type ReadField } from "@/ui/Form";
import { Notice } from "@/ui/Notice";

export function RemoteAgentDialog({ agent, onClose }: { agent?: Agent; onClose: () => void }) {
  const [madeSecret, setMadeSecret] = useState<string>();

  /** Gives the secret, if Parley made one. */
  async function save(field: ReadField) {
    const given = { name: field("name"), url: field("url"), secret: field("secret") || undefined };
    if (!agent) {
      const path = field("shared") ? "/api/operator/agents" : "/api/agents";
      return (await body(api.POST(path, { body: { ...given, kind: "remote" } }))).secret;
    }
    const path = agent.shared ? "/api/operator/agents/{agent_id}" : "/api/agents/{agent_id}";
    await api.PATCH(path, { ...onAgent(agent.id), body: given });
  }

  if (madeSecret) {
    return (
      <Dialog title="The agent’s secret" onClose={onClose}>
        <Notice tone="warning">Copy it into the agent’s own settings now. It is never shown again.</Notice>
        <CodeBlock wrapped caption="Secret" code={madeSecret} />
        <Button look="primary" onClick={onClose}>
          Done
        </Button>
      </Dialog>
    );
  }
  return (
    <FormDialog
      title={agent ? "Edit remote agent" : "Add a remote agent"}
      action="Save"
      onClose={onClose}
      changes={[AGENTS]}
      submit={save}
      onDone={(secret) => (secret ? setMadeSecret(secret) : onClose())}
    >
      <Field label="Name" name="name" defaultValue={agent?.name} maxLength={200} required />
      <Field
        label="URL"
        name="url"
        type="url"
        defaultValue={agent?.url ?? ""}
        placeholder="https://agent.example.com"
        hint="Parley posts each message to /ask under it."
        required
      />
      <Field
        label="Secret"
        name="secret"
        type="password"
        autoComplete="new-password"
        hint={`Parley sends it as a bearer token. Leave it empty to ${agent ? "keep the saved one" : "have one made"}.`}
      />
      {!agent && me().operator && <Checkbox label="Share it with every user" name="shared" />}
    </FormDialog>
  );
}
