import { ArrowDown, ArrowUp, X } from "lucide-react";
import type { MouseEvent } from "react";
import { flushSync } from "react-dom";
import { IconButton } from "@/ui/Button";
import type { RowEdits } from "./edits";

interface RowControlsProps<Row> {
  name: string;
  position: number;
  count: number;
  edits: RowEdits<Row>;
}

/** Rows are keyed by position, so the focus is carried to the same button of the row's new place. */
export function RowControls<Row>({ name, position, count, edits }: RowControlsProps<Row>) {
  function move({ currentTarget: button }: MouseEvent<HTMLButtonElement>, by: number) {
    const destination = button.closest("li, tr")?.parentElement?.children[position + by];
    if (!destination) return;
    flushSync(() => edits.move(by));
    destination.querySelector<HTMLElement>(`[name="${button.name}"]`)?.focus();
  }
  function remove({ currentTarget: button }: MouseEvent<HTMLButtonElement>) {
    if (position === count - 1) button.closest<HTMLElement>(".artifact")?.focus();
    edits.remove();
  }
  return (
    <span className="row-controls">
      <IconButton
        name="up"
        icon={ArrowUp}
        label={`Move ${name} up`}
        aria-disabled={position === 0}
        onClick={(event) => move(event, -1)}
      />
      <IconButton
        name="down"
        icon={ArrowDown}
        label={`Move ${name} down`}
        aria-disabled={position === count - 1}
        onClick={(event) => move(event, 1)}
      />
      <IconButton icon={X} label={`Remove ${name}`} onClick={remove} />
    </span>
  );
}
