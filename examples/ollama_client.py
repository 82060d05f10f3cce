"""Ollama's own client, with Parley's address and key. Set PARLEY_URL and PARLEY_KEY."""

import os

from ollama import Client

client = Client(host=os.environ["PARLEY_URL"], headers={"authorization": f"Bearer {os.environ['PARLEY_KEY']}"})
model = client.list().models[0].model

for part in client.chat(model, [{"role": "user", "content": "Hello"}], stream=True):
    print(part.message.content, end="", flush=True)
print()
