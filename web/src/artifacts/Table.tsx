// biome-ignore-all lint/suspicious/noArrayIndexKey: rows have no ids.
import { Plus } from "lucide-react";
import { Button } from "@/ui/Button";
import { editsOfRow, type Submit, same } from "./edits";
import { RowControls } from "./RowControls";
import { type Column, type Json, textOf } from "./shape";
import { Text } from "./Text";

export function Table({ columns, rows, submit }: { columns: Column[]; rows: Json[]; submit: Submit<Json[]> }) {
  /** A column of numbers stays one, unless that would change what was typed. */
  const cellOf = (key: string, text: string) =>
    rows.some((row) => typeof row[key] === "number") && JSON.stringify(Number(text)) === text ? Number(text) : text;
  return (
    <>
      <div className="table-frame">
        <table>
          <thead>
            <tr>
              {columns.map(({ key, label }) => (
                <th key={key}>{label || key}</th>
              ))}
              <td />
            </tr>
          </thead>
          <tbody>
            {rows.map((row, position) => {
              const edits = editsOfRow(submit, position, (other) => same(other, row));
              const name = `row ${position + 1}`;
              return (
                <tr key={position}>
                  {columns.map(({ key, label }) => (
                    <td key={key}>
                      <Text
                        label={`${label || key}, ${name}`}
                        value={textOf(row, key)}
                        save={(text) => edits.change((now) => ({ ...now, [key]: cellOf(key, text) }))}
                      />
                    </td>
                  ))}
                  <td>
                    <RowControls name={name} position={position} count={rows.length} edits={edits} />
                  </td>
                </tr>
              );
            })}
          </tbody>
        </table>
      </div>
      <Button look="quiet" className="artifact-adder" onClick={() => submit((now) => [...now, {}])}>
        <Plus /> Add a row
      </Button>
    </>
  );
}
