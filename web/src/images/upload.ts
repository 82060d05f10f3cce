import { api, body, refusal, unreachable } from "@/api/client";
import { config } from "@/api/config";
import type { Attachment, UploadGrant } from "@/api/schema";
import { type DraftImage, imagesOf, reviseImage } from "./draft";

/** Stages the draft's images, and gives them in order. If any fails it gives nothing, and that image says why. */
export async function stageImages(chatId: string, signal: AbortSignal): Promise<Attachment[] | undefined> {
  const staged = await Promise.all(imagesOf(chatId).map((image) => image.staged ?? stage(chatId, image, signal)));
  return !signal.aborted && staged.every((each) => each !== undefined) ? staged : undefined;
}

/** Always a direct upload, which alone takes a full-size photo on AWS. */
async function stage(chat_id: string, { key, file }: DraftImage, signal: AbortSignal) {
  const note = (change: Partial<DraftImage>) => reviseImage(chat_id, key, change);
  note({ progress: 0, problem: undefined });
  try {
    const grant = await body(
      api.POST("/api/chats/{chat_id}/attachments/uploads", {
        params: { path: { chat_id } },
        body: { client_source: "web" },
        signal,
      }),
    );
    await postFile(grant, file as File, signal, (progress) => note({ progress }));
    const staged = await body(
      api.POST("/api/chats/{chat_id}/attachments/uploads/{upload_id}/complete", {
        params: { path: { chat_id, upload_id: grant.id } },
        signal,
      }),
    );
    note({ staged, progress: undefined });
    return staged;
  } catch (error) {
    note({ progress: undefined, problem: signal.aborted ? undefined : (error as Error).message });
  }
}

/** `fetch` cannot report an upload's progress. */
export function postFile(
  { url, fields }: Pick<UploadGrant, "url" | "fields">,
  file: Blob,
  signal: AbortSignal,
  report: (share: number) => void,
) {
  signal.throwIfAborted();
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  form.append("file", file);
  return new Promise<void>((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url.startsWith("/") ? config.api_url + url : url);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => report(loaded / total);
    request.onloadend = () => {
      if (request.status === 0) reject(unreachable());
      else if (request.status >= 300) reject(refusal(request.status, request.response));
      else resolve();
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}
