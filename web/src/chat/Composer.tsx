import { ArrowUp, Square } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect } from "react";
import { api } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { NewChat } from "@/api/schema";
import { me } from "@/auth/session";
import { AttachButton, attachPasted, DropTarget } from "@/images/attaching";
import { useDraftFiles } from "@/images/draft";
import { Tray } from "@/images/Tray";
import { count } from "@/lib/format";
import { isComposing, isSendKey } from "@/lib/keys";
import { isTouch } from "@/lib/media";
import { LocationToggle } from "@/places/location";
import { IconButton } from "@/ui/Button";
import { Dictation } from "@/voice/Dictation";
import { CHATS, transcriptKey } from "./chats";
import { draftOf, setDraft, useDraft } from "./drafts";
import { sendDraft, useUpload } from "./sendDraft";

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
  /** The running turn takes check-ins. */
  steerable: boolean;
  /** Writing may go on, but sending must wait. */
  held: boolean;
  /** The chat to make, if there is none yet. */
  newChat: NewChat;
  children: ReactNode;
}

export function Composer({ chatId, runningId, steerable, held, newChat, children }: ComposerProps) {
  const text = useDraft(chatId);
  const hasFiles = useDraftFiles(chatId).length > 0;
  const upload = useUpload(chatId);
  const cancel = useChange(
    (run_id: string) => api.POST("/api/runs/{run_id}/cancel", { params: { path: { run_id } } }),
    transcriptKey(chatId),
    CHATS,
  );
  const readOnly = me().scope === "read";
  const excess = text.length > MOST_CHARACTERS ? [...text].length - MOST_CHARACTERS : 0;
  const waits = Boolean(runningId) && (!steerable || hasFiles);
  const ready = (text.trim() !== "" || hasFiles) && excess <= 0 && !held && !waits && !upload;
  const locked = readOnly || Boolean(upload);

  useEffect(() => void (chatId && !isTouch() && focusComposer()), [chatId]);

  function submit() {
    if (!ready) return;
    void sendDraft(chatId, newChat, Boolean(runningId));
    if (!isTouch()) focusComposer();
  }

  function stop() {
    if (upload) upload.abort();
    else if (runningId) cancel.mutate(runningId, orToast);
    if (!isTouch()) focusComposer();
  }

  function addSpoken(words: string) {
    setDraft(chatId, draftOf(chatId).replace(/\S$/, "$& ") + words);
    if (!isTouch()) focusComposer();
  }

  function onKeyDown(event: KeyboardEvent) {
    if (isComposing(event)) return;
    if (event.key === "Escape") stop();
    if (isSendKey(event)) {
      event.preventDefault();
      submit();
    }
  }

  return (
    <div className="composer column">
      {children}
      <DropTarget chatId={chatId} disabled={locked} />
      <div className="composer-box">
        <Tray chatId={chatId} locked={locked} />
        <AttachButton chatId={chatId} disabled={locked} />
        {/* The hidden copy gives the field its height. */}
        <div className="composer-field" data-text={text.slice(0, 4000)}>
          <textarea
            id="composer"
            aria-label="Message"
            placeholder={readOnly ? "This key can only read" : steerable ? "Steer the reply" : "Write a message"}
            disabled={readOnly}
            readOnly={locked}
            rows={1}
            dir="auto"
            value={text}
            onChange={(event) => setDraft(chatId, event.target.value)}
            onKeyDown={onKeyDown}
            onPaste={(event) => locked || attachPasted(chatId, event)}
          />
        </div>
        <LocationToggle />
        <Dictation disabled={readOnly} onText={addSpoken} />
        {runningId && ready && <IconButton look="outline" icon={ArrowUp} label="Send now" onClick={submit} />}
        {runningId || upload ? (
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
