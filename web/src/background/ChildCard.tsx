import { ChevronRight, GitBranch } from "lucide-react";
import { Link } from "wouter";
import type { Child } from "@/api/schema";
import { StatusBadge } from "@/runs/StatusBadge";
import { ApprovalCard } from "@/tools/ApprovalCard";
import "./background.css";

export function ChildCard({ chatId, child }: { chatId: string; child: Child }) {
  const { child_chat_id, child_run_id, task, model, tools, status, approval, error } = child;
  return (
    <>
      <Link className="child card row" href={`/chats/${child_chat_id}`}>
        <span className="avatar">
          <GitBranch role="img" aria-label="Delegated task" />
        </span>
        <span className="grow">
          <strong className="clip">{task}</strong>
          <span className="hint clip">{error?.message ?? [model, ...new Set(tools)].join(" · ")}</span>
        </span>
        <StatusBadge status={status} />
        <ChevronRight />
      </Link>
      {approval && <ApprovalCard key={approval.call_id} chatId={chatId} runId={child_run_id} call={approval} />}
    </>
  );
}
