import "katex/dist/katex.css";
import katex from "katex";
import { useLayoutEffect, useRef } from "react";
import type { MathToken } from "./math";

/** KaTeX builds elements, and follows no link or image command unless it is told to trust its input. */
export default function Formula({ tex, raw, display }: MathToken) {
  const element = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    const span = element.current as HTMLElement;
    try {
      // KaTeX's own \vec sets a style attribute, which the content security policy refuses.
      const macros = { "\\vec": "\\overrightarrow" };
      katex.render(tex, span, { displayMode: display, strict: false, maxSize: 10, macros });
    } catch {
      span.textContent = raw;
    }
  }, [tex, raw, display]);
  return <span ref={element} className={display ? "formula" : undefined} />;
}
