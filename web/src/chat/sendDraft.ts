import { create } from "zustand";
import type { NewChat } from "@/api/schema";
import { imagesOf, setImages } from "@/images/draft";
import { stageImages } from "@/images/upload";
import { toast } from "@/ui/toasts";
import { chatChanged } from "./chats";
import { draftOf, NEW_CHAT, setDraft } from "./drafts";
import { createChat, moveInto, send } from "./outbox";

const useUploads = create<Record<string, AbortController | undefined>>(() => ({}));

/** Set while the draft's images are uploading. Aborting it leaves the draft as it was. */
export const useUpload = (chatId: string) => useUploads((uploads) => uploads[chatId]);

/** The draft stays in the composer until every image is staged, so a failed upload loses nothing. */
export async function sendDraft(chatId: string, newChat: NewChat): Promise<void> {
  if (!imagesOf(chatId).length) {
    send(chatId, draftOf(chatId), [], newChat);
    return setDraft(chatId, "");
  }
  const upload = new AbortController();
  useUploads.setState({ [chatId]: upload });
  try {
    await (chatId === NEW_CHAT ? sendInNewChat(newChat, upload) : sendWithImages(chatId, upload));
  } catch (error) {
    toast((error as Error).message);
  } finally {
    useUploads.setState({ [chatId]: undefined });
  }
}

/** Images are staged in a chat, so the chat must come first. */
async function sendInNewChat(newChat: NewChat, upload: AbortController): Promise<void> {
  const { id } = await createChat(newChat);
  moveInto(id);
  void chatChanged(id);
  if (!upload.signal.aborted) void sendDraft(id, newChat);
}

async function sendWithImages(chatId: string, upload: AbortController): Promise<void> {
  const attachments = await stageImages(chatId, upload.signal);
  if (!attachments) return;
  send(chatId, draftOf(chatId), attachments);
  setDraft(chatId, "");
  setImages(chatId, []);
}
