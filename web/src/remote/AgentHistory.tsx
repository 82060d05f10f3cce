import { useMutation } from "@tanstack/react-query";
import { Fragment, useEffect, useState } from "react";
import { api, body, isPassing } from "@/api/client";
import { orToast } from "@/api/queries";
import type { RemoteTurn } from "@/api/schema";
import { me } from "@/auth/session";
import { chatChanged, inChat } from "@/chat/chats";
import { Question } from "@/chat/Question";
import { Summarized } from "@/chat/Summarized";
import { Markdown } from "@/markdown/Markdown";
import { Button } from "@/ui/Button";

interface AgentHistoryProps {
  chatId: string;
  running: boolean;
  /** The chat's first stored message is on the page, so what came before it may show. */
  atStart: boolean;
}

/** Mends the chat from its agent once, when no turn runs, and offers the turns that the agent has archived. */
export default function AgentHistory({ chatId, running, atStart }: AgentHistoryProps) {
  // A failure is not shown: the stored copy is on the page, and an agent need not serve its history.
  const { data, isIdle, mutate } = useMutation({
    mutationFn: () => body(api.POST("/api/chats/{chat_id}/remote/sync", { params: inChat(chatId) })),
    retry: (failures, error) => failures < 2 && isPassing(error),
    onSuccess: ({ changed }) => void (changed && chatChanged(chatId)),
  });
  const due = isIdle && !running && me().scope !== "read";
  useEffect(() => void (due && mutate()), [due, mutate]);
  return atStart && data?.earlier_cursor && <Archive chatId={chatId} firstCursor={data.earlier_cursor} />;
}

function Archive({ chatId, firstCursor }: { chatId: string; firstCursor: string }) {
  const [{ turns, next }, setLoaded] = useState<{ turns: RemoteTurn[]; next: string | null }>({
    turns: [],
    next: firstCursor,
  });
  const load = useMutation({
    mutationFn: (cursor: string) =>
      body(api.GET("/api/chats/{chat_id}/remote/earlier", { params: { ...inChat(chatId), query: { cursor } } })),
    onSuccess: ({ items, next_cursor }) => setLoaded({ turns: [...items, ...turns], next: next_cursor }),
  });
  return (
    <>
      {next && (
        <div className="more">
          <Button look="quiet" busy={load.isPending} onClick={() => load.mutate(next, orToast)}>
            Show earlier messages
          </Button>
        </div>
      )}
      {turns.map(({ message_id, text, answer }) => (
        <Fragment key={message_id}>
          {text && <Question chatId={chatId} text={text} attachments={[]} />}
          {answer && (
            <article className="reply" aria-label="Assistant">
              <Markdown text={answer} streaming={false} />
            </article>
          )}
        </Fragment>
      ))}
      <Summarized />
    </>
  );
}
