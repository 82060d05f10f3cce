import { skipToken, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { api, body } from "@/api/client";
import type { Attachment } from "@/api/schema";

export type Image = Attachment & { width: number; height: number };

export const isImage = (attachment: Attachment): attachment is Image => attachment.width !== null;

/** An address for these bytes, which lasts while the component does. */
export function useObjectUrl(blob: Blob | undefined): string | undefined {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const made = blob && URL.createObjectURL(blob);
    setUrl(made);
    return () => void (made && URL.revokeObjectURL(made));
  }, [blob]);
  return url;
}

/** An `<img>` cannot send the token, so the page fetches the bytes itself. Nothing is fetched without an id. */
export function useImage(chat_id: string, attachment_id: string | undefined, variant: "full" | "thumbnail") {
  const { data, error } = useQuery({
    queryKey: ["image", attachment_id, variant],
    staleTime: Number.POSITIVE_INFINITY,
    queryFn: attachment_id
      ? () =>
          body(
            api.GET("/api/chats/{chat_id}/attachments/{attachment_id}/content", {
              params: { path: { chat_id, attachment_id }, query: { variant } },
              parseAs: "blob",
            }),
          )
      : skipToken,
  });
  return { url: useObjectUrl(data), error };
}
