import { useCallback, useLayoutEffect, useRef, useState } from "react";

const NEAR_PX = 48;

/** Keeps a growing list's end in view until the reader scrolls up, and their place when older items come in above. */
export function useStickToEnd(firstItem: string | undefined) {
  const scroller = useRef<HTMLDivElement>(null);
  const place = useRef({ stuck: true, top: 0, height: 0 });
  const [away, setAway] = useState(false);

  const toEnd = useCallback(() => {
    place.current.stuck = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
    setAway(false);
  }, []);

  const show = useCallback((selector: string) => {
    const box = scroller.current as HTMLElement;
    box.querySelector(selector)?.scrollIntoView({ block: "start" });
    place.current = { stuck: false, top: box.scrollTop, height: box.scrollHeight };
  }, []);

  useLayoutEffect(() => {
    const box = scroller.current as HTMLElement;
    function note() {
      const { stuck, top, height } = place.current;
      const gap = box.scrollHeight - box.scrollTop - box.clientHeight;
      // The least move up lets go, or a fast reply would pull against the reader's hand.
      const rose = box.scrollTop < top && box.scrollHeight >= height;
      const arrived = gap < (box.scrollTop > top ? NEAR_PX : 2);
      place.current = { stuck: arrived || (stuck && !rose), top: box.scrollTop, height: box.scrollHeight };
      setAway(!place.current.stuck);
    }
    const growth = new ResizeObserver(() => {
      note();
      if (place.current.stuck) toEnd();
    });
    growth.observe(box);
    growth.observe(box.firstElementChild as Element);
    box.addEventListener("scroll", note, { passive: true });
    return () => {
      growth.disconnect();
      box.removeEventListener("scroll", note);
    };
  }, [toEnd]);

  useLayoutEffect(() => {
    const box = scroller.current;
    const { stuck, top, height } = place.current;
    if (stuck) toEnd();
    else if (box && firstItem) box.scrollTop = top + box.scrollHeight - height;
  }, [firstItem, toEnd]);

  return { scroller, away, toEnd, show };
}
