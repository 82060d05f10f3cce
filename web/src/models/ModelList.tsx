import { Command } from "cmdk";
import { Brain, Check, Eye, Globe, Search, Wrench } from "lucide-react";
import type { Model, Provider } from "@/api/schema";
import { compact, day, dollars } from "@/lib/format";
import { isTouch } from "@/lib/media";
import { type Choice, isChosen, resolveModel } from "./models";

const CAPABILITIES = [
  ["tool_calling", Wrench, "Tools"],
  ["image_input", Eye, "Vision"],
  ["reasoning", Brain, "Reasoning"],
  ["browser_use", Globe, "Browser"],
] as const;

const containsEveryWord = (value: string, search: string) =>
  Number(
    search
      .toLowerCase()
      .split(/\s+/)
      .every((word) => value.toLowerCase().includes(word)),
  );

interface ModelListProps {
  providers: Provider[];
  choice: Choice;
  fallback?: Choice;
  choose: (provider: string | null, model: string | null) => void;
}

export default function ModelList({ providers, choice, fallback, choose }: ModelListProps) {
  const current = resolveModel(providers, choice, fallback);
  const usual = resolveModel(providers, fallback);
  return (
    <Command
      label="Search models"
      filter={containsEveryWord}
      defaultValue={`${current?.provider.name} ${current?.model}`}
    >
      <div className="row models-search">
        <Search />
        <Command.Input placeholder="Search models" autoFocus={!isTouch()} />
      </div>
      <Command.Empty className="state">{usual ? "No model matches." : "You have no provider yet."}</Command.Empty>
      <Command.List label="Models">
        {isChosen(choice) && usual && (
          <Command.Item value="Use the default" onSelect={() => choose(null, null)}>
            <strong>Use the default</strong>
            <span className="hint">{usual.model}</span>
          </Command.Item>
        )}
        {providers
          .filter((provider) => provider.configured)
          .map((provider) => (
            <Command.Group key={provider.id} heading={provider.name}>
              {provider.models.map((model) => (
                <Command.Item
                  key={model.id}
                  value={`${provider.name} ${model.id}`}
                  onSelect={() => choose(provider.id, model.id)}
                >
                  <ModelFacts model={model} current={provider === current?.provider && model.id === current.model} />
                </Command.Item>
              ))}
            </Command.Group>
          ))}
      </Command.List>
    </Command>
  );
}

function ModelFacts({ model, current }: { model: Model; current: boolean }) {
  const { input_price, output_price, context_length, retires_on } = model;
  return (
    <>
      <span className="row">
        <strong className="clip">{model.id}</strong>
        {current && <Check className="current" role="img" aria-label="In use" />}
        <span className="price">
          {input_price !== null && output_price !== null
            ? `${dollars(input_price)} in · ${dollars(output_price)} out`
            : "No price listed"}
        </span>
      </span>
      {model.description && <span className="hint">{model.description}</span>}
      <span className="row wrap facts">
        {CAPABILITIES.map(
          ([field, Icon, label]) =>
            model[field] && (
              <span key={field}>
                <Icon /> {label}
              </span>
            ),
        )}
        {context_length && <span>{compact(context_length)} context</span>}
        {retires_on && <span className="retiring">Retires {day(`${retires_on}T12:00`)}</span>}
      </span>
    </>
  );
}
