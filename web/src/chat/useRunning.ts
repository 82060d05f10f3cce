import { useEffect } from "react";
import { follow, progressOf, useHangUp } from "@/runs/follow";
import { isUnfinished } from "@/runs/progress";
import { chatChanged } from "./chats";
import { setOutgoing, useOutgoing } from "./outbox";
import type { Transcript } from "./transcript";

/** The chat's message that is on its way and its unfinished run, which it follows. `readAt` dates the transcript. */
export function useRunning(chatId: string, transcript: Transcript | undefined, readAt: number) {
  const runs = transcript?.runs.items ?? [];
  const sent = useOutgoing(chatId);
  const recorded = runs.some((run) => run.id === sent?.runId);
  useEffect(() => void (recorded && setOutgoing(chatId, undefined)), [recorded, chatId]);

  const outgoing = recorded ? undefined : sent;
  const unfinished = runs.findLast(isUnfinished);
  const runningId = outgoing?.runId ?? unfinished?.id;
  const waitingOn = unfinished?.approval?.call_id;

  useHangUp(runningId);
  // biome-ignore lint/correctness/useExhaustiveDependencies: any fresh read may show that a wait is over.
  useEffect(() => {
    if (!runningId || progressOf(runningId).handedOff) return;
    if (waitingOn && waitingOn === progressOf(runningId).waitingOn) return;
    void follow(runningId).then((settled) => void (settled && chatChanged(chatId)));
  }, [runningId, waitingOn, chatId, readAt]);

  return { outgoing, runningId, steerable: unfinished?.kind === "turn" };
}
