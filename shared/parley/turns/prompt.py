"""Builds what the model is asked: the stable instructions, then the time and the timeline, then whole recent turns."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from msgspec import json

from parley.chats.models import Message
from parley.core import clock
from parley.core.events import Attachment
from parley.providers.catalog import ModelCard
from parley.providers.exchange import EarlierRound, ModelRequest, ToolSpec, Utterance, estimate_tokens
from parley.providers.failures import ModelFailure
from parley.runs.models import RunRecord
from parley.tools.catalog import Catalog
from parley.tools.tool import GENERATE_IMAGE, Tool
from parley.turns import profiles
from parley.turns.budget import Budget
from parley.turns.call_log import CallLog, bounded, call_id, for_model
from parley.turns.context import Context
from parley.turns.earlier_attempts import reminder_of
from parley.turns.pictures import image_note, shown_images
from parley.turns.scratch import Scratch
from parley.turns.tool_prompt import LAST_ROUND, execution_facts, standing_instructions
from parley.turns.window import TIMELINE_LINE_TOKENS, fading_through, recent_turns, without_open_requests

_OPENING = Utterance("user", "[Messages posted in the background follow.]")
_STEERING = "[Sent while you were working. Take it into account from here on.]"
_UNSEEN = "[Images]"
_REFERENCES_ONLY = f"The last message has private images that you cannot see. {GENERATE_IMAGE} can edit them."
_TIMELINE_TOKENS = 80
_CUT_NOTE_TOKENS = 20
_LEAST_RESULT_TOKENS = 100
_DESCRIPTION_CHARACTERS = 1024


@dataclass
class Prompt:
    request: ModelRequest
    images: list[list[Attachment]]
    """For each utterance, the images that the caller must still read into it."""
    fading_through: int


def build_prompt(
    run: RunRecord, context: Context, model: ModelCard, catalog: Catalog | None, scratch: Scratch, calls: CallLog
) -> Prompt:
    """`catalog` is `None` for a model that cannot call tools."""
    profile, question = profiles.of_run(run), context.history[-1]
    offered = Budget.after(scratch.rounds, run.brief).offer(catalog) if catalog else []
    stable = [run.brief.instructions] if run.brief else _stable(run, context, profile, catalog)
    notes = _notes(run, context, scratch, offered)
    if question.attachments and not model.image_input:
        _require_an_editor(context, model, catalog)
        notes.append(_REFERENCES_ONLY)
    request = ModelRequest(
        instructions=[*stable, *notes],
        conversation=[],
        visible_tokens=profile.tokens_for(question.text),
        pace="deliberate" if run.background else "interactive",
        temperature=context.agent.temperature,
        tools=list(map(spec_of, offered)),
        earlier_rounds=earlier_rounds(scratch, calls),
    )
    history = without_open_requests(context.history) if run.prompt else context.history
    room = _make_room(request, model, question)
    window = recent_turns(history, profile, room, sees_images=model.image_input)
    shown = shown_images(window, model)
    timeline = _timeline(window, shown, context.chat.created_at)
    request.instructions = ["\n\n".join(stable), "\n\n".join([timeline, *notes])]
    request.conversation = [
        Utterance(message.role, message.text if message.text.strip() or message.id in shown else _UNSEEN)
        for message in window
    ]
    request.conversation += [Utterance("user", f"{_STEERING}\n{text}") for text in context.check_ins]
    images = [shown.get(message.id, []) for message in window] + [[] for _ in context.check_ins]
    if window[0].role == "assistant":  # Many chat templates insist that the user speaks first.
        request.conversation, images = [_OPENING, *request.conversation], [[], *images]
    return Prompt(request, images, fading_through(context.history, profile, room, model))


def _stable(run: RunRecord, context: Context, profile: profiles.Profile, catalog: Catalog | None) -> list[str]:
    sections = filter(None, (section.text_for(run) for section in context.sections))
    persona = context.agent.persona(spoken=profile.id == profiles.CURRENT["voice"].id)
    return [*persona, profile.guidance, *standing_instructions(catalog), *sections]


def _notes(run: RunRecord, context: Context, scratch: Scratch, offered: list[Tool]) -> list[str]:
    """What holds for this request alone."""
    notes = [*execution_facts(context.chat.tools_last_used, offered), *reminder_of(run.earlier_effects)]
    if not run.brief and (zone := context.user.timezone):
        local = clock.now().astimezone(ZoneInfo(zone))
        notes.append(f"The user's time zone is {zone}, where it is {local:%A} {local.isoformat(timespec='minutes')}.")
    if scratch.location and scratch.location.fresh:
        notes.append(scratch.location.instruction())
    if scratch.rounds and not offered:
        notes.append(LAST_ROUND)
    return notes


def _require_an_editor(context: Context, model: ModelCard, catalog: Catalog | None) -> None:
    """A model that can neither see a message's images nor have them edited would answer as if there were none."""
    may_edit = catalog is not None and GENERATE_IMAGE in catalog.granted
    if not (may_edit and any(connection.edits_images for connection in context.connections.values())):
        raise ModelFailure("images_not_supported").explain("", model.id)


def spec_of(tool: Tool) -> ToolSpec:
    return ToolSpec(tool.name, tool.description[:_DESCRIPTION_CHARACTERS], tool.provider_parameters)


def earlier_rounds(scratch: Scratch, calls: CallLog) -> list[EarlierRound]:
    def result(identifier: str) -> str:
        told = scratch.private_results.get(identifier) or for_model(calls.results[identifier])
        return f"{told}\n\n{scratch.view[identifier]}" if identifier in scratch.view else told

    return [
        EarlierRound(each.replay, {made.id: result(call_id(number, at)) for at, made in enumerate(each.calls, 1)})
        for number, each in enumerate(scratch.rounds, 1)
    ]


def _make_room(request: ModelRequest, model: ModelCard, question: Message) -> int | None:
    """The tokens left for the conversation, after cutting tool results that would leave none for the question."""
    if model.context_length is None:
        return None
    fixed = json.encode([request.instructions, request.tools, [each.replay for each in request.earlier_rounds]])
    room = model.context_length - request.output_cap(model) - estimate_tokens(fixed.decode()) - _TIMELINE_TOKENS
    results = [(each.results, call) for each in request.earlier_rounds for call in each.results]
    results.sort(key=lambda result: len(result[0][result[1]]))  # What a short one leaves goes to the longer ones.
    reserved = estimate_tokens(question.text) + TIMELINE_LINE_TOKENS
    for taken, (holder, call) in enumerate(results):
        text, even_share = holder[call], (room - reserved) // (len(results) - taken)
        share = max(even_share - _CUT_NOTE_TOKENS, _LEAST_RESULT_TOKENS)
        holder[call] = bounded(text, len(text) * share // estimate_tokens(text))
        room -= estimate_tokens(holder[call])
    return room


def _timeline(window: Sequence[Message], shown: Container[str], chat_began: datetime) -> str:
    lines = [
        f"Current UTC time: {_iso(clock.now())}",
        "",
        "Conversation Timeline (when each message below was written; use it only if timing matters)",
        f"Chat started: {_iso(chat_began)}",
    ]
    if len(window) > 1:
        lines.append(f"Last prior message: {_iso(window[-2].created_at)}")
    for position, message in enumerate(window, 1):
        remarks = " (cut short)" * message.interrupted + image_note(message, message.id in shown)
        lines.append(f"{position}. {message.role} {_iso(message.created_at)}{remarks}")
    return "\n".join(lines)


def _iso(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
