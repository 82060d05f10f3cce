import { navigate } from "wouter/use-browser-location";
import { create } from "zustand";
import { ApiError, api, body, isPassing, unreachable } from "@/api/client";
import type { Attachment, Chat, NewChat, NewMessage } from "@/api/schema";
import { mine } from "@/auth/session";
import { filesOf, reattach, setFiles } from "@/images/draft";
import { backoff } from "@/lib/backoff";
import { storage } from "@/lib/storage";
import { sharedLocation } from "@/places/location";
import { readEvents } from "@/runs/events";
import { follow } from "@/runs/follow";
import { chatChanged, inChat } from "./chats";
import { draftOf, NEW_CHAT, setDraft } from "./drafts";
import { cachedTranscript, forgetOlder, rememberNewChat } from "./transcript";

/** A message on its way. It is kept in storage until Parley accepts it, and its id makes every resend safe. */
export interface Outgoing {
  message: NewMessage;
  attachments: Attachment[];
  /** The last message that the chat had when this one was written. */
  afterId?: string;
  newChat?: NewChat;
  /** It was written during a turn, to steer that turn. */
  steers?: boolean;
  /** Set once the message is accepted. */
  runId?: string;
  /** Why it was not sent. */
  refusal?: string;
  /** An attempt has failed, and another is coming. */
  delayed?: boolean;
}

const useOutbox = create<Record<string, Outgoing | undefined>>(() => ({}));
export const useOutgoing = (chatId: string) => useOutbox((outbox) => outbox[chatId]);

export function setOutgoing(chatId: string, outgoing: Outgoing | undefined): void {
  storage.set(mine(`outbox.${chatId}`), outgoing?.runId ? undefined : outgoing);
  useOutbox.setState({ [chatId]: outgoing });
}

export function send(
  chatId: string,
  text: string,
  attachments: Attachment[],
  how?: Pick<Outgoing, "newChat" | "steers">,
): void {
  // randomUUID is missing on plain HTTP, which is how a phone reaches a laptop.
  const client_turn_id = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  const attachment_ids = attachments.map(({ id }) => id);
  const message: NewMessage = { text, attachment_ids, client_turn_id, on_disconnect: "continue" };
  forgetOlder(chatId);
  void deliver(chatId, { message, attachments, ...how, afterId: cachedTranscript(chatId)?.messages.items.at(-1)?.id });
}

export async function deliver(chatId: string, former: Outgoing): Promise<void> {
  const outgoing = { ...former, refusal: undefined, delayed: false };
  setOutgoing(chatId, outgoing);
  for (let failures = 0; ; failures++) {
    try {
      if (chatId === NEW_CHAT) return await startChat(outgoing);
      return await (outgoing.steers ? checkIn(chatId, outgoing) : post(chatId, outgoing));
    } catch (error) {
      if (!isPassing(error)) {
        setOutgoing(chatId, { ...outgoing, refusal: (error as Error).message });
        return chatChanged(chatId);
      }
      useOutbox.setState({ [chatId]: { ...outgoing, delayed: true } });
      await backoff(failures);
    }
  }
}

export async function createChat(newChat: NewChat): Promise<Chat> {
  const chat = await body(api.POST("/api/chats", { body: newChat }));
  rememberNewChat(chat);
  return chat;
}

/** Takes the new chat's draft, and its reader, to the chat that it has become. */
export function moveInto(chatId: string): void {
  setDraft(chatId, draftOf(NEW_CHAT));
  setFiles(chatId, filesOf(NEW_CHAT));
  if (location.pathname === "/") navigate(`/chats/${chatId}`, { replace: true });
  setDraft(NEW_CHAT, "");
  setFiles(NEW_CHAT, []);
}

async function startChat(outgoing: Outgoing): Promise<void> {
  const chat = await createChat(outgoing.newChat ?? {});
  void deliver(chat.id, outgoing);
  moveInto(chat.id);
  setOutgoing(NEW_CHAT, undefined);
}

async function checkIn(chatId: string, outgoing: Outgoing): Promise<void> {
  const { text = "", client_turn_id } = outgoing.message;
  try {
    await api.POST("/v1/chat/check-in", { body: { session_id: chatId, message: text, client_turn_id } });
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 409)) throw error;
    // The turn ended first, so this begins the next.
    await chatChanged(chatId);
    return deliver(chatId, { ...outgoing, steers: false });
  }
  await chatChanged(chatId);
  setOutgoing(chatId, undefined);
}

async function post(chatId: string, outgoing: Outgoing): Promise<void> {
  const connection = new AbortController();
  const request = { params: inChat(chatId), body: { ...outgoing.message, location: await sharedLocation() } };
  const rest = readEvents(
    (options) => api.POST("/api/chats/{chat_id}/messages/stream", { ...request, ...options }),
    connection.signal,
  );
  for (let next = await rest.next(); !next.done; next = await rest.next()) {
    const runId = next.value[0]?.runId;
    if (!runId) continue;
    void follow(runId, { entries: next.value, rest, connection }).then(
      (settled) => void (settled && chatChanged(chatId)),
    );
    setOutgoing(chatId, { ...outgoing, runId });
    return void chatChanged(chatId);
  }
  throw unreachable();
}

/** Puts a refused message back in the composer. */
export function takeBack(chatId: string, { message, attachments }: Outgoing): void {
  reattach(chatId, attachments);
  setDraft(chatId, [message.text, draftOf(chatId)].filter(Boolean).join("\n\n"));
  setOutgoing(chatId, undefined);
}

/** Carries on with what an earlier page left unsent. */
export function resumeOutbox(): void {
  for (const chatId of storage.keysAfter(mine("outbox."))) {
    const outgoing = storage.get<Outgoing>(mine(`outbox.${chatId}`));
    if (!outgoing || useOutbox.getState()[chatId]) continue;
    // Making a chat is not safe to repeat, and another tab may be doing it now.
    if (chatId === NEW_CHAT) takeBack(chatId, outgoing);
    else if (outgoing.refusal) setOutgoing(chatId, outgoing);
    else void deliver(chatId, outgoing);
  }
}
