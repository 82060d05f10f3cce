// biome-ignore-all lint/suspicious/noArrayIndexKey: rows have no ids.
import { editsOfRow, type Submit, within } from "./edits";
import { RowControls } from "./RowControls";
import type { Group, Item } from "./shape";
import { Adder, Text } from "./Text";

export function Items({ items, checkable, submit }: { items: Item[]; checkable: boolean; submit: Submit<Item[]> }) {
  return (
    <>
      <ul className={checkable ? undefined : "bulleted"}>
        {items.map(({ text, checked }, position) => {
          const edits = editsOfRow(submit, position, (item) => item.text === text);
          const set = (change: Partial<Item>) => edits.change((item) => ({ ...item, ...change }));
          return (
            <li key={position} className={`artifact-row ${checkable && checked ? "checked" : ""}`}>
              {checkable && (
                <label className="check">
                  <input
                    type="checkbox"
                    aria-label={text || "Empty item"}
                    checked={Boolean(checked)}
                    onChange={({ target }) => set({ checked: target.checked })}
                  />
                </label>
              )}
              <Text label={`Item ${position + 1}`} value={text} save={(typed) => set({ text: typed })} />
              <RowControls name={text} position={position} count={items.length} edits={edits} />
            </li>
          );
        })}
      </ul>
      <Adder
        label="Add an item"
        add={(text) => submit((now) => [...now, checkable ? { text, checked: false } : { text }])}
      />
    </>
  );
}

export function Groups({ groups, submit }: { groups: Group[]; submit: Submit<Group[]> }) {
  return (
    <>
      <ul className="groups">
        {groups.map(({ title, items }, position) => {
          const edits = editsOfRow(submit, position, (group) => group.title === title);
          return (
            <li key={position} aria-label={title}>
              <div className="artifact-row">
                <Text
                  label={`Group ${position + 1}`}
                  value={title}
                  save={(typed) => edits.change((group) => ({ ...group, title: typed }))}
                />
                <RowControls name={title} position={position} count={groups.length} edits={edits} />
              </div>
              <Items items={items} checkable submit={within(edits.change, "items")} />
            </li>
          );
        })}
      </ul>
      <Adder label="Add a group" add={(title) => submit((now) => [...now, { title, items: [] }])} />
    </>
  );
}
