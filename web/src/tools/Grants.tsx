import { SearchX, X } from "lucide-react";
import { useState } from "react";
import { AgentPicker } from "@/agents/AgentPicker";
import { AGENTS, onAgent, useAgents } from "@/agents/agents";
import { api } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { ToolView } from "@/api/schema";
import { Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { Segments } from "@/ui/Form";
import { Empty, Loaded } from "@/ui/states";
import { ToolName } from "./ToolName";
import { TOOLS, useTools } from "./tools";

type Grant = ToolView["grant"];
type Changes = Record<string, Grant | null>;

const GRANTS = [
  ["allow", "Allow"],
  ["ask", "Ask"],
  ["deny", "Deny"],
] as const;
const SHOWN_AT_FIRST = 30;

export function Grants() {
  const [agentId, setAgentId] = useState("default");
  const [search, setSearch] = useState("");
  const query = useTools(agentId);
  const saved = useAgents().data?.find(({ id }) => id === agentId)?.grants ?? {};
  const rules = Object.entries(saved).filter(([pattern]) => pattern.endsWith("*"));
  const patch = useChange(
    (grants: Changes) => api.PATCH("/api/agents/{agent_id}", { ...onAgent(agentId), body: { grants } }),
    AGENTS,
    TOOLS,
  );
  const change = (grants: Changes) => patch.mutate(grants, orToast);

  // Going back to the default removes the grant. Allowing fetch_page by name would also stop it asking about strange URLs.
  function grant({ name, default_grant }: ToolView, value: Grant) {
    const ruled = rules.some(([pattern]) => name.startsWith(pattern.slice(0, -1)));
    change({ [name]: value === default_grant && !ruled ? null : value });
  }

  function grantAll(source: string, value: Grant) {
    const own = Object.keys(saved).filter((pattern) => pattern.startsWith(`${source}__`));
    change({ ...Object.fromEntries(own.map((pattern) => [pattern, null])), [`${source}__*`]: value });
  }

  const matches = ({ name, description }: ToolView) =>
    `${name} ${description}`.toLowerCase().includes(search.trim().toLowerCase());
  return (
    <Section
      title="Grants"
      about="What an agent may do on its own, must ask you for, or never sees."
      action={<AgentPicker agentId={agentId} only="model" onChoose={setAgentId} />}
    >
      <input
        className="input"
        type="search"
        aria-label="Search tools"
        placeholder="Search tools"
        value={search}
        onChange={(event) => setSearch(event.target.value)}
      />
      <Loaded
        query={{ ...query, data: query.data?.filter(matches) }}
        empty={<Empty icon={SearchX} title="No tool matches" />}
      >
        {(tools) =>
          [...Map.groupBy(tools, ({ source }) => source)].map(([source, group]) => (
            <Group
              key={source}
              source={source}
              tools={group}
              onGrant={grant}
              onGrantAll={source === "built-in" || search ? undefined : (value) => grantAll(source, value)}
            />
          ))
        }
      </Loaded>
      {rules.length > 0 && (
        <div className="row wrap hint">
          Rules, which also cover later tools:
          {rules.map(([pattern, value]) => (
            <span key={pattern} className="badge rule">
              <code>{pattern}</code> {value}
              <IconButton icon={X} label={`Remove the rule ${pattern}`} onClick={() => change({ [pattern]: null })} />
            </span>
          ))}
        </div>
      )}
    </Section>
  );
}

interface GroupProps {
  source: string;
  tools: ToolView[];
  onGrant: (tool: ToolView, grant: Grant) => void;
  onGrantAll?: (grant: Grant) => void;
}

function Group({ source, tools, onGrant, onGrantAll }: GroupProps) {
  const [whole, setWhole] = useState(false);
  return (
    <div className="stack grant-group">
      <div className="row">
        <h3 className="grow clip">{source === "built-in" ? "Built in" : source}</h3>
        {onGrantAll &&
          GRANTS.map(([value, label]) => (
            <button
              key={value}
              type="button"
              className="link"
              aria-label={`${label} all of ${source}`}
              onClick={() => onGrantAll(value)}
            >
              {label} all
            </button>
          ))}
      </div>
      <Items>
        {(whole ? tools : tools.slice(0, SHOWN_AT_FIRST)).map((tool) => (
          <li key={tool.name}>
            <div className="item">
              <div className="item-text">
                <div className="row wrap">
                  <ToolName name={tool.name} />
                  {tool.read_only && <span className="badge">Read-only</span>}
                  {!tool.reviewed && <span className="badge warning">Asks until reviewed</span>}
                </div>
                <p className="hint">{tool.description.slice(0, 400)}</p>
              </div>
              <Segments
                label={tool.name}
                options={GRANTS}
                value={tool.grant}
                onChange={(value) => onGrant(tool, value)}
              />
            </div>
          </li>
        ))}
      </Items>
      {!whole && tools.length > SHOWN_AT_FIRST && (
        <Button onClick={() => setWhole(true)}>Show all {tools.length}</Button>
      )}
    </div>
  );
}
