import { memo, type ReactNode } from "react";
import type { Attachment } from "@/api/schema";
import { SourceLabel } from "@/background/SourceLabel";
import { Pictures } from "@/images/Pictures";
import { CopyButton } from "@/ui/Button";
import { focusComposer } from "./Composer";
import { deliver, type Outgoing, takeBack } from "./outbox";

interface QuestionProps {
  chatId: string;
  text?: string;
  attachments: Attachment[];
  /** A parent agent wrote it, and not the user. */
  delegated?: boolean;
  children?: ReactNode;
}

export const Question = memo(function Question({ chatId, text, attachments, delegated, children }: QuestionProps) {
  return (
    <article className={`question ${delegated ? "delegated" : ""}`} aria-label={delegated ? "Delegated task" : "You"}>
      {delegated && <SourceLabel source="subagent_task" />}
      <Pictures chatId={chatId} images={attachments} />
      {text && (
        <p className="bubble" dir="auto">
          {text}
        </p>
      )}
      <footer>
        {children ||
          (text && (
            <span className="on-hover">
              <CopyButton text={text} label="Copy message" />
            </span>
          ))}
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
