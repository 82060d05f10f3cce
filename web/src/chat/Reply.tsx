import { CircleAlert, CircleStop } from "lucide-react";
import { lazy, memo, type ReactNode, Suspense, useState } from "react";
import { Link } from "wouter";
import { api } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { Artifact, Child, Message, Run } from "@/api/schema";
import { me } from "@/auth/session";
import { ChildCard } from "@/background/ChildCard";
import { isPlan, Plan } from "@/background/Plan";
import { SourceLabel } from "@/background/SourceLabel";
import { moment } from "@/lib/format";
import { Markdown } from "@/markdown/Markdown";
import { PlaceCards } from "@/places/PlaceCards";
import { useProgress } from "@/runs/follow";
import { useHistoryWhenSeen } from "@/runs/history";
import type { Step } from "@/runs/progress";
import { ApprovalCard } from "@/tools/ApprovalCard";
import { Steps } from "@/tools/Steps";
import { RegenerateButton } from "@/transfer/forking";
import { CopyButton, Spinner } from "@/ui/Button";
import { Attachments } from "./Attachments";
import { CHATS, transcriptKey } from "./chats";
import { FollowUp } from "./FollowUp";

const ArtifactCard = lazy(() => import("@/artifacts/ArtifactCard"));

interface ReplyProps {
  chatId: string;
  runId: string | null;
  run?: Run;
  /** Absent while the reply is being written, and when there was none. */
  message?: Message;
  /** The user's message that it answers, if asking that again would give another reply. */
  question?: Message;
  /** By an artifact's id, the last message that has it. */
  newestCopies: Map<unknown, string>;
  /** All of the chat's children. */
  delegated: Child[];
  running: boolean;
  latest: boolean;
  remote: boolean;
  sought: boolean;
}

export const Reply = memo(function Reply(props: ReplyProps) {
  const { chatId, runId, run, message, question, newestCopies, delegated, running, latest, remote, sought } = props;
  const [seenRunning] = useState(running);
  const canRun = me().scope !== "read";
  const progress = useProgress(runId);
  const element = useHistoryWhenSeen(running || run?.tool_calls === 0 ? null : runId);
  const approval = running ? run?.approval : null;
  const writing = running && !message && !approval;
  // Until a monitor has posted, it may be on its way to saying that there is nothing to say.
  const hushed = run?.kind === "monitor" && !message;
  const text = message?.text ?? (running && !hushed ? progress.text : "");
  const reporter = message && delegated.find(({ child_run_id }) => child_run_id === message.run_id);
  const source = run?.kind === "monitor" || run?.kind === "scheduled" ? run.kind : message?.source;
  const cutShort = message ? message.interrupted : !running && run?.status !== "succeeded";
  return (
    <article
      ref={element}
      className={`reply ${latest ? "latest" : ""} ${sought ? "sought" : ""}`}
      aria-label="Assistant"
      aria-busy={writing}
    >
      <SourceLabel source={source} childChatId={reporter?.child_chat_id} />
      {!hushed && interleave(text, progress.steps, writing)}
      <Attachments chatId={chatId} attachments={message?.attachments ?? progress.attachments} />
      {message &&
        (message.artifacts as Artifact[]).map((artifact) => (
          <Suspense key={artifact.id}>
            <ArtifactCard
              chatId={chatId}
              messageId={message.id}
              stored={artifact}
              outdated={newestCopies.get(artifact.id) !== message.id}
            />
          </Suspense>
        ))}
      {run && approval && <ApprovalCard key={approval.call_id} chatId={chatId} runId={run.id} call={approval} />}
      {delegated.map(
        (child) =>
          child.parent_run_id === runId && <ChildCard key={child.child_run_id} chatId={chatId} child={child} />,
      )}
      {progress.places.length > 0 && <PlaceCards places={progress.places} />}
      {cutShort && <CutShort chatId={chatId} run={run} partial={Boolean(message)} latest={latest} />}
      {writing && (
        <footer>
          {progress.reconnecting ? (
            <span className="row" role="status">
              <Spinner /> Reconnecting
            </span>
          ) : remote ? (
            <span className="row" role="status">
              <Spinner /> {progress.handedOff || run?.status === "waiting" ? "Thinking" : "Sending"}
            </span>
          ) : (
            <span className="writing" role="img" aria-label="Writing" />
          )}
        </footer>
      )}
      {message && (
        <footer className="on-hover">
          <CopyButton text={message.text} label="Copy reply" />
          {canRun && question && <RegenerateButton chatId={chatId} question={question} />}
          {canRun && latest && !remote && !cutShort && (
            <FollowUp chatId={chatId} fresh={seenRunning && run?.kind === "turn"} />
          )}
          <span className="grow clip">{[run?.model, moment(message.created_at)].filter(Boolean).join(" · ")}</span>
        </footer>
      )}
    </article>
  );
});

/** The text, with each round's calls where the model made them. The plan stays where it first came, and is kept current. */
function interleave(text: string, steps: Step[], writing: boolean): ReactNode[] {
  const parts: ReactNode[] = [];
  const plans = steps.filter(isPlan);
  let from = 0;
  const addTextUpTo = (end?: number) => {
    const stretch = text.slice(from, end);
    if (stretch.trim())
      parts.push(<Markdown key={`text ${from}`} text={stretch} streaming={writing && end === undefined} />);
  };
  for (const [at, round] of Map.groupBy(steps, (step) => step.at)) {
    addTextUpTo(at);
    if (round.some((step) => step === plans[0])) parts.push(<Plan key="plan" call={plans.at(-1) as Step} />);
    const calls = round.filter((step) => !isPlan(step));
    if (calls.length) parts.push(<Steps key={`steps ${at}`} steps={calls} />);
    from = at;
  }
  addTextUpTo();
  return parts;
}

const RETRIABLE = ["turn", "image", "remote"];
const FIXED_IN_SETTINGS = ["provider_not_configured", "provider_key_rejected", "secret_unreadable"];

function CutShort({ chatId, run, partial, latest }: { chatId: string; run?: Run; partial: boolean; latest: boolean }) {
  const retry = useChange(
    (run_id: string) => api.POST("/api/runs/{run_id}/retry", { params: { path: { run_id } } }),
    transcriptKey(chatId),
    CHATS,
  );
  const stopped = run?.status === "cancelled";
  return (
    <div className={`cut-short ${latest && !stopped ? "fresh" : ""}`} role={latest ? "status" : undefined}>
      {stopped ? <CircleStop /> : <CircleAlert />}
      <div>
        <p>
          <strong>
            {!partial ? "Not answered" : stopped ? "Stopped · partial reply" : "Interrupted · partial reply"}
          </strong>
          {latest && run && RETRIABLE.includes(run.kind) && !run.origin_id && (
            <>
              {" · "}
              <button type="button" className="link" onClick={() => retry.mutate(run.id, orToast)}>
                Retry
              </button>
            </>
          )}
        </p>
        {latest && run?.error && (
          <p>
            {run.error.message}{" "}
            {FIXED_IN_SETTINGS.includes(run.error.code) && <Link href="/settings/providers">Open Providers</Link>}
          </p>
        )}
      </div>
    </div>
  );
}
