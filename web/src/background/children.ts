import { useQuery } from "@tanstack/react-query";
import { api, body } from "@/api/client";
import type { Child, Run } from "@/api/schema";
import { inChat, transcriptKey } from "@/chat/chats";
import { isUnfinished } from "@/runs/progress";

const DELEGATE = "delegate_agent_task";
const POLL_MS = 3_000;
const NONE: Child[] = [];

/** The tool is denied unless a grant names it, so most chats need never ask for their children. */
const mayDelegate = ({ policy }: Run) =>
  Object.entries(policy.grants).some(
    ([pattern, grant]) => grant !== "deny" && DELEGATE.startsWith(pattern.replace(/\*$/, "")),
  );

const isWorking = (child: Child) => isUnfinished(child) && !child.approval;

/** The chat's newest children, oldest first. They are read again whenever its transcript is. */
export function useChildren(chatId: string, runs: Run[] = []): Child[] {
  const query = useQuery({
    queryKey: [...transcriptKey(chatId), "children"],
    enabled: runs.some(mayDelegate),
    async queryFn() {
      const { items } = await body(api.GET("/api/chats/{chat_id}/children", { params: inChat(chatId) }));
      return items.toSorted((one, other) => Date.parse(one.created_at) - Date.parse(other.created_at));
    },
    // The change cursor tells of a child's status, but not of each tool that it calls.
    refetchInterval: ({ state }) => state.data?.some(isWorking) && POLL_MS,
  });
  return query.data ?? NONE;
}
