import { useQuery } from "@tanstack/react-query";
import { api, everyPage } from "@/api/client";

export const TOOLS = ["tools"];

export function useTools(agent_id = "default") {
  return useQuery({
    queryKey: [...TOOLS, "granted", agent_id],
    queryFn: () => everyPage(({ query }) => api.GET("/api/tools", { params: { query: { ...query, agent_id } } })),
  });
}

export const onServer = (server_id: string) => ({ params: { path: { server_id } } });
