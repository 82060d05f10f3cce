import { useMutation } from "@tanstack/react-query";
import { ArrowDown, Bot, MessagesSquare } from "lucide-react";
import { Fragment, memo, useLayoutEffect } from "react";
import type { RoomMessage, RoomMessages } from "@/api/schema";
import { draftOf, setDraft } from "@/chat/drafts";
import { useStickToEnd } from "@/chat/useStickToEnd";
import { day, moment } from "@/lib/format";
import { inNewTab, safeUrl } from "@/lib/links";
import { Markdown } from "@/markdown/Markdown";
import { Face } from "@/people/Face";
import { IconButton } from "@/ui/Button";
import { Empty, More } from "@/ui/states";
import { loadOlder } from "./conversation";
import { reattach } from "./draftFiles";
import { forget, type Unsent, useUnsent } from "./outbox";
import { useRoomAgents } from "./rooms";
import { Picture, SharedFile } from "./SharedFile";

const SAME_BREATH_MS = 5 * 60_000;
const LINK = /(https?:\/\/[^\s<>]*[^\s<>.,:;!?"')\]])/;
const timeFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

export function Feed({ roomId, page: { items, next_cursor } }: { roomId: string; page: RoomMessages }) {
  const { scroller, away, toEnd } = useStickToEnd(items[0]?.id);
  const older = useMutation({ mutationFn: async () => next_cursor && loadOlder(roomId, next_cursor) });
  const unsent = useUnsent().filter(
    (message) => message.roomId === roomId && !items.some((each) => each.client_message_id === message.id),
  );
  const sending = unsent.at(-1)?.id;
  useLayoutEffect(() => void (sending && toEnd()), [sending, toEnd]);
  const answering = useRoomAgents(roomId).data?.filter(({ id }) => owesAnswer(id, items));

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <section className="thread" ref={scroller} aria-label="Messages" tabIndex={0} data-scroller>
        <div className="column" role="log">
          {next_cursor && (
            <More label="Earlier messages" busy={older.isPending} error={older.error} load={older.mutate} />
          )}
          {items.length + unsent.length === 0 && <Empty icon={MessagesSquare} title="No messages yet" />}
          {items.map((message, place) => (
            <Post key={message.id} roomId={roomId} message={message} before={items[place - 1]} />
          ))}
          {unsent.map((message) => (
            <UnsentPost key={message.id} message={message} />
          ))}
          {answering?.map(({ id, handle }) => (
            <p key={id} className="post aside hint">
              @{handle} is answering…
            </p>
          ))}
        </div>
      </section>
      <div className="to-end">
        {away && <IconButton look="outline" icon={ArrowDown} label="Go to the latest message" onClick={toEnd} />}
      </div>
    </>
  );
}

function owesAnswer(agentId: string, messages: RoomMessage[]): boolean {
  const asked = messages.findLast(({ mentions }) => mentions.includes(agentId));
  return asked !== undefined && !messages.some((each) => each.sender_id === agentId && each.reply_to === asked.seq);
}

interface PostProps {
  roomId: string;
  message: RoomMessage;
  before?: RoomMessage;
}

const Post = memo(function Post({ roomId, message, before }: PostProps) {
  const { sender_id, sender_name, created_at, text, files } = message;
  const byAgent = message.sender_type === "agent";
  const newDay = !before || day(before.created_at) !== day(created_at);
  const continues =
    !newDay &&
    before.sender_id === sender_id &&
    Date.parse(created_at) - Date.parse(before.created_at) < SAME_BREATH_MS;
  return (
    <>
      {newDay && <p className="day hint">{day(created_at)}</p>}
      <article className="post" aria-label={sender_name}>
        {!continues && (
          <header className="row">
            {byAgent ? <AgentMark /> : <Face id={sender_id} name={sender_name} />}
            <bdi className="clip">{sender_name}</bdi>
            {byAgent && <span className="badge">Agent</span>}
            <time className="hint" dateTime={created_at} title={moment(created_at)}>
              {timeFormat.format(new Date(created_at))}
            </time>
          </header>
        )}
        {byAgent ? <Markdown text={text} /> : text && <Words text={text} />}
        {files.map((file) => (
          <Fragment key={file.id}>
            <Picture roomId={roomId} file={file} />
            <SharedFile roomId={roomId} file={file} />
          </Fragment>
        ))}
      </article>
    </>
  );
});

export const AgentMark = () => (
  <span className="avatar">
    <Bot />
  </span>
);

/** What a person wrote is shown as they wrote it, but for its links. */
function Words({ text }: { text: string }) {
  const linked = (part: string, place: number) =>
    place % 2 && safeUrl(part) ? (
      <a key={place} href={part} {...inNewTab}>
        {part}
      </a>
    ) : (
      part
    );
  return (
    <p className="words" dir="auto">
      {text.split(LINK).map(linked)}
    </p>
  );
}

function UnsentPost({ message }: { message: Unsent }) {
  const { roomId, text, files, refusal } = message;
  function edit() {
    setDraft(roomId, [text, draftOf(roomId)].filter(Boolean).join("\n"));
    reattach(roomId, files);
    forget(message);
  }
  return (
    <article className="post aside" aria-label="Unsent">
      <Words text={text || files.map(({ name }) => name).join(", ")} />
      {refusal ? (
        <p className="failure" role="alert">
          Not sent. {refusal}{" "}
          <button type="button" className="link" onClick={edit}>
            Edit
          </button>
        </p>
      ) : (
        <p className="hint">Sending…</p>
      )}
    </article>
  );
}
