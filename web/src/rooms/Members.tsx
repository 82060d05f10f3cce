import { useQuery } from "@tanstack/react-query";
import { X } from "lucide-react";
import { useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { api, everyPage } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { Room } from "@/api/schema";
import { me } from "@/auth/session";
import { Directory, Entry, PersonEntry } from "@/people/Directory";
import { Button, IconButton } from "@/ui/Button";
import { Dialog, FormDialog } from "@/ui/Dialog";
import { Field } from "@/ui/Form";
import { Loaded } from "@/ui/states";
import { AddAgent } from "./AddAgent";
import { AgentMark } from "./Feed";
import { inRoom, ROOM_LIST, ROOMS, useRoomAgents } from "./rooms";

const MEMBER = "/api/rooms/{room_id}/members/{user_id}";

export function Members({ room }: { room: Room }) {
  const room_id = room.id;
  const manages = room.creator_id === me().id;
  const isChannel = room.kind === "channel";
  const [doing, setDoing] = useState<"people" | "agent" | "rename" | "leave">();
  const onClose = () => setDoing(undefined);
  const agents = useRoomAgents(room_id);
  const members = useQuery({
    queryKey: [...ROOMS, room_id, "members"],
    queryFn: () =>
      everyPage((page) => api.GET("/api/rooms/{room_id}/members", { params: { ...page, ...inRoom(room_id) } })),
    staleTime: 0,
  });
  const member = (id: string) => members.data?.find((each) => each.id === id);
  const seat = (user_id: string) => ({ params: { path: { room_id, user_id } } });
  const add = useChange((id: string) => api.PUT(MEMBER, seat(id)), ROOMS);
  const remove = useChange((id: string) => api.DELETE(MEMBER, seat(id)), ROOMS);
  const dismiss = useChange(
    (participant_id: string) =>
      api.DELETE("/api/rooms/{room_id}/agents/{participant_id}", { params: { path: { room_id, participant_id } } }),
    ROOMS,
  );

  async function leave() {
    await api.DELETE(MEMBER, seat(me().id));
    navigate("/people");
  }

  return (
    <>
      <div className="row wrap">
        {manages && <Button onClick={() => setDoing("people")}>Add people</Button>}
        {isChannel && <Button onClick={() => setDoing("agent")}>Add agent</Button>}
        {manages && <Button onClick={() => setDoing("rename")}>Rename</Button>}
        {(isChannel || room.member_count === 1) && <Button onClick={() => setDoing("leave")}>Leave</Button>}
      </div>
      <Loaded query={members}>
        {(people) => (
          <ul className="entries">
            {agents.data?.map(({ id, handle, owner_id, tools }) => (
              <Entry
                key={id}
                mark={<AgentMark />}
                title={`@${handle}`}
                detail={`${member(owner_id)?.name ?? "A member"}’s agent · ${tools.join(", ") || "no tools"}`}
              >
                {(manages || owner_id === me().id) && (
                  <IconButton icon={X} label={`Remove @${handle}`} onClick={() => dismiss.mutate(id, orToast)} />
                )}
              </Entry>
            ))}
            {people.map((person) => (
              <PersonEntry key={person.id} person={person}>
                {person.id === room.creator_id ? (
                  <span className="badge">Manager</span>
                ) : (
                  manages && (
                    <IconButton
                      icon={X}
                      label={`Remove ${person.name}`}
                      onClick={() => remove.mutate(person.id, orToast)}
                    />
                  )
                )}
              </PersonEntry>
            ))}
          </ul>
        )}
      </Loaded>
      {doing === "people" && (
        <Dialog title="Add people" onClose={onClose}>
          <p className="hint">They will be able to read all that has been said here.</p>
          <Directory
            action={({ id, name }) =>
              member(id) ? (
                <span className="badge good">Member</span>
              ) : (
                <Button aria-label={`Add ${name}`} onClick={() => add.mutate(id, orToast)}>
                  Add
                </Button>
              )
            }
          />
        </Dialog>
      )}
      {doing === "agent" && <AddAgent roomId={room_id} onClose={onClose} />}
      {doing === "rename" && (
        <FormDialog
          title="Rename channel"
          action="Rename"
          onClose={onClose}
          changes={[ROOMS]}
          submit={(field) =>
            api.PATCH("/api/rooms/{room_id}", { params: inRoom(room_id), body: { name: field("name") } })
          }
        >
          <Field label="Name" name="name" defaultValue={room.name} maxLength={200} required />
        </FormDialog>
      )}
      {doing === "leave" && (
        <FormDialog
          title={`Leave ${room.name}?`}
          action="Leave"
          danger
          onClose={onClose}
          changes={[ROOM_LIST]}
          submit={leave}
        >
          <p>
            {room.member_count === 1
              ? "You are the last one here, so its messages and files will be deleted for good."
              : "You will no longer see its messages and files, and your agents will leave with you."}
          </p>
        </FormDialog>
      )}
    </>
  );
}
