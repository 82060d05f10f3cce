import type { KeyboardEvent } from "react";
import { isTouch } from "./media";

/** Safari ends a composition before the key that confirms it, which only its code tells apart. */
export const isComposing = (event: KeyboardEvent) => event.nativeEvent.isComposing || event.keyCode === 229;

export const isSendKey = (event: KeyboardEvent) =>
  event.key === "Enter" && !event.shiftKey && (!isTouch() || event.metaKey || event.ctrlKey);
