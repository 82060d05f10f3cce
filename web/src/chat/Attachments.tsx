import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { api } from "@/api/client";
import { orToast } from "@/api/queries";
import type { Attachment } from "@/api/schema";
import { isImage } from "@/images/content";
import { Pictures } from "@/images/Pictures";
import { size } from "@/lib/format";
import { save } from "@/transfer/save";
import { Button } from "@/ui/Button";

export function Attachments({ chatId, attachments }: { chatId: string; attachments: Attachment[] }) {
  const files = attachments.filter((each) => !isImage(each));
  return (
    <>
      <Pictures chatId={chatId} images={attachments.filter(isImage)} />
      {files.length > 0 && (
        <div className="files row wrap">
          {files.map((file) => (
            <FileButton key={file.id} chatId={chatId} file={file} />
          ))}
        </div>
      )}
    </>
  );
}

function FileButton({ chatId, file: { id, name, byte_size } }: { chatId: string; file: Attachment }) {
  const download = useMutation({
    mutationFn: () =>
      api.GET("/api/chats/{chat_id}/attachments/{attachment_id}/content", {
        params: { path: { chat_id: chatId, attachment_id: id } },
        parseAs: "blob",
      }),
    onSuccess: ({ data, response }) => save([data as Blob], response),
    ...orToast,
  });
  return (
    <Button aria-label={`Download ${name}`} busy={download.isPending} onClick={() => download.mutate()}>
      {!download.isPending && <Download />}
      <span className="clip">{name}</span>
      <span className="hint">{size(byte_size)}</span>
    </Button>
  );
}
