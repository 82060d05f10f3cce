import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import {
  AlarmClock,
  type LucideIcon,
  MessagesSquare,
  PanelLeftClose,
  Search,
  SearchX,
  SquarePen,
  TextSearch,
  UsersRound,
} from "lucide-react";
import { type KeyboardEvent, useDeferredValue, useState } from "react";
import { Link, useRoute } from "wouter";
import { api, body, everyPage } from "@/api/client";
import { closeDrawer, hideSidebar } from "@/app/TopBar";
import { CHATS, titleOf } from "@/chat/chats";
import { useRooms } from "@/rooms/rooms";
import { searchLink } from "@/search/links";
import { IconButton } from "@/ui/Button";
import { Logo } from "@/ui/Logo";
import { Empty, Loaded, More } from "@/ui/states";
import { AccountMenu } from "./AccountMenu";
import { ChatList } from "./ChatList";
import { RoomList } from "./RoomList";
import "./sidebar.css";

const MOST_MATCHES = 200;

export const focusSearch = () => document.getElementById("chat-search")?.focus();

export function Sidebar() {
  const [search, setSearch] = useState("");
  const words = folded(useDeferredValue(search)).split(/\s+/).filter(Boolean);
  const rooms = useRooms().data?.filter((room) => holdsAll(room.name, words)) ?? [];
  return (
    <nav className="sidebar" aria-label="Chats" onKeyDown={moveWithArrows}>
      <div className="row brand">
        <Logo size={24} />
        <span className="grow">Parley</span>
        <IconButton icon={PanelLeftClose} label="Hide chats" onClick={hideSidebar} />
      </div>
      <Link href="/" className="side-item new-chat" onClick={closeDrawer}>
        <SquarePen /> New chat
      </Link>
      <Place href="/people" icon={UsersRound} label="People" />
      <Place href="/schedules" icon={AlarmClock} label="Schedules" />
      <label className="side-item search">
        <Search />
        <input
          id="chat-search"
          type="search"
          aria-label="Search chats"
          placeholder="Search chats"
          autoComplete="off"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
      </label>
      <Place href={searchLink(search)} icon={TextSearch} label="Search messages" />
      <div className="chat-list" data-scroller>
        {rooms.length > 0 && <RoomList rooms={rooms} />}
        {words.length ? <Matches words={words} alone={!rooms.length} /> : <Recent />}
      </div>
      <AccountMenu />
    </nav>
  );
}

function Place({ href, icon: Icon, label }: { href: string; icon: LucideIcon; label: string }) {
  const [here] = useRoute(href.replace(/\?.*/, ""));
  return (
    <Link href={href} className="side-item" aria-current={here ? "page" : undefined} onClick={closeDrawer}>
      <Icon /> {label}
    </Link>
  );
}

function Recent() {
  const query = useInfiniteQuery({
    queryKey: [...CHATS, "recent"],
    queryFn: ({ pageParam }) => body(api.GET("/api/chats", { params: { query: { cursor: pageParam } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
  });
  return (
    <>
      <Loaded
        query={query}
        empty={
          <Empty icon={MessagesSquare} title="No chats yet">
            Your chats will be listed here.
          </Empty>
        }
      >
        {(chats) => <ChatList chats={chats} />}
      </Loaded>
      {query.hasNextPage && (
        <More label="Older chats" busy={query.isFetching} error={query.error} load={query.fetchNextPage} />
      )}
    </>
  );
}

function Matches({ words, alone }: { words: string[]; alone: boolean }) {
  const query = useQuery({
    queryKey: [...CHATS, "all"],
    queryFn: () => everyPage((params) => api.GET("/api/chats", { params })),
    select: (chats) => chats.filter((chat) => holdsAll(titleOf(chat), words)),
  });
  return (
    <Loaded query={query} empty={alone && <Empty icon={SearchX} title="No title matches" />}>
      {(chats) => (
        <>
          <ChatList chats={chats.slice(0, MOST_MATCHES)} />
          {chats.length > MOST_MATCHES && <p className="state">Add a word to see the rest.</p>}
        </>
      )}
    </Loaded>
  );
}

/** Without case or accents. */
const folded = (text: string) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const holdsAll = (text: string, words: string[]) => words.every((word) => folded(text).includes(word));

function moveWithArrows(event: KeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("#chat-search, .chat-list a")];
  const here = stops.indexOf(event.target as HTMLElement);
  if (!step || here < 0) return;
  event.preventDefault();
  stops[here + step]?.focus();
}
