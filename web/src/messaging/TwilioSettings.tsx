import { useQuery } from "@tanstack/react-query";
import { RadioTower, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, body } from "@/api/client";
import type { TwilioView } from "@/api/schema";
import { CodeBlock } from "@/markdown/CodeBlock";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Field } from "@/ui/Form";
import { Loaded } from "@/ui/states";
import { PHONES } from "./PhoneSettings";

const PATH = "/api/operator/twilio";
const TWILIO = ["twilio"];

export function TwilioSettings() {
  const query = useQuery({ queryKey: TWILIO, queryFn: () => body(api.GET(PATH)) });
  return (
    <Section
      title="Twilio"
      about="Lets every user text their assistant by SMS or WhatsApp. This account pays for the texts."
    >
      <Loaded query={query}>{(saved) => <Account saved={saved} />}</Loaded>
    </Section>
  );
}

function Account({ saved }: { saved: TwilioView }) {
  const { account_sid, sms_number, whatsapp_number, public_url, webhook_url } = saved;
  const [doing, setDoing] = useState<"editing" | "removing">();
  const dialog = { onClose: () => setDoing(undefined), changes: [TWILIO, PHONES] };
  const numbers = [sms_number && `SMS ${sms_number}`, whatsapp_number && `WhatsApp ${whatsapp_number}`];
  return (
    <Items>
      <Item
        icon={RadioTower}
        title="Twilio account"
        detail={numbers.filter(Boolean).join(" · ") || "Not set up"}
        actions={
          <>
            <Button onClick={() => setDoing("editing")}>{account_sid ? "Edit" : "Set up"}</Button>
            {account_sid && <IconButton icon={Trash2} label="Remove Twilio" onClick={() => setDoing("removing")} />}
          </>
        }
      >
        {account_sid && <CodeBlock wrapped caption="Have Twilio POST incoming messages to" code={webhook_url} />}
        {doing === "editing" && (
          <FormDialog
            title="Twilio account"
            action="Save"
            {...dialog}
            submit={(field) =>
              api.PUT(PATH, {
                body: {
                  account_sid: field("sid"),
                  auth_token: field("token") || null,
                  sms_number: field("sms") || null,
                  whatsapp_number: field("whatsapp") || null,
                  public_url: field("url") || null,
                },
              })
            }
          >
            <Field label="Account SID" name="sid" placeholder="AC…" defaultValue={account_sid ?? ""} required />
            <Field
              label="Auth token"
              name="token"
              type="password"
              hint={account_sid && "Leave it empty to keep the saved one."}
              required={!account_sid}
            />
            <div className="pair">
              <Field label="SMS number" name="sms" type="tel" defaultValue={sms_number ?? ""} />
              <Field label="WhatsApp number" name="whatsapp" type="tel" defaultValue={whatsapp_number ?? ""} />
            </div>
            <Field
              label="Public address"
              name="url"
              type="url"
              placeholder="https://parley.example.com"
              defaultValue={public_url ?? ""}
              hint="Only if Twilio reaches Parley through a tunnel or a proxy."
            />
          </FormDialog>
        )}
        {doing === "removing" && (
          <FormDialog title="Remove Twilio?" action="Remove" danger {...dialog} submit={() => api.DELETE(PATH)}>
            <p>Its token is forgotten, and nobody’s texts are answered.</p>
          </FormDialog>
        )}
      </Item>
    </Items>
  );
}
