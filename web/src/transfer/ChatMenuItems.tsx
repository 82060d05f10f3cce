import { Archive, ArchiveRestore, FileJson, FileText, Pin, PinOff } from "lucide-react";
import { api } from "@/api/client";
import { changed, orToast } from "@/api/queries";
import type { Chat, ChatUpdate } from "@/api/schema";
import { CHATS, inChat, transcriptKey } from "@/chat/chats";
import { MenuItem } from "@/ui/Menu";
import { save } from "./save";

export const ARCHIVED = ["archived chats"];

// A menu's items are gone as soon as one is chosen, so these keep no state of their own.

function revise(chatId: string, update: ChatUpdate): void {
  api
    .PATCH("/api/chats/{chat_id}", { params: inChat(chatId), body: update })
    .then(() => changed(CHATS, ARCHIVED, transcriptKey(chatId)), orToast.onError);
}

function exportChat(chatId: string, format: "json" | "markdown"): void {
  api
    .GET("/api/chats/{chat_id}/export", { params: { ...inChat(chatId), query: { format } }, parseAs: "blob" })
    .then(({ data, response }) => save([data as Blob], response), orToast.onError);
}

export const PinItem = ({ chat: { id, pinned } }: { chat: Chat }) => (
  <MenuItem icon={pinned ? PinOff : Pin} onSelect={() => revise(id, { pinned: !pinned })}>
    {pinned ? "Unpin" : "Pin"}
  </MenuItem>
);

export const ArchiveItem = ({ chat: { id, archived } }: { chat: Chat }) => (
  <MenuItem icon={archived ? ArchiveRestore : Archive} onSelect={() => revise(id, { archived: !archived })}>
    {archived ? "Unarchive" : "Archive"}
  </MenuItem>
);

export const ExportItems = ({ chat }: { chat: Chat }) => (
  <>
    <MenuItem icon={FileText} onSelect={() => exportChat(chat.id, "markdown")}>
      Export as Markdown
    </MenuItem>
    <MenuItem icon={FileJson} onSelect={() => exportChat(chat.id, "json")}>
      Export as JSON
    </MenuItem>
  </>
);
