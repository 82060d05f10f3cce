import { useEffect, useRef } from "react";
import { follow, progressOf } from "./follow";

/** One at a time, because each read holds a function on AWS. */
let queue: Promise<unknown> = Promise.resolve();

/** Reads an ended run's events, which alone hold its tool calls, once the element that gets this ref is on screen. */
export function useHistoryWhenSeen<Seen extends HTMLElement>(runId: string | null) {
  const element = useRef<Seen>(null);
  useEffect(() => {
    if (!runId || !element.current || progressOf(runId).ended) return;
    let wanted = false;
    const observer = new IntersectionObserver((seen) => {
      wanted = Boolean(seen.at(-1)?.isIntersecting);
      if (wanted) queue = queue.then(() => wanted && !progressOf(runId).ended && follow(runId));
    });
    observer.observe(element.current);
    return () => {
      wanted = false;
      observer.disconnect();
    };
  }, [runId]);
  return element;
}
