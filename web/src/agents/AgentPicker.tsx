import { Bot, ChevronDown } from "lucide-react";
import type { Agent } from "@/api/schema";
import { Button } from "@/ui/Button";
import { Menu, MenuChoice, MenuChoices } from "@/ui/Menu";
import { useAgents } from "./agents";

interface AgentPickerProps {
  agentId: string;
  /** Leaves out agents of the other kind. */
  only?: Agent["kind"];
  onChoose: (agentId: string) => void;
}

/** Shown only when there is a choice to make. */
export function AgentPicker({ agentId, only, onChoose }: AgentPickerProps) {
  const agents = useAgents().data?.filter(({ kind }) => !only || kind === only);
  const current = agents?.find(({ id }) => id === agentId);
  if (!agents || (current && agents.length === 1)) return null;
  const name = current?.name ?? "Choose an agent";
  const trigger = (
    <Button look="quiet" className="picker agent" aria-label={`Agent: ${name}`}>
      <Bot /> <span className="clip">{name}</span> <ChevronDown />
    </Button>
  );
  return (
    <Menu trigger={trigger} align="start">
      <MenuChoices value={agentId} onValueChange={onChoose}>
        {agents.map((agent) => (
          <MenuChoice key={agent.id} icon={Bot} value={agent.id}>
            {agent.name}
          </MenuChoice>
        ))}
      </MenuChoices>
    </Menu>
  );
}
