import { CircleAlert, CircleStop } from "lucide-react";
import { memo, type ReactNode } from "react";
import { Link } from "wouter";
import { api } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { Message, Run } from "@/api/schema";
import { Pictures } from "@/images/Pictures";
import { moment } from "@/lib/format";
import { Markdown } from "@/markdown/Markdown";
import { PlaceCards } from "@/places/PlaceCards";
import { useProgress } from "@/runs/follow";
import { useHistoryWhenSeen } from "@/runs/history";
import type { Step } from "@/runs/progress";
import { ApprovalCard } from "@/tools/ApprovalCard";
import { Steps } from "@/tools/Steps";
import { CopyButton, Spinner } from "@/ui/Button";
import { CHATS, transcriptKey } from "./chats";

interface ReplyProps {
  chatId: string;
  runId: string | null;
  run?: Run;
  /** Absent while the reply is being written, and when there was none. */
  message?: Message;
  running: boolean;
  latest: boolean;
}

export const Reply = memo(function Reply({ chatId, runId, run, message, running, latest }: ReplyProps) {
  const progress = useProgress(runId);
  const element = useHistoryWhenSeen(running ? null : runId);
  const approval = running ? run?.approval : null;
  const writing = running && !message && !approval;
  const text = message?.text ?? (running ? progress.text : "");
  const cutShort = message ? message.interrupted : !running && run?.status !== "succeeded";
  return (
    <article ref={element} className={`reply ${latest ? "latest" : ""}`} aria-label="Assistant" aria-busy={writing}>
      {interleave(text, progress.steps, writing)}
      <Pictures chatId={chatId} images={message?.attachments ?? progress.images} />
      {run && approval && <ApprovalCard key={approval.call_id} run={run} call={approval} />}
      {progress.places.length > 0 && <PlaceCards places={progress.places} />}
      {cutShort && <CutShort chatId={chatId} run={run} partial={Boolean(message)} canRetry={latest} />}
      {writing && (
        <footer>
          {progress.reconnecting ? (
            <span className="row" role="status">
              <Spinner /> Reconnecting
            </span>
          ) : (
            <span className="writing" role="img" aria-label="Writing" />
          )}
        </footer>
      )}
      {message && (
        <footer className="on-hover">
          <CopyButton text={message.text} label="Copy reply" />
          <span className="clip">{[run?.model, moment(message.created_at)].filter(Boolean).join(" · ")}</span>
        </footer>
      )}
    </article>
  );
});

/** The text, with each round's calls where the model made them. */
function interleave(text: string, steps: Step[], writing: boolean): ReactNode[] {
  const parts: ReactNode[] = [];
  let from = 0;
  const addTextUpTo = (end?: number) => {
    const stretch = text.slice(from, end);
    if (stretch.trim())
      parts.push(<Markdown key={`text ${from}`} text={stretch} streaming={writing && end === undefined} />);
  };
  for (const [at, round] of Map.groupBy(steps, (step) => step.at)) {
    addTextUpTo(at);
    parts.push(<Steps key={`steps ${at}`} steps={round} />);
    from = at;
  }
  addTextUpTo();
  return parts;
}

const FIXED_IN_SETTINGS = ["provider_not_configured", "provider_key_rejected", "secret_unreadable"];

function CutShort({
  chatId,
  run,
  partial,
  canRetry,
}: {
  chatId: string;
  run?: Run;
  partial: boolean;
  canRetry: boolean;
}) {
  const retry = useChange(
    (run_id: string) => api.POST("/api/runs/{run_id}/retry", { params: { path: { run_id } } }),
    transcriptKey(chatId),
    CHATS,
  );
  const stopped = run?.status === "cancelled";
  return (
    <div className={`cut-short ${canRetry && !stopped ? "fresh" : ""}`} role={canRetry ? "status" : undefined}>
      {stopped ? <CircleStop /> : <CircleAlert />}
      <div>
        <p>
          <strong>
            {!partial ? "Not answered" : stopped ? "Stopped · partial reply" : "Interrupted · partial reply"}
          </strong>
          {canRetry && run && (
            <>
              {" · "}
              <button type="button" className="link" onClick={() => retry.mutate(run.id, orToast)}>
                Retry
              </button>
            </>
          )}
        </p>
        {canRetry && run?.error && (
          <p>
            {run.error.message}{" "}
            {FIXED_IN_SETTINGS.includes(run.error.code) && <Link href="/settings/providers">Open Providers</Link>}
          </p>
        )}
      </div>
    </div>
  );
}
