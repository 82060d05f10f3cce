import type { DailyUsage, Totals } from "@/api/schema";
import { compact, cost } from "@/lib/format";

export const MEASURES = {
  tokens: { label: "Tokens", of: (usage: Totals) => usage.input_tokens + usage.output_tokens, show: compact },
  cost: { label: "Cost", of: (usage: Totals) => usage.cost_micros, show: cost },
};
export type Measure = (typeof MEASURES)[keyof typeof MEASURES];

export interface Series {
  key: string;
  model: string;
  provider: string;
  rows: DailyUsage[];
  total: Totals;
  colour: string;
}

const COLOURS = 6;

export const sum = <Item>(items: Item[], of: (item: Item) => number) =>
  items.reduce((total, item) => total + of(item), 0);

/** The UTC days that end today, oldest first. */
export function lastDays(count: number): string[] {
  return Array.from({ length: count }, (_, n) =>
    new Date(Date.now() - (count - 1 - n) * 86_400_000).toISOString().slice(0, 10),
  );
}

/** One for each model, the most used first. Those past the palette share its last, grey colour. */
export function seriesOf(usage: DailyUsage[]): Series[] {
  return [...Map.groupBy(usage, (row) => `${row.provider} ${row.model}`)]
    .map(([key, rows]) => {
      const { model, provider } = rows[0] as DailyUsage;
      const all = (field: keyof Totals) => sum(rows, (row) => row[field]);
      const total = {
        runs: all("runs"),
        input_tokens: all("input_tokens"),
        output_tokens: all("output_tokens"),
        cached_tokens: all("cached_tokens"),
        cost_micros: all("cost_micros"),
      };
      return { key, model, provider, rows, total };
    })
    .sort((one, other) => MEASURES.tokens.of(other.total) - MEASURES.tokens.of(one.total))
    .map((series, rank) => ({ ...series, colour: `var(--series-${Math.min(rank + 1, COLOURS)})` }));
}
