import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, body } from "@/api/client";
import type { LimitOutput as Limit } from "@/api/schema";
import { cost } from "@/lib/format";
import { Button } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Field } from "@/ui/Form";

export const LIMITS = ["limits"];

export const useLimits = () => useQuery({ queryKey: LIMITS, queryFn: () => body(api.GET("/api/budget")) });

export function inWords(limit?: Limit | null): string {
  const parts = [
    limit?.daily_micros != null && `${cost(limit.daily_micros)} a day`,
    limit?.monthly_micros != null && `${cost(limit.monthly_micros)} a month`,
  ];
  return parts.filter(Boolean).join(" and ") || "No limit";
}

const microsOf = (dollars: string) => (dollars ? Math.round(Number(dollars) * 1e6) : null);

interface LimitButtonProps {
  /** What is limited. */
  name: string;
  limit?: Limit | null;
  save: (limit: Limit) => Promise<unknown>;
}

export function LimitButton({ name, limit, save }: LimitButtonProps) {
  const [editing, edit] = useState(false);
  return (
    <>
      <Button aria-label={`Set limit: ${name}`} onClick={() => edit(true)}>
        Set limit
      </Button>
      {editing && (
        <FormDialog
          title={`Limit: ${name}`}
          action="Save"
          onClose={() => edit(false)}
          changes={[LIMITS]}
          submit={(field) => save({ daily_micros: microsOf(field("day")), monthly_micros: microsOf(field("month")) })}
        >
          <div className="pair">
            <Dollars period="day" micros={limit?.daily_micros} />
            <Dollars period="month" micros={limit?.monthly_micros} />
          </div>
          <p className="hint">
            Days and months are UTC. The call that crosses a limit completes, and the next is refused.
          </p>
        </FormDialog>
      )}
    </>
  );
}

const Dollars = ({ period, micros }: { period: string; micros?: number | null }) => (
  <Field
    label={`US dollars a ${period}`}
    name={period}
    type="number"
    min={0}
    step="any"
    placeholder="No limit"
    defaultValue={micros == null ? "" : micros / 1e6}
  />
);
