import { Paperclip } from "lucide-react";
import { type ClipboardEvent, useEffect, useRef, useState } from "react";
import { IconButton } from "@/ui/Button";
import { attach, MOST_FILES } from "./draft";
import "./images.css";

interface AttachProps {
  chatId: string;
  disabled: boolean;
}

export function AttachButton({ chatId, disabled }: AttachProps) {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <IconButton icon={Paperclip} label="Attach files" disabled={disabled} onClick={() => picker.current?.click()} />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          attach(chatId, target.files ?? []);
          target.value = ""; // Or picking the same file again would not count as a change.
        }}
      />
    </>
  );
}

export function attachPasted(chatId: string, event: ClipboardEvent): void {
  const { files, types } = event.clipboardData;
  // Word and Excel put a picture of the copied text beside the text itself.
  if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  attach(chatId, files);
}

/** Takes files dropped anywhere on the page, which the browser would otherwise open in its place. */
export function DropTarget({ chatId, disabled }: AttachProps) {
  const [depth, setDepth] = useState(0);
  useEffect(() => {
    const listening = new AbortController();
    const on = (kind: "dragenter" | "dragover" | "dragleave" | "drop", then?: (files: FileList) => void) =>
      addEventListener(
        kind,
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          then?.(event.dataTransfer.files);
        },
        { signal: listening.signal },
      );
    // Each element that the pointer crosses is entered before the last is left.
    on("dragenter", () => setDepth((entered) => entered + 1));
    on("dragleave", () => setDepth((entered) => Math.max(entered - 1, 0)));
    on("dragover");
    on("drop", (files) => {
      setDepth(0);
      if (!disabled) attach(chatId, files);
    });
    return () => listening.abort();
  }, [chatId, disabled]);
  return (
    depth > 0 &&
    !disabled && (
      <div className="drop-target">
        <Paperclip />
        <strong>Drop files here</strong>
        <span className="hint">Up to {MOST_FILES}: text, or images as JPEG, PNG, HEIC or WebP</span>
      </div>
    )
  );
}
