"""Agno's AgentOS on SQLite, replaying as much history as Parley does."""

import os

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from agno.os import AgentOS

agent = Agent(
    id="chat",
    model=OpenAIChat(id="fake", base_url=os.environ["UPSTREAM"], api_key="none"),
    db=SqliteDb(db_file="agno.db"),
    add_history_to_context=True,
    num_history_runs=20,
    telemetry=False,
)
app = AgentOS(agents=[agent], telemetry=False).get_app()
