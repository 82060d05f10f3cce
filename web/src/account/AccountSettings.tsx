import { useMutation } from "@tanstack/react-query";
import { me } from "@/auth/session";
import { Section } from "@/settings/parts";
import { SharedLinks } from "@/sharing/SharedLinks";
import { ArchivedChats } from "@/transfer/ArchivedChats";
import { ExportSection } from "@/transfer/ExportSection";
import { ImportSection } from "@/transfer/ImportSection";
import { Button } from "@/ui/Button";
import { Form, type ReadField } from "@/ui/Form";
import { ErrorNotice } from "@/ui/Notice";
import { toast } from "@/ui/toasts";
import { DeleteAccount } from "./DeleteAccount";
import { updateProfile } from "./profile";
import { TimeZoneField } from "./TimeZoneField";
import { Webhooks } from "./Webhooks";

export function AccountSettings() {
  const save = useMutation({
    mutationFn: (field: ReadField) => updateProfile({ timezone: field("timezone") }),
    onSuccess: () => toast("Your time zone is saved."),
  });
  return (
    <>
      <Section title="Your time" about="The model is told your time zone, and new schedules use it.">
        <Form onSubmit={save.mutate}>
          <div className="inline-form">
            <TimeZoneField />
            <Button type="submit" busy={save.isPending}>
              Save
            </Button>
          </div>
          <ErrorNotice error={save.error} />
        </Form>
      </Section>
      {me().scope !== "read" && <ImportSection />}
      {me().scope !== "read" && <ExportSection />}
      <ArchivedChats />
      <SharedLinks />
      {me().scope === "admin" && <Webhooks />}
      {me().scope === "admin" && <DeleteAccount />}
    </>
  );
}
