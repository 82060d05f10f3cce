import { Activity, CornerLeftUp, MessageSquareOff, SquarePen } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { AgentPicker } from "@/agents/AgentPicker";
import { useAgents } from "@/agents/agents";
import { ApiError, api } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { ChatUpdate } from "@/api/schema";
import { TopBar } from "@/app/TopBar";
import { me } from "@/auth/session";
import { useChildren } from "@/background/children";
import { ImageNotices } from "@/images/ImageNotices";
import { useIsNarrow } from "@/lib/media";
import { ModelPicker } from "@/models/ModelPicker";
import { resolveModel } from "@/models/models";
import { useProviders } from "@/providers/providers";
import { IconButton } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import { Empty, Loaded } from "@/ui/states";
import { ChatMenu } from "./ChatMenu";
import { Composer } from "./Composer";
import { CHATS, inChat, titleOf, transcriptKey } from "./chats";
import { NEW_CHAT } from "./drafts";
import { Thread } from "./Thread";
import { useTranscript } from "./transcript";
import { useRunning } from "./useRunning";
import { Welcome } from "./Welcome";
import "./chat.css";

const ActivityPanel = lazy(() => import("@/runs/ActivityPanel"));
const Decision = lazy(() => import("@/remote/Decision"));

export function ChatScreen({ chatId }: { chatId?: string }) {
  const id = chatId ?? NEW_CHAT;
  const narrow = useIsNarrow();
  const query = useTranscript(chatId);
  const transcript = query.data;
  const { outgoing, runningId, steerable } = useRunning(id, transcript, query.dataUpdatedAt);
  const delegated = useChildren(id, transcript?.runs.items);
  const parentId = transcript?.chat.parent_chat_id;
  const [showsActivity, showActivity] = useState(false);

  // A new chat's agent and model wait here until its first message makes it.
  const [planned, plan] = useState<ChatUpdate>({});
  const update = useChange(
    (body: ChatUpdate) => api.PATCH("/api/chats/{chat_id}", { params: inChat(id), body }),
    transcriptKey(id),
    CHATS,
  );
  const choose = (change: ChatUpdate) => (chatId ? update.mutate(change, orToast) : plan({ ...planned, ...change }));
  const choice = transcript?.chat ?? planned;
  const providers = useProviders().data;
  const agent = useAgents().data?.find((each) => each.id === (choice.agent_id ?? "default"));
  const remote = agent?.kind === "remote";
  const model = remote ? undefined : resolveModel(providers, choice, agent);
  const last = transcript?.messages.items.at(-1);
  const offer = last?.role === "assistant" && !runningId && !outgoing && me().scope !== "read" && last.decision;

  const gone = query.error instanceof ApiError && query.error.status === 404;
  const blank = !outgoing && !runningId && (!chatId || transcript?.messages.items.length === 0);
  // A key that failed its test is saved all the same, so the form stays until one has passed.
  const [connecting, setConnecting] = useState(false);
  if (!connecting && providers?.every((provider) => !provider.configured)) setConnecting(true);
  const needsProvider = blank && connecting && !remote;

  if (gone) {
    return (
      <>
        <TopBar title="Not found" />
        <Empty
          icon={MessageSquareOff}
          title="This chat does not exist"
          action={
            <Link className="button outline" href="/">
              Start a new chat
            </Link>
          }
        >
          It may have been deleted.
        </Empty>
      </>
    );
  }
  return (
    <div className="chat-screen">
      <div className={`chat ${blank && !needsProvider ? "blank" : ""}`}>
        <TopBar title={titleOf(transcript?.chat)}>
          {parentId && (
            <Link className="button outline" href={`/chats/${parentId}`}>
              <CornerLeftUp /> Parent chat
            </Link>
          )}
          {!remote && <ModelPicker choice={choice} fallback={agent} onChoose={choose} />}
          <AgentPicker agentId={choice.agent_id ?? "default"} onChoose={(agent_id) => choose({ agent_id })} />
          <span className="grow" />
          {chatId && (
            <IconButton
              icon={Activity}
              label="Run activity"
              aria-pressed={showsActivity}
              onClick={() => showActivity(!showsActivity)}
            />
          )}
          {transcript && <ChatMenu chat={transcript.chat} label="Chat options" open />}
          {chatId && narrow && <IconButton icon={SquarePen} label="New chat" onClick={() => navigate("/")} />}
        </TopBar>
        {blank ? (
          <Welcome needsProvider={needsProvider} onConnected={() => setConnecting(false)} />
        ) : chatId && !transcript ? (
          <div className="thread">
            <div className="column">
              <Loaded query={query}>{() => null}</Loaded>
            </div>
          </div>
        ) : (
          <Thread
            key={id}
            chatId={id}
            transcript={transcript}
            delegated={delegated}
            outgoing={outgoing}
            runningId={runningId}
            remote={remote}
          />
        )}
        {!needsProvider && (
          <Composer
            chatId={id}
            runningId={runningId}
            steerable={steerable}
            held={Boolean(outgoing || (chatId && !transcript))}
            newChat={planned}
          >
            {model?.provider.origin === "starter" && (
              <Notice tone="warning">
                The starter model is tiny: it cannot call tools, and often gets facts wrong.{" "}
                <Link href="/settings/providers">Connect a provider</Link>
              </Notice>
            )}
            <ImageNotices chatId={id} chosen={model} remote={remote} />
            <Suspense>{offer && <Decision key={last.id} chatId={id} offer={offer} />}</Suspense>
          </Composer>
        )}
      </div>
      <Suspense>
        {showsActivity && transcript && (
          <ActivityPanel
            runs={transcript.runs.items}
            messages={transcript.messages.items}
            onClose={() => showActivity(false)}
          />
        )}
      </Suspense>
    </div>
  );
}
