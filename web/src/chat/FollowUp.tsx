import { useMutation } from "@tanstack/react-query";
import { CornerDownRight, Lightbulb } from "lucide-react";
import { useEffect, useState } from "react";
import { api, body } from "@/api/client";
import { mine } from "@/auth/session";
import { storage } from "@/lib/storage";
import { IconButton } from "@/ui/Button";
import { Checkbox } from "@/ui/Form";
import { focusComposer } from "./Composer";
import { draftOf, setDraft } from "./drafts";

const ALWAYS = "suggest always";

/** A suggestion costs a model call, so it comes on a press or, for those who opt in, after a `fresh` reply. */
export function FollowUp({ chatId, fresh }: { chatId: string; fresh: boolean }) {
  const [always, setAlways] = useState(() => Boolean(storage.get(mine(ALWAYS))));
  const { data, error, isIdle, isPending, mutate } = useMutation({
    mutationFn: () => body(api.POST("/v1/chat/suggest-followup", { body: { session_id: chatId } })),
  });
  const due = always && fresh && isIdle;
  useEffect(() => void (due && mutate()), [due, mutate]);

  function take(suggestion: string) {
    setDraft(chatId, [draftOf(chatId), suggestion].filter(Boolean).join("\n\n"));
    focusComposer();
  }
  function remember(wanted: boolean) {
    setAlways(wanted);
    storage.set(mine(ALWAYS), wanted);
  }

  return (
    <>
      <IconButton icon={Lightbulb} label="Suggest a follow-up" busy={isPending} onClick={() => mutate()} />
      {(data || error) && (
        <div className="follow-up row wrap">
          {data ? (
            <button type="button" className="row card" dir="auto" onClick={() => take(data.suggestion)}>
              <CornerDownRight /> {data.suggestion}
            </button>
          ) : (
            <span className="failure" role="alert">
              {error?.message}
            </span>
          )}
          <Checkbox
            label="Suggest after every reply"
            checked={always}
            onChange={({ target }) => remember(target.checked)}
          />
        </div>
      )}
    </>
  );
}
