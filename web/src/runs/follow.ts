import { useEffect } from "react";
import { create } from "zustand";
import { api, isPassing } from "@/api/client";
import { backoff } from "@/lib/backoff";
import { type Entry, readEvents } from "./events";
import { advance, NO_PROGRESS, type Progress } from "./progress";

const useRuns = create<Record<string, Progress>>(() => ({}));
export const progressOf = (runId: string) => useRuns.getState()[runId] ?? NO_PROGRESS;
export const useProgress = (runId: string | null) => useRuns((runs) => runs[runId ?? ""] ?? NO_PROGRESS);

/** At most one a run, so that no event is recorded twice. */
const connections = new Map<string, AbortController>();

function record(runId: string, entries: Entry[]): void {
  useRuns.setState({ [runId]: { ...entries.reduce(advance, progressOf(runId)), reconnecting: false } });
}

/** The stream that a sent message was answered with, and the events already read from it. */
interface Begun {
  entries: Entry[];
  rest: AsyncGenerator<Entry[]>;
  connection: AbortController;
}

/** Records a run's events, resuming after any break. True if this call saw the run end, or stop to wait. */
export async function follow(runId: string, begun?: Begun): Promise<boolean> {
  // A stream that starts from the first event is no use once some are recorded.
  if (begun && (connections.has(runId) || progressOf(runId).cursor)) {
    begun.connection.abort();
    return follow(runId);
  }
  if (connections.has(runId)) return false;
  const connection = begun?.connection ?? new AbortController();
  connections.set(runId, connection);
  if (begun) record(runId, begun.entries);
  try {
    return await readUntilSettled(runId, connection.signal, begun?.rest);
  } finally {
    if (connections.get(runId) === connection) connections.delete(runId);
  }
}

async function readUntilSettled(runId: string, stop: AbortSignal, first?: AsyncGenerator<Entry[]>): Promise<boolean> {
  for (let failures = 0, stream = first; !stop.aborted; stream = undefined) {
    try {
      for await (const entries of stream ?? resume(runId, stop)) {
        if (stop.aborted) return false;
        record(runId, entries);
        if (entries.length) failures = 0;
      }
      const { ended, waitingOn, handedOff } = progressOf(runId);
      if (ended || waitingOn || handedOff) return true;
    } catch (error) {
      if (stop.aborted || !isPassing(error)) return false;
      useRuns.setState({ [runId]: { ...progressOf(runId), reconnecting: true } });
    }
    await backoff(failures++);
  }
  return false;
}

function resume(runId: string, stop: AbortSignal) {
  const params = { path: { run_id: runId }, header: { "last-event-id": progressOf(runId).cursor } };
  return readEvents((options) => api.GET("/api/runs/{run_id}/events", { params, ...options }), stop);
}

/** Drops the connection when the run leaves the screen. Browsers allow few, and the run goes on without one. */
export function useHangUp(runId: string | undefined): void {
  useEffect(() => {
    if (!runId) return;
    return () => {
      connections.get(runId)?.abort();
      connections.delete(runId);
    };
  }, [runId]);
}
