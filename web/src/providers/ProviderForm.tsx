import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api } from "@/api/client";
import { changed } from "@/api/queries";
import type { CustomModel, Model, Provider, ProviderSettings } from "@/api/schema";
import { inNewTab } from "@/lib/links";
import { Button } from "@/ui/Button";
import { Checkbox, Checkboxes, Field, Form, type ReadField } from "@/ui/Form";
import { ErrorNotice } from "@/ui/Notice";
import { toast } from "@/ui/toasts";
import { checkProvider, onProvider, PROVIDERS, type Shelf } from "./providers";

const KEY_PAGES: Record<string, string> = {
  openai: "https://platform.openai.com/api-keys",
  xai: "https://console.x.ai",
  nvidia: "https://build.nvidia.com",
};

interface ProviderFormProps {
  shelf: Shelf;
  /** Absent for a server that has no name yet. */
  provider?: Provider;
  /** Ids that a new server may not take. */
  taken?: string[];
  onDone: () => void;
}

/** What was set through the API, and must outlast this form. */
function detailsOf(model?: Model): Partial<CustomModel> {
  if (!model) return {};
  const { context_length, input_price, cached_price, output_price, reasoning, tool_calling } = model;
  return { context_length, input_price, cached_price, output_price, reasoning, tool_calling };
}

/** Saves a provider and tries it at once, so that a wrong key shows here and not in the first chat. */
export function ProviderForm({ shelf, provider, taken = [], onDone }: ProviderFormProps) {
  const vendor = provider?.kind === "vendor";
  const saved = provider?.origin === (shelf === "/api/providers" ? "own" : "shared") ? provider : undefined;
  const keyPage = KEY_PAGES[provider?.id ?? ""];
  const [listed, list] = useState(saved?.models.map(({ id }) => id).join(", ") ?? "");
  const models = [...new Set(listed.split(/[\s,]+/).filter(Boolean))];
  const savedModel = (id: string) => saved?.models.find((model) => model.id === id);

  const connect = useMutation({
    async mutationFn(field: ReadField) {
      const id = provider?.id ?? field("id");
      if (taken.includes(id)) throw new Error(`You already have a provider named ${id}.`);
      const body: ProviderSettings = { api_key: field("api_key") || undefined };
      if (!vendor)
        Object.assign(body, {
          base_url: field("base_url"),
          models: models.map((id) => ({ ...detailsOf(savedModel(id)), id, image_input: Boolean(field(`sees ${id}`)) })),
          transcription_model: field("transcription_model") || null,
        });
      const { data: stored } = await api.PUT(`${shelf}/{provider_id}`, { ...onProvider(id), body });
      // A check uses the caller's own settings where they have some, and would then say nothing of the shared ones.
      const inUse = (await api.GET("/api/providers")).data?.items.find((each) => each.id === id);
      if (inUse?.origin !== stored?.origin)
        return `Saved, but not tested: your own ${inUse?.name} settings come first.`;
      await checkProvider(id).catch((error) =>
        Promise.reject(new Error(`Saved, but it does not work yet. ${error.message}`)),
      );
      return `${stored?.name} works.`;
    },
    async onSuccess(outcome) {
      await changed(PROVIDERS);
      toast(outcome);
      onDone();
    },
  });

  return (
    <Form onSubmit={connect.mutate}>
      {!provider && (
        <Field
          label="Name"
          name="id"
          placeholder="desk"
          required
          pattern="[a-z0-9][a-z0-9_\-]{0,39}"
          hint="Lower-case letters, digits, - and _."
        />
      )}
      {!vendor && (
        <>
          <Field
            label="Base URL"
            name="base_url"
            type="url"
            placeholder="https://example.com/v1"
            defaultValue={saved?.base_url ?? ""}
            required
            hint={
              <>
                An address that is not public HTTPS must be in the server’s <code>PARLEY_TRUSTED_URLS</code>.
              </>
            }
          />
          <Field
            label="Models"
            name="models"
            placeholder="llama3.2, qwen3"
            value={listed}
            onChange={(event) => list(event.target.value)}
            required
            hint="Separated by commas. The first is the default."
          />
          {models.length > 0 && (
            <Checkboxes legend="Models that read images">
              {models.map((id) => (
                <Checkbox key={id} label={id} name={`sees ${id}`} defaultChecked={savedModel(id)?.image_input} />
              ))}
            </Checkboxes>
          )}
          <Field
            label="Transcription model (optional)"
            name="transcription_model"
            placeholder="whisper-1"
            defaultValue={saved?.transcription_model ?? ""}
            hint="For voice input, if the server has /audio/transcriptions."
          />
        </>
      )}
      <Field
        label={vendor ? "API key" : "API key (optional)"}
        name="api_key"
        type="password"
        required={vendor && !saved}
        placeholder={saved?.has_key ? "Leave empty to keep the saved key" : undefined}
        hint={
          <>
            It is stored encrypted, and never shown again.{" "}
            {keyPage && (
              <a href={keyPage} {...inNewTab}>
                Get a key
              </a>
            )}
          </>
        }
      />
      <ErrorNotice error={connect.error} />
      <Button type="submit" look="primary" busy={connect.isPending}>
        {connect.isPending ? "Testing" : "Connect"}
      </Button>
    </Form>
  );
}
