import { useQuery } from "@tanstack/react-query";
import { Hash, Mail, UserRoundPlus, X } from "lucide-react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { api, body, everyPage } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { Person } from "@/api/schema";
import { TopBar } from "@/app/TopBar";
import { ROOMS } from "@/rooms/rooms";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Field } from "@/ui/Form";
import { Directory, Entry } from "./Directory";

const INVITATIONS = ["invitations"];

export default function People({ inviting }: { inviting: boolean }) {
  return (
    <>
      <TopBar title="People" />
      <div className="people" data-scroller>
        <div className="column stack">
          <div className="actions">
            <Link className="button primary" href="/new-channel">
              <Hash /> New channel
            </Link>
            <Link className="button outline" href="/invite">
              <UserRoundPlus /> Invite
            </Link>
          </div>
          <Invitations />
          <Directory action={(person) => <OpenDm person={person} />} />
        </div>
      </div>
      {inviting && (
        <FormDialog
          title="Invite someone"
          action="Add"
          onClose={() => navigate("/people", { replace: true })}
          changes={[INVITATIONS]}
          submit={(field) => api.POST("/api/people", { body: { email: field("email") } })}
        >
          <Field
            label="Email"
            name="email"
            type="email"
            hint={`You can message them once they sign in with it. No email is sent, so tell them about ${location.host}.`}
            required
          />
        </FormDialog>
      )}
    </>
  );
}

function OpenDm({ person }: { person: Person }) {
  const open = useChange(() => body(api.POST("/api/rooms", { body: { kind: "dm", member_ids: [person.id] } })), ROOMS);
  return (
    <Button
      aria-label={`Message ${person.name}`}
      busy={open.isPending}
      onClick={() => open.mutate(undefined, { ...orToast, onSuccess: (room) => navigate(`/rooms/${room.id}`) })}
    >
      Message
    </Button>
  );
}

function Invitations() {
  const { data } = useQuery({
    queryKey: INVITATIONS,
    queryFn: () => everyPage((params) => api.GET("/api/people/invitations", { params })),
  });
  const withdraw = useChange(
    (invitation_id: string) =>
      api.DELETE("/api/people/invitations/{invitation_id}", { params: { path: { invitation_id } } }),
    INVITATIONS,
  );
  if (!data?.length) return null;
  const mark = (
    <span className="avatar">
      <Mail />
    </span>
  );
  return (
    <section>
      <h2>Invited</h2>
      <ul className="entries">
        {data.map(({ id, email, person }) => (
          <Entry key={id} mark={mark} title={email} detail={person ? "Has signed in" : "Waiting for them to sign in"}>
            {person && <OpenDm person={person} />}
            <IconButton icon={X} label={`Forget ${email}`} onClick={() => withdraw.mutate(id, orToast)} />
          </Entry>
        ))}
      </ul>
    </section>
  );
}
