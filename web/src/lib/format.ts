const LOCALE = "en-US";
const compactFormat = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumFractionDigits: 1 });
const dayFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const momentFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const count = (value: number) => value.toLocaleString(LOCALE);
export const compact = (value: number) => compactFormat.format(value);
export const day = (iso: string) => dayFormat.format(new Date(iso));
export const moment = (iso: string) => momentFormat.format(new Date(iso));
export const localZone = () => momentFormat.resolvedOptions().timeZone;

/** Cents, or two significant digits of less, so that a cheap reply never shows as free. */
export function dollars(value: number): string {
  const digits = value > 0 && value < 0.01 ? { maximumSignificantDigits: 2 } : {};
  return value.toLocaleString(LOCALE, { style: "currency", currency: "USD", ...digits });
}

export const cost = (micros: number) => dollars(micros / 1e6);

export function duration(milliseconds: number): string {
  if (milliseconds < 1000) return `${milliseconds} ms`;
  return milliseconds < 120_000
    ? `${(milliseconds / 1000).toFixed(1)} s`
    : `${count(Math.round(milliseconds / 60_000))} min`;
}

export function size(bytes: number): string {
  return bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}
