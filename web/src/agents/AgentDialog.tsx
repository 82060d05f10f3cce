import { useState } from "react";
import { api } from "@/api/client";
import type { Agent, NewAgent } from "@/api/schema";
import { ModelSelect } from "@/models/ModelSelect";
import { FormDialog } from "@/ui/Dialog";
import { Field, type ReadField, TextField } from "@/ui/Form";
import { AGENTS, onAgent } from "./agents";
import { SubagentPolicy } from "./SubagentPolicy";

export function AgentDialog({ agent, onClose }: { agent?: Agent; onClose: () => void }) {
  // Only the choices that were changed are sent, since a saved one may name a provider that has lost its key.
  const [changes, setChanges] = useState<Partial<NewAgent>>({});
  const change = (more: Partial<NewAgent>) => setChanges({ ...changes, ...more });
  const shown = { ...agent, ...changes };

  function save(field: ReadField) {
    const temperature = field("temperature") ? Number(field("temperature")) : null;
    const body = {
      name: field("name"),
      instructions: field("instructions"),
      voice_instructions: field("voice_instructions"),
      temperature,
      ...changes,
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
      <ModelSelect label="Model" unset="Your default" among="models" choice={shown} onChoose={change} />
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
      <ModelSelect
        label="Image model"
        unset="Automatic"
        among="image_models"
        hint="It makes the images. If it cannot edit, edits go to OpenAI or xAI."
        choice={{ provider: shown.image_provider, model: shown.image_model }}
        onChoose={({ provider, model }) => change({ image_provider: provider, image_model: model })}
      />
      <TextField
        label="Voice instructions"
        name="voice_instructions"
        rows={3}
        defaultValue={agent?.voice_instructions}
        hint="Added for a reply that is spoken."
      />
      <ModelSelect
        label="Voice model"
        unset="The same as for text"
        among="models"
        choice={{ provider: shown.voice_provider, model: shown.voice_model }}
        onChoose={({ provider, model }) => change({ voice_provider: provider, voice_model: model })}
      />
      <SubagentPolicy policy={shown} onChange={change} />
    </FormDialog>
  );
}
