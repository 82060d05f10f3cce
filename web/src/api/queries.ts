import { QueryClient, type QueryKey, useMutation } from "@tanstack/react-query";
import { toast } from "@/ui/toasts";
import { isPassing } from "./client";

export const queries = new QueryClient({
  defaultOptions: {
    // A local server answers even when the browser believes that it is offline.
    queries: {
      networkMode: "always",
      refetchOnReconnect: true,
      staleTime: 5_000,
      retry: (failures, error) => failures < 2 && isPassing(error),
    },
    mutations: { networkMode: "always" },
  },
});

const otherTabs = new BroadcastChannel("parley");
otherTabs.onmessage = ({ data }: MessageEvent<QueryKey[]>) => reread(...data);

export async function reread(...keys: QueryKey[]): Promise<void> {
  await Promise.all(keys.map((queryKey) => queries.invalidateQueries({ queryKey })));
}

/** Reads these queries again, in every tab. */
export function changed(...keys: QueryKey[]): Promise<void> {
  otherTabs.postMessage(keys);
  return reread(...keys);
}

/** A request that changes what the given queries hold. Its caller shows `error`. */
export function useChange<Input = void, Result = unknown>(act: (input: Input) => Promise<Result>, ...keys: QueryKey[]) {
  return useMutation({ mutationFn: act, onSettled: () => changed(...keys) });
}

/** Options for `mutate`, where a control has no room to show an error. */
export const orToast = { onError: (error: Error) => toast(error.message) };
