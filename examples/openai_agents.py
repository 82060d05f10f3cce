"""The OpenAI Agents SDK, with a tool of its own, on any of your models. Set PARLEY_URL and PARLEY_KEY."""

import os

from agents import Agent, Runner, function_tool, set_default_openai_client, set_tracing_disabled
from openai import AsyncOpenAI, OpenAI

address = {"base_url": f"{os.environ['PARLEY_URL']}/v1", "api_key": os.environ["PARLEY_KEY"]}
set_tracing_disabled(True)  # Or the SDK sends each run to OpenAI.
set_default_openai_client(AsyncOpenAI(**address), use_for_tracing=False)


@function_tool
def count_letters(word: str) -> int:
    """Count the letters of a word."""
    return len(word)


agent = Agent(name="Counter", model=OpenAI(**address).models.list().data[0].id, tools=[count_letters])
print(Runner.run_sync(agent, "How many letters has 'parley'?").final_output)
