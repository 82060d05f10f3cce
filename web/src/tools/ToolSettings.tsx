import { Grants } from "./Grants";
import { McpServers } from "./McpServers";
import { WebSearch } from "./WebSearch";
import "./tools.css";

export function ToolSettings() {
  return (
    <>
      <McpServers />
      <WebSearch />
      <Grants />
    </>
  );
}
