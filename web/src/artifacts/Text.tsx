import { Plus } from "lucide-react";
import { type ChangeEvent, type KeyboardEvent, useState } from "react";
import { isComposing } from "@/lib/keys";
import { IconButton } from "@/ui/Button";

/** Props for a control that saves on leaving it or on Enter, and forgets the typing on Escape. */
export function useTyping(value: string, save: (text: string) => void, multiline = false) {
  // It keeps the `save` that it began with, since another row may have come to stand here meanwhile.
  const [typing, setTyping] = useState<{ text: string; save: typeof save }>();
  function finish() {
    setTyping(undefined);
    if (typing && typing.text !== value) typing.save(typing.text);
  }
  return {
    value: typing?.text ?? value,
    onChange: ({ target }: ChangeEvent<{ value: string }>) => setTyping({ save, ...typing, text: target.value }),
    onBlur: finish,
    onKeyDown(event: KeyboardEvent) {
      if (isComposing(event)) return;
      if (event.key === "Escape") setTyping(undefined);
      if (event.key === "Enter" && !multiline) {
        event.preventDefault();
        finish();
      }
    },
  };
}

/** Text that is edited where it stands. The hidden copy gives the field its size. */
export function Text({ label, value, save }: { label: string; value: string; save: (text: string) => void }) {
  const typing = useTyping(value, save);
  return (
    <div className="artifact-text" data-text={typing.value}>
      <textarea aria-label={label} rows={1} cols={1} dir="auto" enterKeyHint="done" {...typing} />
    </div>
  );
}

export function Adder({ label, add }: { label: string; add: (text: string) => void }) {
  const [text, setText] = useState("");
  return (
    <form
      className="artifact-adder"
      onSubmit={(event) => {
        event.preventDefault();
        if (text.trim()) add(text.trim());
        setText("");
      }}
    >
      <IconButton type="submit" icon={Plus} label="Add" />
      <input
        aria-label={label}
        placeholder={label}
        dir="auto"
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
    </form>
  );
}
