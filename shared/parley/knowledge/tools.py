"""The tools with which an agent looks through its owner's past and submits a lesson. All are off until granted."""

from collections.abc import Awaitable, Callable

from msgspec import json

from parley.backends.store import Store
from parley.chats.service import Chats
from parley.core.errors import InvalidRequest, NotFound, WrongState
from parley.core.ids import Place
from parley.core.schemas import Json
from parley.knowledge.abridge import abridged
from parley.knowledge.failures import KEPT_DAYS, list_failures
from parley.knowledge.lessons import LESSON_CHARACTERS, Lessons, one_line
from parley.knowledge.matching import QUERY_CHARACTERS
from parley.knowledge.provenance import SUBMIT_LESSON, Provenance
from parley.knowledge.reports import report_on
from parley.knowledge.scope import OWNERS_OWN
from parley.knowledge.search import Search
from parley.runs.store import Runs
from parley.tools.tool import Tool, ToolFailure, ToolOutput, ToolScope, arguments, text

_ITEMS = 10
_NEIGHBOURS = 3
_MESSAGE_CHARACTERS, _NEIGHBOUR_CHARACTERS = 6000, 1200
_LESSONS_PER_RUN = 3
_CURRENT = "current"
_CURSOR = text("The next_cursor of the call before, to go on.", 1000)
_EVIDENCE = {
    "type": "array",
    "description": f"Ids of the messages or runs that show it. Use {_CURRENT!r} for the turn that you are answering.",
    "items": {"type": "string", "maxLength": 64},
    "minItems": 1,
    "maxItems": 5,
}
_OUTCOMES = {
    "accepted": "It is accepted.",
    "pending": "It is waiting for the user's review, in Settings > Knowledge. It has no effect until then.",
    "rejected": "The user has rejected this lesson before. Do not submit it again.",
}


class KnowledgeTools:
    def __init__(
        self, store: Store, chats: Chats, runs: Runs, search: Search, lessons: Lessons, provenance: Provenance
    ) -> None:
        self._store, self._chats, self._runs = store, chats, runs
        self._search, self._lessons, self._provenance = search, lessons, provenance

    def all(self) -> list[Tool]:
        return [
            _tool(
                "history_search",
                "Search the user's chats for messages that hold all these words. Cite a result by its link, and say so"
                " if the coverage is not complete.",
                arguments({"query": text('A few exact words, or a "phrase".', QUERY_CHARACTERS)}, {"cursor": _CURSOR}),
                self._find,
            ),
            _tool(
                "history_read",
                "Read an earlier message with those around it, or what happened in a run.",
                arguments({"id": text("A message_id or a run_id.", 64)}),
                self._read,
            ),
            _tool(
                "history_failures",
                "List the user's runs that failed or had a tool call fail, newest first.",
                arguments(optional={"cursor": _CURSOR}),
                self._failures,
            ),
            _tool(
                SUBMIT_LESSON,
                "Propose a lasting lesson for your later chats with this user, such as a correction that they made.",
                arguments({"lesson": text("One general instruction.", LESSON_CHARACTERS), "evidence": _EVIDENCE}),
                self._submit,
            ),
        ]

    async def _find(self, scope: ToolScope, given: Json) -> Json:
        page = await self._search.page(scope.run.owner, given["query"], _ITEMS, given.get("cursor"))
        results = [
            hit.model_dump(exclude={"chat_id", "highlights"}) | {"link": _link(hit.chat_id, hit.message_id)}
            for hit in page.items
            if hit.message_id != scope.run.message_id
        ]
        return {"results": results, "coverage": page.coverage.model_dump(), "next_cursor": page.next_cursor}

    async def _read(self, scope: ToolScope, given: Json) -> Json:
        owner = scope.run.owner
        cited = await self._provenance.evidence(owner, given["id"])
        chat = await self._chats.get(owner, cited.chat_id)
        source = {"chat_title": chat.title, "link": _link(chat.id, cited.message_id)}
        if cited.id != cited.message_id:
            return source | {"report": await report_on(await self._runs.get(owner, cited.id), self._chats, self._runs)}
        number = Place.of(cited.id, "msg").number
        first, last = max(1, number - _NEIGHBOURS), min(number + _NEIGHBOURS, chat.message_count)
        messages = [
            {"message_id": each.id, **each.model_dump(include={"role", "run_id", "created_at"})}
            | {"text": abridged(each.text, _MESSAGE_CHARACTERS if each.id == cited.id else _NEIGHBOUR_CHARACTERS)}
            for each in await self._chats.recent(owner, chat.id, last - first + 1, through=last)
        ]
        return source | {"coverage": f"Messages {first} to {last} of {chat.message_count}.", "messages": messages}

    async def _failures(self, scope: ToolScope, given: Json) -> Json:
        page = await list_failures(self._store, scope.run.owner, _ITEMS, given.get("cursor"))
        shown = {"run_id", "chat_title", "model", "error", "failed_tools", "created_at"}
        failures = [
            each.model_dump(include=shown) | {"link": _link(each.chat_id, each.message_id)} for each in page.items
        ]
        coverage = {"days_kept": KEPT_DAYS, "complete": page.next_cursor is None}
        return {"failures": failures, "coverage": coverage, "next_cursor": page.next_cursor}

    async def _submit(self, scope: ToolScope, given: Json) -> Json:
        run, lesson = scope.run, one_line(given["lesson"])
        if not lesson:
            raise InvalidRequest("lesson: it must not be blank.")
        if scope.completed[SUBMIT_LESSON] >= _LESSONS_PER_RUN:
            raise WrongState(f"A run may submit {_LESSONS_PER_RUN} lessons at most.")
        if scope.location and scope.location.hidden_in(lesson) != lesson:
            raise InvalidRequest("A lesson is stored, so it cannot hold coordinates. Name the place.")
        cited = dict.fromkeys((run.message_id or run.id) if each == _CURRENT else each for each in given["evidence"])
        evidence = [await self._provenance.evidence(run.owner, each) for each in cited]
        trusted = await self._provenance.only_the_owner_spoke(run)
        saved = await self._lessons.change(
            run.owner, lambda book: book.submit(lesson, "agent", evidence, trusted=trusted)
        )
        return {"lesson_id": saved.id, "outcome": _OUTCOMES[saved.status]}


def _tool(name: str, about: str, parameters: Json, act: Callable[[ToolScope, Json], Awaitable[Json]]) -> Tool:
    async def run(scope: ToolScope, given: Json) -> ToolOutput:
        try:
            return ToolOutput(json.encode(await act(scope, given)).decode())
        except (InvalidRequest, NotFound, WrongState) as refusal:
            raise ToolFailure("tool_failed", refusal.message) from None

    return Tool(
        name,
        about,
        parameters,
        run,
        read_only=name != SUBMIT_LESSON,
        default_grant="deny",
        offered=lambda occasion: occasion.kind in OWNERS_OWN,
    )


def _link(chat_id: str, message_id: str | None) -> str:
    """An address in the web page."""
    return f"/chats/{chat_id}?message={message_id}" if message_id else f"/chats/{chat_id}"
