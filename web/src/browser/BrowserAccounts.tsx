import { Globe, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { AGENTS, onAgent } from "@/agents/agents";
import { api } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { BrowserProfile } from "@/api/schema";
import { Item, Items, Section } from "@/settings/parts";
import { TOOLS, useTools } from "@/tools/tools";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Notice } from "@/ui/Notice";
import { Empty, Loaded } from "@/ui/states";
import { AgentBadges } from "./AgentChoice";
import { onProfile, PROFILES, USE_BROWSER, useBrowserStatus, useProfiles, withoutScheme } from "./browser";
import { ProfileDialog } from "./ProfileDialog";

export function BrowserAccounts() {
  const [editing, edit] = useState<{ profile?: BrowserProfile }>();
  const [deleting, setDeleting] = useState<BrowserProfile>();
  return (
    <Section
      title="Browser accounts"
      about="Sites that an agent may sign in to for you. Parley types the login itself, and no model sees it."
      action={
        <Button onClick={() => edit({})}>
          <Plus /> New account
        </Button>
      }
    >
      <Readiness />
      <Loaded
        query={useProfiles()}
        empty={
          <Empty icon={Globe} title="No accounts yet">
            Save one, then ask: “Sign in to my energy account and get my bills.” Public sites need none.
          </Empty>
        }
      >
        {(profiles) => (
          <Items>
            {profiles.map((profile) => (
              <Item
                key={profile.id}
                icon={Globe}
                title={profile.label}
                badge={
                  <>
                    <span className={`badge ${profile.ready ? "good" : "warning"}`}>
                      {profile.ready ? "Ready" : "Needs a login"}
                    </span>
                    <AgentBadges ids={profile.agent_ids} />
                  </>
                }
                detail={profile.origins.map(withoutScheme).join(", ")}
                actions={
                  <>
                    <Button aria-label={`Edit ${profile.label}`} onClick={() => edit({ profile })}>
                      Edit
                    </Button>
                    <IconButton icon={Trash2} label={`Delete ${profile.label}`} onClick={() => setDeleting(profile)} />
                  </>
                }
              />
            ))}
          </Items>
        )}
      </Loaded>
      {editing && <ProfileDialog profile={editing.profile} onClose={() => edit(undefined)} />}
      {deleting && (
        <FormDialog
          title={`Delete ${deleting.label}?`}
          action="Delete"
          danger
          onClose={() => setDeleting(undefined)}
          changes={[PROFILES]}
          submit={() => api.DELETE("/api/browser/profiles/{profile_id}", onProfile(deleting.id))}
        >
          <p>Its login and its session are forgotten.</p>
        </FormDialog>
      )}
    </Section>
  );
}

/** Whatever still keeps the default agent from browsing. */
function Readiness() {
  const reason = useBrowserStatus().data?.reason;
  const denied = useTools().data?.some(({ name, grant }) => name === USE_BROWSER && grant === "deny");
  const allow = useChange(
    () => api.PATCH("/api/agents/{agent_id}", { ...onAgent("default"), body: { grants: { [USE_BROWSER]: "allow" } } }),
    TOOLS,
    AGENTS,
  );
  if (reason) return <Notice tone="warning">Agents cannot use a browser here. {reason}</Notice>;
  return (
    denied && (
      <Notice>
        Your default agent may not use the browser yet.{" "}
        <button type="button" className="link" onClick={() => allow.mutate(undefined, orToast)}>
          Allow it
        </button>
        , or choose for each agent in Tools.
      </Notice>
    )
  );
}
