import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { api, body, everyPage } from "@/api/client";
import { reread } from "@/api/queries";

export const ROOMS = ["rooms"];
export const ROOM_LIST = [...ROOMS, "list"];

/** A send tells no other member of a channel, so the list is read again. */
const CHANNEL_POLL_MS = 15_000;

export const inRoom = (room_id: string) => ({ path: { room_id } });

export function useRooms() {
  const query = useQuery({
    queryKey: ROOM_LIST,
    queryFn: () => everyPage((params) => api.GET("/api/rooms", { params })),
  });
  const hasChannels = query.data?.some(({ kind }) => kind === "channel");
  // Not `refetchInterval`, which starts afresh whenever the open room updates its own row.
  useEffect(() => {
    if (!hasChannels) return;
    const timer = setInterval(() => document.hidden || reread(ROOM_LIST), CHANNEL_POLL_MS);
    return () => clearInterval(timer);
  }, [hasChannels]);
  return query;
}

export const useRoom = (roomId: string) =>
  useQuery({
    queryKey: [...ROOMS, roomId],
    queryFn: () => body(api.GET("/api/rooms/{room_id}", { params: inRoom(roomId) })),
  });

export const useRoomAgents = (roomId: string) =>
  useQuery({
    queryKey: [...ROOMS, roomId, "agents"],
    queryFn: async () => (await body(api.GET("/api/rooms/{room_id}/agents", { params: inRoom(roomId) }))).items,
  });
