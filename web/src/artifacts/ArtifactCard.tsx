import type { Artifact } from "@/api/schema";
import { me } from "@/auth/session";
import { CodeBlock } from "@/markdown/CodeBlock";
import { Button } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import { type Submit, within } from "./edits";
import { Fields } from "./Fields";
import { Groups, Items } from "./Lists";
import { useQueue } from "./queue";
import { actionsOf, type Shape, shapeOf } from "./shape";
import { Table } from "./Table";
import "./artifacts.css";

interface ArtifactCardProps {
  chatId: string;
  messageId: string;
  stored: Artifact;
  /** A later message has a newer version. */
  outdated: boolean;
}

export default function ArtifactCard({ chatId, messageId, stored, outdated }: ArtifactCardProps) {
  const { artifact, steps, problem, submit, retry, discard } = useQueue(chatId, messageId, stored);
  const { title, schema, state } = artifact;
  const shape = shapeOf(artifact);
  const actions = actionsOf(artifact);
  return (
    <section className="artifact card" aria-label={title} tabIndex={-1}>
      <header className="row">
        <h3 className="grow" dir="auto">
          {title}
        </h3>
        {outdated && <span className="badge">Newer version below</span>}
        <span className="hint" role="status">
          {steps.length > 0 && !problem && "Saving"}
        </span>
      </header>
      {shape ? (
        <fieldset disabled={outdated || me().scope === "read"}>
          <Body shape={shape} submit={submit} />
          {actions.length > 0 && (
            <div className="actions">
              {actions.map(({ name, label }) => (
                <Button key={name} busy={!problem && steps.includes(name)} onClick={() => submit(name)}>
                  {label || name}
                </Button>
              ))}
            </div>
          )}
        </fieldset>
      ) : (
        <CodeBlock wrapped caption="Data" language="json" code={JSON.stringify({ schema, state }, null, 2)} />
      )}
      {problem && (
        <Notice tone="danger">
          <strong>Not saved</strong> ·{" "}
          <button type="button" className="link" onClick={retry}>
            Try again
          </button>{" "}
          ·{" "}
          <button type="button" className="link" onClick={discard}>
            Discard
          </button>
          <p>{problem}</p>
        </Notice>
      )}
    </section>
  );
}

function Body({ shape, submit }: { shape: Shape; submit: Submit }) {
  switch (shape.type) {
    case "List":
    case "Checklist":
      return <Items items={shape.items} checkable={shape.type === "Checklist"} submit={within(submit, "items")} />;
    case "GroupedChecklist":
      return <Groups groups={shape.groups} submit={within(submit, "groups")} />;
    case "Form":
      return <Fields fields={shape.fields} values={shape.values} submit={submit} />;
    case "Table":
      return <Table columns={shape.columns} rows={shape.rows} submit={within(submit, "rows")} />;
  }
}
