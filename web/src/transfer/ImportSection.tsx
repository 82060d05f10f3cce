import { useQuery } from "@tanstack/react-query";
import { FileUp, Upload, X } from "lucide-react";
import { useEffect, useRef } from "react";
import { api, everyPage } from "@/api/client";
import { changed, orToast, useChange } from "@/api/queries";
import type { Import } from "@/api/schema";
import { CHATS } from "@/chat/chats";
import { count } from "@/lib/format";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { ErrorNotice, Notice } from "@/ui/Notice";
import { counted } from "./counted";
import { forgetImport, IMPORTS, importFile, useUpload } from "./importFile";
import { Progress, whileRunning } from "./jobs";

export function ImportSection() {
  const chooser = useRef<HTMLInputElement>(null);
  const { upload, error } = useUpload();
  const jobs = useQuery({
    queryKey: IMPORTS,
    queryFn: () => everyPage((params) => api.GET("/api/imports", { params })),
    refetchInterval: whileRunning,
  });
  const shown = (jobs.data ?? [])
    .filter(({ status }) => !upload || status !== "uploading")
    .sort((one, other) => other.created_at.localeCompare(one.created_at));
  return (
    <Section
      title="Import"
      about="Bring in chats from ChatGPT, Open WebUI or another Parley, as the zip or JSON file that it gave you."
      action={
        <Button busy={!!upload} onClick={() => chooser.current?.click()}>
          {!upload && <Upload />} Choose a file
        </Button>
      }
    >
      <input
        ref={chooser}
        type="file"
        hidden
        aria-label="File to import"
        accept=".zip,.json,.jsonl"
        onChange={({ target }) => {
          if (target.files?.[0]) void importFile(target.files[0]);
          target.value = "";
        }}
      />
      <ErrorNotice error={error ?? jobs.error} />
      {(upload || shown.length > 0) && (
        <Items>
          {upload && (
            <Item
              icon={FileUp}
              title={upload.name}
              detail="Uploading. Keep this tab open."
              actions={<Button onClick={() => upload.stop.abort()}>Stop</Button>}
            >
              <Progress label="Upload" share={upload.share} />
            </Item>
          )}
          {shown.map((job) => (
            <ImportItem key={job.id} job={job} />
          ))}
        </Items>
      )}
    </Section>
  );
}

function ImportItem({ job }: { job: Import }) {
  const forget = useChange(() => forgetImport(job.id), IMPORTS, CHATS);
  const name = job.name ?? "A file";
  const running = job.status === "running";
  const ended = !running && job.status !== "uploading";
  // It also brings agents and settings, so all that is on screen is read again. A quick one is never seen running.
  useEffect(() => void (ended && changed([])), [ended]);
  const stop = () => forget.mutate(undefined, orToast);
  return (
    <Item
      icon={FileUp}
      title={name}
      detail={<span role="status">{summaryOf(job)}</span>}
      actions={
        running ? (
          <Button onClick={stop}>Stop</Button>
        ) : (
          <IconButton icon={X} label={`Dismiss: ${name}`} onClick={stop} />
        )
      }
    >
      {running && <Progress label="Import" share={job.progress} />}
      {job.error && <Notice tone="danger">{job.error}</Notice>}
      {job.problem_count > (job.error ? 1 : 0) && (
        <Notice tone="warning">
          {count(job.problem_count)} could not be imported:
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
          <ul className="import-problems" tabIndex={0}>
            {job.problems.map((problem, position) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: the list only grows, and names may repeat.
              <li key={position}>
                <strong>{problem.name}</strong>: {problem.reason}
              </li>
            ))}
          </ul>
        </Notice>
      )}
    </Item>
  );
}

function summaryOf({ status, imported, already_present, missing_files }: Import): string {
  if (status === "uploading") return "Its upload has not finished.";
  return [
    `${counted(imported, "chat")} imported${status === "running" ? " so far" : ""}`,
    already_present && `${count(already_present)} already here`,
    missing_files && `${counted(missing_files, "attachment")} missing`,
  ]
    .filter(Boolean)
    .join(" · ");
}
