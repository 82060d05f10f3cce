import { ChevronLeft, ChevronRight, X } from "lucide-react";
import { useState } from "react";
import { IconButton } from "@/ui/Button";
import { useImage, useObjectUrl } from "./content";
import { type DraftFile, setFiles, useDraftFiles } from "./draft";
import "./images.css";

/** The draft's files, in the order that they will be sent. */
export function Tray({ chatId, locked }: { chatId: string; locked: boolean }) {
  const files = useDraftFiles(chatId);
  const without = (file: DraftFile) => files.filter((other) => other !== file);
  const move = (file: DraftFile, to: number) => setFiles(chatId, without(file).toSpliced(to, 0, file));
  return (
    files.length > 0 && (
      <ol className="tray" aria-label="Attached files">
        {files.map((file, position) => (
          <li key={file.key} className={file.problem ? "refused" : undefined} title={file.name}>
            {file.isText ? <span className="hint">{file.name}</span> : <Preview chatId={chatId} image={file} />}
            {locked ? (
              <progress aria-label={`Uploading ${file.name}`} value={file.staged ? 1 : (file.progress ?? 0)} />
            ) : (
              <>
                <IconButton
                  className="remove"
                  icon={X}
                  label={`Remove ${file.name}`}
                  onClick={() => setFiles(chatId, without(file))}
                />
                {position > 0 && (
                  <IconButton
                    className="earlier"
                    icon={ChevronLeft}
                    label={`Move ${file.name} earlier`}
                    onClick={() => move(file, position - 1)}
                  />
                )}
                {position < files.length - 1 && (
                  <IconButton
                    className="later"
                    icon={ChevronRight}
                    label={`Move ${file.name} later`}
                    onClick={() => move(file, position + 1)}
                  />
                )}
              </>
            )}
          </li>
        ))}
      </ol>
    )
  );
}

/** Few browsers can draw HEIC, which then shows by its name. */
function Preview({ chatId, image: { name, file, staged } }: { chatId: string; image: DraftFile }) {
  const [drawable, setDrawable] = useState(true);
  const local = useObjectUrl(file);
  const stored = useImage(chatId, file ? undefined : staged?.id, "thumbnail").url;
  const url = local ?? stored;
  return url && drawable ? (
    <img src={url} alt={name} draggable={false} onError={() => setDrawable(false)} />
  ) : (
    <span className="hint">{name}</span>
  );
}
