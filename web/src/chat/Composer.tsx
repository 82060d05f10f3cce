import { ArrowUp, Square } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect } from "react";
import { api } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { NewMessage } from "@/api/schema";
import { me } from "@/auth/session";
import { count } from "@/lib/format";
import { isTouch } from "@/lib/media";
import { LocationToggle } from "@/places/location";
import { IconButton } from "@/ui/Button";
import { CHATS, transcriptKey } from "./chats";
import { setDraft, useDraft } from "./drafts";

const MOST_CHARACTERS = 200_000;

/** Says whether there is one on screen. */
export function focusComposer(): boolean {
  const field = document.getElementById("composer");
  field?.focus();
  return field !== null;
}

interface ComposerProps {
  chatId: string;
  runningId?: string;
  /** Writing may go on, but sending must wait. */
  held: boolean;
  onSend: (message: NewMessage) => void;
  children: ReactNode;
}

export function Composer({ chatId, runningId, held, onSend, children }: ComposerProps) {
  const text = useDraft(chatId);
  const cancel = useChange(
    (run_id: string) => api.POST("/api/runs/{run_id}/cancel", { params: { path: { run_id } } }),
    transcriptKey(chatId),
    CHATS,
  );
  const readOnly = me().scope === "read";
  const excess = text.length > MOST_CHARACTERS ? [...text].length - MOST_CHARACTERS : 0;
  const ready = text.trim() !== "" && excess <= 0 && !held && !runningId;

  useEffect(() => void (chatId && !isTouch() && focusComposer()), [chatId]);

  function submit() {
    if (!ready) return;
    onSend({ text });
    setDraft(chatId, "");
    if (!isTouch()) focusComposer();
  }

  function stop() {
    if (runningId) cancel.mutate(runningId, orToast);
    if (!isTouch()) focusComposer();
  }

  function onKeyDown(event: KeyboardEvent) {
    // Safari ends a composition before the key that confirms it, which only its code tells apart.
    if (event.nativeEvent.isComposing || event.keyCode === 229) return;
    if (event.key === "Escape") stop();
    if (event.key === "Enter" && !event.shiftKey && (!isTouch() || event.metaKey || event.ctrlKey)) {
      event.preventDefault();
      submit();
    }
  }

  return (
    <div className="composer column">
      {children}
      <div className="composer-box">
        {/* The hidden copy gives the field its height. */}
        <div className="composer-field" data-text={text.slice(0, 4000)}>
          <textarea
            id="composer"
            aria-label="Message"
            placeholder={readOnly ? "This key can only read" : "Write a message"}
            disabled={readOnly}
            rows={1}
            dir="auto"
            value={text}
            onChange={(event) => setDraft(chatId, event.target.value)}
            onKeyDown={onKeyDown}
          />
        </div>
        <LocationToggle />
        {runningId ? (
          <IconButton
            key="stop"
            look="primary"
            className="stop"
            icon={Square}
            label="Stop"
            busy={cancel.isPending}
            onClick={stop}
          />
        ) : (
          <IconButton key="send" look="primary" icon={ArrowUp} label="Send" disabled={!ready} onClick={submit} />
        )}
      </div>
      {excess > 0 && (
        <p className="failure" role="alert">
          This is {count(excess)} over the limit of {count(MOST_CHARACTERS)} characters.
        </p>
      )}
    </div>
  );
}
