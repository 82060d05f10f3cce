import { X } from "lucide-react";
import { useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { api, body } from "@/api/client";
import { useChange } from "@/api/queries";
import type { Person } from "@/api/schema";
import { TopBar } from "@/app/TopBar";
import { Directory } from "@/people/Directory";
import { Button } from "@/ui/Button";
import { Field, Form } from "@/ui/Form";
import { ErrorNotice } from "@/ui/Notice";
import { ROOMS } from "./rooms";

export default function NewChannel() {
  const [chosen, setChosen] = useState<Person[]>([]);
  const member_ids = chosen.map(({ id }) => id);
  const drop = (person: Person) => setChosen(chosen.filter(({ id }) => id !== person.id));
  const create = useChange(
    (name: string) => body(api.POST("/api/rooms", { body: { kind: "channel", name, member_ids } })),
    ROOMS,
  );
  return (
    <>
      <TopBar title="New channel" />
      <div className="people" data-scroller>
        <div className="column">
          <Form onSubmit={(field) => create.mutate(field("name"), { onSuccess: ({ id }) => navigate(`/rooms/${id}`) })}>
            <Field label="Name" name="name" maxLength={200} hint="You can add people and agents later." required />
            <div className="actions">
              <Button type="submit" look="primary" busy={create.isPending}>
                Create channel
              </Button>
              {chosen.map((person) => (
                <Button key={person.id} aria-label={`Leave out ${person.name}`} onClick={() => drop(person)}>
                  {person.name} <X />
                </Button>
              ))}
            </div>
            <ErrorNotice error={create.error} />
            <Directory
              action={(person) =>
                member_ids.includes(person.id) ? (
                  <span className="badge good">Added</span>
                ) : (
                  <Button aria-label={`Add ${person.name}`} onClick={() => setChosen([...chosen, person])}>
                    Add
                  </Button>
                )
              }
            />
          </Form>
        </div>
      </div>
    </>
  );
}
