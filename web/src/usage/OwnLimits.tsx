import { KeyRound, Share2, Wallet } from "lucide-react";
import { api } from "@/api/client";
import type { DailyUsage } from "@/api/schema";
import { useKeys } from "@/keys/keys";
import { cost } from "@/lib/format";
import { Item, Items, Section } from "@/settings/parts";
import { Loaded } from "@/ui/states";
import { inWords, LimitButton, useLimits } from "./limits";
import { sum } from "./series";

/** Each limit that the user is under, beside what was spent under it in the chosen period. */
export function OwnLimits({ usage, period }: { usage?: DailyUsage[]; period: number }) {
  const keys = useKeys().data ?? [];
  const spent = (counts: (row: DailyUsage) => boolean) =>
    usage ? ` · ${cost(sum(usage.filter(counts), (row) => row.cost_micros))} spent in ${period} days` : "";
  return (
    <Section title="Spending limits" about="A paid call is refused once any limit that it falls under is reached.">
      <Loaded query={useLimits()}>
        {({ own, shared, by_key }) => (
          <Items>
            <Item
              icon={Wallet}
              title="All that you spend"
              detail={inWords(own) + spent(() => true)}
              actions={
                <LimitButton name="All that you spend" limit={own} save={(body) => api.PUT("/api/budget", { body })} />
              }
            />
            <Item
              icon={Share2}
              title="Shared providers"
              badge={<span className="badge">Set by an operator</span>}
              detail={inWords(shared) + spent((row) => row.shared)}
              actions={null}
            />
            {keys.map(({ id, name, hint }) => (
              <Item
                key={id}
                icon={KeyRound}
                title={name}
                badge={<span className="badge">Key ending in {hint}</span>}
                detail={inWords(by_key[id]) + spent((row) => row.key_id === id)}
                actions={
                  <LimitButton
                    name={name}
                    limit={by_key[id]}
                    save={(body) => api.PUT("/api/keys/{key_id}/budget", { params: { path: { key_id: id } }, body })}
                  />
                }
              />
            ))}
          </Items>
        )}
      </Loaded>
    </Section>
  );
}
