import type { TokenizerExtension } from "marked";

export interface MathToken {
  type: "math";
  raw: string;
  tex: string;
  display: boolean;
}

// `\[` needs a space after it, or it is an escaped bracket. A lone `$` follows Pandoc's rule, so prices stay prices.
const DISPLAY = /^(?:\$\$([^$]{1,4000})\$\$|\\\[\s([\s\S]{1,4000}?)\\\])/;
const INLINE = /^(?:\\\((.{1,1000}?)\\\)|\$(?!\s)([^$`\n]{1,1000})(?<![\s\\])\$(?!\w))/;

function read(source: string, rule: RegExp): MathToken | undefined {
  const match = rule.exec(source);
  return match
    ? { type: "math", raw: match[0], tex: match[1] ?? match[2] ?? "", display: rule === DISPLAY }
    : undefined;
}

/** TeX, in each of the delimiters that models use. */
export const math: TokenizerExtension[] = [
  { name: "math", level: "block", tokenizer: (source) => read(source, DISPLAY) },
  {
    name: "math",
    level: "inline",
    start: (source) => source.indexOf("$"),
    tokenizer: (source) => read(source, DISPLAY) ?? read(source, INLINE),
  },
];
