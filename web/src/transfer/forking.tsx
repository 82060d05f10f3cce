import { useMutation } from "@tanstack/react-query";
import { Pencil, RefreshCw } from "lucide-react";
import { useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { api, body } from "@/api/client";
import { changed, orToast } from "@/api/queries";
import type { Message } from "@/api/schema";
import { CHATS, inChat } from "@/chat/chats";
import { send } from "@/chat/outbox";
import { IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { TextField } from "@/ui/Form";

interface ForkProps {
  chatId: string;
  /** The user's message, which is asked again. */
  question: Message;
}

/** Opens a copy of the chat up to the question, and sends it there with its attachments. */
async function askAgain({ chatId, question }: ForkProps, text = question.text): Promise<void> {
  const fork = await body(
    api.POST("/api/chats/{chat_id}/fork", { params: inChat(chatId), body: { before_message_id: question.id } }),
  );
  send(fork.id, text, question.attachments);
  navigate(`/chats/${fork.id}`);
  void changed(CHATS);
}

export function EditButton(props: ForkProps) {
  const [editing, edit] = useState(false);
  return (
    <>
      <IconButton icon={Pencil} label="Edit message" onClick={() => edit(true)} />
      {editing && (
        <FormDialog
          title="Edit your message"
          action="Send"
          onClose={() => edit(false)}
          changes={[]}
          submit={(field) => askAgain(props, field("text"))}
        >
          <TextField
            label="Your message"
            name="text"
            rows={6}
            defaultValue={props.question.text}
            hint="It is sent in a copy of this chat, and this one stays as it is."
            required={!props.question.attachments.length}
          />
        </FormDialog>
      )}
    </>
  );
}

export function RegenerateButton(props: ForkProps) {
  const { mutate, isPending } = useMutation({ mutationFn: () => askAgain(props), ...orToast });
  return <IconButton icon={RefreshCw} label="Regenerate" busy={isPending} onClick={() => mutate()} />;
}
