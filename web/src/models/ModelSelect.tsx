import { useProviders } from "@/providers/providers";
import { SelectField } from "@/ui/Form";
import { type Choice, isChosen } from "./models";

interface ModelSelectProps {
  label: string;
  hint?: string;
  /** The name of choosing none. */
  unset: string;
  among: "models" | "image_models";
  choice: Choice;
  onChoose: (choice: Choice) => void;
}

const optionOf = ({ provider = null, model = null }: Choice) => JSON.stringify({ provider, model });

/** The connected providers' models as a form's field. A saved choice that none of them offers is listed too. */
export function ModelSelect({ unset, among, choice, onChoose, ...field }: ModelSelectProps) {
  const providers = useProviders().data?.filter((provider) => provider.configured && provider[among].length) ?? [];
  const offered = providers.some(
    (provider) => provider.id === choice.provider && provider[among].some(({ id }) => id === choice.model),
  );
  return (
    <SelectField {...field} value={optionOf(choice)} onChange={(event) => onChoose(JSON.parse(event.target.value))}>
      <option value={optionOf({})}>{unset}</option>
      {isChosen(choice) && !offered && <option value={optionOf(choice)}>{choice.model ?? choice.provider}</option>}
      {providers.map((provider) => (
        <optgroup key={provider.id} label={provider.name}>
          {provider[among].map(({ id }) => (
            <option key={id} value={optionOf({ provider: provider.id, model: id })}>
              {id}
            </option>
          ))}
        </optgroup>
      ))}
    </SelectField>
  );
}
