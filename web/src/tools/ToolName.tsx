/** `server__tool`, with the server set apart. */
export function ToolName({ name }: { name: string }) {
  const [, server, tool] = name.match(/^(.+?)__(.+)$/) ?? [];
  return (
    <span className="tool-name" title={name}>
      {server && <span>{server} / </span>}
      {tool ?? name}
    </span>
  );
}
