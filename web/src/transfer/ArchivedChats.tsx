import { useInfiniteQuery } from "@tanstack/react-query";
import { Archive } from "lucide-react";
import { Link } from "wouter";
import { api, body } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import { CHATS, inChat, titleOf } from "@/chat/chats";
import { day } from "@/lib/format";
import { Item, Items, Section } from "@/settings/parts";
import { Button } from "@/ui/Button";
import { ErrorNotice } from "@/ui/Notice";
import { ARCHIVED } from "./ChatMenuItems";

export function ArchivedChats() {
  const list = useInfiniteQuery({
    queryKey: ARCHIVED,
    initialPageParam: undefined as string | undefined,
    queryFn: ({ pageParam: cursor }) =>
      body(api.GET("/api/chats", { params: { query: { archived: true, limit: 10, cursor } } })),
    getNextPageParam: (page) => page.next_cursor,
  });
  const restore = useChange(
    (id: string) => api.PATCH("/api/chats/{chat_id}", { params: inChat(id), body: { archived: false } }),
    CHATS,
    ARCHIVED,
  );
  const chats = list.data?.pages.flatMap(({ items }) => items) ?? [];
  if (!chats.length) return <ErrorNotice error={list.error} />;
  return (
    <Section title="Archived chats" about="They are out of the sidebar, and otherwise as they were.">
      <Items>
        {chats.map((chat) => (
          <Item
            key={chat.id}
            icon={Archive}
            title={titleOf(chat)}
            detail={day(chat.updated_at)}
            actions={
              <>
                <Link className="button quiet" href={`/chats/${chat.id}`} aria-label={`Open: ${titleOf(chat)}`}>
                  Open
                </Link>
                <Button aria-label={`Unarchive: ${titleOf(chat)}`} onClick={() => restore.mutate(chat.id, orToast)}>
                  Unarchive
                </Button>
              </>
            }
          />
        ))}
      </Items>
      {list.hasNextPage && (
        <Button busy={list.isFetchingNextPage} onClick={() => list.fetchNextPage()}>
          Show more
        </Button>
      )}
    </Section>
  );
}
