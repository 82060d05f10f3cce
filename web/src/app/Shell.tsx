import { Compass } from "lucide-react";
import { lazy, Suspense, useEffect } from "react";
import { Link, Route, Switch } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { fillInTimeZone } from "@/account/profile";
import { useBackgroundChanges } from "@/background/changes";
import { ChatScreen } from "@/chat/ChatScreen";
import { focusComposer } from "@/chat/Composer";
import { useChangesElsewhere } from "@/chat/chats";
import { resumeOutbox } from "@/chat/outbox";
import { useIsNarrow } from "@/lib/media";
import { focusSearch, Sidebar } from "@/sidebar/Sidebar";
import { Drawer } from "@/ui/Dialog";
import { Empty, Loading } from "@/ui/states";
import { closeDrawer, showSidebar, TopBar, useSidebar } from "./TopBar";
import "./app.css";

const NewChannel = lazy(() => import("@/rooms/NewChannel"));
const People = lazy(() => import("@/people/People"));
const RoomScreen = lazy(() => import("@/rooms/RoomScreen"));
const Schedules = lazy(() => import("@/schedules/Schedules"));
const SearchScreen = lazy(() => import("@/search/SearchScreen"));
const Settings = lazy(() => import("@/settings/Settings"));

export function Shell() {
  const narrow = useIsNarrow();
  const { docked, drawer } = useSidebar();
  useChangesElsewhere();
  useBackgroundChanges();
  useEffect(fillInTimeZone, []);
  useEffect(resumeOutbox, []);
  useEffect(() => {
    addEventListener("keydown", onShortcut);
    return () => removeEventListener("keydown", onShortcut);
  }, []);

  return (
    <div className="shell">
      <button
        type="button"
        className="button primary skip"
        onClick={() => focusComposer() || document.querySelector("main")?.focus()}
      >
        Skip to content
      </button>
      {!narrow && docked && <Sidebar />}
      {narrow && drawer && (
        <Drawer side="start" title="Chats" onClose={closeDrawer}>
          <Sidebar />
        </Drawer>
      )}
      <main tabIndex={-1}>
        <Suspense fallback={<Loading />}>
          <Switch>
            {/* One route for a new chat and a saved one, so that the composer keeps its focus as one becomes the other. */}
            <Route path={/^\/(?:chats\/(?<id>[^/]+))?$/}>{({ id }) => <ChatScreen chatId={id} />}</Route>
            <Route path="/rooms/:id/:panel?">
              {({ id, panel }) => <RoomScreen key={id} roomId={id} panel={panel} />}
            </Route>
            <Route path={/^\/(?<screen>people|invite)$/}>
              {({ screen }) => <People inviting={screen === "invite"} />}
            </Route>
            <Route path="/new-channel">
              <NewChannel />
            </Route>
            <Route path="/schedules">
              <Schedules />
            </Route>
            <Route path="/search">
              <SearchScreen />
            </Route>
            <Route path="/settings/:section?">{({ section }) => <Settings section={section} />}</Route>
            <Route>
              <Missing title="There is no such page" />
            </Route>
          </Switch>
        </Suspense>
      </main>
    </div>
  );
}

function Missing({ title }: { title: string }) {
  return (
    <>
      <TopBar title="Not found" />
      <Empty
        icon={Compass}
        title={title}
        action={
          <Link className="button outline" href="/">
            Start a new chat
          </Link>
        }
      />
    </>
  );
}

function onShortcut(event: KeyboardEvent): void {
  if (!(event.metaKey || event.ctrlKey)) return;
  const key = event.key.toLowerCase();
  if (key === "k") {
    showSidebar();
    requestAnimationFrame(focusSearch);
  } else if (key === "o" && event.shiftKey) {
    closeDrawer();
    navigate("/");
    focusComposer();
  } else return;
  event.preventDefault();
}
