import { DoorClosed, FolderOpen, UsersRound, X } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { ApiError } from "@/api/client";
import type { Room } from "@/api/schema";
import { TopBar } from "@/app/TopBar";
import { IconButton } from "@/ui/Button";
import { Drawer } from "@/ui/Dialog";
import { Empty, Loaded } from "@/ui/states";
import { useConversation } from "./conversation";
import { attach } from "./draftFiles";
import { Feed } from "./Feed";
import { Folder } from "./Folder";
import { Members } from "./Members";
import { resume } from "./outbox";
import { RoomComposer } from "./RoomComposer";
import { RoomMark } from "./RoomMark";
import { useRoom } from "./rooms";
import "./rooms.css";

export default function RoomScreen({ roomId, panel }: { roomId: string; panel?: string }) {
  const room = useRoom(roomId);
  useEffect(resume, []);
  if (room.error instanceof ApiError && room.error.status === 404)
    return (
      <>
        <TopBar title="Not found" />
        <Empty icon={DoorClosed} title="You are not in this conversation" />
      </>
    );
  return (
    <>
      <TopBar title={room.data?.name ?? "Conversation"}>{room.data && <Heading room={room.data} />}</TopBar>
      <Loaded query={room}>{(loaded) => <Conversation room={loaded} panel={panel} />}</Loaded>
    </>
  );
}

function Heading({ room }: { room: Room }) {
  return (
    <div className="row grow room-heading">
      <RoomMark room={room} />
      <bdi className="clip" aria-hidden>
        {room.name}
      </bdi>
      <Link className="button icon" href={`/rooms/${room.id}/members`} aria-label="Members" title="Members">
        <UsersRound />
      </Link>
      <Link className="button icon" href={`/rooms/${room.id}/files`} aria-label="Files" title="Files">
        <FolderOpen />
      </Link>
    </div>
  );
}

function Conversation({ room, panel }: { room: Room; panel?: string }) {
  const conversation = useConversation(room.id);
  const close = () => navigate(`/rooms/${room.id}`, { replace: true });
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the composer's button does the same for the keyboard.
    <div
      className="room"
      onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => {
        if (event.dataTransfer.files.length) event.preventDefault();
        attach(room.id, event.dataTransfer.files);
      }}
    >
      <Loaded query={conversation}>{(page) => <Feed roomId={room.id} page={page} />}</Loaded>
      <RoomComposer room={room} />
      {panel === "members" && (
        <Panel title="Members" onClose={close}>
          <Members room={room} />
        </Panel>
      )}
      {panel === "files" && (
        <Panel title="Files" onClose={close}>
          <Folder roomId={room.id} />
        </Panel>
      )}
    </div>
  );
}

function Panel({ title, onClose, children }: { title: string; onClose: () => void; children: ReactNode }) {
  return (
    <Drawer side="end" title={title} onClose={onClose}>
      <div className="stack room-panel" data-scroller>
        <div className="row">
          <h2 className="grow">{title}</h2>
          <IconButton icon={X} label="Close" onClick={onClose} />
        </div>
        {children}
      </div>
    </Drawer>
  );
}
