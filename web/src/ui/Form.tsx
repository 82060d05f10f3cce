import { type ComponentProps, type ReactNode, useId } from "react";

/** Gives the trimmed value of the control with this name. */
export type ReadField = (name: string) => string;

export function Form({ onSubmit, children }: { onSubmit: (field: ReadField) => void; children: ReactNode }) {
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        const values = new FormData(event.currentTarget);
        onSubmit((name) => String(values.get(name) ?? "").trim());
      }}
    >
      {children}
    </form>
  );
}

type FieldProps<Tag extends "input" | "textarea" | "select"> = {
  label: string;
  hint?: ReactNode;
} & ComponentProps<Tag>;

function labelled<Tag extends "input" | "textarea" | "select">(tag: Tag) {
  const Control = tag as "input";
  return function Labelled({ label, hint, ...rest }: FieldProps<Tag>) {
    const id = useId();
    return (
      <div className="field">
        <label htmlFor={id}>{label}</label>
        <Control
          id={id}
          className="input"
          autoComplete="off"
          aria-describedby={hint ? `${id}-hint` : undefined}
          {...(rest as object)}
        />
        {hint && (
          <p id={`${id}-hint`} className="hint">
            {hint}
          </p>
        )}
      </div>
    );
  };
}

export const Field = labelled("input");
export const TextField = labelled("textarea");
export const SelectField = labelled("select");

export function Checkbox({ label, ...rest }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="check">
      <input type="checkbox" {...rest} />
      {label}
    </label>
  );
}

interface SegmentsProps<Value> {
  label: string;
  options: readonly (readonly [Value, string])[];
  value: Value;
  onChange: (value: Value) => void;
}

export function Segments<Value>({ label, options, value, onChange }: SegmentsProps<Value>) {
  const name = useId();
  return (
    <div className="segments" role="radiogroup" aria-label={label}>
      {options.map(([option, text]) => (
        <label key={text}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {text}
        </label>
      ))}
    </div>
  );
}
