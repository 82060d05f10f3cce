import { Circle, CircleCheck, CircleDot } from "lucide-react";
import type { Step } from "@/runs/progress";
import "./background.css";

const MARKS = { pending: [Circle, "To do"], doing: [CircleDot, "In progress"], done: [CircleCheck, "Done"] } as const;

/** A call that the server has accepted, and whose arguments therefore have the plan's shape. */
export const isPlan = ({ name, output }: Step) => name === "update_plan" && output !== undefined;

export function Plan({ call }: { call: Step }) {
  const steps = call.arguments.steps as { text: string; status: keyof typeof MARKS }[];
  return (
    <section className="plan card" aria-label="Plan">
      <p className="row">
        <strong className="grow">Plan</strong>
        <span className="hint">
          {steps.filter(({ status }) => status === "done").length} of {steps.length} done
        </span>
      </p>
      <ol>
        {steps.map(({ text, status }, position) => {
          const [Mark, label] = MARKS[status];
          return (
            // biome-ignore lint/suspicious/noArrayIndexKey: a step has no identity but its place.
            <li key={position} className={status}>
              <Mark role="img" aria-label={label} /> <span dir="auto">{text}</span>
            </li>
          );
        })}
      </ol>
    </section>
  );
}
