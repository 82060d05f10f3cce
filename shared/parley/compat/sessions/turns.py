"""A session's turn: an ordinary durable run, told in the Chat Completions shape."""

from functools import partial

from pydantic import Field, StrictBool

from parley.compat.bodies import RealtimeOptions
from parley.compat.errors import with_its_meaning
from parley.compat.gateway import Gateway, Heard, explained
from parley.compat.model_names import resolve
from parley.compat.replies.completion import Completion
from parley.compat.replies.rendering import answer
from parley.compat.sessions.names import SessionNames
from parley.core import events
from parley.core.access import Caller
from parley.core.errors import InvalidRequest
from parley.core.schemas import Input, Name
from parley.core.streaming import Stream
from parley.providers.exchange import ModelReply, TokenCount
from parley.providers.failures import ModelFailure
from parley.runs.log import Cursor
from parley.runs.models import Tuning
from parley.turns.engine import Engine
from parley.turns.message import AttachmentIds, NewMessage, Text

_RESTARTED = "The reply was restarted after a fault, and goes on. Read it from the session's status."


class SessionMessage(Input):
    message: Text = ""
    session_id: Name | None = Field(
        default=None, description="A chat's id, or a name of your own. Default: a new chat."
    )
    model: Name | None = Field(default=None, description="For this turn.")
    stream: StrictBool = False
    tools: StrictBool = True
    realtime: StrictBool = Field(default=False, description="A short reply to speak, with no tools.")
    realtime_options: RealtimeOptions | None = None
    attachment_ids: AttachmentIds = Field(default_factory=list)
    client_turn_id: Name | None = Field(default=None, description="With a `session_id`, it makes sending again safe.")


class SessionTurns:
    def __init__(self, gateway: Gateway, names: SessionNames, engine: Engine) -> None:
        self._gateway, self._names, self._engine = gateway, names, engine

    async def send(self, caller: Caller, body: SessionMessage) -> Stream:
        """The run goes on if the client leaves, and the session's status has it."""
        if not (body.message.strip() or body.attachment_ids):
            raise InvalidRequest("message: give some text, or attachment_ids.")
        tuning = await self._tuning(caller.id, body)
        chat = await self._names.get_or_create(caller.id, body.session_id)
        new = NewMessage(text=body.message, attachment_ids=body.attachment_ids, client_turn_id=body.client_turn_id)
        run_id, _ = await self._engine.acceptor.send(
            caller.id, chat.id, new, background=False, tuning=tuning, key_id=caller.key_id
        )
        rendering = Completion(None, wants_usage=False)
        rendering.about |= {"session_id": body.session_id or chat.id, "chat_id": chat.id, "run_id": run_id}
        return answer(rendering, partial(self._follow, caller.id, run_id, rendering, body.stream), streamed=body.stream)

    async def _tuning(self, owner: str, body: SessionMessage) -> Tuning:
        tuning = Tuning(tools=body.tools and not body.realtime, spoken=body.realtime)
        if body.realtime:
            options = body.realtime_options or RealtimeOptions()
            tuning.messages, tuning.visible_tokens = options.max_history_messages, options.max_tokens
        if body.model:
            with explained():
                chosen = resolve(await self._gateway.providers.connections(owner), body.model)
            tuning.provider, tuning.model = chosen.connection.id, chosen.model.id
        return tuning

    async def _follow(self, owner: str, run_id: str, rendering: Completion, streamed: bool, heard: Heard) -> ModelReply:
        reply, last = ModelReply(), None
        async for batch in self._engine.follower.follow(owner, run_id, Cursor(), live=True, until_end=True):
            for _, last in batch:
                match last:
                    case events.RunStarted():
                        rendering.about["model"] = last.model
                    case events.MessageDelta():
                        reply.parts.append(last.delta)
                        await heard(last.delta)
                    case events.MessageReset() if streamed and last.text != reply.text:
                        raise _failure(run_id, "interrupted", _RESTARTED)
                    case events.MessageReset():
                        reply.parts = [last.text]
                    case events.UsageReported():
                        reply.tokens = TokenCount(last.input_tokens, last.output_tokens, last.cached_tokens)
        match last:
            case events.RunCompleted():
                reply.ending = "complete"
            case events.ApprovalRequested():
                rendering.about["approval"] = last.model_dump(exclude={"kind"})
            case events.RunFailed() if last.error.code == "output_limit":
                reply.ending = "output_limit"
            case events.RunFailed():
                raise _failure(run_id, last.error.code, last.error.message)
            case _:
                raise _failure(run_id, "interrupted", "The run was stopped before its reply was whole.")
        return reply


def _failure(run_id: str, code: str, message: str) -> ModelFailure:
    failure = with_its_meaning(ModelFailure(code, f"{message} Your message is saved, and its run is {run_id}."))
    failure.headers["x-should-retry"] = "false"  # Sending it again would add it to the chat again.
    return failure
