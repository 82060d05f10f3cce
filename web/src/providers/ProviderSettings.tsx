import { useMutation } from "@tanstack/react-query";
import { Cloud, Plus, Server, Trash2 } from "lucide-react";
import { useState } from "react";
import { api } from "@/api/client";
import { reread } from "@/api/queries";
import type { Provider } from "@/api/schema";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { Dialog, FormDialog } from "@/ui/Dialog";
import { ErrorNotice, Notice } from "@/ui/Notice";
import { Loaded } from "@/ui/states";
import { ProviderForm } from "./ProviderForm";
import { checkProvider, onProvider, PROVIDERS, type Shelf, useProviders } from "./providers";

const ORIGINS = {
  own: "Connected",
  environment: "From the server’s environment",
  shared: "Shared",
  starter: "Built in",
};

export const OwnProviders = () => (
  <Providers
    shelf="/api/providers"
    title="Providers"
    about="Where your replies come from. The first that is connected is your default."
  />
);

export const SharedProviders = () => (
  <Providers
    shelf="/api/operator/providers"
    title="Shared keys"
    about="Every user can spend these, and nobody can read them. A user’s own key comes first."
  />
);

function Providers({ shelf, title, about }: { shelf: Shelf; title: string; about: string }) {
  const query = useProviders(shelf);
  const [editing, edit] = useState<{ provider?: Provider; taken?: string[] }>();
  const add = () => edit({ taken: query.data?.map(({ id }) => id) });
  function close() {
    edit(undefined);
    void reread(PROVIDERS); // Settings that failed their test are saved all the same.
  }
  return (
    <Section
      title={title}
      about={about}
      action={
        <Button onClick={add}>
          <Plus /> Add a server
        </Button>
      }
    >
      <Loaded query={query}>
        {(providers) => (
          <Items>
            {providers.map((provider) => (
              <ProviderItem key={provider.id} shelf={shelf} provider={provider} onEdit={() => edit({ provider })} />
            ))}
          </Items>
        )}
      </Loaded>
      {editing && (
        <Dialog title={editing.provider?.name ?? "Add an OpenAI-compatible server"} onClose={close}>
          <ProviderForm shelf={shelf} {...editing} onDone={close} />
        </Dialog>
      )}
    </Section>
  );
}

function ProviderItem({ shelf, provider, onEdit }: { shelf: Shelf; provider: Provider; onEdit: () => void }) {
  const { id, name, origin, models } = provider;
  const [removing, setRemoving] = useState(false);
  const check = useMutation({ mutationFn: () => checkProvider(id) });
  const own = shelf === "/api/providers";
  const saved = origin === (own ? "own" : "shared");
  const fixed = origin === "starter" || (origin === "environment" && provider.kind === "server");
  const offer = models.length
    ? `${provider.default_model}${models.length > 1 ? ` and ${models.length - 1} more` : ""}`
    : "Ollama, llama.cpp, vLLM, OpenRouter and the like";
  return (
    <Item
      icon={provider.kind === "vendor" ? Cloud : Server}
      title={name}
      badge={origin && <span className="badge good">{ORIGINS[origin]}</span>}
      detail={
        origin === "starter"
          ? "Too small to call tools or to be trusted on facts. Any other provider takes over from it."
          : [provider.base_url, offer].filter(Boolean).join(" · ")
      }
      actions={
        <>
          {origin && own && (
            <Button aria-label={`Test ${name}`} busy={check.isPending} onClick={() => check.mutate()}>
              Test
            </Button>
          )}
          {!fixed && (
            <Button
              aria-label={`${saved ? "Edit" : "Connect"} ${name}`}
              onClick={() => {
                check.reset();
                onEdit();
              }}
            >
              {saved ? "Edit" : "Connect"}
            </Button>
          )}
          {saved && <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => setRemoving(true)} />}
        </>
      }
    >
      {origin && check.isSuccess && <Notice tone="good">{name} works.</Notice>}
      {origin && <ErrorNotice error={check.error} />}
      {removing && (
        <FormDialog
          title={`Remove ${name}?`}
          action="Remove"
          danger
          onClose={() => setRemoving(false)}
          changes={[PROVIDERS]}
          submit={() => api.DELETE(`${shelf}/{provider_id}`, onProvider(id))}
        >
          <p>Its key is forgotten. Chats that use it will need another model.</p>
        </FormDialog>
      )}
    </Item>
  );
}
