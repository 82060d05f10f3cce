// What `useChat` does, without a page: node chat.js CHAT_ID [TEXT]. With no text, it resumes the running reply.
// Set PARLEY_URL and PARLEY_KEY.
import { readUIMessageStream } from "ai";
import { parleyTransport } from "./transport.js";

const [chatId, text] = process.argv.slice(2);
const transport = parleyTransport(process.env.PARLEY_URL, process.env.PARLEY_KEY);
const messages = [{ id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text }] }];
const stream = await (text ? transport.sendMessages({ chatId, messages }) : transport.reconnectToStream({ chatId }));

let reply = null;
if (stream) for await (reply of readUIMessageStream({ stream, terminateOnError: true }));
console.log(JSON.stringify(reply, null, 2));
