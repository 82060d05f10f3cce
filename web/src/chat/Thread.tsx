import { useMutation } from "@tanstack/react-query";
import { ArrowDown } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect, useLayoutEffect } from "react";
import type { Child, Message, Run } from "@/api/schema";
import { isUnfinished } from "@/runs/progress";
import { IconButton } from "@/ui/Button";
import { More } from "@/ui/states";
import type { Outgoing } from "./outbox";
import { OutgoingQuestion, Question } from "./Question";
import { Reply } from "./Reply";
import { Summarized } from "./Summarized";
import { forgetOlder, loadOlder, numberOf, type Transcript } from "./transcript";
import { useSought } from "./useSought";
import { useStickToEnd } from "./useStickToEnd";

const AgentHistory = lazy(() => import("@/remote/AgentHistory"));

interface ThreadProps {
  chatId: string;
  transcript?: Transcript;
  delegated: Child[];
  outgoing?: Outgoing;
  runningId?: string;
  remote: boolean;
}

export function Thread(props: ThreadProps) {
  const { chatId, transcript, outgoing, runningId, remote } = props;
  const { scroller, away, toEnd, show } = useStickToEnd(transcript?.messages.items[0]?.id);
  const soughtId = useSought(transcript, show);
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
          {remote && transcript && (
            <Suspense>
              <AgentHistory
                chatId={chatId}
                running={Boolean(runningId || outgoing)}
                atStart={!transcript.messages.next_cursor}
              />
            </Suspense>
          )}
          {rowsOf(props, soughtId)}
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
function rowsOf(
  { chatId, transcript, delegated, outgoing, runningId, remote }: ThreadProps,
  soughtId: string | null,
): ReactNode[] {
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
  const newestCopies = new Map(messages.flatMap(({ id, artifacts }) => artifacts.map((each) => [each.id, id])));

  const reply = (key: string, runId: string | null, message?: Message, question?: Message) => (
    <Reply
      key={key}
      chatId={chatId}
      runId={runId}
      run={runById.get(runId ?? "")}
      message={message}
      question={question}
      newestCopies={newestCopies}
      delegated={delegated}
      running={runId === runningId || unfinished.has(runId)}
      latest={runId === latestId}
      remote={remote}
      sought={message?.id === soughtId}
    />
  );
  const rows: ReactNode[] = [];
  let question: Message | undefined;
  for (const [position, message] of messages.entries()) {
    if (position > 0 && numberOf(message.id) - 1 === transcript?.chat.summarized_through)
      rows.push(<Summarized key="summarized" />);
    if (message.role === "assistant") {
      const repeatable = message.source === "text_output" && question?.source === "text_input" && !question.decision;
      rows.push(reply(runOf(message) ?? message.id, runOf(message), message, repeatable ? question : undefined));
      continue;
    }
    const steers = isCheckIn(message, runById);
    if (!steers) question = message;
    rows.push(
      <Question
        key={message.id}
        chatId={chatId}
        text={message.text}
        attachments={message.attachments}
        message={message}
        steers={steers}
        sought={message.id === soughtId}
      />,
    );
    const run = question && lastRunFor.get(question.id);
    if (run && !isCheckIn(messages[position + 1], runById) && run.id !== latestId && !replied.has(run.id))
      rows.push(reply(run.id, run.id));
  }
  if (outgoing && !hasArrived(outgoing, messages))
    rows.push(<OutgoingQuestion key="outgoing" chatId={chatId} outgoing={outgoing} />);
  if (latestId && !replied.has(latestId)) rows.push(reply(latestId, latestId));
  return rows;
}

/** A check-in names the run that it steers, and is not the message that began that run. */
function isCheckIn(message: Message | undefined, runById: Map<string, Run>): boolean {
  const run = runById.get(message?.run_id ?? "");
  return message?.role === "user" && run?.kind === "turn" && run.message_id !== message.id;
}

/** The transcript can show a message before its sender hears that it was accepted. */
function hasArrived({ message, afterId, refusal }: Outgoing, messages: Message[]): boolean {
  const since = messages.slice(messages.findLastIndex(({ id }) => id === afterId) + 1);
  const [attached] = message.attachment_ids ?? [];
  const isIt = ({ text, attachments }: Message) => (attached ? attachments[0]?.id === attached : text === message.text);
  return !refusal && since.some((each) => each.role === "user" && isIt(each));
}
