import type { Artifact } from "@/api/schema";

export type Json = Record<string, unknown>;

export interface Item extends Json {
  text: string;
  checked?: boolean | null;
}

export interface Group extends Json {
  title: string;
  items: Item[];
}

export interface FormField {
  name: string;
  label?: string | null;
  type?: string | null;
  options?: string[] | null;
}

export interface Column {
  key: string;
  label?: string | null;
}

/** An artifact whose schema and state are as its type requires. */
export type Shape =
  | { type: "List" | "Checklist"; items: Item[] }
  | { type: "GroupedChecklist"; groups: Group[] }
  | { type: "Form"; fields: FormField[]; values: Json }
  | { type: "Table"; columns: Column[]; rows: Json[] };

type Test = (value: unknown) => boolean;

const isText: Test = (value) => typeof value === "string";
const isScalar: Test = (value) => value === null || typeof value !== "object";
const maybe = (test: Test) => (value: unknown) => value == null || test(value);
const listOf = (test: Test) => (value: unknown) => Array.isArray(value) && value.every(test);
const having = (tests: Record<string, Test>) => (value: unknown) =>
  !isScalar(value) &&
  !Array.isArray(value) &&
  Object.entries(tests).every(([name, test]) => test((value as Json)[name]));

const areItems = listOf(having({ text: isText, checked: maybe((value) => typeof value === "boolean") }));
const areGroups = listOf(having({ title: isText, items: areItems }));
const areFields = listOf(having({ name: isText, label: maybe(isText), options: maybe(listOf(isText)) }));
const areColumns = listOf(having({ key: isText, label: maybe(isText) }));
const areActions = listOf(having({ name: isText, label: maybe(isText) }));
const isFlat: Test = (value) => having({})(value) && Object.values(value as Json).every(isScalar);

/** Nothing for an unknown type or a malformed one. Agents write these, and the server does not check their shape. */
export function shapeOf({ schema, state }: Pick<Artifact, "schema" | "state">): Shape | undefined {
  const { type, fields, columns } = schema;
  const { items = [], groups = [], values = {}, rows = [] } = state;
  const sound =
    ((type === "List" || type === "Checklist") && areItems(items)) ||
    (type === "GroupedChecklist" && areGroups(groups)) ||
    (type === "Form" && areFields(fields) && isFlat(values)) ||
    (type === "Table" && areColumns(columns) && listOf(isFlat)(rows));
  return sound ? ({ type, fields, columns, items, groups, values, rows } as Shape) : undefined;
}

export const actionsOf = ({ schema: { actions } }: Artifact) =>
  areActions(actions) ? (actions as { name: string; label?: string | null }[]) : [];

export const textOf = (values: Json, name: string) => (Object.hasOwn(values, name) ? String(values[name] ?? "") : "");
