import { createParser } from "eventsource-parser";
import { unreachable } from "@/api/client";
import type { operations } from "@/api/schema";

export type RunEvent = operations["follow_run"]["responses"][200]["content"]["text/event-stream"];

export interface Entry {
  cursor?: string;
  runId: string;
  event: RunEvent;
}

/** The server writes at least every 10 s, so a longer silence is a dead connection that nobody closed. */
const SILENCE_MS = 25_000;

export type Open = (options: { signal: AbortSignal; parseAs: "stream" }) => Promise<{ response: Response }>;

/** A stream's events, in the batches that they arrive in. */
export async function* readEvents(open: Open, stop: AbortSignal): AsyncGenerator<Entry[]> {
  const connection = new AbortController();
  const watch = () => setTimeout(() => connection.abort(), SILENCE_MS);
  let watchdog = watch();
  const batch: Entry[] = [];
  const parser = createParser({
    onEvent({ id, data }) {
      const { kind, run_id, payload } = JSON.parse(data);
      batch.push({ cursor: id, runId: run_id, event: { kind, ...payload } });
    },
  });
  try {
    const { response } = await open({ signal: AbortSignal.any([stop, connection.signal]), parseAs: "stream" });
    const reader = (response.body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
    for (;;) {
      const { done, value } = await reader.read().catch(() => Promise.reject(unreachable()));
      if (done) return;
      clearTimeout(watchdog);
      watchdog = watch();
      parser.feed(value);
      yield batch.splice(0);
    }
  } finally {
    clearTimeout(watchdog);
  }
}
