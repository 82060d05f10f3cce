import type { Provider } from "@/api/schema";

export interface Choice {
  provider?: string | null;
  model?: string | null;
}

export const isChosen = (choice?: Choice) => Boolean(choice?.provider || choice?.model);

/** What a turn would use: the first choice that names anything, else the first provider's default. */
export function resolveModel(providers: Provider[] | undefined, ...choices: (Choice | undefined)[]) {
  const { provider: id, model } = choices.find(isChosen) ?? {};
  const provider = providers?.find((each) =>
    id ? each.id === id : each.configured && (!model || each.models.some((offered) => offered.id === model)),
  );
  return provider && { provider, model: model ?? provider.default_model };
}
