"""A task's run: a run of the one engine, in a chat of its own, whose steps execute beside the live browser."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from parley.backends.records import Record, chat_partition
from parley.backends.store import Store, retrying
from parley.backends.table import LAST, Key
from parley.browser.library import READ_SKILL
from parley.browser.page_tools import PAGE_TOOLS, SIGN_IN
from parley.browser.request import Request
from parley.chats.models import ChatRecord
from parley.core import clock
from parley.core.errors import NotFound, RateLimited
from parley.core.ids import new_id
from parley.runs.log import text_of
from parley.runs.models import Brief, RunRecord, ToolPolicy
from parley.tools.tool import ToolFailure, ToolScope
from parley.turns.context import Context
from parley.turns.engine import Engine
from parley.turns.launch import Opening
from parley.turns.steps import Next
from parley.usage.rate_limit import RateLimit

ROUNDS = 30
SECONDS = 360
_STOP_SECONDS = 3


class TaskChat(Record):
    """Kept with the chat that asked for the task, so that deleting that one deletes this one."""

    owner: str
    parent_chat_id: str
    chat_id: str

    @staticmethod
    def key_of(owner: str, parent_chat_id: str, chat_id: str) -> Key:
        return Key(chat_partition(owner, parent_chat_id), f"BROWSER#{chat_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.parent_chat_id, self.chat_id)


class TaskRuns:
    def __init__(self, store: Store, engine: Engine, limit: RateLimit) -> None:
        self._store, self._engine, self._limit = store, engine, limit

    async def launch(self, scope: ToolScope, context: Context, instruction: str, request: Request) -> RunRecord:
        parent, now = scope.run, clock.now()
        # The instruction is stored, so the user's coordinates reach the task as they reached its parent.
        stored = scope.location.hidden_in(instruction) if scope.location else instruction

        async def attempt() -> RunRecord:
            chat = ChatRecord(
                id=new_id("chat"),
                owner=parent.owner,
                parent_chat_id=parent.chat_id,
                agent_id=parent.agent_id,
                provider=request.model.connection.id,
                model=request.model.model.id,
                channel="web_chat",
                created_at=now,
                updated_at=now,
            )
            run_id = chat.claim()
            message = chat.append("user", "subagent_task", stored, run_id)
            link = TaskChat(owner=parent.owner, parent_chat_id=parent.chat_id, chat_id=chat.id)
            opening = Opening(
                self._limit,
                driver="caller",
                kind="browser",
                background=False,
                location=scope.location if stored != instruction else None,
                brief=Brief(instructions=request.instructions, rounds=ROUNDS, deadline=clock.after(SECONDS)),
                key_id=parent.key_id,
                origin_id=parent.id,
                narrow=lambda _: _policy(request),
                changes=[message, link, parent.unchanged()],
            )
            tasks_view = Context(chat, context.user, context.agent, context.connections, None, [message])
            return await self._engine.launcher.launch(run_id, tasks_view, opening)

        try:
            return await retrying(attempt)
        except RateLimited as capped:
            raise ToolFailure("tool_failed", capped.message) from None

    async def drive(self, run: RunRecord, after_step: Callable[[], Awaitable[None]]) -> tuple[RunRecord, str]:
        """The run as it ended, and its answer. If the caller is stopped, the run is cancelled."""
        step: Next = "model"
        while step != "stop":
            # Shielded, so that a cancel reaches the step through its log, and the step itself writes the run's end.
            advancing = asyncio.ensure_future(self._engine.drivers.advance(run.ticket, step))
            try:
                step = await asyncio.shield(advancing)
                await after_step()
            except BaseException:
                await self._stop(run, advancing)
                raise
        run = await self._engine.runs.get(run.owner, run.id)
        return run, text_of(await self._engine.runs.rows(run.owner, run.id))[run.last_round_starts :].strip()

    async def delete_for_chat(self, owner: str, chat_id: str) -> None:
        first, last = (TaskChat.key_of(owner, chat_id, end) for end in ("", LAST))
        for task in await self._store.all_between(TaskChat, first, last):
            with suppress(NotFound):
                await self._engine.deleter.delete(owner, task.chat_id)

    async def _stop(self, run: RunRecord, advancing: asyncio.Future[Next]) -> None:
        try:
            await self._engine.supervisor.cancel(run.owner, run.id)
            await asyncio.wait([advancing], timeout=_STOP_SECONDS)
        finally:
            advancing.cancel()


def _policy(request: Request) -> ToolPolicy:
    """No grant of the agent's applies: the owner has granted the task as a whole."""
    has_login = bool(request.account and request.account.login)
    tools = [name for name in PAGE_TOOLS if name != SIGN_IN or has_login]
    return ToolPolicy(built_in=tools + [READ_SKILL] * request.has_more_skills)
