import { Bot, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { api } from "@/api/client";
import type { Agent } from "@/api/schema";
import { isChosen } from "@/models/models";
import { useProviders } from "@/providers/providers";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Field, type ReadField, SelectField, TextField } from "@/ui/Form";
import { Loaded } from "@/ui/states";
import { AGENTS, onAgent, useAgents } from "./agents";

export function AgentSettings() {
  const [editing, edit] = useState<{ agent?: Agent }>();
  const [deleting, setDeleting] = useState<Agent>();
  return (
    <Section
      title="Agents"
      about="An agent is a set of instructions and a model. Choose one at the top of a chat."
      action={
        <Button onClick={() => edit({})}>
          <Plus /> New agent
        </Button>
      }
    >
      <Loaded query={useAgents()}>
        {(agents) => (
          <Items>
            {agents.map((agent) => (
              <Item
                key={agent.id}
                icon={Bot}
                title={agent.name}
                badge={
                  <>
                    {agent.id === "default" && <span className="badge good">Default</span>}
                    {agent.model && <span className="badge">{agent.model}</span>}
                  </>
                }
                detail={agent.instructions.slice(0, 300) || "No instructions"}
                actions={
                  <>
                    <Button aria-label={`Edit ${agent.name}`} onClick={() => edit({ agent })}>
                      Edit
                    </Button>
                    {agent.id !== "default" && (
                      <IconButton icon={Trash2} label={`Delete ${agent.name}`} onClick={() => setDeleting(agent)} />
                    )}
                  </>
                }
              />
            ))}
          </Items>
        )}
      </Loaded>
      {editing && <AgentDialog agent={editing.agent} onClose={() => edit(undefined)} />}
      {deleting && (
        <FormDialog
          title={`Delete ${deleting.name}?`}
          action="Delete"
          danger
          onClose={() => setDeleting(undefined)}
          changes={[AGENTS]}
          submit={() => api.DELETE("/api/agents/{agent_id}", onAgent(deleting.id))}
        >
          <p>Its chats stay, and need another agent to go on.</p>
        </FormDialog>
      )}
    </Section>
  );
}

const optionOf = (provider: string | null = null, model: string | null = null) => JSON.stringify({ provider, model });

function AgentDialog({ agent, onClose }: { agent?: Agent; onClose: () => void }) {
  const providers = useProviders().data?.filter(({ configured }) => configured) ?? [];
  const saved = optionOf(agent?.provider, agent?.model);
  const offered = providers.some(
    ({ id, models }) => id === agent?.provider && models.some((model) => model.id === agent.model),
  );
  const [option, setOption] = useState(saved);

  function save(field: ReadField) {
    const temperature = field("temperature") ? Number(field("temperature")) : null;
    const body = {
      name: field("name"),
      instructions: field("instructions"),
      temperature,
      ...(option !== saved && JSON.parse(option)),
    };
    return agent
      ? api.PATCH("/api/agents/{agent_id}", { ...onAgent(agent.id), body })
      : api.POST("/api/agents", { body });
  }

  return (
    <FormDialog
      title={agent ? "Edit agent" : "New agent"}
      action="Save"
      onClose={onClose}
      changes={[AGENTS]}
      submit={save}
    >
      <Field label="Name" name="name" defaultValue={agent?.name} maxLength={200} required />
      <TextField
        label="Instructions"
        name="instructions"
        rows={7}
        defaultValue={agent?.instructions}
        placeholder="How it should answer, and what it should know"
      />
      <SelectField label="Model" value={option} onChange={(event) => setOption(event.target.value)}>
        <option value={optionOf()}>Your default</option>
        {isChosen(agent) && !offered && <option value={saved}>{agent?.model ?? agent?.provider}</option>}
        {providers.map((provider) => (
          <optgroup key={provider.id} label={provider.name}>
            {provider.models.map(({ id }) => (
              <option key={id} value={optionOf(provider.id, id)}>
                {id}
              </option>
            ))}
          </optgroup>
        ))}
      </SelectField>
      <Field
        label="Temperature"
        name="temperature"
        type="number"
        min={0}
        max={2}
        step="any"
        defaultValue={agent?.temperature ?? ""}
        placeholder="The model’s own"
        hint="From 0, the most predictable, to 2."
      />
    </FormDialog>
  );
}
