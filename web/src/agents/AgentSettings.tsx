import { Bot, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { api } from "@/api/client";
import type { Agent } from "@/api/schema";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Loaded } from "@/ui/states";
import { AgentDialog } from "./AgentDialog";
import { AGENTS, onAgent, useAgents } from "./agents";

export function AgentSettings() {
  const [editing, edit] = useState<{ agent?: Agent }>();
  const [deleting, setDeleting] = useState<Agent>();
  return (
    <Section
      title="Agents"
      about="An agent is a set of instructions and a model. Choose one at the top of a chat."
      action={
        <Button onClick={() => edit({})}>
          <Plus /> New agent
        </Button>
      }
    >
      <Loaded query={useAgents()}>
        {(agents) => (
          <Items>
            {agents.map((agent) => (
              <Item
                key={agent.id}
                icon={Bot}
                title={agent.name}
                badge={
                  <>
                    {agent.id === "default" && <span className="badge good">Default</span>}
                    {agent.model && <span className="badge">{agent.model}</span>}
                  </>
                }
                detail={agent.instructions.slice(0, 300) || "No instructions"}
                actions={
                  <>
                    <Button aria-label={`Edit ${agent.name}`} onClick={() => edit({ agent })}>
                      Edit
                    </Button>
                    {agent.id !== "default" && (
                      <IconButton icon={Trash2} label={`Delete ${agent.name}`} onClick={() => setDeleting(agent)} />
                    )}
                  </>
                }
              />
            ))}
          </Items>
        )}
      </Loaded>
      {editing && <AgentDialog agent={editing.agent} onClose={() => edit(undefined)} />}
      {deleting && (
        <FormDialog
          title={`Delete ${deleting.name}?`}
          action="Delete"
          danger
          onClose={() => setDeleting(undefined)}
          changes={[AGENTS]}
          submit={() => api.DELETE("/api/agents/{agent_id}", onAgent(deleting.id))}
        >
          <p>Its chats stay, and need another agent to go on.</p>
        </FormDialog>
      )}
    </Section>
  );
}
