import { Image } from "lucide-react";
import type { MarkedToken, Token, Tokens } from "marked";
import {
  createElement,
  Fragment,
  lazy,
  memo,
  type ReactNode,
  Suspense,
  useDeferredValue,
  useMemo,
  useState,
} from "react";
import { Link } from "wouter";
import { inNewTab, safeUrl } from "@/lib/links";
import { isMessageLink } from "@/search/links";
import { blocksOf, growingReader } from "./blocks";
import { CodeBlock } from "./CodeBlock";
import type { MathToken } from "./math";
import "./markdown.css";

const Formula = lazy(() => import("./Formula").catch(() => ({ default: ({ raw }: MathToken) => <span>{raw}</span> })));

const DEEPEST = 24;

/** Tokens become React elements and never HTML, so nothing that a model writes can run or load. */
export const Markdown = memo(function Markdown({ text, streaming }: { text: string; streaming?: boolean }) {
  const [readGrowing] = useState(growingReader);
  const deferred = useDeferredValue(text);
  const shown = streaming ? deferred : text;
  const blocks = useMemo(() => (streaming ? readGrowing(shown) : blocksOf(shown)), [shown, streaming, readGrowing]);
  return (
    <div className="markdown">
      {keyed(blocks, (token) => (
        <Block token={token} />
      ))}
    </div>
  );
});

const Block = memo(({ token }: { token: Token }) => render(token as MarkedToken, 0));

function keyed<Item>(items: Item[], show: (item: Item) => ReactNode): ReactNode {
  // biome-ignore lint/suspicious/noArrayIndexKey: a position is all the identity that a token has.
  return items.map((item, position) => <Fragment key={position}>{show(item)}</Fragment>);
}

function render(token: MarkedToken | MathToken, depth: number): ReactNode {
  if (depth > DEEPEST) return token.raw;
  const inside = (tokens: Token[]) => keyed(tokens, (each) => render(each as MarkedToken, depth + 1));
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? inside(token.tokens) : withoutEntities(token.raw);
    case "escape":
      return token.text;
    case "paragraph":
      return <p dir="auto">{inside(token.tokens)}</p>;
    case "heading":
      // The page's own heading is the first level.
      return createElement(`h${Math.min(token.depth + 1, 6)}`, { dir: "auto" }, inside(token.tokens));
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return createElement(token.type, null, inside(token.tokens));
    case "br":
    case "hr":
      return createElement(token.type);
    case "codespan":
      return <code>{token.text}</code>;
    case "math":
      return (
        <Suspense fallback={token.raw}>
          <Formula {...token} />
        </Suspense>
      );
    case "code":
      return <CodeBlock code={token.text} language={token.lang?.split(/\s/)[0]} />;
    case "list": {
      const items = keyed(token.items, (item) => <li>{inside(item.tokens)}</li>);
      return token.ordered ? (
        <ol dir="auto" start={Number(token.start)}>
          {items}
        </ol>
      ) : (
        <ul dir="auto">{items}</ul>
      );
    }
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled aria-label={token.checked ? "Done" : "To do"} />;
    case "table":
      return <Table table={token} inside={inside} />;
    case "link": {
      const url = safeUrl(withoutEntities(token.href));
      const label = token.tokens.map((each) =>
        each.type === "image" ? { type: "escape", raw: each.raw, text: each.text || "Image" } : each,
      );
      if (isMessageLink(token.href)) return <Link href={token.href}>{label.length ? inside(label) : "Source"}</Link>;
      return url ? (
        <a href={url.href} title={url.href} {...inNewTab}>
          {label.length ? inside(label) : url.href}
        </a>
      ) : (
        inside(label)
      );
    }
    case "image":
      return <ImageLink image={token} />;
    case "html":
      // Models break lines in a table's cell this way, as Markdown has no other.
      if (/^<br\s*\/?>$/i.test(token.raw)) return <br />;
      return token.block ? <p className="verbatim">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}

function Table({ table, inside }: { table: Tokens.Table; inside: (tokens: Token[]) => ReactNode }) {
  const row = (cells: Tokens.TableCell[]) => (
    <tr>
      {keyed(cells, (cell) => createElement(cell.header ? "th" : "td", { className: cell.align }, inside(cell.tokens)))}
    </tr>
  );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
    <div className="table-frame" tabIndex={0}>
      <table>
        <thead>{row(table.header)}</thead>
        <tbody>{keyed(table.rows, row)}</tbody>
      </table>
    </div>
  );
}

/** Loading an image would send its address, and any of the chat written into it, to a stranger. */
function ImageLink({ image }: { image: Tokens.Image }) {
  const url = safeUrl(image.href);
  if (!url) return image.text;
  return (
    <a className="image-link" href={url.href} title={url.href} {...inNewTab}>
      <Image /> {image.text || "Image"} <span className="hint">{url.host}</span>
    </a>
  );
}

/** Only one entity at a time is ever parsed, in a document that is inert. */
function withoutEntities(text: string): string {
  return text.replace(/&#?\w{1,32};/g, (entity) => {
    const known = entities.get(entity) ?? new DOMParser().parseFromString(`<p>${entity}`, "text/html").body.textContent;
    entities.set(entity, known);
    return known;
  });
}

const entities = new Map<string, string>();
