import { Activity, ChevronRight, X } from "lucide-react";
import { useState } from "react";
import type { Message, Run } from "@/api/schema";
import { cost, count, duration, moment } from "@/lib/format";
import { useIsNarrow } from "@/lib/media";
import { Steps } from "@/tools/Steps";
import { IconButton } from "@/ui/Button";
import { Drawer } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { Empty } from "@/ui/states";
import { useProgress } from "./follow";
import { useHistoryWhenSeen } from "./history";
import { isUnfinished } from "./progress";
import { StatusBadge } from "./StatusBadge";
import "./activity.css";

export default function ActivityPanel({
  runs,
  messages,
  onClose,
}: {
  runs: Run[];
  messages: Message[];
  onClose: () => void;
}) {
  const questions = new Map(messages.map(({ id, text }) => [id, text]));
  const panel = (
    <aside className="activity" aria-label="Run activity">
      <div className="top-bar">
        <h2 className="grow">Run activity</h2>
        <IconButton icon={X} label="Close run activity" onClick={onClose} />
      </div>
      <div className="activity-runs">
        {runs.length === 0 && (
          <Empty icon={Activity} title="No runs yet">
            Each message that you send starts one.
          </Empty>
        )}
        {runs.toReversed().map((run, position) => (
          <RunCard key={run.id} run={run} question={questions.get(run.message_id ?? "")} newest={position === 0} />
        ))}
      </div>
    </aside>
  );
  return useIsNarrow() ? (
    <Drawer side="end" title="Run activity" onClose={onClose}>
      {panel}
    </Drawer>
  ) : (
    panel
  );
}

function RunCard({ run, question, newest }: { run: Run; question?: string; newest: boolean }) {
  const [open, setOpen] = useState(newest);
  return (
    <details className="card" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="row">
        <ChevronRight className="chevron" />
        <span className="grow clip">{question?.slice(0, 200) || moment(run.created_at)}</span>
        <StatusBadge status={run.status} />
      </summary>
      {open && <RunDetails run={run} />}
    </details>
  );
}

function RunDetails({ run }: { run: Run }) {
  const { usage, ended_at, created_at, error } = run;
  const { steps } = useProgress(run.id);
  const element = useHistoryWhenSeen<HTMLDivElement>(isUnfinished(run) || run.tool_calls === 0 ? null : run.id);
  const counted = usage.input_tokens + usage.output_tokens > 0;
  const facts = {
    Kind: run.kind !== "turn" && run.kind,
    Model: run.served_model ?? run.model,
    Provider: run.provider,
    Started: moment(created_at),
    Took: ended_at && duration(Date.parse(ended_at) - Date.parse(created_at)),
    Tokens:
      counted &&
      `${usage.estimated ? "About " : ""}${count(usage.input_tokens)} in · ${count(usage.output_tokens)} out`,
    Cost: usage.cost_micros > 0 && cost(usage.cost_micros),
    "Waits for": run.approval?.name,
    Run: <code>{run.id}</code>,
  };
  return (
    <div className="stack" ref={element}>
      <dl>
        {Object.entries(facts).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
      {steps.length > 0 && <Steps steps={steps} />}
      {error && (
        <Notice>
          {error.message} <code>{error.code}</code>
        </Notice>
      )}
    </div>
  );
}
