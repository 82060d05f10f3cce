/** Waits longer after each failure, up to 5 s, but not past the network's return. */
export function backoff(failures: number): Promise<void> {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(Math.min(250 * 2 ** failures, 5_000));
    signal.onabort = () => resolve();
    addEventListener("online", () => resolve(), { signal });
  });
}
