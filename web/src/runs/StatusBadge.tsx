import type { Run } from "@/api/schema";

const STATUSES: Record<Run["status"], [label: string, tone: string]> = {
  queued: ["Queued", ""],
  running: ["Running", "warning"],
  waiting: ["Waiting", "warning"],
  succeeded: ["Done", "good"],
  failed: ["Failed", "danger"],
  cancelled: ["Stopped", ""],
};

export function StatusBadge({ status }: Pick<Run, "status">) {
  const [label, tone] = STATUSES[status];
  return <span className={`badge ${tone}`}>{label}</span>;
}
