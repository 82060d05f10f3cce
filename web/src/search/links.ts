export const messageLink = ({ chat_id, message_id }: { chat_id: string; message_id?: string | null }) =>
  message_id ? `/chats/${chat_id}?message=${message_id}` : `/chats/${chat_id}`;

/** Whether it is what `messageLink` makes. The history tools give the model these to cite. */
export const isMessageLink = (address: string) => /^\/chats\/chat_\w+(\?message=msg_\w+)?$/.test(address);

export const searchLink = (words: string) => (words ? `/search?${new URLSearchParams({ q: words })}` : "/search");
