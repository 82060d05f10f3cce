/** Runs `work` whenever the page is shown, and stops it whenever it is hidden. Returns what ends this for good. */
export function whileVisible(work: (stop: AbortSignal) => Promise<void>): () => void {
  let visit: AbortController | undefined;
  function restart() {
    visit?.abort();
    visit = new AbortController();
    if (!document.hidden) void work(visit.signal);
  }
  restart();
  document.addEventListener("visibilitychange", restart);
  return () => {
    document.removeEventListener("visibilitychange", restart);
    visit?.abort();
  };
}
