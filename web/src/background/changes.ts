import { useLayoutEffect } from "react";
import { api, body } from "@/api/client";
import { reread } from "@/api/queries";
import { CHATS, TRANSCRIPTS } from "@/chat/chats";
import { backoff } from "@/lib/backoff";
import { whileVisible } from "@/lib/visibility";
import { ROOMS } from "@/rooms/rooms";
import { SCHEDULES } from "@/schedules/schedules";

const WAIT_SECONDS = 25;
/** A request that outlasts its wait by this much is on a dead connection. */
const GRACE_SECONDS = 10;

let known: string | undefined;

/** Shows background messages and runs as they happen. A hidden page makes no request, and catches up when shown. */
export function useBackgroundChanges(): void {
  // A layout effect, so that the first cursor is asked for before anything that it stands for.
  useLayoutEffect(() => whileVisible(followChanges), []);
}

async function followChanges(stop: AbortSignal): Promise<void> {
  for (let failures = 0; !stop.aborted; ) {
    try {
      const signal = AbortSignal.any([stop, AbortSignal.timeout((WAIT_SECONDS + GRACE_SECONDS) * 1000)]);
      const query = { cursor: known, wait: WAIT_SECONDS };
      const { cursor, poll_after_seconds } = await body(api.GET("/api/changes", { params: { query }, signal }));
      const stale = known === undefined ? failures > 0 : cursor !== known;
      known = cursor;
      failures = 0;
      const pause = new Promise((resolve) => setTimeout(resolve, poll_after_seconds * 1000));
      await Promise.all([pause, stale && reread(CHATS, TRANSCRIPTS, ROOMS, SCHEDULES)]);
    } catch {
      await backoff(failures++);
    }
  }
}
