import { useQuery } from "@tanstack/react-query";
import { Plus, UserRound } from "lucide-react";
import { useState } from "react";
import { api, everyPage } from "@/api/client";
import type { User } from "@/api/schema";
import { me } from "@/auth/session";
import { day } from "@/lib/format";
import { Item, Items, Section } from "@/settings/parts";
import { Button } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Checkbox, Field, type ReadField } from "@/ui/Form";
import { Loaded } from "@/ui/states";

const USERS = ["users"];
const nameOf = (user: User) => user.name ?? user.email ?? user.id;

export function UserSettings() {
  const query = useQuery({
    queryKey: USERS,
    queryFn: () => everyPage((params) => api.GET("/api/operator/users", { params })),
  });
  const [editing, edit] = useState<{ user?: User }>();
  return (
    <Section
      title="Users"
      about="Everyone on this deployment. Operators manage users, and cannot read their chats."
      action={
        <Button onClick={() => edit({})}>
          <Plus /> Add a user
        </Button>
      }
    >
      <Loaded query={query}>
        {(users) => (
          <Items>
            {users.map((user) => (
              <Item
                key={user.id}
                icon={UserRound}
                title={nameOf(user)}
                badge={
                  <>
                    {user.id === me().id && <span className="badge">You</span>}
                    {user.operator && <span className="badge good">Operator</span>}
                    {user.disabled && <span className="badge danger">Disabled</span>}
                  </>
                }
                detail={[user.name && user.email, `Added ${day(user.created_at)}`].filter(Boolean).join(" · ")}
                actions={
                  <Button aria-label={`Edit ${nameOf(user)}`} onClick={() => edit({ user })}>
                    Edit
                  </Button>
                }
              />
            ))}
          </Items>
        )}
      </Loaded>
      {editing && <UserDialog user={editing.user} onClose={() => edit(undefined)} />}
    </Section>
  );
}

function UserDialog({ user, onClose }: { user?: User; onClose: () => void }) {
  function save(field: ReadField) {
    const common = { name: field("name") || null, operator: Boolean(field("operator")) };
    if (!user) return api.POST("/api/operator/users", { body: { ...common, email: field("email") } });
    return api.PATCH("/api/operator/users/{user_id}", {
      params: { path: { user_id: user.id } },
      body: { ...common, disabled: Boolean(field("disabled")) },
    });
  }
  return (
    <FormDialog
      title={user ? nameOf(user) : "Add a user"}
      action="Save"
      onClose={onClose}
      changes={[USERS]}
      submit={save}
    >
      {!user && (
        <Field
          label="Email"
          name="email"
          type="email"
          required
          hint={
            <>
              They sign in with this email’s account, or with a key from <code>parley user add</code>.
            </>
          }
        />
      )}
      <Field label="Name" name="name" defaultValue={user?.name ?? ""} maxLength={200} />
      <Checkbox label="Operator: manages users and shared keys" name="operator" defaultChecked={user?.operator} />
      {user && (
        <Checkbox
          label="Disabled: keeps their data, and cannot sign in"
          name="disabled"
          defaultChecked={user.disabled}
        />
      )}
    </FormDialog>
  );
}
