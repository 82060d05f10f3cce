import { useQuery } from "@tanstack/react-query";
import { api, body, isPassing } from "@/api/client";
import { changed, queries, reread } from "@/api/queries";
import type { Chat } from "@/api/schema";

export const CHATS = ["chats"];
export const TRANSCRIPTS = ["transcript"];
export const transcriptKey = (chatId: string) => [...TRANSCRIPTS, chatId];
export const inChat = (chatId: string) => ({ path: { chat_id: chatId } });
export const titleOf = (chat?: Chat) => chat?.title || "New chat";
export const chatChanged = (chatId: string) => changed(transcriptKey(chatId), CHATS);

const POLL_MS = 5_000;
const LATEST = ["latest chats"];

/** Notices other devices' turns, which do not move the change cursor. A hidden page makes no request. */
export function useChangesElsewhere(): void {
  useQuery({
    queryKey: LATEST,
    refetchInterval: POLL_MS,
    retry: false,
    notifyOnChangeProps: [],
    async queryFn() {
      const { items } = await body(api.GET("/api/chats", { params: { query: { limit: 10 } } }));
      const before = queries.getQueryData<Chat[]>(LATEST);
      const known = new Set(before?.map((chat) => JSON.stringify(chat)));
      const moved = items.filter((chat) => !known.has(JSON.stringify(chat)));
      if (before && (moved.length || items.length !== before.length)) {
        void reread(CHATS, ...moved.map((chat) => transcriptKey(chat.id)));
      }
      // The server is back, so whatever failed meanwhile is worth another try.
      void queries.refetchQueries({
        type: "active",
        predicate: (query) => query.queryKey[0] !== LATEST[0] && isPassing(query.state.error),
      });
      return items;
    },
  });
}
