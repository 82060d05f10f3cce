"""The agent loop of Chat Completions: a run of the one engine, whose model round speaks in the client's messages."""

from dataclasses import dataclass, field

from msgspec import json

from parley.backends.store import Store
from parley.compat.bodies import Controls, messages_in, text_in
from parley.compat.errors import LoopLimit
from parley.compat.gateway import Call, Gateway, Heard, unheard, within
from parley.compat.loop_tools import daemon_tools
from parley.compat.realtime import output_cap
from parley.compat.replies.completion import message_of
from parley.core.access import Caller
from parley.core.errors import InvalidRequest
from parley.core.ids import new_token
from parley.core.schemas import Json
from parley.providers.exchange import ModelReply, TokenCount, ToolCall
from parley.tools.settings import SettingsStore
from parley.tools.tool import Occasion, Tool
from parley.tools.toolbox import Toolbox
from parley.tools.urls import urls_in
from parley.tools.web_search import WEB_SEARCH
from parley.turns.call_log import CallLog, bounded
from parley.turns.prompt import earlier_rounds, spec_of
from parley.turns.scratch import Round
from parley.turns.steps import Turn
from parley.turns.tool_round import ToolRound
from parley.turns.unstored import drive, unstored_turn

_LOOP_SECONDS = 45
_PLANNING_TOKENS = 96
_EVIDENCE_CHARACTERS = 6000
_CUT_NOTE_CHARACTERS = 40
_QUERY_CHARACTERS = 400
_CAPS = ("max_tokens", "max_completion_tokens")


class AgentLoop:
    def __init__(
        self, store: Store, gateway: Gateway, settings: SettingsStore, toolbox: Toolbox, tool_round: ToolRound
    ) -> None:
        self._store = store
        self._gateway, self._settings, self._toolbox, self._tool_round = gateway, settings, toolbox, tool_round

    async def run(self, caller: Caller, call: Call, body: Json, controls: Controls, heard: Heard) -> ModelReply:
        if body.get("n") not in (None, 1):
            raise InvalidRequest("n: an agent loop gives one answer.")
        occasion = Occasion("loop", "web_chat", [call.route.connection.id])
        policy = self._toolbox.policy(call.agent, await self._settings.get(caller.id), occasion)
        clients_own = _names_of(body.get("tools") or [])
        tools = daemon_tools(await self._toolbox.catalog(caller.id, policy), controls, caller, clients_own)
        questions = [text_in(message) for message in messages_in(body) if message.get("role") == "user"]
        turn = unstored_turn(self._store, caller.id, policy, [url for text in questions for url in urls_in(text)])
        rounds = _Rounds(self._gateway, call, body, controls, {tool.name: tool for tool in tools}, clients_own, heard)
        if controls.prefetches:
            rounds.prefetch(turn, next(filter(str.strip, reversed(questions)), ""))
        async with within(controls.agent_timeout_s or _LOOP_SECONDS, "agent_timeout_s"):
            await drive(turn, {"model": rounds, "tools": self._tool_round})
        return rounds.answer


@dataclass
class _Rounds:
    gateway: Gateway
    call: Call
    body: Json
    controls: Controls
    tools: dict[str, Tool]
    clients_own: set[str]
    heard: Heard
    turns: int = 0
    spent: TokenCount = field(default=TokenCount(0, 0))
    answer: ModelReply = field(default_factory=ModelReply)

    def prefetch(self, turn: Turn, question: str) -> None:
        """The search is due whatever the model would plan, so no model is asked first."""
        if not question:
            raise InvalidRequest("messages: a search needs a user's message with some text.")
        arguments = json.encode({"query": question.strip()[:_QUERY_CHARACTERS]}).decode()
        self._queue(turn, ModelReply(tool_calls=[ToolCall(new_token(5)[:9], WEB_SEARCH, arguments)]))

    async def __call__(self, turn: Turn) -> None:
        assert turn.scratch is not None
        done, most = len(turn.scratch.rounds), self.controls.agent_max_tool_rounds
        offered = self.tools if done < (1 if most is None else most) else {}
        self.turns += 1
        reply = await self._ask(self._request(turn, offered), held_back=bool(offered), planning=done == 0)
        handed_back = [call for call in reply.tool_calls if call.name in self.clients_own]
        if handed_back or not reply.tool_calls:
            if offered and reply.text:
                await self.heard(reply.text)
            reply.tool_calls, reply.tokens = handed_back, self.spent
            self.answer, turn.run.answered = reply, True
        elif not offered or self.turns == self.controls.max_turns:
            limit = "max_turns" if offered else "agent_max_tool_rounds"
            raise LoopLimit(f"The model was still calling tools after {self.turns} turns. Raise {limit}.")
        else:
            self._queue(turn, reply)

    def _queue(self, turn: Turn, reply: ModelReply) -> None:
        assert turn.scratch is not None
        replay = reply.replay if reply.replay and self.call.wire == "chat_completions" else [message_of(reply)]
        # The agent has more tools than this loop was given, and a call without a name reaches none.
        calls = [ToolCall(c.id, c.name if c.name in self.tools else "", c.arguments) for c in reply.tool_calls]
        turn.scratch.rounds.append(Round(replay=replay, calls=calls, spends_discovery=False, spends_execution=True))
        turn.run.calls_pending = True

    def _request(self, turn: Turn, offered: dict[str, Tool]) -> Json:
        assert turn.scratch is not None
        messages = list(self.body["messages"])
        for earlier in earlier_rounds(turn.scratch, CallLog(turn.log.tail.rows)):
            share = max(1, _EVIDENCE_CHARACTERS // len(earlier.results) - _CUT_NOTE_CHARACTERS)
            messages += earlier.replay
            messages += (
                {"role": "tool", "tool_call_id": call, "content": bounded(text, share)}
                for call, text in earlier.results.items()
            )
        specs = [{"type": "function", "function": vars(spec_of(tool))} for tool in offered.values()]
        request = self.body | {"messages": messages, "tools": [*(self.body.get("tools") or ()), *specs]}
        unwanted = (
            ["tool_choice"] if turn.scratch.rounds and request.get("tool_choice") != "none" else []
        )  # It was met.
        if not request["tools"]:
            unwanted = ["tools", "tool_choice", "parallel_tool_calls"]
        return {name: value for name, value in request.items() if name not in unwanted}

    async def _ask(self, request: Json, *, held_back: bool, planning: bool) -> ModelReply:
        """The text of a round that may call tools is held back, until it proves to be the answer."""
        cap, callers = output_cap(self.call, _PLANNING_TOKENS), [request[name] for name in _CAPS if request.get(name)]
        if held_back and planning and not any(isinstance(each, int) and each <= cap for each in callers):
            uncapped = {name: value for name, value in request.items() if name not in _CAPS}
            plan = await self._counted(uncapped | {"max_tokens": cap}, unheard)
            # Some servers call a reply that they cut off in a call's arguments complete.
            if plan.ending != "output_limit" and not (plan.tool_calls and plan.tokens and plan.tokens.written == cap):
                return plan
        return await self._counted(request, unheard if held_back else self.heard)

    async def _counted(self, request: Json, heard: Heard) -> ModelReply:
        reply = await self.gateway.ask(self.call, request, "chat_completions", heard)
        self.spent = TokenCount(*map(sum, zip(self.spent, reply.tokens or TokenCount(0, 0), strict=True)))
        return reply


def _names_of(tools: object) -> set[str]:
    try:
        return {tool["function"]["name"] for tool in tools}  # type: ignore[attr-defined]
    except (KeyError, TypeError):
        raise InvalidRequest("tools: give a list of functions, each with a name.") from None
