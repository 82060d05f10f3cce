import { Ellipsis, Pencil, Trash2 } from "lucide-react";
import { memo, useState } from "react";
import { Link, useRoute } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { api } from "@/api/client";
import type { Chat } from "@/api/schema";
import { closeDrawer } from "@/app/TopBar";
import { CHATS, inChat, titleOf, transcriptKey } from "@/chat/chats";
import { setDraft } from "@/chat/drafts";
import { setOutgoing } from "@/chat/outbox";
import { IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Field } from "@/ui/Form";
import { Menu, MenuItem } from "@/ui/Menu";

const PERIODS = [
  [0, "Today"],
  [1, "Yesterday"],
  [7, "Previous 7 days"],
  [30, "Previous 30 days"],
] as const;

function periodOf(chat: Chat): string {
  const midnight = (date: Date) => date.setHours(0, 0, 0, 0);
  const daysAgo = Math.round((midnight(new Date()) - midnight(new Date(chat.updated_at))) / 86_400_000);
  return PERIODS.find(([days]) => daysAgo <= days)?.[1] ?? "Older";
}

export function ChatList({ chats }: { chats: Chat[] }) {
  const openId = useRoute("/chats/:id")[1]?.id;
  return [...Map.groupBy(chats, periodOf)].map(([period, group]) => (
    <section key={period}>
      <h2>{period}</h2>
      <ul>
        {group.map((chat) => (
          <ChatRow key={chat.id} chat={chat} open={chat.id === openId} />
        ))}
      </ul>
    </section>
  ));
}

const ChatRow = memo(function ChatRow({ chat, open }: { chat: Chat; open: boolean }) {
  const [asking, ask] = useState<"rename" | "delete">();
  const onClose = () => ask(undefined);
  const params = inChat(chat.id);

  async function remove() {
    await api.DELETE("/api/chats/{chat_id}", { params });
    if (open) navigate("/");
    setDraft(chat.id, "");
    setOutgoing(chat.id, undefined);
  }

  return (
    <li>
      <div className="chat-row">
        <Link
          href={`/chats/${chat.id}`}
          className="side-item"
          aria-current={open ? "page" : undefined}
          onClick={closeDrawer}
        >
          <span className="grow clip" dir="auto">
            {titleOf(chat)}
          </span>
          {chat.active_run_id && !open && <span className="writing" role="img" aria-label="Replying" />}
        </Link>
        <Menu trigger={<IconButton icon={Ellipsis} label={`Options for ${titleOf(chat)}`} />}>
          <MenuItem icon={Pencil} onSelect={() => ask("rename")}>
            Rename
          </MenuItem>
          <MenuItem icon={Trash2} className="danger" onSelect={() => ask("delete")}>
            Delete
          </MenuItem>
        </Menu>
      </div>
      {asking === "rename" && (
        <FormDialog
          title="Rename chat"
          action="Rename"
          onClose={onClose}
          changes={[CHATS, transcriptKey(chat.id)]}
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
          changes={[CHATS, transcriptKey(chat.id)]}
          submit={remove}
        >
          <p>“{titleOf(chat)}” and its messages will be deleted for good.</p>
        </FormDialog>
      )}
    </li>
  );
});
