import { useMutation, useQuery } from "@tanstack/react-query";
import { FileText } from "lucide-react";
import { api, body } from "@/api/client";
import { orToast } from "@/api/queries";
import type { RoomFile } from "@/api/schema";
import { useObjectUrl } from "@/images/content";
import { size } from "@/lib/format";
import { Spinner } from "@/ui/Button";

const PICTURE = /\.(png|jpe?g|gif|webp)$/i;
/** A room that is full of photos must not download them all. */
const SHOWN_BYTES = 2 ** 20;
const SAVE_MS = 60_000;

interface FileProps {
  roomId: string;
  file: RoomFile;
}

/** A link cannot send the token, so the page fetches the bytes itself. */
function fetchFile({ roomId, file }: FileProps): Promise<Blob> {
  const params = { path: { room_id: roomId, file_id: file.id } };
  return body(api.GET("/api/rooms/{room_id}/files/{file_id}/content", { params, parseAs: "blob" }));
}

async function save(props: FileProps): Promise<void> {
  const href = URL.createObjectURL(await fetchFile(props));
  Object.assign(document.createElement("a"), { href, download: props.file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVE_MS);
}

export function SharedFile({ note, ...props }: FileProps & { note?: string }) {
  const { name, byte_size } = props.file;
  const download = useMutation({ mutationFn: () => save(props), ...orToast });
  return (
    <button type="button" className="card row shared-file" onClick={() => download.mutate()}>
      <span className="unseen">Download </span>
      <span className="avatar">{download.isPending ? <Spinner /> : <FileText />}</span>
      <span className="grow">
        <bdi className="clip">{name}</bdi>
        <span className="hint clip">{[size(byte_size), note].filter(Boolean).join(" · ")}</span>
      </span>
    </button>
  );
}

export function Picture(props: FileProps) {
  const { id, name, byte_size } = props.file;
  const { data } = useQuery({
    queryKey: ["room-picture", id],
    queryFn: () => fetchFile(props),
    enabled: PICTURE.test(name) && byte_size <= SHOWN_BYTES,
    staleTime: Number.POSITIVE_INFINITY,
  });
  const url = useObjectUrl(data);
  return url && <img className="shared-picture" src={url} alt={name} />;
}
