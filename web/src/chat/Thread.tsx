import { useMutation } from "@tanstack/react-query";
import { ArrowDown } from "lucide-react";
import { type ReactNode, useEffect, useLayoutEffect } from "react";
import type { Message } from "@/api/schema";
import { IconButton } from "@/ui/Button";
import { More } from "@/ui/states";
import type { Outgoing } from "./outbox";
import { OutgoingQuestion, Question } from "./Question";
import { Reply } from "./Reply";
import { forgetOlder, loadOlder, type Transcript } from "./transcript";
import { useStickToEnd } from "./useStickToEnd";

interface ThreadProps {
  chatId: string;
  transcript?: Transcript;
  outgoing?: Outgoing;
  runningId?: string;
}

export function Thread(props: ThreadProps) {
  const { chatId, transcript, outgoing, runningId } = props;
  const { scroller, away, toEnd } = useStickToEnd(transcript?.messages.items[0]?.id);
  const older = useMutation({ mutationFn: async () => transcript && loadOlder(transcript) });
  const sending = outgoing?.message.client_turn_id;
  useLayoutEffect(() => void (sending && toEnd()), [sending, toEnd]);
  useEffect(() => () => forgetOlder(chatId), [chatId]);

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <section className="thread" ref={scroller} aria-label="Messages" tabIndex={0} data-scroller>
        <div className="column">
          {transcript?.messages.next_cursor && (
            <More label="Earlier messages" busy={older.isPending} error={older.error} load={older.mutate} />
          )}
          {rowsOf(props)}
        </div>
      </section>
      <p className="unseen" role="status">
        {runningId ? "Replying" : "Ready"}
      </p>
      <div className="to-end">
        {away && <IconButton look="outline" icon={ArrowDown} label="Go to the latest message" onClick={toEnd} />}
      </div>
    </>
  );
}

/** A reply is keyed by its run, so that it stays the same element as it goes from streamed to stored. */
function rowsOf({ chatId, transcript, outgoing, runningId }: ThreadProps): ReactNode[] {
  const messages = transcript?.messages.items ?? [];
  const runs = transcript?.runs.items ?? [];
  const runById = new Map(runs.map((run) => [run.id, run]));
  const lastRunFor = new Map(runs.map((run) => [run.message_id, run]));
  const replied = new Set(messages.filter(({ role }) => role === "assistant").map(({ run_id }) => run_id));
  const latestId = runningId ?? (outgoing ? undefined : runs.at(-1)?.id);

  const reply = (key: string, runId: string | null, message?: Message) => (
    <Reply
      key={key}
      chatId={chatId}
      runId={runId}
      run={runById.get(runId ?? "")}
      message={message}
      running={runId === runningId}
      latest={runId === latestId}
    />
  );
  const rows: ReactNode[] = [];
  for (const message of messages) {
    if (message.role === "assistant") {
      rows.push(reply((message.source === "text_output" && message.run_id) || message.id, message.run_id, message));
      continue;
    }
    rows.push(<Question key={message.id} chatId={chatId} text={message.text} attachments={message.attachments} />);
    const run = lastRunFor.get(message.id);
    if (run && run.id !== latestId && !replied.has(run.id)) rows.push(reply(run.id, run.id));
  }
  if (outgoing && !hasArrived(outgoing, messages))
    rows.push(<OutgoingQuestion key="outgoing" chatId={chatId} outgoing={outgoing} />);
  if (latestId && !replied.has(latestId)) rows.push(reply(latestId, latestId));
  return rows;
}

/** The transcript can show a message before its sender hears that it was accepted. */
function hasArrived({ message, afterId, refusal }: Outgoing, messages: Message[]): boolean {
  const since = messages.slice(messages.findLastIndex(({ id }) => id === afterId) + 1);
  const [image] = message.attachment_ids ?? [];
  const isIt = ({ text, attachments }: Message) => (image ? attachments[0]?.id === image : text === message.text);
  return !refusal && since.some((each) => each.role === "user" && isIt(each));
}
