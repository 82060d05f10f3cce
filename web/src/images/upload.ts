import { api, body, refusal, unreachable } from "@/api/client";
import { config } from "@/api/config";
import type { Attachment, UploadGrant } from "@/api/schema";
import { type DraftFile, filesOf, reviseFile } from "./draft";

/** Stages the draft's files, and gives them in order. If any fails it gives nothing, and that file says why. */
export async function stageFiles(chatId: string, signal: AbortSignal): Promise<Attachment[] | undefined> {
  const staged = await Promise.all(filesOf(chatId).map((each) => each.staged ?? stage(chatId, each, signal)));
  return !signal.aborted && staged.every((each) => each !== undefined) ? staged : undefined;
}

async function stage(chatId: string, { key, file, isText }: DraftFile, signal: AbortSignal) {
  const note = (change: Partial<DraftFile>) => reviseFile(chatId, key, change);
  note({ progress: 0, problem: undefined });
  try {
    const staged = await (isText ? stageText : stageImage)(chatId, file as File, signal, (progress) =>
      note({ progress }),
    );
    note({ staged, progress: undefined });
    return staged;
  } catch (error) {
    note({ progress: undefined, problem: signal.aborted ? undefined : (error as Error).message });
  }
}

function stageText(chatId: string, file: File, signal: AbortSignal): Promise<Attachment> {
  const form = new FormData();
  form.append("session_id", chatId);
  form.append("file", file);
  return body(api.POST("/v1/chat/attachments", { body: form as never, signal }));
}

/** Always a direct upload, which alone takes a full-size photo on AWS. */
async function stageImage(chat_id: string, file: File, signal: AbortSignal, report: (share: number) => void) {
  const grant = await body(
    api.POST("/api/chats/{chat_id}/attachments/uploads", {
      params: { path: { chat_id } },
      body: { client_source: "web" },
      signal,
    }),
  );
  await postFile(grant, file, signal, report);
  return body(
    api.POST("/api/chats/{chat_id}/attachments/uploads/{upload_id}/complete", {
      params: { path: { chat_id, upload_id: grant.id } },
      signal,
    }),
  );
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
