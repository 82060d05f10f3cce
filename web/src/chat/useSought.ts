import { useEffect, useState } from "react";
import { useSearchParams } from "wouter";
import { orToast } from "@/api/queries";
import { loadOlder, numberOf, type Transcript } from "./transcript";

const LARGEST_PAGE = 200;

/** The message that the address names. The chat is loaded back to it, and it is shown once. */
export function useSought(transcript: Transcript | undefined, show: (selector: string) => void): string | null {
  const soughtId = useSearchParams()[0].get("message");
  const [shownId, setShownId] = useState<string>();
  useEffect(() => {
    if (!transcript || !soughtId || soughtId === shownId) return;
    const { items, next_cursor } = transcript.messages;
    const missing = numberOf(items[0]?.id ?? "") - numberOf(soughtId);
    if (items.some(({ id }) => id === soughtId)) {
      show(".sought");
      setShownId(soughtId);
    } else if (next_cursor && missing > 0) loadOlder(transcript, LARGEST_PAGE).catch(orToast.onError);
  }, [transcript, soughtId, shownId, show]);
  return soughtId;
}
