import { create } from "zustand";
import type { Attachment } from "@/api/schema";
import { toast } from "@/ui/toasts";

export const MOST_IMAGES = 4;
const MOST_MIB = 25;

/** An image of a message that is still being written. One taken back from a refused message has no file. */
export interface DraftImage {
  key: number;
  name: string;
  file?: File;
  staged?: Attachment;
  /** From 0 to 1, while it uploads. */
  progress?: number;
  problem?: string;
}

const NONE: DraftImage[] = [];
const useImages = create<Record<string, DraftImage[]>>(() => ({}));
let lastKey = 0;

export const imagesOf = (chatId: string) => useImages.getState()[chatId] ?? NONE;
export const useDraftImages = (chatId: string) => useImages(() => imagesOf(chatId));
export const setImages = (chatId: string, images: DraftImage[]) => useImages.setState({ [chatId]: images });

export function reviseImage(chatId: string, key: number, change: Partial<DraftImage>): void {
  setImages(
    chatId,
    imagesOf(chatId).map((image) => (image.key === key ? { ...image, ...change } : image)),
  );
}

export function attach(chatId: string, files: Iterable<File>): void {
  for (const file of files) {
    const objection = objectionTo(file, imagesOf(chatId).length);
    if (objection) toast(objection);
    else setImages(chatId, [...imagesOf(chatId), { key: ++lastKey, name: file.name, file }]);
  }
}

export function reattach(chatId: string, attachments: Attachment[]): void {
  const images = attachments.map((staged, position) => ({ key: ++lastKey, name: `Image ${position + 1}`, staged }));
  setImages(chatId, [...images, ...imagesOf(chatId)]);
}

/** The server judges a file by its content. Some systems give HEIC no type, so only a plainly wrong one stops here. */
function objectionTo({ name, type, size }: File, attached: number): string | undefined {
  if (!/^(image\/|application\/octet-stream$|$)/.test(type)) return `${name} is not a JPEG, PNG, HEIC or WebP image.`;
  if (size > MOST_MIB * 2 ** 20) return `${name} is larger than the limit of ${MOST_MIB} MiB.`;
  if (attached >= MOST_IMAGES) return `A message may have ${MOST_IMAGES} images.`;
}
