import { useState } from "react";
import { type Measure, type Series, sum } from "./series";

const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const shortDay = (day?: string) => day && dayFormat.format(new Date(day));

/** A round number at or above the value, whose half is round too. */
function ceiling(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return unit * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

export const Swatch = ({ colour }: { colour: string }) => <i className="swatch" style={{ background: colour }} />;

/** A bar for each day, stacked by model. Pointing at a day, or moving to it with the keyboard, gives its figures. */
export function Chart({ days, series, measure }: { days: string[]; series: Series[]; measure: Measure }) {
  const [pointed, point] = useState<string>();
  const bars = days.map((day) => {
    const parts = series
      .map((each) => ({
        ...each,
        value: sum(
          each.rows.filter((row) => row.day === day),
          measure.of,
        ),
      }))
      .filter(({ value }) => value > 0);
    return { day, parts, total: sum(parts, ({ value }) => value) };
  });
  const top = ceiling(Math.max(...bars.map(({ total }) => total)));
  const shown = bars.find(({ day }) => day === pointed) ?? bars.findLast(({ total }) => total > 0);
  return (
    <figure className="chart" aria-label={`${measure.label} by day and model`}>
      <div className="chart-scale" aria-hidden>
        <span>{top > 1 && measure.show(top)}</span>
        <span>{top > 1 && measure.show(top / 2)}</span>
        <span>{measure.show(0)}</span>
      </div>
      <div className="chart-bars">
        {bars.map(({ day, parts, total }) => (
          <button
            key={day}
            type="button"
            disabled={!total}
            aria-label={`${shortDay(day)}: ${measure.show(total)}`}
            aria-current={day === shown?.day}
            onPointerEnter={() => total && point(day)}
            onFocus={() => point(day)}
          >
            {parts.map(({ key, value, colour }) => (
              <i key={key} style={{ height: `${(100 * value) / top}%`, background: colour }} />
            ))}
          </button>
        ))}
      </div>
      <div className="chart-days" aria-hidden>
        <span>{shortDay(days[0])}</span>
        <span>{shortDay(days[days.length >> 1])}</span>
        <span>{shortDay(days.at(-1))}</span>
      </div>
      <figcaption className="row wrap">
        <strong>{shown ? shortDay(shown.day) : "These models have no listed price."}</strong>
        {shown &&
          series.map(({ key, model, colour }) => (
            <span key={key}>
              <Swatch colour={colour} /> {model}{" "}
              <strong>{measure.show(shown.parts.find((part) => part.key === key)?.value ?? 0)}</strong>
            </span>
          ))}
      </figcaption>
    </figure>
  );
}
