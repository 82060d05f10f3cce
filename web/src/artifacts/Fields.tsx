import { Checkbox, Field, SelectField, TextField } from "@/ui/Form";
import type { Submit } from "./edits";
import { type FormField, type Json, textOf } from "./shape";
import { useTyping } from "./Text";

export function Fields({ fields, values, submit }: { fields: FormField[]; values: Json; submit: Submit }) {
  const set = (name: string, value: unknown) =>
    submit((state) => ({ ...state, values: { ...(state.values as Json), [name]: value } }));
  return (
    <div className="stack artifact-fields">
      {fields.map((field) => (
        <Control key={field.name} field={field} text={textOf(values, field.name)} set={(to) => set(field.name, to)} />
      ))}
    </div>
  );
}

function Control({ field, text, set }: { field: FormField; text: string; set: (value: unknown) => void }) {
  const { type, options } = field;
  const label = field.label || field.name;
  const save = (typed: string) => set(type !== "number" ? typed : typed ? Number(typed) : null);
  const typing = useTyping(text, save, type === "textarea");
  switch (type) {
    case "boolean":
      return <Checkbox label={label} checked={text === "true"} onChange={({ target }) => set(target.checked)} />;
    case "select":
      return (
        <SelectField label={label} value={text} onChange={({ target }) => set(target.value)}>
          {[...new Set(["", ...(options ?? []), text])].map((option) => (
            <option key={option} value={option}>
              {option}
            </option>
          ))}
        </SelectField>
      );
    case "textarea":
      return <TextField label={label} rows={3} dir="auto" {...typing} />;
    case "number":
    case "date":
      return <Field label={label} type={type} step="any" {...typing} />;
    default:
      return <Field label={label} dir="auto" {...typing} />;
  }
}
