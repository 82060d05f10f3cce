import { useInfiniteQuery } from "@tanstack/react-query";
import { Link2Off, Paperclip } from "lucide-react";
import { useEffect } from "react";
import { ApiError, refusal, unreachable } from "@/api/client";
import { config } from "@/api/config";
import type { SharedChat, SharedMessage } from "@/api/schema";
import { day } from "@/lib/format";
import { Markdown } from "@/markdown/Markdown";
import { Logo } from "@/ui/Logo";
import { Empty, Loaded, More } from "@/ui/states";
import "@/chat/chat.css";
import "./sharing.css";

/** Not through `api`, which would send a token or ask for one. */
async function read(address: string, cursor?: string): Promise<SharedChat> {
  const query = cursor ? `?${new URLSearchParams({ cursor })}` : "";
  const response = await fetch(address + query).catch(() => Promise.reject(unreachable()));
  if (!response.ok) throw refusal(response.status, await response.json().catch(() => null));
  return response.json();
}

export default function SharedPage({ token }: { token: string }) {
  const address = `${config.api_url}/api/shared/${token}`;
  const query = useInfiniteQuery({
    queryKey: ["shared", token],
    initialPageParam: undefined as string | undefined,
    queryFn: ({ pageParam }) => read(address, pageParam),
    getNextPageParam: (page) => page.next_cursor,
    staleTime: Number.POSITIVE_INFINITY,
  });
  const first = query.data?.pages[0];
  const title = first?.title || "A shared chat";
  useEffect(() => {
    document.title = `${title} · Parley`;
  }, [title]);

  if (query.error instanceof ApiError && query.error.status === 404) {
    return (
      <main className="shared gone">
        <Empty icon={Link2Off} title="This link does not work">
          It was revoked, its chat was deleted, or not all of it was copied.
        </Empty>
      </main>
    );
  }
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
    <main className="shared" data-scroller tabIndex={0}>
      <div className="column">
        <header>
          <Logo size={32} />
          <div>
            <h1 dir="auto">{title}</h1>
            {first && <p className="hint">A read-only copy, shared from Parley on {day(first.shared_at)}</p>}
          </div>
        </header>
        <Loaded query={query}>
          {({ pages }) =>
            pages
              .flatMap(({ items }) => items)
              .map((each) => <Said key={each.number} address={address} message={each} />)
          }
        </Loaded>
        {query.hasNextPage && (
          <More label="Show more" busy={query.isFetching} error={query.error} load={query.fetchNextPage} />
        )}
      </div>
    </main>
  );
}

function Said({ address, message }: { address: string; message: SharedMessage }) {
  const { number, role, text, image_count, file_names } = message;
  const images = Array.from({ length: image_count }, (_, n) => `${address}/messages/${number}/images/${n + 1}`);
  const asked = role === "user";
  return (
    <article className={asked ? "question" : "reply"} aria-label={asked ? "User" : "Assistant"}>
      {images.length > 0 && (
        <div className="row wrap">
          {images.map((source) => (
            <img key={source} src={source} alt="Attached" loading="lazy" />
          ))}
        </div>
      )}
      {file_names.length > 0 && (
        <p className="row hint">
          <Paperclip /> {file_names.join(", ")}
        </p>
      )}
      {text && asked && (
        <p className="bubble" dir="auto">
          {text}
        </p>
      )}
      {text && !asked && <Markdown text={text} />}
    </article>
  );
}
