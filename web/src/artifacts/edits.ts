import type { Json } from "./shape";

/** A change that can be made again to a newer value. It gives nothing if what it changes is no longer there. */
export type Edit<Value = Json> = (value: Value) => Value | undefined;
export type Submit<Value = Json> = (edit: Edit<Value>) => void;

/** DynamoDB does not keep the order of an object's keys. */
export function same(one: unknown, other: unknown): boolean {
  if (!(one && other && typeof one === "object" && typeof other === "object")) return one === other;
  const entries = Object.entries(one);
  return (
    entries.length === Object.keys(other).length && entries.every(([key, value]) => same(value, (other as Json)[key]))
  );
}

/** Turns edits of the list in a field into edits of its owner. */
export function within<Row, Owner extends Json>(submit: Submit<Owner>, field: string): Submit<Row[]> {
  return (edit) =>
    submit((owner) => {
      const rows = edit((owner[field] ?? []) as Row[]);
      return rows && { ...owner, [field]: rows };
    });
}

export interface RowEdits<Row> {
  change: Submit<Row>;
  move: (by: number) => void;
  remove: () => void;
}

/** Rows have no ids, so one is known by its content, and among equals by its position. */
export function editsOfRow<Row>(submit: Submit<Row[]>, position: number, isIt: (row: Row) => boolean): RowEdits<Row> {
  const atRow = (edit: (rows: Row[], at: number, row: Row) => Row[] | undefined) =>
    submit((rows) => {
      const at = position < rows.length && isIt(rows[position] as Row) ? position : rows.findIndex(isIt);
      return at < 0 ? undefined : edit(rows, at, rows[at] as Row);
    });
  return {
    change: (edit) =>
      atRow((rows, at, row) => {
        const changed = edit(row);
        return changed && rows.with(at, changed);
      }),
    move: (by) => atRow((rows, at, row) => rows.toSpliced(at, 1).toSpliced(Math.max(at + by, 0), 0, row)),
    remove: () => atRow((rows, at) => rows.toSpliced(at, 1)),
  };
}
