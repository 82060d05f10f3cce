import type { Attachment, PlaceCard, Problem, Run } from "@/api/schema";
import type { Entry } from "./events";

export interface Step {
  id: string;
  name: string;
  arguments: Record<string, unknown>;
  /** How much of the reply had been written when the call was made. */
  at: number;
  /** What a long call has done so far. */
  progress?: string[];
  output?: string;
  error?: Problem;
}

/** What a run's events have said so far. Text and cursor change together, so resuming neither skips nor repeats. */
export interface Progress {
  cursor?: string;
  text: string;
  steps: Step[];
  places: PlaceCard[];
  attachments: Attachment[];
  /** The call that the last event asked approval for. */
  waitingOn?: string;
  /** A remote agent has taken the turn. No stream stays open for its answer. */
  handedOff?: boolean;
  ended: boolean;
  /** The connection was lost, and is being made again. */
  reconnecting?: boolean;
}

export const NO_PROGRESS: Progress = { text: "", steps: [], places: [], attachments: [], ended: false };

export const isUnfinished = ({ status }: Pick<Run, "status">) => ["queued", "running", "waiting"].includes(status);

export function advance(before: Progress, { cursor, event }: Entry): Progress {
  const progress = { ...before, cursor, waitingOn: undefined };
  const { text, steps } = progress;
  const withResult = (id: string, result: Partial<Step>) => ({
    ...progress,
    steps: steps.map((step) => (step.id === id ? { ...step, ...result } : step)),
  });
  switch (event.kind) {
    case "message_delta":
      return { ...progress, text: text + event.delta };
    case "message_reset":
      return { ...progress, text: event.text };
    case "message_completed":
      return { ...progress, text: event.text, places: event.place_cards };
    case "tool_call_started":
      return {
        ...progress,
        steps: [...steps, { id: event.call_id, name: event.name, arguments: event.arguments, at: text.length }],
      };
    case "tool_call_progress":
      return withResult(event.call_id, {
        progress: [...(steps.find(({ id }) => id === event.call_id)?.progress ?? []), event.message],
      });
    case "tool_call_completed":
      return {
        ...withResult(event.call_id, { output: event.output }),
        attachments: [
          ...progress.attachments.filter(({ id }) => event.attachments.every((made) => made.id !== id)),
          ...event.attachments,
        ],
      };
    case "tool_call_failed":
      return withResult(event.call_id, { error: event.error });
    case "approval_requested":
      return { ...progress, waitingOn: event.call_id };
    case "handoff_accepted":
      return { ...progress, handedOff: true };
    case "run_completed":
    case "run_cancelled":
    case "run_failed":
      return { ...progress, ended: true };
    default:
      return progress;
  }
}
