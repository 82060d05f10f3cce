// Gives `useChat` a durable chat: useChat({ id: chatId, resume: true, transport: parleyTransport(url, key) }).
import { DefaultChatTransport } from "ai";

export function parleyTransport(url, key) {
  const api = (chatId) => `${url}/api/chats/${chatId}/messages/stream?format=ai-sdk`;
  return new DefaultChatTransport({
    headers: { authorization: `Bearer ${key}` },
    // Parley has the history, so only the new message is sent. Its id makes sending it twice harmless.
    prepareSendMessagesRequest: ({ id, messages }) => {
      const message = messages.findLast(({ role }) => role === "user");
      const text = message.parts.map((part) => part.text ?? "").join("");
      return { api: api(id), body: { text, client_turn_id: message.id, on_disconnect: "continue" } };
    },
    prepareReconnectToStreamRequest: ({ id }) => ({ api: api(id) }),
  });
}
