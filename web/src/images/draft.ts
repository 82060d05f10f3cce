import { create } from "zustand";
import type { Attachment } from "@/api/schema";
import { toast } from "@/ui/toasts";
import { isImage } from "./content";

export const MOST_FILES = 4;

/** An image or a text file of a message that is still being written. One taken back from a refused message has no `file`. */
export interface DraftFile {
  key: number;
  name: string;
  isText: boolean;
  file?: File;
  staged?: Attachment;
  /** From 0 to 1, while it uploads. */
  progress?: number;
  problem?: string;
}

const NONE: DraftFile[] = [];
const useFiles = create<Record<string, DraftFile[]>>(() => ({}));
let lastKey = 0;

export const filesOf = (chatId: string) => useFiles.getState()[chatId] ?? NONE;
export const useDraftFiles = (chatId: string) => useFiles(() => filesOf(chatId));
export const setFiles = (chatId: string, files: DraftFile[]) => useFiles.setState({ [chatId]: files });

export function reviseFile(chatId: string, key: number, change: Partial<DraftFile>): void {
  setFiles(
    chatId,
    filesOf(chatId).map((each) => (each.key === key ? { ...each, ...change } : each)),
  );
}

export function attach(chatId: string, files: Iterable<File>): void {
  for (const file of files) {
    const objection = objectionTo(file, filesOf(chatId).length);
    if (objection) toast(objection);
    else
      setFiles(chatId, [...filesOf(chatId), { key: ++lastKey, name: file.name, isText: !looksLikeImage(file), file }]);
  }
}

export function reattach(chatId: string, attachments: Attachment[]): void {
  const files = attachments.map((staged, position) => ({
    key: ++lastKey,
    name: staged.name ?? `Image ${position + 1}`,
    isText: !isImage(staged),
    staged,
  }));
  setFiles(chatId, [...files, ...filesOf(chatId)]);
}

/** Some systems give HEIC no type. */
const looksLikeImage = ({ name, type }: File) =>
  /^image\/(?!svg)/.test(type) || /\.(hei[cf]|jpe?g|png|webp)$/i.test(name);

/** The server judges a file by its content. Systems name text's types freely, so only a plainly wrong one stops here. */
function objectionTo(file: File, attached: number): string | undefined {
  const { name, type, size } = file;
  const [limit, bytes] = looksLikeImage(file) ? ["25 MiB", 25 * 2 ** 20] : ["512 KiB for text", 512 * 2 ** 10];
  if (/pdf|zip|officedocument/.test(type)) return `${name} is not a JPEG, PNG, HEIC or WebP image, or a text file.`;
  if (size > bytes) return `${name} is larger than the limit of ${limit}.`;
  if (attached >= MOST_FILES) return `A message may have ${MOST_FILES} files.`;
}
