import { ShieldQuestionMark } from "lucide-react";
import { api } from "@/api/client";
import { useChange } from "@/api/queries";
import type { ApprovalRequested } from "@/api/schema";
import { BrowserSteps } from "@/browser/BrowserSteps";
import { transcriptKey } from "@/chat/chats";
import { Button } from "@/ui/Button";
import { ErrorNotice } from "@/ui/Notice";
import { Arguments } from "./Steps";
import { ToolName } from "./ToolName";

/** `chatId` is the chat that shows the card, which for a child's call is its parent's. */
export function ApprovalCard({ chatId, runId, call }: { chatId: string; runId: string; call: ApprovalRequested }) {
  const params = { path: { run_id: runId, call_id: call.call_id } };
  const decide = useChange(
    (approve: boolean) => api.POST("/api/runs/{run_id}/approvals/{call_id}", { params, body: { approve } }),
    transcriptKey(chatId),
  );
  const answer = (approve: boolean) => ({
    busy: decide.isPending && decide.variables === approve,
    disabled: decide.isPending && decide.variables !== approve,
    onClick: () => decide.mutate(approve),
  });
  return (
    <section className="approval card stack" aria-label="Approval needed">
      <div className="row" role="alert">
        <span className="avatar">
          <ShieldQuestionMark />
        </span>
        <div className="grow">
          <strong>
            Run <ToolName name={call.name} />?
          </strong>
          <p className="hint">This call waits for your answer.</p>
        </div>
      </div>
      <BrowserSteps call={call} />
      <Arguments values={call.arguments} />
      <ErrorNotice error={decide.error} />
      <div className="actions">
        <Button {...answer(false)}>Decline</Button>
        <Button look="primary" {...answer(true)}>
          Approve
        </Button>
      </div>
    </section>
  );
}
