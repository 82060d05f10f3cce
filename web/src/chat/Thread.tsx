import { useMutation } from "@tanstack/react-query";
import { ArrowDown } from "lucide-react";
import { type ReactNode, useEffect, useLayoutEffect } from "react";
import type { Child, Message, Run } from "@/api/schema";
import { isUnfinished } from "@/runs/progress";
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
  delegated: Child[];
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

const REPLY_SOURCES = ["text_output", "scheduled"];

/** A schedule's run that ended with nothing to post has no place in the transcript. */
const leftAMark = (run: Run) => run.message_id || run.reply_id;

/** A reply is keyed by its run, so that it stays the same element as it goes from streamed to stored. */
function rowsOf({ chatId, transcript, delegated, outgoing, runningId }: ThreadProps): ReactNode[] {
  const messages = transcript?.messages.items ?? [];
  const runs = transcript?.runs.items ?? [];
  const runById = new Map(runs.map((run) => [run.id, run]));
  const lastRunFor = new Map(runs.map((run) => [run.message_id, run]));
  // An update, or a child's result in its parent's chat, names a run but is not that run's reply.
  const replySources = transcript?.chat.parent_chat_id ? [...REPLY_SOURCES, "subagent_output"] : REPLY_SOURCES;
  const runOf = ({ source, run_id }: Message) => (replySources.includes(source) ? run_id : null);
  const replied = new Set(messages.map(runOf));
  // A scheduled run may pass one that waits for an approval, so there can be two.
  const unfinished = new Set<string | null>(runs.filter(isUnfinished).map(({ id }) => id));
  const latestId = runningId ?? (outgoing ? undefined : runs.findLast(leftAMark)?.id);

  const reply = (key: string, runId: string | null, message?: Message) => (
    <Reply
      key={key}
      chatId={chatId}
      runId={runId}
      run={runById.get(runId ?? "")}
      message={message}
      delegated={delegated}
      running={runId === runningId || unfinished.has(runId)}
      latest={runId === latestId}
    />
  );
  const rows: ReactNode[] = [];
  for (const message of messages) {
    if (message.role === "assistant") {
      rows.push(reply(runOf(message) ?? message.id, runOf(message), message));
      continue;
    }
    rows.push(
      <Question
        key={message.id}
        chatId={chatId}
        text={message.text}
        attachments={message.attachments}
        delegated={message.source === "subagent_task"}
      />,
    );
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
