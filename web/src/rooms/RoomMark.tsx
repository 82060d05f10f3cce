import { Hash } from "lucide-react";
import type { Room } from "@/api/schema";
import { Face } from "@/people/Face";

export function RoomMark({ room: { peer } }: { room: Room }) {
  if (peer) return <Face {...peer} />;
  return (
    <span className="avatar">
      <Hash />
    </span>
  );
}
