import { memo, type ReactNode } from "react";
import { CopyButton } from "@/ui/Button";
import { focusComposer } from "./Composer";
import { deliver, type Outgoing, takeBack } from "./outbox";

export const Question = memo(function Question({ text, children }: { text: string; children?: ReactNode }) {
  return (
    <article className="question" aria-label="You">
      <p className="bubble" dir="auto">
        {text}
      </p>
      <footer>
        {children || (
          <span className="on-hover">
            <CopyButton text={text} label="Copy message" />
          </span>
        )}
      </footer>
    </article>
  );
});

export function OutgoingQuestion({ chatId, outgoing }: { chatId: string; outgoing: Outgoing }) {
  const { message, refusal, runId, delayed } = outgoing;
  function edit() {
    takeBack(chatId, outgoing);
    focusComposer();
  }
  return (
    <Question text={message.text ?? ""}>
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
