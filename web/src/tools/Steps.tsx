import { Ban, Check, ChevronRight, CircleAlert } from "lucide-react";
import { Fragment, memo, useState } from "react";
import { BrowserSteps } from "@/browser/BrowserSteps";
import { CodeBlock } from "@/markdown/CodeBlock";
import type { Step } from "@/runs/progress";
import { Spinner } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import { ToolName } from "./ToolName";
import "./steps.css";

export function Steps({ steps }: { steps: Step[] }) {
  return (
    <div className="steps card">
      {steps.map((step) => (
        <Fragment key={step.id}>
          <StepRow step={step} />
          <BrowserSteps call={step} />
        </Fragment>
      ))}
    </div>
  );
}

export function Arguments({ values }: { values: Step["arguments"] }) {
  return (
    Object.keys(values).length > 0 && (
      <CodeBlock wrapped caption="Arguments" language="json" code={JSON.stringify(values, null, 2)} />
    )
  );
}

function stateOf({ error, output }: Step) {
  if (error?.code === "declined") return { icon: <Ban />, label: "Declined", tone: "" };
  if (error)
    return {
      icon: <CircleAlert />,
      label: error.code === "outcome_unknown" ? "Outcome unknown" : "Failed",
      tone: "failure",
    };
  return output === undefined
    ? { icon: <Spinner />, label: "Running", tone: "" }
    : { icon: <Check />, label: "Done", tone: "done" };
}

const StepRow = memo(function StepRow({ step }: { step: Step }) {
  const [open, setOpen] = useState(false);
  const { icon, label, tone } = stateOf(step);
  const gist = Object.values(step.arguments).find((value) => typeof value === "string");
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="row">
        <ChevronRight className="chevron" />
        <ToolName name={step.name} />
        <span className="grow clip hint">{gist?.slice(0, 200)}</span>
        <span className={`row step-state ${tone}`}>
          {icon} <span>{label}</span>
        </span>
      </summary>
      {open && (
        <div className="stack">
          <Arguments values={step.arguments} />
          {step.output !== undefined && <CodeBlock wrapped caption="Result" code={step.output} />}
          {step.error && <Notice>{step.error.message}</Notice>}
        </div>
      )}
    </details>
  );
});
