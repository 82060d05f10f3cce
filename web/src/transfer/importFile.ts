import { create } from "zustand";
import { api, body, isPassing } from "@/api/client";
import { changed } from "@/api/queries";
import type { Import } from "@/api/schema";
import { postFile } from "@/images/upload";
import { backoff } from "@/lib/backoff";

export const IMPORTS = ["imports"];
const ATTEMPTS = 5;

interface Upload {
  name: string;
  share: number;
  stop: AbortController;
}

/** Outside the screen, so that an upload goes on while its user reads a chat. */
export const useUpload = create<{ upload?: Upload; error?: Error }>(() => ({}));

export const forgetImport = (import_id: string) =>
  api.DELETE("/api/imports/{import_id}", { params: { path: { import_id } } });

export async function importFile(file: File): Promise<void> {
  const upload = { name: file.name, share: 0, stop: new AbortController() };
  useUpload.setState({ upload }, true);
  let job: Import | undefined;
  try {
    if (!file.size) throw new Error(`${file.name} is empty.`);
    job = await body(api.POST("/api/imports", { body: { name: file.name.slice(-200), byte_size: file.size } }));
    await sendParts(job, file, upload);
    await api.POST("/api/imports/{import_id}/start", { params: { path: { import_id: job.id } } });
    await changed(IMPORTS);
    useUpload.setState({}, true);
  } catch (error) {
    useUpload.setState({ error: upload.stop.signal.aborted ? undefined : (error as Error) }, true);
    if (job) await forgetImport(job.id).catch(() => {});
  }
}

async function sendParts({ id, part_bytes }: Import, file: File, upload: Upload): Promise<void> {
  for (let start = 0, failures = 0; start < file.size; ) {
    const part = file.slice(start, start + part_bytes);
    const params = { path: { import_id: id, number: start / part_bytes } };
    try {
      const grant = await body(api.POST("/api/imports/{import_id}/parts/{number}", { params }));
      await postFile(grant, part, upload.stop.signal, (share) =>
        useUpload.setState({ upload: { ...upload, share: (start + share * part.size) / file.size } }),
      );
      [start, failures] = [start + part_bytes, 0];
    } catch (error) {
      if (upload.stop.signal.aborted || !isPassing(error) || ++failures === ATTEMPTS) throw error;
      await backoff(failures);
    }
  }
}
