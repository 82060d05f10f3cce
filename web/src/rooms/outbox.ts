import { create } from "zustand";
import { api, isPassing } from "@/api/client";
import type { RoomFile } from "@/api/schema";
import { mine } from "@/auth/session";
import { backoff } from "@/lib/backoff";
import { storage } from "@/lib/storage";
import { catchUp } from "./conversation";
import { inRoom } from "./rooms";

export interface Unsent {
  id: string;
  roomId: string;
  text: string;
  files: RoomFile[];
  writtenAt: number;
  refusal?: string;
}

export const useUnsent = create<Unsent[]>(() => []);
const STORED = "room-outbox.";
let line = Promise.resolve();

/** It is stored first, so that a reload sends it again under the same id. */
export function send(roomId: string, text: string, files: RoomFile[]): void {
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  enqueue({ id, roomId, text, files, writtenAt: Date.now() });
}

export function forget({ id }: Unsent): void {
  storage.set(mine(STORED + id), undefined);
  useUnsent.setState((all) => all.filter((each) => each.id !== id), true);
}

export function resume(): void {
  const stored = storage.keysAfter(mine(STORED)).flatMap((id) => storage.get<Unsent>(mine(STORED + id)) ?? []);
  for (const message of stored.toSorted((a, b) => a.writtenAt - b.writtenAt))
    if (!useUnsent.getState().some(({ id }) => id === message.id)) enqueue(message);
}

/** One at a time, so that they arrive in the order in which they were written. */
function enqueue(message: Unsent): void {
  storage.set(mine(STORED + message.id), message);
  useUnsent.setState((all) => [...all, message], true);
  line = line.then(() => deliver(message)).catch(() => {});
}

async function deliver(message: Unsent): Promise<void> {
  const { id, roomId, text, files } = message;
  const body = { client_message_id: id, text, file_ids: files.map((file) => file.id) };
  for (let failures = 0; ; await backoff(failures++)) {
    try {
      await api.POST("/api/rooms/{room_id}/messages", { params: inRoom(roomId), body });
      await catchUp(roomId);
      return forget(message);
    } catch (error) {
      if (isPassing(error)) continue;
      const refused = { ...message, refusal: (error as Error).message };
      return useUnsent.setState((all) => all.map((each) => (each.id === id ? refused : each)), true);
    }
  }
}
