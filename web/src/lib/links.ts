/** The address, if it is absolute and opening it can run no code. */
export function safeUrl(text: string | null | undefined): URL | undefined {
  const url = text && URL.canParse(text) ? new URL(text) : undefined;
  return url && ["http:", "https:", "mailto:"].includes(url.protocol) ? url : undefined;
}

export const inNewTab = { target: "_blank", rel: "noopener noreferrer" };
