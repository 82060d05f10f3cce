import { useQuery } from "@tanstack/react-query";
import { Trash2, Webhook } from "lucide-react";
import { useState } from "react";
import { api, body } from "@/api/client";
import { me } from "@/auth/session";
import { CodeBlock } from "@/markdown/CodeBlock";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { Dialog, FormDialog } from "@/ui/Dialog";
import { Field } from "@/ui/Form";
import { Notice } from "@/ui/Notice";

export function Webhooks() {
  return (
    <Section
      title="Webhooks"
      about="Parley tells your server of each background message, so that it can send a push notification."
    >
      <Items>
        <WebhookItem path="/api/webhook" title="Your messages" />
        {me().operator && <WebhookItem path="/api/operator/webhook" title="Every user’s messages" />}
      </Items>
    </Section>
  );
}

function WebhookItem({ path, title }: { path: "/api/webhook" | "/api/operator/webhook"; title: string }) {
  const key = ["webhook", path];
  const { data, error } = useQuery({ queryKey: key, queryFn: () => body(api.GET(path)) });
  const [doing, setDoing] = useState<"editing" | "removing">();
  const [secret, setSecret] = useState<string>();
  const close = () => setDoing(undefined);
  const verb = data?.url ? "Edit" : "Set up";
  return (
    <Item
      icon={Webhook}
      title={title}
      detail={data ? (data.url ?? "Not announced") : (error?.message ?? "Loading")}
      actions={
        <>
          <Button aria-label={`${verb}: ${title}`} onClick={() => setDoing("editing")}>
            {verb}
          </Button>
          {data?.url && <IconButton icon={Trash2} label={`Remove: ${title}`} onClick={() => setDoing("removing")} />}
        </>
      }
    >
      {doing === "editing" && (
        <FormDialog
          title="Webhook"
          action="Save"
          onClose={close}
          changes={[key]}
          submit={(field) => body(api.PUT(path, { body: { url: field("url") } }))}
          onDone={(saved) => {
            close();
            setSecret(saved.secret);
          }}
        >
          <Field
            label="URL"
            name="url"
            type="url"
            placeholder="https://example.com/parley"
            defaultValue={data?.url ?? ""}
            hint="Saving makes a new signing secret."
            required
          />
        </FormDialog>
      )}
      {doing === "removing" && (
        <FormDialog
          title="Remove this webhook?"
          action="Remove"
          danger
          onClose={close}
          changes={[key]}
          submit={() => api.DELETE(path)}
        >
          <p>Its secret is forgotten, and messages are no longer announced.</p>
        </FormDialog>
      )}
      {secret && (
        <Dialog title="Your signing secret" onClose={() => setSecret(undefined)}>
          <Notice tone="warning">Copy it now. It is never shown again.</Notice>
          <CodeBlock wrapped caption="Secret" code={secret} />
          <Button look="primary" onClick={() => setSecret(undefined)}>
            Done
          </Button>
        </Dialog>
      )}
    </Item>
  );
}
