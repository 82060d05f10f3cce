import { useQuery } from "@tanstack/react-query";
import { api, everyPage } from "@/api/client";
import { useChange } from "@/api/queries";
import { inChat } from "@/chat/chats";
import { Button, CopyButton } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { ErrorNotice } from "@/ui/Notice";
import { Loaded } from "@/ui/states";
import { addressOf, extentOf, RevokeButton, SHARES } from "./SharedLinks";

export default function ShareDialog({ chatId, onClose }: { chatId: string; onClose: () => void }) {
  const shares = useQuery({
    queryKey: [...SHARES, chatId],
    queryFn: () =>
      everyPage((page) => api.GET("/api/chats/{chat_id}/shares", { params: { ...inChat(chatId), ...page } })),
  });
  const create = useChange(() => api.POST("/api/chats/{chat_id}/shares", { params: inChat(chatId) }), SHARES);
  return (
    <Dialog title="Share this chat" onClose={onClose}>
      <p>
        Anyone with the link can read the messages so far, and see their images. Later messages, tool output and your
        name stay private.
      </p>
      <Loaded query={shares}>
        {(links) =>
          [...links]
            .sort((one, other) => one.created_at.localeCompare(other.created_at))
            .map((share) => (
              <div key={share.id} className="field">
                <div className="row">
                  <input
                    className="input grow"
                    aria-label="Link"
                    readOnly
                    value={addressOf(share)}
                    onFocus={({ target }) => target.select()}
                  />
                  <CopyButton text={addressOf(share)} label="Copy link" />
                  <RevokeButton share={share} />
                </div>
                <p className="hint">{extentOf(share)}</p>
              </div>
            ))
        }
      </Loaded>
      <ErrorNotice error={create.error} />
      <div className="actions">
        <Button
          look={shares.data?.length ? "outline" : "primary"}
          busy={create.isPending}
          onClick={() => create.mutate()}
        >
          {shares.data?.length ? "Create another link" : "Create link"}
        </Button>
      </div>
    </Dialog>
  );
}
