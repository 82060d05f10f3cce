import type { Run } from "@/api/schema";
import type { Entry } from "./events";

/** What a run's events have said so far. Text and cursor change together, so resuming neither skips nor repeats. */
export interface Progress {
  cursor?: string;
  text: string;
  ended: boolean;
  /** The connection was lost, and is being made again. */
  reconnecting?: boolean;
}

export const NO_PROGRESS: Progress = { text: "", ended: false };

export const isUnfinished = (run: Run) => ["queued", "running", "waiting"].includes(run.status);

export function advance(before: Progress, { cursor, event }: Entry): Progress {
  const progress = { ...before, cursor };
  switch (event.kind) {
    case "message_delta":
      return { ...progress, text: progress.text + event.delta };
    case "message_reset":
    case "message_completed":
      return { ...progress, text: event.text };
    case "run_completed":
    case "run_cancelled":
    case "run_failed":
      return { ...progress, ended: true };
    default:
      return progress;
  }
}
