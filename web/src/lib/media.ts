import { useSyncExternalStore } from "react";

const narrow = matchMedia("(max-width: 800px)");

function subscribe(notify: () => void) {
  narrow.addEventListener("change", notify);
  return () => narrow.removeEventListener("change", notify);
}

export const useIsNarrow = () => useSyncExternalStore(subscribe, () => narrow.matches);

/** On a touch screen, focusing a field opens a keyboard over half of the page. */
export const isTouch = () => matchMedia("(pointer: coarse)").matches;
