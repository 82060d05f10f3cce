import { useQuery } from "@tanstack/react-query";
import { api, body, everyPage } from "@/api/client";

export const ROOMS = ["rooms"];
export const ROOM_LIST = [...ROOMS, "list"];

/** A send tells no other member of a channel, so the list is read again. */
const CHANNEL_POLL_MS = 15_000;

export const inRoom = (room_id: string) => ({ path: { room_id } });

export const useRooms = () =>
  useQuery({
    queryKey: ROOM_LIST,
    queryFn: () => everyPage((params) => api.GET("/api/rooms", { params })),
    refetchInterval: ({ state }) => state.data?.some(({ kind }) => kind === "channel") && CHANNEL_POLL_MS,
  });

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
