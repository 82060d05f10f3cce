import { useMutation, useQuery } from "@tanstack/react-query";
import { Download, FileArchive, Trash2 } from "lucide-react";
import { api, everyPage } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { Export } from "@/api/schema";
import { moment, size } from "@/lib/format";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { ErrorNotice, Notice } from "@/ui/Notice";
import { counted } from "./counted";
import { Progress, whileRunning } from "./jobs";
import { save } from "./save";

const EXPORTS = ["exports"];

export function ExportSection() {
  const jobs = useQuery({
    queryKey: EXPORTS,
    queryFn: () => everyPage((params) => api.GET("/api/exports", { params })),
    refetchInterval: whileRunning,
  });
  const begin = useChange(() => api.POST("/api/exports"), EXPORTS);
  const job = jobs.data?.[0];
  return (
    <Section
      title="Export"
      about="One zip of your chats, files, agents, schedules and lessons, which any Parley can import. It holds no keys."
      action={
        <Button busy={begin.isPending || job?.status === "running"} onClick={() => begin.mutate()}>
          Export everything
        </Button>
      }
    >
      <ErrorNotice error={begin.error ?? jobs.error} />
      {job && (
        <Items>
          <ExportItem job={job} />
        </Items>
      )}
    </Section>
  );
}

function ExportItem({ job }: { job: Export }) {
  const path = { export_id: job.id };
  const download = useMutation({ mutationFn: () => saveExport(job) });
  const remove = useChange(() => api.DELETE("/api/exports/{export_id}", { params: { path } }), EXPORTS);
  const ready = job.status === "succeeded";
  return (
    <Item
      icon={FileArchive}
      title={`Export of ${moment(job.created_at)}`}
      detail={`${counted(job.chat_count, "chat")}${ready ? ` · ${size(job.byte_size)} · kept for a day` : " so far"}`}
      actions={
        <>
          {ready && (
            <Button look="primary" busy={download.isPending} onClick={() => download.mutate(undefined, orToast)}>
              {!download.isPending && <Download />} Download
            </Button>
          )}
          <IconButton icon={Trash2} label="Delete this export" onClick={() => remove.mutate(undefined, orToast)} />
        </>
      }
    >
      {job.status === "running" && <Progress label="Export" share={job.progress} />}
      {job.error && <Notice tone="danger">{job.error}</Notice>}
    </Item>
  );
}

/** In parts, because an answer from Lambda has a greatest size. */
async function saveExport({ id, part_count }: Export): Promise<void> {
  const parts: Blob[] = [];
  for (let part = 0; part < part_count; part++) {
    const params = { path: { export_id: id }, query: { part } };
    const { data, response } = await api.GET("/api/exports/{export_id}/content", { params, parseAs: "blob" });
    parts.push(data as Blob);
    if (parts.length === part_count) save(parts, response);
  }
}
