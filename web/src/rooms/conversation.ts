import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { ApiError, api, body } from "@/api/client";
import { queries, reread } from "@/api/queries";
import type { Room, RoomMessage, RoomMessages } from "@/api/schema";
import { me } from "@/auth/session";
import { backoff } from "@/lib/backoff";
import { whileVisible } from "@/lib/visibility";
import { inRoom, ROOM_LIST, ROOMS } from "./rooms";

const WAIT_SECONDS = 15;
/** A request that outlasts its wait by this much is on a dead connection. */
const GRACE_SECONDS = 10;
const SETTLE_MS = 300;

const keyOf = (roomId: string) => ["conversation", roomId];
const lastSeq = (page?: RoomMessages) => page?.items.at(-1)?.seq ?? 0;

function read(roomId: string, query: { cursor?: string; after?: number; wait?: number }, signal?: AbortSignal) {
  return body(api.GET("/api/rooms/{room_id}/messages", { params: { ...inRoom(roomId), query }, signal }));
}

function revise(roomId: string, change: (shown: RoomMessages) => RoomMessages): void {
  queries.setQueryData<RoomMessages>(keyOf(roomId), (shown) => shown && change(shown));
}

/** The room's newest messages, which grow as others arrive, and are marked as read. */
export function useConversation(roomId: string) {
  const query = useQuery({
    queryKey: keyOf(roomId),
    queryFn: () => read(roomId, {}),
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 0,
    structuralSharing: false,
  });
  const loaded = query.data !== undefined;
  const seq = lastSeq(query.data);
  useEffect(() => (loaded ? whileVisible((stop) => follow(roomId, stop)) : undefined), [roomId, loaded]);
  useEffect(() => {
    const timer = setTimeout(() => seq && markRead(roomId, seq).catch(() => {}), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [roomId, seq]);
  return query;
}

/** Shows the messages that come next, and says how long to pause before asking again. */
export async function catchUp(roomId: string, wait = 0, signal?: AbortSignal): Promise<number> {
  const known = queries.getQueryData<RoomMessages>(keyOf(roomId));
  if (!known) return 0;
  const { items, poll_after_seconds } = await read(roomId, { after: lastSeq(known), wait }, signal);
  revise(roomId, (shown) => {
    const fresh = items.filter(({ seq }) => seq > lastSeq(shown));
    return fresh[0]?.seq === lastSeq(shown) + 1 ? { ...shown, items: [...shown.items, ...fresh] } : shown;
  });
  const latest = items.at(-1);
  if (latest) showInList(roomId, latest);
  if (items.some(({ mentions }) => mentions.length)) void reread([...ROOMS, roomId, "agents"]);
  return poll_after_seconds;
}

export async function loadOlder(roomId: string, cursor: string): Promise<void> {
  const { items, next_cursor } = await read(roomId, { cursor });
  revise(roomId, (shown) =>
    shown.next_cursor === cursor ? { ...shown, items: [...items, ...shown.items], next_cursor } : shown,
  );
}

async function follow(roomId: string, stop: AbortSignal): Promise<void> {
  for (let failures = 0; !stop.aborted; ) {
    try {
      const signal = AbortSignal.any([stop, AbortSignal.timeout((WAIT_SECONDS + GRACE_SECONDS) * 1000)]);
      const pause = await catchUp(roomId, WAIT_SECONDS, signal);
      failures = 0;
      await new Promise((resolve) => setTimeout(resolve, pause * 1000));
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) return reread(ROOMS);
      await backoff(failures++);
    }
  }
}

async function markRead(roomId: string, seq: number): Promise<void> {
  if (me().scope === "read") return;
  await api.PUT("/api/rooms/{room_id}/read", { params: inRoom(roomId), body: { seq } });
  queries.setQueryData<Room[]>(ROOM_LIST, (rooms) =>
    rooms?.map((room) => (room.id === roomId ? { ...room, unread: 0 } : room)),
  );
}

/** Reading the list costs a read for each room, which is too much to spend on every message. */
function showInList(roomId: string, message: RoomMessage): void {
  const text = message.text.trim().slice(0, 100) || message.files.map(({ name }) => name).join(", ");
  queries.setQueryData<Room[]>(
    ROOM_LIST,
    (rooms) =>
      rooms && [
        ...rooms.filter(({ id }) => id === roomId).map((room) => ({ ...room, last_message: { ...message, text } })),
        ...rooms.filter(({ id }) => id !== roomId),
      ],
  );
}
