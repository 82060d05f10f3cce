import { useState } from "react";
import { api } from "@/api/client";
import { me, signOut } from "@/auth/session";
import { Section } from "@/settings/parts";
import { Button } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Field } from "@/ui/Form";

export function DeleteAccount() {
  const [asking, ask] = useState(false);
  const { email, id } = me();
  return (
    <Section
      title="Delete your account"
      about="Removes your chats, files, agents, schedules, links and keys for good."
      action={
        <Button look="danger" onClick={() => ask(true)}>
          Delete account
        </Button>
      }
    >
      {asking && (
        <FormDialog
          title="Delete your account?"
          action="Delete everything"
          danger
          onClose={() => ask(false)}
          changes={[]}
          submit={(field) => api.DELETE("/api/me", { params: { query: { confirm: field("confirm") } } })}
          onDone={signOut}
        >
          <p>This cannot be undone. Export first, if there is anything that you want to keep.</p>
          <Field label={`Type ${email ?? id} to confirm`} name="confirm" autoCapitalize="none" required />
        </FormDialog>
      )}
    </Section>
  );
}
