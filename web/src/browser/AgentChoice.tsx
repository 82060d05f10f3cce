import { useState } from "react";
import { useAgents } from "@/agents/agents";
import { Checkbox, Checkboxes } from "@/ui/Form";

/** The chosen agents' ids, without any that has since been deleted, and the control that changes them. */
export function useAgentChoice(saved = ["default"]) {
  const agents = useAgents().data;
  const [chosen, choose] = useState(saved);
  const control = (
    <Checkboxes legend="Agents that may use it">
      {agents?.map(({ id, name }) => (
        <Checkbox
          key={id}
          label={name}
          checked={chosen.includes(id)}
          onChange={({ target }) => choose(target.checked ? [...chosen, id] : chosen.filter((each) => each !== id))}
        />
      ))}
    </Checkboxes>
  );
  return [chosen.filter((id) => agents?.some((agent) => agent.id === id) ?? true), control] as const;
}

export function AgentBadges({ ids }: { ids: string[] }) {
  const agents = useAgents().data?.filter(({ id }) => ids.includes(id));
  if (agents?.length === 0) return <span className="badge warning">No agent</span>;
  return agents?.map(({ id, name }) => (
    <span key={id} className="badge">
      {name}
    </span>
  ));
}
