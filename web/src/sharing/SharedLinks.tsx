import { useQuery } from "@tanstack/react-query";
import { Link2, Trash2 } from "lucide-react";
import { api, everyPage } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { Share } from "@/api/schema";
import { me } from "@/auth/session";
import { moment } from "@/lib/format";
import { Item, Items, Section } from "@/settings/parts";
import { counted } from "@/transfer/counted";
import { CopyButton, IconButton } from "@/ui/Button";
import { ErrorNotice } from "@/ui/Notice";

export const SHARES = ["shares"];
export const addressOf = ({ token }: Share) => `${location.origin}/shared/${token}`;
export const extentOf = (share: Share) => `${counted(share.message_count, "message")} · ${moment(share.created_at)}`;

export function RevokeButton({ share }: { share: Share }) {
  const params = { path: { chat_id: share.chat_id, share_id: share.id } };
  const revoke = useChange(() => api.DELETE("/api/chats/{chat_id}/shares/{share_id}", { params }), SHARES);
  return (
    me().scope === "admin" && (
      <IconButton
        icon={Trash2}
        label="Revoke link"
        busy={revoke.isPending}
        onClick={() => revoke.mutate(undefined, orToast)}
      />
    )
  );
}

export function SharedLinks() {
  const { data, error } = useQuery({
    queryKey: SHARES,
    queryFn: () => everyPage((params) => api.GET("/api/shares", { params })),
  });
  if (!data?.length) return <ErrorNotice error={error} />;
  return (
    <Section title="Shared links" about="Anyone who has one can read that chat as it was when you shared it.">
      <Items>
        {data.map((share) => (
          <Item
            key={share.id}
            icon={Link2}
            title={share.title || "New chat"}
            detail={extentOf(share)}
            actions={
              <>
                <CopyButton text={addressOf(share)} label="Copy link" />
                <RevokeButton share={share} />
              </>
            }
          />
        ))}
      </Items>
    </Section>
  );
}
