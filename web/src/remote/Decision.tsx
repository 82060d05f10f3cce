import { api } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import { CHATS, inChat, transcriptKey } from "@/chat/chats";
import { Button } from "@/ui/Button";
import "./remote.css";

interface Offer {
  id: string;
  question?: string;
  options: { value: string; label?: string }[];
}

/** The options that the latest reply offers, the best first. */
export default function Decision({ chatId, offer }: { chatId: string; offer: object }) {
  const { id, question, options } = offer as Offer;
  const pick = useChange(
    (value: string) =>
      api.POST("/api/chats/{chat_id}/decisions", { params: inChat(chatId), body: { decision_id: id, value } }),
    transcriptKey(chatId),
    CHATS,
  );
  return (
    <fieldset className="decision">
      <legend dir="auto">{question || "Choose one"}</legend>
      <div className="row wrap">
        {options.map(({ value, label }, rank) => (
          <Button
            key={value}
            look={rank ? "outline" : "primary"}
            busy={pick.isPending && pick.variables === value}
            disabled={pick.isPending && pick.variables !== value}
            onClick={() => pick.mutate(value, orToast)}
          >
            {label || value}
          </Button>
        ))}
      </div>
    </fieldset>
  );
}
