import { AlarmClock, Bell, GitBranch, Radar } from "lucide-react";
import { Link } from "wouter";
import "./background.css";

const LABELS = {
  scheduled: [AlarmClock, "Scheduled"],
  monitor: [Radar, "Monitor"],
  run_update: [Bell, "Update"],
  subagent_task: [GitBranch, "Task from the parent agent"],
  subagent_output: [GitBranch, "Subagent’s result"],
} as const;

/** Marks a message that is neither the user's own words nor the answer to them. */
export function SourceLabel({ source, childChatId }: { source?: string; childChatId?: string }) {
  if (!source || !(source in LABELS)) return null;
  const [Icon, label] = LABELS[source as keyof typeof LABELS];
  return (
    <p className="source row">
      <Icon /> {label}
      {childChatId && (
        <Link className="link" href={`/chats/${childChatId}`}>
          Open its chat
        </Link>
      )}
    </p>
  );
}
