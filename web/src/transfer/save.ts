const REVOKE_MS = 60_000;

/** A link cannot send the token, so the page fetches the bytes and hands them to the browser. */
export function save(parts: Blob[], response: Response): void {
  const name = response.headers.get("content-disposition")?.split("''")[1];
  const href = URL.createObjectURL(new Blob(parts, { type: parts[0]?.type }));
  Object.assign(document.createElement("a"), { href, download: decodeURIComponent(name ?? "parley") }).click();
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_MS);
}
