import { memo, type ReactNode } from "react";
import type { Attachment, Message } from "@/api/schema";
import { me } from "@/auth/session";
import { SourceLabel } from "@/background/SourceLabel";
import { EditButton } from "@/transfer/forking";
import { CopyButton } from "@/ui/Button";
import { Attachments } from "./Attachments";
import { focusComposer } from "./Composer";
import { deliver, type Outgoing, takeBack } from "./outbox";

interface QuestionProps {
  chatId: string;
  text?: string;
  attachments: Attachment[];
  /** Absent until it is stored. */
  message?: Message;
  /** It was sent during a turn. */
  steers?: boolean;
  sought?: boolean;
  children?: ReactNode;
}

export const Question = memo(function Question({
  chatId,
  text,
  attachments,
  message,
  steers,
  sought,
  children,
}: QuestionProps) {
  const delegated = message?.source === "subagent_task";
  const picked = message?.decision?.label || message?.decision?.value;
  const editable = message && !delegated && !picked && me().scope !== "read";
  return (
    <article
      className={`question ${delegated ? "delegated" : ""} ${sought ? "sought" : ""}`}
      aria-label={delegated ? "Delegated task" : "You"}
    >
      {delegated && <SourceLabel source="subagent_task" />}
      <Attachments chatId={chatId} attachments={attachments} />
      {text && (
        <p className="bubble" dir="auto">
          {text}
        </p>
      )}
      <footer>
        {children || (
          <span className="on-hover">
            {text && <CopyButton text={text} label="Copy message" />}
            {editable && <EditButton chatId={chatId} question={message} />}
          </span>
        )}
        {typeof picked === "string" && <span className="badge good picked">Chose: {picked}</span>}
        {steers && <span>Sent during the reply</span>}
      </footer>
    </article>
  );
});

export function OutgoingQuestion({ chatId, outgoing }: { chatId: string; outgoing: Outgoing }) {
  const { message, attachments, refusal, runId, delayed } = outgoing;
  function edit() {
    takeBack(chatId, outgoing);
    focusComposer();
  }
  return (
    <Question chatId={chatId} text={message.text} attachments={attachments}>
      {refusal ? (
        <div role="alert">
          <p>
            <strong className="failure">Not sent</strong> ·{" "}
            <button type="button" className="link" onClick={() => deliver(chatId, outgoing)}>
              Resend
            </button>{" "}
            ·{" "}
            <button type="button" className="link" onClick={edit}>
              Edit
            </button>
          </p>
          <p>{refusal}</p>
        </div>
      ) : (
        !runId && <span role="status">{delayed ? "Sending · waiting for the connection" : "Sending"}</span>
      )}
    </Question>
  );
}
