import { type ComponentProps, createElement, type ReactNode, useId } from "react";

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

function Labelled({ tag, label, hint, ...rest }: { tag: string; label: string; hint?: ReactNode }) {
  const id = useId();
  const hintId = hint ? `${id}-hint` : undefined;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {createElement(tag, { id, className: "input", autoComplete: "off", "aria-describedby": hintId, ...rest })}
      {hint && (
        <p id={hintId} className="hint">
          {hint}
        </p>
      )}
    </div>
  );
}

export const Field = (props: FieldProps<"input">) => <Labelled tag="input" {...props} />;
export const TextField = (props: FieldProps<"textarea">) => <Labelled tag="textarea" {...props} />;
export const SelectField = (props: FieldProps<"select">) => <Labelled tag="select" {...props} />;

export function Checkbox({ label, ...rest }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="check">
      <input type="checkbox" {...rest} />
      {label}
    </label>
  );
}

export function Checkboxes({ legend, children }: { legend: string; children: ReactNode }) {
  return (
    <fieldset className="checks">
      <legend>{legend}</legend>
      <div>{children}</div>
    </fieldset>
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
