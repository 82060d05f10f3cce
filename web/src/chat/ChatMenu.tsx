import { Ellipsis, Link2, Pencil, Trash2 } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { api } from "@/api/client";
import type { Chat } from "@/api/schema";
import { ArchiveItem, ExportItems, PinItem } from "@/transfer/ChatMenuItems";
import { IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Field } from "@/ui/Form";
import { Menu, MenuItem, MenuRule } from "@/ui/Menu";
import { CHATS, inChat, titleOf, transcriptKey } from "./chats";
import { setDraft } from "./drafts";
import { setOutgoing } from "./outbox";

const ShareDialog = lazy(() => import("@/sharing/ShareDialog"));

/** What can be done to a whole chat. `open` says that it is the one on screen. */
export function ChatMenu({ chat, label, open }: { chat: Chat; label: string; open: boolean }) {
  const [asking, ask] = useState<"rename" | "share" | "delete">();
  const onClose = () => ask(undefined);
  const params = inChat(chat.id);
  const changes = [CHATS, transcriptKey(chat.id)];

  async function remove() {
    await api.DELETE("/api/chats/{chat_id}", { params });
    if (open) navigate("/");
    setDraft(chat.id, "");
    setOutgoing(chat.id, undefined);
  }

  return (
    <>
      <Menu trigger={<IconButton icon={Ellipsis} label={label} />}>
        <MenuItem icon={Pencil} onSelect={() => ask("rename")}>
          Rename
        </MenuItem>
        <PinItem chat={chat} />
        <ArchiveItem chat={chat} />
        <MenuRule />
        <MenuItem icon={Link2} onSelect={() => ask("share")}>
          Share
        </MenuItem>
        <ExportItems chat={chat} />
        <MenuRule />
        <MenuItem icon={Trash2} className="danger" onSelect={() => ask("delete")}>
          Delete
        </MenuItem>
      </Menu>
      <Suspense>{asking === "share" && <ShareDialog chatId={chat.id} onClose={onClose} />}</Suspense>
      {asking === "rename" && (
        <FormDialog
          title="Rename chat"
          action="Rename"
          onClose={onClose}
          changes={changes}
          submit={(field) => api.PATCH("/api/chats/{chat_id}", { params, body: { title: field("title") } })}
        >
          <Field
            label="Title"
            name="title"
            defaultValue={chat.title}
            maxLength={200}
            required
            onFocus={(event) => event.target.select()}
          />
        </FormDialog>
      )}
      {asking === "delete" && (
        <FormDialog
          title="Delete this chat?"
          action="Delete"
          danger
          onClose={onClose}
          changes={changes}
          submit={remove}
        >
          <p>“{titleOf(chat)}” and its messages will be deleted for good.</p>
        </FormDialog>
      )}
    </>
  );
}
