import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChartColumn } from "lucide-react";
import { useState } from "react";
import { api, body } from "@/api/client";
import type { UsageReport } from "@/api/schema";
import { compact, cost, count } from "@/lib/format";
import { Section } from "@/settings/parts";
import { Segments } from "@/ui/Form";
import { Empty, Loaded } from "@/ui/states";
import { Chart, Swatch } from "./Chart";
import { OwnLimits } from "./OwnLimits";
import { lastDays, MEASURES, seriesOf } from "./series";
import "./usage.css";

const PERIODS = [7, 30, 90].map((days) => [days, `${days} days`] as const);
const MEASURE_OPTIONS = Object.values(MEASURES).map((measure) => [measure, measure.label] as const);

export function UsageSettings() {
  const [period, setPeriod] = useState(30);
  const days = lastDays(period);
  const query = useQuery({
    queryKey: ["usage", days[0]],
    queryFn: () => body(api.GET("/api/usage", { params: { query: { since: days[0] } } })),
    placeholderData: keepPreviousData,
    staleTime: 0,
  });
  return (
    <>
      {" "}
      <Section
        title="Usage"
        about="By UTC day and model. Cost is worked out from list prices."
        action={<Segments label="Period" options={PERIODS} value={period} onChange={setPeriod} />}
      >
        <Loaded query={query}>
          {(report) =>
            report.items.length ? (
              <Report report={report} days={days} />
            ) : (
              <Empty icon={ChartColumn} title="No usage in this period">
                Tokens and cost appear here once you chat.
              </Empty>
            )
          }
        </Loaded>
      </Section>
      <OwnLimits usage={query.data?.items} period={period} />
    </>
  );
}

function Report({ report: { items, total }, days }: { report: Omit<UsageReport, "next_cursor">; days: string[] }) {
  const [measure, setMeasure] = useState(MEASURES.tokens);
  const series = seriesOf(items);
  const figures = {
    Cost: cost(total.cost_micros),
    Runs: count(total.runs),
    "Tokens in": compact(total.input_tokens),
    "Tokens out": compact(total.output_tokens),
  };
  return (
    <div className="usage stack">
      <dl className="figures">
        {Object.entries(figures).map(([name, value]) => (
          <div key={name} className="card">
            <dt className="hint">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <div className="card stack chart-card">
        <div className="row">
          <h3 className="grow">{measure.label} by day</h3>
          <Segments label="Measure" options={MEASURE_OPTIONS} value={measure} onChange={setMeasure} />
        </div>
        <Chart days={days} series={series} measure={measure} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <div className="table-frame" tabIndex={0}>
        <table>
          <thead>
            <tr>
              <th>Model</th>
              {["Cost", "Runs", "Tokens in", "Cached", "Tokens out"].map((name) => (
                <th key={name} className="right">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {series.map(({ key, model, provider, colour, total }) => (
              <tr key={key}>
                <td>
                  <Swatch colour={colour} /> {model} <span className="hint">{provider}</span>
                </td>
                <td className="right">{cost(total.cost_micros)}</td>
                {(["runs", "input_tokens", "cached_tokens", "output_tokens"] as const).map((field) => (
                  <td key={field} className="right">
                    {count(total[field])}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </div>
  );
}
