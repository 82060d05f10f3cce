import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { onAgent, useAgents } from "@/agents/agents";
import { api, body } from "@/api/client";
import { FormDialog } from "@/ui/Dialog";
import { Checkbox, Checkboxes, Field, SelectField } from "@/ui/Form";
import { Notice } from "@/ui/Notice";
import { inRoom, ROOMS } from "./rooms";

export function AddAgent({ roomId, onClose }: { roomId: string; onClose: () => void }) {
  const [agent_id, setAgentId] = useState("default");
  const agents = useAgents().data?.filter(({ kind }) => kind !== "remote");
  const usable =
    useQuery({
      queryKey: ["room-tools", agent_id],
      queryFn: () => body(api.GET("/api/agents/{agent_id}/room-tools", onAgent(agent_id))),
    }).data?.items ?? [];
  return (
    <FormDialog
      title="Add an agent"
      action="Add"
      onClose={onClose}
      changes={[ROOMS]}
      submit={(field) =>
        api.POST("/api/rooms/{room_id}/agents", {
          params: inRoom(roomId),
          body: { agent_id, handle: field("handle") || null, tools: usable.filter((name) => field(`tool ${name}`)) },
        })
      }
    >
      <SelectField label="Agent" value={agent_id} onChange={(event) => setAgentId(event.target.value)}>
        {agents?.map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </SelectField>
      <Field
        label="Handle"
        name="handle"
        maxLength={32}
        pattern="[\p{L}\p{N}_]([\p{L}\p{N}_\-]*[\p{L}\p{N}_])?"
        hint="What people write after @, with no spaces. Leave it empty to use the agent’s name."
      />
      <Checkboxes legend="Tools that it may use here">
        {usable.map((name) => (
          <Checkbox key={name} label={name} name={`tool ${name}`} />
        ))}
      </Checkboxes>
      <Notice tone="warning">
        Any member can make it answer, use these tools, or repeat its instructions. You pay for its answers.
      </Notice>
    </FormDialog>
  );
}
