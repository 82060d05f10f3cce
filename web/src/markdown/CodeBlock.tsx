import { lazy, Suspense } from "react";
import { CopyButton } from "@/ui/Button";
import "./code.css";

/** Colouring is redone as a block streams in, so a very long one stays plain. */
const MOST_COLOURED = 20_000;

const Plain = ({ code }: { code: string; language: string }) => code;
const Highlighted = lazy(() => import("./highlight").catch(() => ({ default: Plain })));

interface CodeBlockProps {
  code: string;
  language?: string;
  caption?: string;
  /** Long lines break, and do not scroll out of sight. */
  wrapped?: boolean;
}

export function CodeBlock({ code, language, caption, wrapped }: CodeBlockProps) {
  return (
    <div className={`code-block ${wrapped ? "wrapped" : ""}`}>
      <div className="row">
        <span className="grow clip">{caption ?? (language || "text")}</span>
        <CopyButton text={code} label={`Copy ${caption?.toLowerCase() ?? "code"}`} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <pre tabIndex={0}>
        <code>
          <Suspense fallback={code}>
            {language && code.length <= MOST_COLOURED ? <Highlighted code={code} language={language} /> : code}
          </Suspense>
        </code>
      </pre>
    </div>
  );
}
