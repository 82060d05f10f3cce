import { useMutation } from "@tanstack/react-query";
import { Bot, Plus, Satellite, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, body } from "@/api/client";
import type { Agent } from "@/api/schema";
import { me } from "@/auth/session";
import { RemoteAgentDialog } from "@/remote/RemoteAgentDialog";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { ErrorNotice, Notice } from "@/ui/Notice";
import { Loaded } from "@/ui/states";
import { AgentDialog } from "./AgentDialog";
import { AGENTS, onAgent, useAgents } from "./agents";

const DIALOGS = { model: AgentDialog, remote: RemoteAgentDialog };

export function AgentSettings() {
  const [adding, add] = useState<Agent["kind"]>();
  const Adding = adding && DIALOGS[adding];
  return (
    <Section
      title="Agents"
      about="An agent is a set of instructions and a model, or a service of your own. Choose one at the top of a chat."
      action={
        <div className="row wrap">
          <Button onClick={() => add("model")}>
            <Plus /> New agent
          </Button>
          <Button onClick={() => add("remote")}>
            <Satellite /> Add a remote agent
          </Button>
        </div>
      }
    >
      <Loaded query={useAgents()}>
        {(agents) => (
          <Items>
            {agents.map((agent) => (
              <AgentItem key={agent.id} agent={agent} />
            ))}
          </Items>
        )}
      </Loaded>
      {Adding && <Adding onClose={() => add(undefined)} />}
    </Section>
  );
}

function AgentItem({ agent }: { agent: Agent }) {
  const { id, name, kind, shared } = agent;
  const [asking, ask] = useState<"edit" | "delete">();
  const check = useMutation({ mutationFn: () => body(api.POST("/api/agents/{agent_id}/check", onAgent(id))) });
  const remote = kind === "remote";
  const changeable = !shared || me().operator;
  const Editing = DIALOGS[kind];
  function onClose() {
    ask(undefined);
    check.reset();
  }
  return (
    <Item
      icon={remote ? Satellite : Bot}
      title={name}
      badge={
        <>
          {id === "default" && <span className="badge good">Default</span>}
          {remote && <span className="badge">Remote</span>}
          {shared && <span className="badge">Shared</span>}
          {agent.model && <span className="badge">{agent.model}</span>}
        </>
      }
      detail={remote ? agent.url : agent.instructions.slice(0, 300) || "No instructions"}
      actions={
        <>
          {remote && (
            <Button aria-label={`Check ${name}`} busy={check.isPending} onClick={() => check.mutate()}>
              Check
            </Button>
          )}
          {changeable && (
            <Button aria-label={`Edit ${name}`} onClick={() => ask("edit")}>
              Edit
            </Button>
          )}
          {changeable && id !== "default" && (
            <IconButton icon={Trash2} label={`Delete ${name}`} onClick={() => ask("delete")} />
          )}
        </>
      }
    >
      {check.data?.ok && <Notice tone="good">It is up, and takes its secret.</Notice>}
      <ErrorNotice error={check.error ?? check.data?.error} />
      {asking === "edit" && <Editing agent={agent} onClose={onClose} />}
      {asking === "delete" && (
        <FormDialog
          title={`Delete ${name}?`}
          action="Delete"
          danger
          onClose={onClose}
          changes={[AGENTS]}
          submit={() => api.DELETE(shared ? "/api/operator/agents/{agent_id}" : "/api/agents/{agent_id}", onAgent(id))}
        >
          <p>{shared ? "Every user’s chats with it" : "Its chats"} stay, and need another agent to go on.</p>
        </FormDialog>
      )}
    </Item>
  );
}
