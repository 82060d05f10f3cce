"""A pick among the options that a reply offered. It asks that reply's question again, with the choice."""

from parley.chats.service import Chats
from parley.core.access import Caller
from parley.core.errors import WrongState
from parley.core.schemas import Input, Json, Name
from parley.remote.protocol import Choice, choice_or_none
from parley.turns.context import Context
from parley.turns.engine import Engine
from parley.turns.message import NewMessage

_MESSAGES_SEARCHED = 20
_STALE = "That choice is not open: the chat has moved on, or its reply did not offer it."


class Pick(Input):
    decision_id: Name
    value: str


async def decide(chats: Chats, engine: Engine, caller: Caller, chat_id: str, pick: Pick) -> str:
    """The same pick again gives the same run."""
    await chats.get(caller.id, chat_id)
    recent = await chats.recent(caller.id, chat_id, _MESSAGES_SEARCHED)
    offers = [
        (position, Choice.model_validate(message.decision))
        for position, message in enumerate(recent)
        if message.role == "assistant"
        and (offer := choice_or_none(message.decision))
        and offer["id"] == pick.decision_id
    ]
    position, choice = offers[-1] if offers else (0, None)
    option = next((each for each in choice.options if each.value == pick.value), None) if choice else None
    question = next((message for message in reversed(recent[:position]) if message.role == "user"), None)
    if choice is None or option is None or question is None:
        raise WrongState(_STALE)

    def still_open(context: Context) -> Json:
        if context.history[-1].id != recent[position].id:
            raise WrongState(_STALE)
        return {"id": choice.id, **option.model_dump()}

    again = NewMessage(
        text=question.text,
        attachment_ids=[each.id for each in question.attachments],
        client_turn_id=f"{recent[position].id}/{choice.options.index(option)}",
    )
    run_id, _ = await engine.acceptor.send(
        caller.id, chat_id, again, background=True, decision=still_open, key_id=caller.key_id
    )
    return run_id
