import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "wouter";
import { AGENTS, onAgent } from "@/agents/agents";
import { api, body } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { Improvements, ImprovementsUpdate } from "@/api/schema";
import { Section } from "@/settings/parts";
import { TOOLS, useTools } from "@/tools/tools";
import { Checkbox } from "@/ui/Form";
import { Loaded } from "@/ui/states";
import { Failures } from "./Failures";
import { KNOWLEDGE } from "./knowledge";
import { Lessons } from "./Lessons";
import "./knowledge.css";

const HISTORY_TOOLS = ["history_search", "history_read", "history_failures"];

export function KnowledgeSettings() {
  const query = useQuery({ queryKey: [...KNOWLEDGE, "settings"], queryFn: () => body(api.GET("/api/improvements")) });
  return (
    <>
      <Section title="Improvements" about="How your agents learn from earlier chats.">
        <Loaded query={query}>{(saved) => <Policy saved={saved} />}</Loaded>
      </Section>
      <Lessons budget={query.data} />
      <Failures />
    </>
  );
}

function Policy({ saved }: { saved: Improvements }) {
  const tools = useTools().data ?? [];
  const granted = (names: string[]) => tools.some(({ name, grant }) => names.includes(name) && grant !== "deny");
  const grant = (names: string[], on: boolean) =>
    api.PATCH("/api/agents/{agent_id}", {
      ...onAgent("default"),
      body: { grants: Object.fromEntries(names.map((name) => [name, on ? "allow" : "deny"] as const)) },
    });
  const update = (body: ImprovementsUpdate) => api.PATCH("/api/improvements", { body });
  return (
    <div className="stack">
      <Switch
        label="Let the default agent look through my chats"
        on={granted(HISTORY_TOOLS)}
        save={(on) => grant(HISTORY_TOOLS, on)}
      >
        It can search and read your chats and failed runs. Other agents have their own grants, in{" "}
        <Link className="link" href="/settings/tools">
          Tools
        </Link>
        .
      </Switch>
      <Switch
        label="Let the default agent propose lessons"
        on={granted(["submit_lesson"])}
        save={(on) => grant(["submit_lesson"], on)}
      >
        Each must point to the messages or runs that show it.
      </Switch>
      <Switch
        label="Analyze failed turns"
        on={saved.analyze_failures}
        save={(analyze_failures) => update({ analyze_failures })}
      >
        The chat’s model looks for the cause, and may propose a lesson. It costs one short call, three times a day at
        most.
      </Switch>
      <Switch
        label="Accept lessons automatically"
        on={saved.auto_accept}
        save={(auto_accept) => update({ auto_accept })}
      >
        A lesson that a tool, a web page or a file may have shaped always waits for you.
      </Switch>
    </div>
  );
}

interface SwitchProps {
  label: string;
  on: boolean;
  save: (on: boolean) => Promise<unknown>;
  children: React.ReactNode;
}

function Switch({ label, on, save, children }: SwitchProps) {
  const [saving, setSaving] = useState<boolean>();
  const change = useChange(save, KNOWLEDGE, AGENTS, TOOLS);
  function toggle(next: boolean) {
    setSaving(next);
    change.mutate(next, { ...orToast, onSettled: () => setSaving(undefined) });
  }
  return (
    <div className="knowledge-switch">
      <Checkbox label={label} checked={saving ?? on} onChange={({ target }) => toggle(target.checked)} />
      <p className="hint">{children}</p>
    </div>
  );
}
