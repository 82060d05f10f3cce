import { create } from "zustand";
import { api, body } from "@/api/client";
import type { RoomFile } from "@/api/schema";
import { postFile } from "@/images/upload";
import { toast } from "@/ui/toasts";
import { inRoom } from "./rooms";

const MOST_FILES = 10;
const MOST_BYTES = 6 * 2 ** 20;

export interface DraftFile {
  roomId: string;
  name: string;
  upload: AbortController;
  progress?: number;
  staged?: RoomFile;
  problem?: string;
}

const useAll = create<DraftFile[]>(() => []);
const change = (how: (all: DraftFile[]) => DraftFile[]) => useAll.setState(how, true);

export const useDraftFiles = (roomId: string) => useAll().filter((file) => file.roomId === roomId);

export function attach(roomId: string, files: Iterable<File>): void {
  for (const file of files) {
    if (useAll.getState().filter((each) => each.roomId === roomId).length >= MOST_FILES)
      toast(`A message can have ${MOST_FILES} files.`);
    else if (file.size > MOST_BYTES) toast(`“${file.name}” is larger than the limit of 6 MiB.`);
    else if (file.size === 0) toast(`“${file.name}” is empty.`);
    else void stage(roomId, file);
  }
}

export function reattach(roomId: string, files: RoomFile[]): void {
  change((all) => [
    ...all,
    ...files.map((staged) => ({ roomId, name: staged.name, upload: new AbortController(), staged })),
  ]);
}

export function detach({ upload }: DraftFile): void {
  upload.abort();
  change((all) => all.filter((file) => file.upload !== upload));
}

/** Always a direct upload, which alone takes the full size on AWS. */
async function stage(roomId: string, file: File): Promise<void> {
  const upload = new AbortController();
  const { signal } = upload;
  const note = (news: Partial<DraftFile>) =>
    change((all) => all.map((each) => (each.upload === upload ? { ...each, ...news } : each)));
  change((all) => [...all, { roomId, name: file.name, upload }]);
  try {
    const grant = await body(
      api.POST("/api/rooms/{room_id}/files/uploads", { params: inRoom(roomId), body: { name: file.name }, signal }),
    );
    await postFile(grant, file, signal, (progress) => note({ progress }));
    const params = { path: { room_id: roomId, upload_id: grant.id } };
    note({
      staged: await body(api.POST("/api/rooms/{room_id}/files/uploads/{upload_id}/complete", { params, signal })),
    });
  } catch (error) {
    note({ problem: (error as Error).message });
  }
}
