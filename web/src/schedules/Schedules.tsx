import { useQuery } from "@tanstack/react-query";
import { AlarmClock, Pause, Play, Plus, Radar, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api, everyPage } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { Schedule } from "@/api/schema";
import { TopBar } from "@/app/TopBar";
import { moment } from "@/lib/format";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { Empty, Loaded } from "@/ui/states";
import { toast } from "@/ui/toasts";
import { ScheduleDialog } from "./ScheduleDialog";
import { onSchedule, SCHEDULES } from "./schedules";
import { describeTiming } from "./timing";
import "@/settings/settings.css";

const STATUSES = { active: ["Active", "good"], paused: ["Paused", "warning"], done: ["Done", ""] };

/** Newest first, and those that are done last. Pausing one does not move it. */
const inOrder = (one: Schedule, other: Schedule) =>
  Number(one.status === "done") - Number(other.status === "done") || other.created_at.localeCompare(one.created_at);

export default function Schedules() {
  const [making, setMaking] = useState(false);
  const query = useQuery({
    queryKey: SCHEDULES,
    queryFn: () => everyPage((params) => api.GET("/api/schedules", { params })),
    staleTime: 0,
  });
  return (
    <>
      <TopBar title="Schedules" />
      <div className="settings">
        <div>
          <Section
            title="Reminders and monitors"
            about="Each runs at its time, even while this page is closed, and posts in its chat."
            action={
              <Button onClick={() => setMaking(true)}>
                <Plus /> New schedule
              </Button>
            }
          >
            <Loaded
              query={query}
              empty={
                <Empty icon={AlarmClock} title="Nothing is scheduled">
                  Make one here, or ask in any chat: “Remind me at six to call Ana.”
                </Empty>
              }
            >
              {(schedules) => (
                <Items>
                  {schedules.toSorted(inOrder).map((schedule) => (
                    <ScheduleItem key={schedule.id} schedule={schedule} />
                  ))}
                </Items>
              )}
            </Loaded>
          </Section>
        </div>
      </div>
      {making && <ScheduleDialog onClose={() => setMaking(false)} />}
    </>
  );
}

function ScheduleItem({ schedule }: { schedule: Schedule }) {
  const { id, chat_id, instruction, monitor, status, problem, run_at, next_run_at, last_run_at } = schedule;
  const [deleting, setDeleting] = useState(false);
  const act = useChange(
    (action: "pause" | "resume" | "run") => api.POST(`/api/schedules/{schedule_id}/${action}`, onSchedule(id)),
    SCHEDULES,
  );
  const name = instruction.length > 160 ? `${instruction.slice(0, 160)}…` : instruction;
  const [label, tone] = STATUSES[status];
  const paused = status === "paused";
  const facts = [
    describeTiming(schedule),
    !run_at && next_run_at && `next ${moment(next_run_at)}`,
    last_run_at && `last ${moment(last_run_at)}`,
  ];
  const runNow = () => act.mutate("run", { ...orToast, onSuccess: () => toast("It will post in its chat.") });
  return (
    <Item
      icon={monitor ? Radar : AlarmClock}
      title={name}
      badge={
        <>
          <span className={`badge ${tone}`}>{label}</span>
          {monitor && <span className="badge">Monitor</span>}
        </>
      }
      detail={facts.filter(Boolean).join(" · ")}
      actions={
        <>
          <Link className="button outline" href={`/chats/${chat_id}`} aria-label={`Open chat: ${name}`}>
            Open chat
          </Link>
          <Button aria-label={`Run now: ${name}`} busy={act.isPending && act.variables === "run"} onClick={runNow}>
            Run now
          </Button>
          <IconButton
            icon={paused ? Play : Pause}
            label={`${paused ? "Resume" : "Pause"}: ${name}`}
            disabled={status === "done"}
            onClick={() => act.mutate(paused ? "resume" : "pause", orToast)}
          />
          <IconButton icon={Trash2} label={`Delete: ${name}`} onClick={() => setDeleting(true)} />
        </>
      }
    >
      {problem && <Notice tone="warning">{problem}</Notice>}
      {deleting && (
        <FormDialog
          title="Delete this schedule?"
          action="Delete"
          danger
          onClose={() => setDeleting(false)}
          changes={[SCHEDULES]}
          submit={() => api.DELETE("/api/schedules/{schedule_id}", onSchedule(id))}
        >
          <p>“{name}” will not run again. What it has posted stays.</p>
        </FormDialog>
      )}
    </Item>
  );
}
