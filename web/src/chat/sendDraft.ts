import { create } from "zustand";
import type { NewChat } from "@/api/schema";
import { filesOf, setFiles } from "@/images/draft";
import { stageFiles } from "@/images/upload";
import { toast } from "@/ui/toasts";
import { chatChanged } from "./chats";
import { draftOf, NEW_CHAT, setDraft } from "./drafts";
import { createChat, moveInto, send } from "./outbox";

const useUploads = create<Record<string, AbortController | undefined>>(() => ({}));

/** Set while the draft's files are uploading. Aborting it leaves the draft as it was. */
export const useUpload = (chatId: string) => useUploads((uploads) => uploads[chatId]);

/** The draft stays in the composer until every file is staged, so a failed upload loses nothing. */
export async function sendDraft(chatId: string, newChat: NewChat, steers = false): Promise<void> {
  if (!filesOf(chatId).length) {
    send(chatId, draftOf(chatId), [], { newChat, steers });
    return setDraft(chatId, "");
  }
  const upload = new AbortController();
  useUploads.setState({ [chatId]: upload });
  try {
    await (chatId === NEW_CHAT ? sendInNewChat(newChat, upload) : sendWithFiles(chatId, upload));
  } catch (error) {
    toast((error as Error).message);
  } finally {
    useUploads.setState({ [chatId]: undefined });
  }
}

/** Files are staged in a chat, so the chat must come first. */
async function sendInNewChat(newChat: NewChat, upload: AbortController): Promise<void> {
  const { id } = await createChat(newChat);
  moveInto(id);
  void chatChanged(id);
  if (!upload.signal.aborted) void sendDraft(id, newChat);
}

async function sendWithFiles(chatId: string, upload: AbortController): Promise<void> {
  const attachments = await stageFiles(chatId, upload.signal);
  if (!attachments) return;
  send(chatId, draftOf(chatId), attachments);
  setDraft(chatId, "");
  setFiles(chatId, []);
}
