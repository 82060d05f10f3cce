import type { CSSProperties } from "react";

/** An initial, on a colour that is always the same for one person. */
export function Face({ id, name }: { id: string; name: string }) {
  const style = { "--hue": Number.parseInt(id.slice(-4), 16) % 360 } as CSSProperties;
  return <span className="avatar face" style={style} data-initial={[...name][0]?.toUpperCase()} aria-hidden />;
}
