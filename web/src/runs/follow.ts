import { useEffect } from "react";
import { create } from "zustand";
import { api, isPassing } from "@/api/client";
import { backoff } from "@/lib/backoff";
import { type Entry, readEvents } from "./events";
import { advance, NO_PROGRESS, type Progress } from "./progress";

const useRuns = create<Record<string, Progress>>(() => ({}));
const progressOf = (runId: string) => useRuns.getState()[runId] ?? NO_PROGRESS;

export const useProgress = (runId: string | null) => useRuns((runs) => runs[runId ?? ""]);

/** At most one connection a run, however many parts of the page show it. */
const connections = new Map<string, AbortController>();
const watchers = new Map<string, number>();

function record(runId: string, entries: Entry[]): void {
  useRuns.setState({ [runId]: { ...entries.reduce(advance, progressOf(runId)), reconnecting: false } });
}

/** The stream that a sent message was answered with, and the events already read from it. */
export interface Begun {
  entries: Entry[];
  rest: AsyncGenerator<Entry[]>;
  connection: AbortController;
}

/** Records a run's events until it ends, resuming after any break. `settled` is told when the server has more to say. */
export async function follow(runId: string, settled: () => void, begun?: Begun): Promise<void> {
  // A stream that starts from the first event is no use once some are recorded.
  if (begun && (connections.has(runId) || progressOf(runId).cursor)) {
    begun.connection.abort();
    return follow(runId, settled);
  }
  if (connections.has(runId)) return;
  const connection = begun?.connection ?? new AbortController();
  connections.set(runId, connection);
  if (begun) record(runId, begun.entries);

  let stream = begun?.rest;
  for (let failures = 0; !progressOf(runId).ended; stream = undefined) {
    try {
      for await (const entries of stream ?? resume(runId, connection.signal)) {
        if (connection.signal.aborted) return;
        record(runId, entries);
        if (entries.length) failures = 0;
      }
    } catch (error) {
      if (connection.signal.aborted) return;
      if (!isPassing(error)) break;
      useRuns.setState({ [runId]: { ...progressOf(runId), reconnecting: true } });
    }
    if (!progressOf(runId).ended) await backoff(failures++);
  }
  if (connections.get(runId) === connection) connections.delete(runId);
  settled();
}

function resume(runId: string, stop: AbortSignal) {
  const params = { path: { run_id: runId }, header: { "last-event-id": progressOf(runId).cursor } };
  return readEvents((options) => api.GET("/api/runs/{run_id}/events", { params, ...options }), stop);
}

/** Follows a run while it is on screen. Browsers allow few connections, and the run goes on without one. */
export function useFollow(runId: string | undefined, settled: () => void): void {
  useEffect(() => {
    if (!runId) return;
    const count = (change: number) => watchers.set(runId, (watchers.get(runId) ?? 0) + change);
    count(1);
    void follow(runId, settled);
    return () => {
      count(-1);
      if (watchers.get(runId)) return;
      watchers.delete(runId);
      connections.get(runId)?.abort();
      connections.delete(runId);
    };
  }, [runId, settled]);
}
