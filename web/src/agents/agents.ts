import { useQuery } from "@tanstack/react-query";
import { api, everyPage } from "@/api/client";

export const AGENTS = ["agents"];

export const useAgents = () =>
  useQuery({ queryKey: AGENTS, queryFn: () => everyPage((params) => api.GET("/api/agents", { params })) });

export const onAgent = (agent_id: string) => ({ params: { path: { agent_id } } });
