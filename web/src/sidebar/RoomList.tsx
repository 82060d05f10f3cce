import { useState } from "react";
import { Link, useRoute } from "wouter";
import type { Room } from "@/api/schema";
import { closeDrawer } from "@/app/TopBar";
import { me } from "@/auth/session";
import { RoomMark } from "@/rooms/RoomMark";

const SHOWN_AT_FIRST = 6;

/** The latest few, and any other that is open or unread, so that rooms leave space for assistant chats. */
export function RoomList({ rooms }: { rooms: Room[] }) {
  const openId = useRoute("/rooms/:id/:panel?")[1]?.id;
  const [all, setAll] = useState(false);
  const few = rooms.filter((room, place) => place < SHOWN_AT_FIRST || room.unread || room.id === openId);
  return (
    <section>
      <h2>People and channels</h2>
      <ul>
        {(all ? rooms : few).map((room) => (
          <RoomRow key={room.id} room={room} open={room.id === openId} />
        ))}
      </ul>
      {few.length < rooms.length && (
        <button type="button" className="side-item show-all" onClick={() => setAll(!all)}>
          {all ? "Show fewer" : `Show all ${rooms.length}`}
        </button>
      )}
    </section>
  );
}

function RoomRow({ room, open }: { room: Room; open: boolean }) {
  const unread = open ? 0 : room.unread;
  return (
    <li>
      <Link
        href={`/rooms/${room.id}`}
        className={`side-item room-row ${unread ? "unread" : ""}`}
        aria-current={open ? "page" : undefined}
        onClick={closeDrawer}
      >
        <RoomMark room={room} />
        <span className="grow">
          <bdi className="name clip">{room.name}</bdi>
          <span className="hint clip">{previewOf(room)}</span>
        </span>
        {unread > 0 && (
          <span className="badge">
            {unread > 99 ? "99+" : unread}
            <span className="unseen"> unread</span>
          </span>
        )}
      </Link>
    </li>
  );
}

function previewOf({ last_message: last, peer }: Room): string {
  if (!last) return "No messages yet";
  if (last.sender_id === me().id) return `You: ${last.text}`;
  return peer ? last.text : `${last.sender_name}: ${last.text}`;
}
