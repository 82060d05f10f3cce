import cronstrue from "cronstrue";
import type { Schedule } from "@/api/schema";
import { count, localZone, moment } from "@/lib/format";

export const UNITS = { day: 86_400, hour: 3_600, minute: 60, second: 1 };

export function describeTiming({ run_at, interval_seconds, cron, timezone }: Schedule): string {
  if (cron) return `${inWords(cron)}${timezone === localZone() ? "" : ` (${timezone})`}`;
  if (!interval_seconds) return `Once, ${moment(run_at as string)}`;
  const [unit, seconds] = Object.entries(UNITS).find(([, size]) => interval_seconds % size === 0) ?? ["second", 1];
  return interval_seconds === seconds ? `Every ${unit}` : `Every ${count(interval_seconds / seconds)} ${unit}s`;
}

function inWords(cron: string): string {
  try {
    return cronstrue.toString(cron, { verbose: true });
  } catch {
    return cron;
  }
}
