import { create } from "zustand";
import { mine } from "@/auth/session";
import { storage } from "@/lib/storage";

/** Stands for the chat's id until the chat exists. */
export const NEW_CHAT = "new";

const useDrafts = create<Record<string, string>>(() => ({}));
const keyOf = (chatId: string) => mine(`draft.${chatId}`);

export const draftOf = (chatId: string) => useDrafts.getState()[chatId] ?? storage.get<string>(keyOf(chatId)) ?? "";
export const useDraft = (chatId: string) => useDrafts(() => draftOf(chatId));

export function setDraft(chatId: string, text: string): void {
  storage.set(keyOf(chatId), text);
  useDrafts.setState({ [chatId]: text });
}
