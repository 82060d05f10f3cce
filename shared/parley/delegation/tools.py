"""The tool that hands a task to a child run."""

from dataclasses import replace

from parley.backends.store import retrying
from parley.backends.table import Conflict
from parley.chats.models import ChatRecord
from parley.core import clock, limits
from parley.core.errors import RateLimited
from parley.core.events import SubagentStarted
from parley.core.ids import new_id
from parley.core.schemas import Json
from parley.delegation.children import Children
from parley.delegation.models import DELEGATE, ChildRecord, count_active
from parley.delegation.policy import child_route, narrowed
from parley.tools.tool import Tool, ToolFailure, ToolOutput, ToolScope, arguments, text
from parley.turns.context import Context
from parley.turns.engine import Engine
from parley.turns.launch import Opening
from parley.usage.rate_limit import RateLimit

_TASK_SHOWN = 200
_PARAMETERS = arguments(
    {"task_prompt": text("The whole task. The child sees nothing of this chat.", 40_000)},
    {
        "parent_summary": text("Background that the child needs, if any.", 40_000),
        "model": text("Leave it out for the user's default.", limits.NAME_CHARACTERS),
    },
)
_ABOUT = (
    "Hand a sizeable, separate task to a child agent. It works in the background, and its result is posted in this chat"
    " later, so do not wait for it. Never use it for a single lookup."
)


class Delegator:
    def __init__(self, engine: Engine, children: Children, unattended: RateLimit) -> None:
        self._engine, self._children, self._unattended = engine, children, unattended

    def tool(self) -> Tool:
        return Tool(
            DELEGATE,
            _ABOUT,
            _PARAMETERS,
            self._delegate,
            default_grant="deny",
            offered=lambda occasion: occasion.kind not in ("child", "room"),
        )

    async def _delegate(self, scope: ToolScope, given: Json) -> ToolOutput:
        parent = scope.run
        if len(await self._children.of_run(parent.owner, parent.id)) >= limits.CHILDREN_PER_RUN:
            raise ToolFailure("tool_failed", f"A run may have {limits.CHILDREN_PER_RUN} children at most.")
        if scope.location:  # The task is stored, and the child is told the location by itself.
            given = scope.location.hidden_in(given)
        context = await self._engine.contexts.of_run(parent)
        try:
            child = await retrying(lambda: self._start(scope, context, given))
        except RateLimited as capped:
            raise ToolFailure("tool_failed", capped.message) from None
        started = SubagentStarted(child_run_id=child.child_run_id, child_chat_id=child.child_chat_id, model=child.model)
        return ToolOutput(f"The child has started, on {child.model}. Its result will be posted here.", events=[started])

    async def _start(self, scope: ToolScope, context: Context, given: Json) -> ChildRecord:
        parent, now = scope.run, clock.now()
        chosen, task = child_route(context, parent, given.get("model")), given["task_prompt"]
        chat = ChatRecord(
            id=new_id("chat"),
            owner=parent.owner,
            parent_chat_id=parent.chat_id,
            agent_id=parent.agent_id,
            provider=chosen.connection.id,
            model=chosen.model.id,
            channel="web_chat",
            created_at=now,
            updated_at=now,
        )
        chat.name_after(task)
        run_id = chat.claim()
        prompt = f"Background: {given['parent_summary']}\n\nTask: {task}" if "parent_summary" in given else task
        message = chat.append("user", "subagent_task", prompt, run_id)
        child = ChildRecord(
            owner=parent.owner,
            parent_run_id=parent.id,
            child_run_id=run_id,
            child_chat_id=chat.id,
            model=chosen.model.id,
            task=task[:_TASK_SHOWN],
            created_at=now,
        )
        active = count_active(parent.owner, 1, limits.ACTIVE_CHILDREN_PER_USER)
        opening = Opening(self._unattended, kind="child", location=scope.location, origin_id=parent.id)
        opening.key_id = parent.key_id
        opening.given_urls = await scope.given_urls(prompt)
        opening.narrow = lambda own: narrowed(own, parent.policy)
        # The check keeps a parent that has just been ended from leaving a child that its cancel never reached.
        opening.changes = [message, child, active, parent.unchanged()]
        childs_view = replace(context, chat=chat, history=[message])
        try:
            await self._engine.launcher.launch(run_id, childs_view, opening)
        except Conflict as conflict:
            if active.key in conflict.keys:
                most = limits.ACTIVE_CHILDREN_PER_USER
                raise ToolFailure("tool_failed", f"{most} children are already at work, which is the limit.") from None
            raise
        return child
