import { ArrowUp, Paperclip, X } from "lucide-react";
import { useEffect, useRef } from "react";
import type { Room } from "@/api/schema";
import { me } from "@/auth/session";
import { focusComposer } from "@/chat/Composer";
import { setDraft, useDraft } from "@/chat/drafts";
import { isComposing, isSendKey } from "@/lib/keys";
import { isTouch } from "@/lib/media";
import { Button, IconButton } from "@/ui/Button";
import { attach, type DraftFile, detach, useDraftFiles } from "./draftFiles";
import { send } from "./outbox";
import { useRoomAgents } from "./rooms";

const OPEN_MENTION = /(?<!\S)@([\p{L}\p{N}_-]*)$/u;

export function RoomComposer({ room: { id, name } }: { room: Room }) {
  const text = useDraft(id);
  const files = useDraftFiles(id);
  const chooser = useRef<HTMLInputElement>(null);
  const readOnly = me().scope === "read";
  const staged = files.flatMap((file) => file.staged ?? []);
  const ready = (text.trim() !== "" || files.length > 0) && staged.length === files.length;
  const typed = OPEN_MENTION.exec(text)?.[1]?.toLowerCase();
  const handles = (useRoomAgents(id).data ?? [])
    .map(({ handle }) => handle)
    .filter((handle) => typed !== undefined && handle.toLowerCase().startsWith(typed));

  useEffect(() => void (!isTouch() && focusComposer()), []);

  function submit() {
    if (!ready) return;
    send(id, text, staged);
    setDraft(id, "");
    files.forEach(detach);
    if (!isTouch()) focusComposer();
  }

  function mention(handle: string) {
    setDraft(id, text.replace(OPEN_MENTION, `@${handle} `));
    focusComposer();
  }

  return (
    <div className="composer column">
      {handles.length > 0 && (
        <div className="row wrap">
          {handles.map((handle) => (
            <Button key={handle} onClick={() => mention(handle)}>
              @{handle}
            </Button>
          ))}
        </div>
      )}
      <div className="composer-box">
        {files.length > 0 && <ul className="row wrap draft-files">{files.map(chipOf)}</ul>}
        <input
          ref={chooser}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            attach(id, target.files ?? []);
            target.value = "";
          }}
        />
        <IconButton
          icon={Paperclip}
          label="Attach files"
          disabled={readOnly}
          onClick={() => chooser.current?.click()}
        />
        <div className="composer-field" data-text={text.slice(0, 4000)}>
          <textarea
            id="composer"
            aria-label="Message"
            placeholder={readOnly ? "This key can only read" : `Write to ${name}`}
            disabled={readOnly}
            rows={1}
            dir="auto"
            value={text}
            onChange={(event) => setDraft(id, event.target.value)}
            onPaste={({ clipboardData }) =>
              clipboardData.types.includes("text/plain") || attach(id, clipboardData.files)
            }
            onKeyDown={(event) => {
              if (isComposing(event)) return;
              if (handles[0] && event.key === "Tab" && !event.shiftKey) mention(handles[0]);
              else if (isSendKey(event)) submit();
              else return;
              event.preventDefault();
            }}
          />
        </div>
        <IconButton look="primary" icon={ArrowUp} label="Send" disabled={!ready} onClick={submit} />
      </div>
    </div>
  );
}

function chipOf(file: DraftFile, place: number) {
  return (
    <li key={place} className="row">
      <bdi className="clip">{file.name}</bdi>
      {file.problem ? (
        <span className="failure" role="alert">
          {file.problem}
        </span>
      ) : (
        !file.staged && <progress value={file.progress} aria-label={`Uploading ${file.name}`} />
      )}
      <IconButton icon={X} label={`Remove ${file.name}`} onClick={() => detach(file)} />
    </li>
  );
}
