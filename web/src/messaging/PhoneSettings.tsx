import { useQuery } from "@tanstack/react-query";
import { MessageCircle, Smartphone, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api, body } from "@/api/client";
import type { PhoneView } from "@/api/schema";
import { inNewTab } from "@/lib/links";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Field } from "@/ui/Form";
import { Loaded } from "@/ui/states";

export const PHONES = ["phones"];
const MEDIA = {
  sms: { label: "SMS", icon: Smartphone, link: (number: string) => `sms:${number}?&body=VERIFY` },
  whatsapp: {
    label: "WhatsApp",
    icon: MessageCircle,
    link: (number: string) => `https://wa.me/${number.slice(1)}?text=VERIFY`,
  },
};

export function PhoneSettings() {
  const query = useQuery({ queryKey: PHONES, queryFn: () => body(api.GET("/api/phones")) });
  return (
    <Section title="Phone" about="Text your assistant from a number that you have verified, and it texts back.">
      <Loaded query={query}>
        {({ items }) => (
          <Items>
            {items.map((phone) => (
              <PhoneItem key={phone.medium} phone={phone} />
            ))}
          </Items>
        )}
      </Loaded>
    </Section>
  );
}

function detailOf({ status, number, service_number }: PhoneView): string {
  if (!service_number) return "An operator has not set this up.";
  if (status === "verified") return `Write from ${number} to ${service_number}.`;
  return status === "pending" ? `${number} is waiting for its code.` : "No number";
}

function PhoneItem({ phone }: { phone: PhoneView }) {
  const { medium, status, number, service_number, chat_id } = phone;
  const { label, icon, link } = MEDIA[medium];
  const [doing, setDoing] = useState<"number" | "code" | "removing">();
  const dialog = { onClose: () => setDoing(undefined), changes: [PHONES] };
  const params = { path: { medium } };
  return (
    <Item
      icon={icon}
      title={label}
      badge={status === "verified" && <span className="badge good">Verified</span>}
      detail={detailOf(phone)}
      actions={
        <>
          {chat_id && (
            <Link className="button outline" href={`/chats/${chat_id}`}>
              Open chat
            </Link>
          )}
          {status === "pending" && <Button onClick={() => setDoing("code")}>Enter code</Button>}
          {status === "none" && service_number && (
            <Button aria-label={`Add a number for ${label}`} onClick={() => setDoing("number")}>
              Add a number
            </Button>
          )}
          {number && (
            <IconButton icon={Trash2} label={`Remove your ${label} number`} onClick={() => setDoing("removing")} />
          )}
        </>
      }
    >
      {doing === "number" && (
        <FormDialog
          title={`Your number for ${label}`}
          action="Continue"
          {...dialog}
          submit={(field) => api.PUT("/api/phones/{medium}", { params, body: { number: field("number") } })}
          onDone={() => setDoing("code")}
        >
          <Field
            label="Number"
            name="number"
            type="tel"
            autoComplete="tel"
            hint="With + and its country code."
            required
          />
        </FormDialog>
      )}
      {doing === "code" && service_number && (
        <FormDialog
          title="Verify your number"
          action="Verify"
          {...dialog}
          submit={(field) => api.POST("/api/phones/{medium}/verify", { params, body: { code: field("code") } })}
        >
          <p>
            From {number}, send <strong>VERIFY</strong> by {label} to{" "}
            <a href={link(service_number)} {...inNewTab}>
              {service_number}
            </a>
            . The answer has your code.
          </p>
          <Field
            label="Code"
            name="code"
            inputMode="numeric"
            autoComplete="one-time-code"
            pattern="\s*\d{6}\s*"
            required
          />
        </FormDialog>
      )}
      {doing === "removing" && (
        <FormDialog
          title="Remove this number?"
          action="Remove"
          danger
          {...dialog}
          submit={() => api.DELETE("/api/phones/{medium}", { params })}
        >
          <p>Messages from {number} will get no answer. Its chat is kept.</p>
        </FormDialog>
      )}
    </Item>
  );
}
