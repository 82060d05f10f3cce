import { Download, ImageOff } from "lucide-react";
import { useCallback, useState } from "react";
import { count } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { ErrorNotice } from "@/ui/Notice";
import { type Image, useImage } from "./content";
import "./images.css";

export function Pictures({ chatId, images }: { chatId: string; images: Image[] }) {
  return (
    images.length > 0 && (
      <div className="pictures">
        {images.map((image, position) => (
          <Picture
            key={image.id}
            chatId={chatId}
            image={image}
            name={`${image.generated ? "Generated image" : "Image"}${images.length > 1 ? ` ${position + 1}` : ""}`}
          />
        ))}
      </div>
    )
  );
}

interface PictureProps {
  chatId: string;
  image: Image;
  name: string;
}

/** It has its shape before it has loaded, so that the transcript does not jump, and loads once it is on screen. */
function Picture(props: PictureProps) {
  const { chatId, image, name } = props;
  const [seen, setSeen] = useState(false);
  const [viewing, view] = useState(false);
  const { url, error } = useImage(chatId, seen ? image.id : undefined, "thumbnail");
  const watch = useCallback((element: HTMLButtonElement) => {
    const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && setSeen(true));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return (
    <>
      <button
        ref={watch}
        type="button"
        className="picture"
        style={{ aspectRatio: Math.min(Math.max(image.width / image.height, 0.5), 2) }}
        aria-label={`View ${name.toLowerCase()}`}
        onClick={() => view(true)}
      >
        {url ? <img src={url} alt={name} /> : error && <ImageOff />}
      </button>
      {viewing && <Viewer {...props} preview={url} onClose={() => view(false)} />}
    </>
  );
}

function Viewer({ chatId, image, name, preview, onClose }: PictureProps & { preview?: string; onClose: () => void }) {
  const { url, error } = useImage(chatId, image.id, "full");
  const { id, mime_type, width, height } = image;
  return (
    <Dialog title={name} onClose={onClose}>
      <img className="viewed" src={url ?? preview} alt={name} width={width} height={height} />
      <ErrorNotice error={error} />
      <div className="row">
        <span className="grow hint">
          {count(width)} × {count(height)}
        </span>
        {url ? (
          <a className="button primary" href={url} download={`${id}.${mime_type === "image/png" ? "png" : "jpg"}`}>
            <Download /> Save
          </a>
        ) : (
          !error && <Button busy>Loading</Button>
        )}
      </div>
    </Dialog>
  );
}
