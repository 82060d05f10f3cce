"""OpenAI's own client, with Parley's address and key. Set PARLEY_URL and PARLEY_KEY."""

import os

from openai import OpenAI

client = OpenAI(base_url=f"{os.environ['PARLEY_URL']}/v1", api_key=os.environ["PARLEY_KEY"])
model = client.models.list().data[0].id

for chunk in client.chat.completions.create(model=model, messages=[{"role": "user", "content": "Hello"}], stream=True):
    print(chunk.choices[0].delta.content or "", end="", flush=True)
print()
