import { useLayoutEffect, useRef } from "react";
import { create } from "zustand";
import { ApiError, api, body } from "@/api/client";
import type { Artifact } from "@/api/schema";
import { chatChanged, inChat } from "@/chat/chats";
import { readMessage, reviseMessage } from "@/chat/transcript";
import { toast } from "@/ui/toasts";
import { type Edit, same } from "./edits";
import { shapeOf } from "./shape";

/** An edit, or the name of an action. */
type Step = Edit | string;

/** An artifact's unsaved steps. One request is out at a time, since each must name the revision that the last made. */
interface Queue {
  chatId: string;
  messageId: string;
  saved: Artifact;
  steps: Step[];
  sending: boolean;
  /** Why the first step failed. It and the rest wait for another try. */
  problem?: string;
}

const useQueues = create<Record<string, Queue | undefined>>(() => ({}));
const queueAt = (key: string) => useQueues.getState()[key] as Queue;
const revise = (key: string, change: Partial<Queue>) => useQueues.setState({ [key]: { ...queueAt(key), ...change } });
const isEdit = (step: Step) => typeof step !== "string";
const stateAfter = (steps: Step[], { state }: Artifact) =>
  steps.filter(isEdit).reduce((before, edit) => edit(before) ?? before, state);

addEventListener("beforeunload", (event) => {
  if (Object.values(useQueues.getState()).some((queue) => queue?.steps.length)) event.preventDefault();
});

/** The artifact with its unsaved edits made, and the way to add to them. */
export function useQueue(chatId: string, messageId: string, stored: Artifact) {
  const key = `${messageId} ${stored.id}`;
  const { saved = stored, steps = [], problem } = useQueues((queues) => queues[key]) ?? {};
  // A field keeps the `submit` that its typing began with, and the revision may have moved on since.
  const latest = useRef(stored);
  useLayoutEffect(() => {
    latest.current = stored;
  });
  return {
    artifact: { ...saved, state: stateAfter(steps, saved) },
    steps,
    problem,
    submit(step: Step) {
      const queue = useQueues.getState()[key] ?? {
        chatId,
        messageId,
        saved: latest.current,
        steps: [],
        sending: false,
      };
      revise(key, { ...queue, steps: [...queue.steps, step] });
      void drain(key);
    },
    retry: () => void drain(key),
    discard() {
      revise(key, { steps: [] });
      void drain(key);
    },
  };
}

async function drain(key: string): Promise<void> {
  if (queueAt(key).sending) return;
  revise(key, { sending: true, problem: undefined });
  try {
    while (queueAt(key).steps.length) await sendNext(key);
  } catch (error) {
    return revise(key, { sending: false, problem: (error as Error).message });
  }
  revise(key, { sending: false });
  const drained = queueAt(key);
  const { chatId, messageId, saved } = drained;
  reviseMessage(chatId, messageId, ({ artifacts }) => ({
    artifacts: artifacts.map((each) => (each.id === saved.id ? saved : each)),
  }));
  await chatChanged(chatId);
  if (queueAt(key) === drained) useQueues.setState({ [key]: undefined });
}

/** Sends one action, or all the edits before the next one. */
async function sendNext(key: string): Promise<void> {
  const { chatId, messageId, saved, steps } = queueAt(key);
  const [first] = steps;
  const nextAction = steps.findIndex((step) => !isEdit(step));
  const sent = nextAction < 0 ? steps : steps.slice(0, nextAction || 1);
  const state = stateAfter(sent, saved);
  const params = inChat(chatId);
  const target = { message_id: messageId, artifact_id: saved.id, revision: saved.revision };
  const done = (now: Artifact) => revise(key, { saved: now, steps: queueAt(key).steps.slice(sent.length) });
  try {
    done(
      await body(
        typeof first === "string"
          ? api.POST("/api/chats/{chat_id}/artifact-actions", { params, body: { ...target, action: first } })
          : api.POST("/api/chats/{chat_id}/artifact-state", { params, body: { ...target, state } }),
      ),
    );
  } catch (error) {
    if (!(error instanceof ApiError && error.code === "stale_revision")) throw error;
    const message = await readMessage(chatId, messageId);
    const newer = message?.artifacts.find(({ id }) => id === saved.id) as Artifact | undefined;
    if (!newer || newer.revision === saved.revision) throw error;
    // An earlier try may have been saved, and only its answer lost.
    if (typeof first !== "string" && same(newer.state, state)) done(newer);
    else rebase(key, newer);
  }
}

/** Keeps the edits that still apply to what was saved elsewhere. An action was chosen for another state, so it goes. */
function rebase(key: string, newer: Artifact): void {
  const { steps } = queueAt(key);
  const kept: Step[] = [];
  for (const step of shapeOf(newer) ? steps : []) {
    if (isEdit(step) && step(stateAfter(kept, newer))) kept.push(step);
  }
  if (kept.length < steps.length) toast(`“${newer.title}” was changed elsewhere. Check it, and redo what is missing.`);
  revise(key, { saved: newer, steps: kept });
}
