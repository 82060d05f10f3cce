import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { TimeZoneField } from "@/account/TimeZoneField";
import { api, body } from "@/api/client";
import type { NewSchedule } from "@/api/schema";
import { CHATS, inChat, titleOf } from "@/chat/chats";
import { FormDialog } from "@/ui/Dialog";
import { Checkbox, Field, type ReadField, Segments, SelectField, TextField } from "@/ui/Form";
import { SCHEDULES } from "./schedules";
import { UNITS } from "./timing";

const KINDS = [
  ["once", "Once"],
  ["daily", "Daily"],
  ["interval", "Interval"],
  ["cron", "Cron"],
] as const;
type Kind = (typeof KINDS)[number][0];

function timingOf(kind: Kind, field: ReadField): Partial<NewSchedule> {
  if (kind === "interval") return { interval_seconds: Number(field("every")) * Number(field("unit")) };
  const timezone = field("timezone");
  if (kind === "once") return { run_at: field("run_at"), timezone };
  const [hour, minute] = field("time").split(":").map(Number);
  return { cron: kind === "cron" ? field("cron") : `${minute} ${hour} * * ${field("days")}`, timezone };
}

async function create(kind: Kind, field: ReadField) {
  const instruction = field("instruction");
  const schedule = { instruction, monitor: Boolean(field("monitor")), ...timingOf(kind, field) };
  const createIn = (chat_id: string) => api.POST("/api/schedules", { body: { ...schedule, chat_id } });
  if (field("chat")) return await createIn(field("chat"));
  const title = [...instruction.replace(/\s+/g, " ")].slice(0, 60).join("");
  const chat = await body(api.POST("/api/chats", { body: { title } }));
  try {
    return await createIn(chat.id);
  } catch (error) {
    // A refused schedule should leave no empty chat behind.
    await api.DELETE("/api/chats/{chat_id}", { params: inChat(chat.id) }).catch(() => {});
    throw error;
  }
}

export function ScheduleDialog({ onClose }: { onClose: () => void }) {
  const [kind, setKind] = useState<Kind>("once");
  const chats = useQuery({ queryKey: [...CHATS, "newest"], queryFn: () => body(api.GET("/api/chats")) }).data?.items;
  return (
    <FormDialog
      title="New schedule"
      action="Schedule"
      onClose={onClose}
      changes={[SCHEDULES, CHATS]}
      submit={(field) => create(kind, field)}
    >
      <TextField
        label="Instruction"
        name="instruction"
        rows={3}
        maxLength={4000}
        placeholder="Give me the morning’s news"
        required
      />
      <Segments label="Repeats" options={KINDS} value={kind} onChange={setKind} />
      {kind === "once" && <Field label="When" name="run_at" type="datetime-local" required />}
      {kind === "daily" && (
        <div className="pair">
          <Field label="At" name="time" type="time" defaultValue="08:00" required />
          <SelectField label="On" name="days">
            <option value="*">Every day</option>
            <option value="1-5">Monday to Friday</option>
            <option value="0,6">Saturday and Sunday</option>
          </SelectField>
        </div>
      )}
      {kind === "interval" && (
        <div className="pair">
          <Field label="Every" name="every" type="number" min={1} defaultValue={1} required />
          <SelectField label="Unit" name="unit" defaultValue={UNITS.hour}>
            <option value={UNITS.minute}>minutes</option>
            <option value={UNITS.hour}>hours</option>
            <option value={UNITS.day}>days</option>
          </SelectField>
        </div>
      )}
      {kind === "cron" && (
        <Field
          label="Expression"
          name="cron"
          placeholder="0 8 * * 1-5"
          hint="Minute, hour, day of the month, month and day of the week."
          required
        />
      )}
      {kind !== "interval" && <TimeZoneField />}
      <SelectField label="Post in" name="chat">
        <option value="">A new chat</option>
        {chats?.map((chat) => (
          <option key={chat.id} value={chat.id}>
            {titleOf(chat)}
          </option>
        ))}
      </SelectField>
      <Checkbox label="Monitor: post only when there is something new" name="monitor" />
    </FormDialog>
  );
}
