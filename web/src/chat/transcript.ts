import { skipToken, useQuery } from "@tanstack/react-query";
import { api, body, type Page } from "@/api/client";
import { queries } from "@/api/queries";
import type { Chat, Message, Run } from "@/api/schema";
import { inChat, transcriptKey } from "./chats";

/** Both lists are oldest first, and each cursor leads to older items. */
interface Stretch {
  messages: Page<Message>;
  runs: Page<Run>;
}

/** A chat as far back as it has been scrolled. Reading it again costs only its newest page. */
export interface Transcript extends Stretch {
  chat: Chat;
  newest: Stretch;
}

const PAGE = 40;
const NOTHING = { items: [], next_cursor: null };

/** An id ends with its message's place in the chat, counted from 1. */
export const numberOf = (messageId: string) => Number(messageId.split("_").at(-1));

const paged = (chatId: string, cursor?: string, limit = PAGE) => ({
  params: { ...inChat(chatId), query: { limit, cursor } },
});
const readMessages = (chatId: string, cursor?: string, limit?: number) =>
  body(api.GET("/api/chats/{chat_id}/messages", paged(chatId, cursor, limit)));

async function readRuns(chatId: string, cursor?: string, limit?: number): Promise<Page<Run>> {
  const page = await body(api.GET("/api/chats/{chat_id}/runs", paged(chatId, cursor, limit)));
  return { ...page, items: page.items.toReversed() };
}

export async function readMessage(chatId: string, messageId: string, cursor?: string): Promise<Message | undefined> {
  const { items, next_cursor } = await readMessages(chatId, cursor);
  const found = items.find(({ id }) => id === messageId);
  return found || !next_cursor ? found : readMessage(chatId, messageId, next_cursor);
}

export const cachedTranscript = (chatId: string) => queries.getQueryData<Transcript>(transcriptKey(chatId));

async function readTranscript(chatId: string): Promise<Transcript> {
  let [chat, runs, messages] = await Promise.all([
    body(api.GET("/api/chats/{chat_id}", { params: inChat(chatId) })),
    readRuns(chatId),
    readMessages(chatId),
  ]);
  // The reads are not one snapshot, and a run must never be shown as ended without its reply.
  const lastRun = runs.items.at(-1);
  const expected = lastRun?.reply_id ?? lastRun?.message_id;
  if (expected && !messages.items.some(({ id }) => id === expected)) messages = await readMessages(chatId);
  const known = cachedTranscript(chatId);
  return {
    chat,
    newest: { messages, runs },
    messages: extend(known?.messages, messages),
    runs: extend(known?.runs, runs),
  };
}

/** The newest page after what is known, or alone if there would be a gap between them. */
function extend<Item extends { id: string }>(known: Page<Item> | undefined, newest: Page<Item>): Page<Item> {
  const overlap = known?.items.findIndex(({ id }) => id === newest.items[0]?.id) ?? -1;
  return known && overlap > 0 ? { ...known, items: [...known.items.slice(0, overlap), ...newest.items] } : newest;
}

export function useTranscript(chatId: string | undefined) {
  return useQuery({
    queryKey: transcriptKey(chatId ?? ""),
    queryFn: chatId ? () => readTranscript(chatId) : skipToken,
    staleTime: 0,
    structuralSharing: false, // It matches by position, and so would copy every message when older ones arrive.
  });
}

function revise(chatId: string, change: (known: Transcript) => Partial<Transcript>): void {
  queries.setQueryData<Transcript>(transcriptKey(chatId), (known) => known && { ...known, ...change(known) });
}

/** For a change that reading the newest page again might not reach. */
export function reviseMessage(chatId: string, messageId: string, change: (known: Message) => Partial<Message>): void {
  revise(chatId, ({ messages }) => ({
    messages: {
      ...messages,
      items: messages.items.map((each) => (each.id === messageId ? { ...each, ...change(each) } : each)),
    },
  }));
}

export async function loadOlder({ chat, messages, runs }: Transcript, limit?: number): Promise<void> {
  const [olderMessages, olderRuns] = await Promise.all([
    messages.next_cursor ? readMessages(chat.id, messages.next_cursor, limit) : NOTHING,
    runs.next_cursor ? readRuns(chat.id, runs.next_cursor, limit) : NOTHING,
  ]);
  const prepend = <Item>(older: Page<Item>, asked: Page<Item>, now: Page<Item>) =>
    asked.next_cursor === now.next_cursor ? { ...older, items: [...older.items, ...now.items] } : now;
  revise(chat.id, (now) => ({
    messages: prepend(olderMessages, messages, now.messages),
    runs: prepend(olderRuns, runs, now.runs),
  }));
}

/** Drops what scrolling up loaded, so that a long chat costs no more to show than a short one. */
export const forgetOlder = (chatId: string) => revise(chatId, (known) => known.newest);

export function rememberNewChat(chat: Chat): void {
  const empty = { messages: NOTHING, runs: NOTHING };
  queries.setQueryData<Transcript>(transcriptKey(chat.id), { chat, newest: empty, ...empty });
}
