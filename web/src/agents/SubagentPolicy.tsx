import type { NewAgent } from "@/api/schema";
import { useProviders } from "@/providers/providers";
import { Checkbox, Checkboxes, SelectField } from "@/ui/Form";

type Policy = Pick<NewAgent, "subagent_model" | "subagent_models">;

export function SubagentPolicy({ policy, onChange }: { policy: Policy; onChange: (change: Policy) => void }) {
  const { subagent_model: usual, subagent_models: allowed } = policy;
  const providers = useProviders().data?.filter(({ configured }) => configured) ?? [];
  const catalog = providers.flatMap(({ models }) => models.map(({ id }) => id));
  const allow = (models: (string | null | undefined)[]) => [...new Set(models.flatMap((model) => model || []))];
  return (
    <>
      <SelectField
        label="Subagent model"
        hint="For delegated tasks, once delegate_agent_task is granted in Tools."
        value={usual ?? ""}
        onChange={({ target: { value } }) =>
          onChange({ subagent_model: value || null, subagent_models: allowed && allow([...allowed, value]) })
        }
      >
        <option value="">Automatic</option>
        {usual && !catalog.includes(usual) && <option>{usual}</option>}
        {providers.map((provider) => (
          <optgroup key={provider.id} label={provider.name}>
            {provider.models.map(({ id }) => (
              <option key={id}>{id}</option>
            ))}
          </optgroup>
        ))}
      </SelectField>
      <Checkbox
        label="Subagents may use any model of the chat’s provider"
        checked={!allowed}
        onChange={({ target }) => onChange({ subagent_models: target.checked ? null : allow([usual]) })}
      />
      {allowed && (
        <Checkboxes legend="Models that subagents may use">
          {allow([...catalog, ...allowed]).map((model) => (
            <Checkbox
              key={model}
              label={model}
              checked={allowed.includes(model)}
              disabled={model === usual}
              onChange={({ target }) =>
                onChange({
                  subagent_models: target.checked ? [...allowed, model] : allowed.filter((other) => other !== model),
                })
              }
            />
          ))}
        </Checkboxes>
      )}
    </>
  );
}
