import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { SearchX, TextSearch } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import { api, body } from "@/api/client";
import type { Hit, SearchResults } from "@/api/schema";
import { TopBar } from "@/app/TopBar";
import { count, day } from "@/lib/format";
import { Empty, Loaded, More } from "@/ui/states";
import { messageLink, searchLink } from "./links";
import "@/settings/settings.css";
import "./search.css";

const PAUSE_MS = 200;
const LONGEST_QUERY = 200;

/** The words live in the address, so that Back returns from a message to the results. */
export default function SearchScreen() {
  const [, navigate] = useLocation();
  const words = useSearchParams()[0].get("q") ?? "";
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<string>();
  useEffect(() => input.current?.focus(), []);
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      navigate(searchLink(typed), { replace: true });
      setTyped((latest) => (latest === typed ? undefined : latest));
    }, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, navigate]);

  return (
    <>
      <TopBar title="Search" />
      <div className="settings" data-scroller>
        {/* biome-ignore lint/a11y/noStaticElementInteractions: it only moves the focus among its controls. */}
        <div className="finder" onKeyDown={moveWithArrows}>
          <input
            ref={input}
            className="input"
            type="search"
            aria-label="Search messages"
            placeholder="Search messages"
            autoComplete="off"
            dir="auto"
            maxLength={LONGEST_QUERY}
            value={typed ?? words}
            onChange={(event) => setTyped(event.target.value)}
          />
          {/[^\s"“”]/.test(words) ? (
            <Results words={words.trim()} />
          ) : (
            <Empty icon={TextSearch} title="Search everything that was said">
              Case and accents do not matter. Put a phrase in "quotes".
            </Empty>
          )}
        </div>
      </div>
    </>
  );
}

function Results({ words }: { words: string }) {
  const query = useInfiniteQuery({
    queryKey: ["search", words],
    queryFn: ({ pageParam, signal }) =>
      body(api.GET("/api/search", { params: { query: { q: words, cursor: pageParam } }, signal })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    placeholderData: keepPreviousData,
    staleTime: 0,
    refetchOnWindowFocus: false,
  });
  return (
    <Loaded query={query}>
      {({ pages }) => {
        const hits = pages.flatMap((page) => page.items);
        return (
          <>
            <p className="hint" role="status">
              {query.isPlaceholderData ? "Searching…" : progressOf(pages, hits.length)}
            </p>
            {hits.length > 0 && (
              <ul className="card items" aria-label="Results">
                {hits.map((hit) => (
                  <Result key={hit.message_id} hit={hit} />
                ))}
              </ul>
            )}
            {query.hasNextPage ? (
              <More
                label="Search further back"
                busy={query.isFetching}
                error={query.error}
                load={query.fetchNextPage}
              />
            ) : (
              hits.length === 0 && !query.isPlaceholderData && <Empty icon={SearchX} title="No message matches" />
            )}
          </>
        );
      }}
    </Loaded>
  );
}

const counted = (number: number, noun: string) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function progressOf(pages: SearchResults[], hits: number): string {
  const examined = pages.reduce((sum, page) => sum + page.coverage.messages, 0);
  const rest = pages.at(-1)?.coverage.complete ? "" : " so far";
  return `${counted(hits, "result")} in ${counted(examined, "message")}${rest}`;
}

function Result({ hit }: { hit: Hit }) {
  return (
    <li>
      <Link href={messageLink(hit)}>
        <span className="row">
          <strong className="clip grow">{hit.chat_title || "New chat"}</strong>
          <span className="hint">
            {hit.role === "user" ? "You" : "Assistant"} · {day(hit.created_at)}
          </span>
        </span>
        <Excerpt {...hit} />
      </Link>
    </li>
  );
}

function Excerpt({ excerpt, highlights }: Hit) {
  const characters = Array.from(excerpt);
  const slice = (start = 0, end?: number) => characters.slice(start, end).join("");
  return (
    <p dir="auto">
      {highlights.flatMap(({ start, end }, position) => [
        slice(highlights[position - 1]?.end, start),
        <mark key={`${start}-${end}`}>{slice(start, end)}</mark>,
      ])}
      {slice(highlights.at(-1)?.end)}
    </p>
  );
}

function moveWithArrows(event: KeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.nativeEvent.isComposing) return;
  event.preventDefault();
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("input, a")];
  stops[stops.indexOf(event.target as HTMLElement) + step]?.focus();
}
