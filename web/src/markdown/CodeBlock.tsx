import { lazy, Suspense } from "react";
import { CopyButton } from "@/ui/Button";
import "./code.css";

/** Colouring is redone as a block streams in, so a very long one stays plain. */
const MOST_COLOURED = 20_000;

const Plain = ({ code }: { code: string; language: string }) => code;
const Highlighted = lazy(() => import("./highlight").catch(() => ({ default: Plain })));

export function CodeBlock({ code, language, caption }: { code: string; language?: string; caption?: string }) {
  return (
    <div className="code-block">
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
