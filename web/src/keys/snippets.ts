import { config } from "@/api/config";
import type { ApiKey } from "@/api/schema";

/** A first request that this key may make. */
export function snippetFor(key: string, scope: ApiKey["scope"]): string {
  const auth = `-H "Authorization: Bearer $PARLEY_KEY"`;
  const json = `-H "Content-Type: application/json"`;
  const setUp = `export PARLEY_URL=${config.api_url}\nexport PARLEY_KEY=${key}\n\n`;
  if (scope === "read") return `${setUp}curl "$PARLEY_URL/api/chats" ${auth}`;
  return `${setUp}CHAT=$(curl -s "$PARLEY_URL/api/chats" \\
  ${auth} \\
  ${json} -d '{}' | cut -d '"' -f 4)

curl -N "$PARLEY_URL/api/chats/$CHAT/messages/stream" \\
  ${auth} \\
  ${json} -d '{"text": "Hello"}'`;
}

export const clientSnippets = (key: string) => ({
  OpenAI: `from openai import OpenAI

client = OpenAI(base_url="${config.api_url}/v1", api_key="${key}")`,
  Ollama: `from ollama import Client

client = Client(host="${config.api_url}", headers={"Authorization": "Bearer ${key}"})`,
});
