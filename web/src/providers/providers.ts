import { useQuery } from "@tanstack/react-query";
import { api, body } from "@/api/client";

export const PROVIDERS = ["providers"];

/** The user's own providers, or those that an operator shares with everyone. */
export type Shelf = "/api/providers" | "/api/operator/providers";

export function useProviders(shelf: Shelf = "/api/providers") {
  return useQuery({ queryKey: [...PROVIDERS, shelf], queryFn: async () => (await body(api.GET(shelf))).items });
}

export const onProvider = (provider_id: string) => ({ params: { path: { provider_id } } });

/** Asks the provider for a word, and rejects with its reason if it gives none. */
export async function checkProvider(id: string): Promise<void> {
  const { error } = await body(api.POST("/api/providers/{provider_id}/check", onProvider(id)));
  if (error) throw new Error(error.message);
}
