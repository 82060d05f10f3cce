import { Marked, type Token } from "marked";
import { math } from "./math";

const marked = new Marked({ gfm: true, breaks: true, extensions: math });

export function blocksOf(text: string): Token[] {
  try {
    return marked.lexer(text);
  } catch {
    // Nesting deep enough to overflow the stack.
    return [{ type: "html", raw: text, text, block: true }];
  }
}

/** Later text can still change the last blocks: a list gains an item, or a line turns out to head a table. */
const UNSETTLED = 3;

/** Reads a text that keeps growing, at the cost of its last few blocks. The others keep their identity. */
export function growingReader(): (text: string) => Token[] {
  let settled: Token[] = [];
  let source = "";
  return (text) => {
    if (!text.startsWith(source)) [settled, source] = [[], ""];
    const rest = blocksOf(text.slice(source.length));
    while (rest.length > UNSETTLED && rest[0] && text.startsWith(rest[0].raw, source.length)) {
      source += rest[0].raw;
      settled.push(rest.shift() as Token);
    }
    return [...settled, ...rest];
  };
}
