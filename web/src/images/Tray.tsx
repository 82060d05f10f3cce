import { ChevronLeft, ChevronRight, X } from "lucide-react";
import { useState } from "react";
import { IconButton } from "@/ui/Button";
import { useImage, useObjectUrl } from "./content";
import { type DraftImage, setImages, useDraftImages } from "./draft";
import "./images.css";

/** The draft's images, in the order that they will be sent. */
export function Tray({ chatId, locked }: { chatId: string; locked: boolean }) {
  const images = useDraftImages(chatId);
  const without = (image: DraftImage) => images.filter((other) => other !== image);
  const move = (image: DraftImage, to: number) => setImages(chatId, without(image).toSpliced(to, 0, image));
  return (
    images.length > 0 && (
      <ol className="tray" aria-label="Attached images">
        {images.map((image, position) => (
          <li key={image.key} className={image.problem ? "refused" : undefined} title={image.name}>
            <Preview chatId={chatId} image={image} />
            {locked ? (
              <progress aria-label={`Uploading ${image.name}`} value={image.staged ? 1 : (image.progress ?? 0)} />
            ) : (
              <>
                <IconButton
                  className="remove"
                  icon={X}
                  label={`Remove ${image.name}`}
                  onClick={() => setImages(chatId, without(image))}
                />
                {position > 0 && (
                  <IconButton
                    className="earlier"
                    icon={ChevronLeft}
                    label={`Move ${image.name} earlier`}
                    onClick={() => move(image, position - 1)}
                  />
                )}
                {position < images.length - 1 && (
                  <IconButton
                    className="later"
                    icon={ChevronRight}
                    label={`Move ${image.name} later`}
                    onClick={() => move(image, position + 1)}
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
function Preview({ chatId, image: { name, file, staged } }: { chatId: string; image: DraftImage }) {
  const [drawable, setDrawable] = useState(true);
  const local = useObjectUrl(file);
  const stored = useImage(chatId, file ? undefined : staged?.id, "thumbnail").url;
  const url = local ?? stored;
  return url && drawable ? (
    <img src={url} alt={name} draggable={false} onError={() => setDrawable(false)} />
  ) : (
    <span className="clip hint">{name}</span>
  );
}
