import { useQuery } from "@tanstack/react-query";
import { UserRound, Users } from "lucide-react";
import { api, body, everyPage } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { UserUsage } from "@/api/schema";
import { cost, count } from "@/lib/format";
import { Item, Items, Section } from "@/settings/parts";
import { Button } from "@/ui/Button";
import { Loaded } from "@/ui/states";
import { inWords, LIMITS, LimitButton } from "@/usage/limits";

export function Spending() {
  const usual = useQuery({ queryKey: [...LIMITS, "default"], queryFn: () => body(api.GET("/api/operator/budget")) });
  const users = useQuery({
    queryKey: [...LIMITS, "by user"],
    queryFn: () => everyPage((params) => api.GET("/api/operator/usage", { params })),
    select: (all) => all.toSorted((one, other) => other.shared.cost_micros - one.shared.cost_micros),
  });
  return (
    <>
      <Section
        title="Spending"
        about="These limits hold on the shared providers. Users’ own provider keys are not limited."
      >
        <Loaded query={usual}>
          {(limit) => (
            <Items>
              <Item
                icon={Users}
                title="Each user, by default"
                detail={inWords(limit)}
                actions={
                  <LimitButton
                    name="Each user"
                    limit={limit}
                    save={(body) => api.PUT("/api/operator/budget", { body })}
                  />
                }
              />
            </Items>
          )}
        </Loaded>
      </Section>
      <Section title="By user" about="The last 30 days. A user’s own limit takes the place of the default.">
        <Loaded query={users}>
          {(all) => (
            <Items>
              {all.map((usage) => (
                <Spender key={usage.user_id} usage={usage} />
              ))}
            </Items>
          )}
        </Loaded>
      </Section>
    </>
  );
}

function Spender({ usage: { user_id, email, total, shared, limit } }: { usage: UserUsage }) {
  const params = { path: { user_id } };
  const reset = useChange(() => api.DELETE("/api/operator/users/{user_id}/budget", { params }), LIMITS);
  const name = email ?? user_id;
  return (
    <Item
      icon={UserRound}
      title={name}
      badge={limit && <span className="badge">{inWords(limit)}</span>}
      detail={`${cost(shared.cost_micros)} on shared providers · ${cost(total.cost_micros)} in all · runs: ${count(total.runs)}`}
      actions={
        <>
          {limit && (
            <Button aria-label={`Use the default: ${name}`} onClick={() => reset.mutate(undefined, orToast)}>
              Use the default
            </Button>
          )}
          <LimitButton
            name={name}
            limit={limit}
            save={(body) => api.PUT("/api/operator/users/{user_id}/budget", { params, body })}
          />
        </>
      }
    />
  );
}
