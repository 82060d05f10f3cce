import { CircleAlert, CircleStop } from "lucide-react";
import { memo } from "react";
import { Link } from "wouter";
import { api } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { Message, Run } from "@/api/schema";
import { moment } from "@/lib/format";
import { Markdown } from "@/markdown/Markdown";
import { useProgress } from "@/runs/follow";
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
  const writing = running && !message;
  const text = message?.text ?? (running ? progress?.text : undefined);
  const cutShort = message ? message.interrupted : !running && run?.status !== "succeeded";
  return (
    <article className={`reply ${latest ? "latest" : ""}`} aria-label="Assistant" aria-busy={writing}>
      {text && <Markdown text={text} streaming={writing} />}
      {cutShort && <CutShort chatId={chatId} run={run} partial={Boolean(message)} canRetry={latest} />}
      {writing && (
        <footer>
          {progress?.reconnecting ? (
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
        {run?.error && (
          <p>
            {run.error.message}{" "}
            {canRetry && FIXED_IN_SETTINGS.includes(run.error.code) && (
              <Link href="/settings/providers">Open Providers</Link>
            )}
          </p>
        )}
      </div>
    </div>
  );
}
