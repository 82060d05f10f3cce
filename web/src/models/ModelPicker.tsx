import { Command } from "cmdk";
import { Brain, Check, ChevronDown, Eye, Globe, Search, Wrench } from "lucide-react";
import { Popover } from "radix-ui";
import { useState } from "react";
import { Link } from "wouter";
import type { Model } from "@/api/schema";
import { compact, day, dollars } from "@/lib/format";
import { isTouch } from "@/lib/media";
import { useProviders } from "@/providers/providers";
import { Button } from "@/ui/Button";
import { Loaded } from "@/ui/states";
import { type Choice, isChosen, resolveModel } from "./models";
import "./models.css";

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

export function ModelPicker({
  choice,
  fallback,
  onChoose,
}: {
  choice: Choice;
  fallback?: Choice;
  onChoose: (choice: Choice) => void;
}) {
  const [open, setOpen] = useState(false);
  const query = useProviders();
  const current = resolveModel(query.data, choice, fallback);
  const usual = resolveModel(query.data, fallback);
  const name = current?.model ?? choice.model ?? (query.data ? "No model" : "Model");

  function choose(provider: string | null, model: string | null) {
    onChoose({ provider, model });
    setOpen(false);
  }

  return (
    <Popover.Root open={open} onOpenChange={setOpen}>
      <Popover.Trigger asChild>
        <Button look="quiet" className="picker" aria-label={`Model: ${name}`}>
          <span className="clip">{name}</span> <ChevronDown />
        </Button>
      </Popover.Trigger>
      <Popover.Content
        className="popover models"
        aria-label="Models"
        align="start"
        sideOffset={4}
        collisionPadding={8}
        onOpenAutoFocus={(event) => isTouch() && event.preventDefault()}
      >
        <Loaded query={query}>
          {(providers) => (
            <Command
              label="Search models"
              filter={containsEveryWord}
              defaultValue={`${current?.provider.name} ${current?.model}`}
            >
              <div className="row models-search">
                <Search />
                <Command.Input placeholder="Search models" />
              </div>
              <Command.Empty className="state">
                {usual ? "No model matches." : "You have no provider yet."}
              </Command.Empty>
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
                          <ModelFacts
                            model={model}
                            current={provider === current?.provider && model.id === current.model}
                          />
                        </Command.Item>
                      ))}
                    </Command.Group>
                  ))}
              </Command.List>
            </Command>
          )}
        </Loaded>
        <div className="row models-foot hint">
          <span className="grow">Prices are per million tokens.</span>
          <Link className="link" href="/settings/providers">
            Providers
          </Link>
        </div>
      </Popover.Content>
    </Popover.Root>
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
