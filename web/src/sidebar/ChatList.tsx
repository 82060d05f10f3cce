import { memo } from "react";
import { Link, useRoute } from "wouter";
import type { Chat } from "@/api/schema";
import { closeDrawer } from "@/app/TopBar";
import { ChatMenu } from "@/chat/ChatMenu";
import { titleOf } from "@/chat/chats";

const PERIODS = [
  [0, "Today"],
  [1, "Yesterday"],
  [7, "Previous 7 days"],
  [30, "Previous 30 days"],
] as const;

function headingOf(chat: Chat): string {
  if (chat.pinned) return "Pinned";
  const midnight = (date: Date) => date.setHours(0, 0, 0, 0);
  const daysAgo = Math.round((midnight(new Date()) - midnight(new Date(chat.updated_at))) / 86_400_000);
  return PERIODS.find(([days]) => daysAgo <= days)?.[1] ?? "Older";
}

export function ChatList({ chats }: { chats: Chat[] }) {
  const openId = useRoute("/chats/:id")[1]?.id;
  return [...Map.groupBy(chats, headingOf)].map(([heading, group]) => (
    <section key={heading}>
      <h2>{heading}</h2>
      <ul>
        {group.map((chat) => (
          <ChatRow key={chat.id} chat={chat} open={chat.id === openId} />
        ))}
      </ul>
    </section>
  ));
}

const ChatRow = memo(function ChatRow({ chat, open }: { chat: Chat; open: boolean }) {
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
        <ChatMenu chat={chat} label={`Options for ${titleOf(chat)}`} open={open} />
      </div>
    </li>
  );
});
