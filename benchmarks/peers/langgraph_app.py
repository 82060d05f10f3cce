"""LangGraph on its SQLite saver, behind the FastAPI glue that a user would write."""

import json
import os
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


async def get_current_datetime() -> str:
    """The exact date and time, in UTC."""
    return datetime.now(UTC).isoformat()


model = ChatOpenAI(model="fake", base_url=os.environ["UPSTREAM"], api_key="none").bind_tools([get_current_datetime])


async def answer(state):
    return {"messages": [await model.ainvoke(state["messages"])]}


@asynccontextmanager
async def lifespan(app):
    graph = StateGraph(MessagesState).add_node(answer).add_node("tools", ToolNode([get_current_datetime]))
    graph.add_edge(START, "answer").add_conditional_edges("answer", tools_condition).add_edge("tools", "answer")
    async with AsyncSqliteSaver.from_conn_string("langgraph.db") as saver:
        app.state.graph = graph.compile(checkpointer=saver)
        yield


app = FastAPI(lifespan=lifespan)


@app.post("/chat/{thread}")
async def chat(thread: str, body: dict):
    async def events():
        given, config = {"messages": [("user", body["text"])]}, {"configurable": {"thread_id": thread}}
        async for message, _ in app.state.graph.astream(given, config, stream_mode="messages"):
            if message.content:
                yield f"data: {json.dumps({'text': message.content})}\n\n"

    return StreamingResponse(events(), media_type="text/event-stream")
