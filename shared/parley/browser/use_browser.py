"""The tool by which a chat hands one instruction to a browser."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from parley.attachments.service import Attachments
from parley.browser import task_runs
from parley.browser.journal import Journal, paragraphs
from parley.browser.library import USE_BROWSER
from parley.browser.page_tools import page_tools
from parley.browser.profiles import Profiles
from parley.browser.request import READ_ONLY, STATE_CHANGES_ALLOWED, Request, Requests
from parley.browser.sources import NoBrowser, Source
from parley.browser.task_runs import TaskRuns
from parley.core import limits
from parley.core.events import Attachment
from parley.core.ids import new_id
from parley.core.outbound import Outbound
from parley.core.schemas import Json
from parley.core.telemetry import log_failure
from parley.runs.models import RunRecord
from parley.tools.tool import Occasion, Tool, ToolFailure, ToolOutput, ToolScope, arguments, text
from parley.turns.context import ContextReader

if TYPE_CHECKING:
    from parley.browser.session import Session

AT_ONCE = 4
_ROOT_KINDS = ("turn", "scheduled", "monitor")
_SPARE_SECONDS = 90
"""To start the browser before the task, and to save its files after."""
_ABOUT = (
    "Have a real web browser carry out one task: research across pages, reading in one of the user's saved accounts,"
    " downloading files, or an action that the user asked for. It is slow, so fetch a single public page another way."
    " Give a start_url or a profile. Never put a username or a password in the instruction."
)
_PARAMETERS = arguments(
    {"instruction": text("The whole task, and what to report. The browser sees nothing of this chat.", 20_000)},
    {
        "start_url": text("A public https:// address."),
        "profile": text("The handle of a saved login.", limits.NAME_CHARACTERS),
        "mode": {
            "type": "string",
            "enum": [READ_ONLY, STATE_CHANGES_ALLOWED],
            "description": f"Leave it out, unless the user explicitly asked to change something. {READ_ONLY} blocks"
            f" every form post, and {STATE_CHANGES_ALLOWED} waits for the user's approval.",
        },
        "skills": {
            "type": "array",
            "items": text("Its name.", limits.NAME_CHARACTERS),
            "maxItems": 5,
            "description": "Skills for the task to follow. Those for its site are added anyway.",
        },
    },
)


class BrowserUse:
    def __init__(
        self,
        find_source: Callable[[], Source | NoBrowser],
        contexts: ContextReader,
        requests: Requests,
        runs: TaskRuns,
        profiles: Profiles,
        attachments: Attachments,
        outbound: Outbound,
    ) -> None:
        self._find_source, self._contexts, self._requests, self._runs = find_source, contexts, requests, runs
        self._profiles, self._attachments, self._outbound = profiles, attachments, outbound
        self._sessions: dict[str, Session] = {}
        self._room = asyncio.Semaphore(AT_ONCE)

    @cached_property
    def source(self) -> Source | NoBrowser:
        """A host that has a browser of its own kind sets this."""
        return self._find_source()

    def tools(self) -> list[Tool]:
        use_browser = Tool(
            USE_BROWSER,
            _ABOUT,
            _PARAMETERS,
            self._use,
            default_grant="deny",
            seconds=task_runs.SECONDS + _SPARE_SECONDS,
            offered=self._is_offered,
            always_asks=lambda given: given.get("mode") == STATE_CHANGES_ALLOWED,
        )
        return [use_browser, *page_tools(self._sessions)]

    def _is_offered(self, occasion: Occasion) -> bool:
        return occasion.kind in _ROOT_KINDS and not isinstance(self.source, NoBrowser)

    async def _use(self, scope: ToolScope, given: Json) -> ToolOutput:
        context = await self._contexts.of_run(scope.run)
        request = await self._requests.of_call(scope.run, context, given)
        async with AsyncExitStack() as closing:
            session = await self._open(request, closing)
            run = await self._runs.launch(scope, context, given["instruction"], request)
            self._sessions[run.id] = session
            closing.callback(self._sessions.pop, run.id)

            async def report() -> None:
                while session.journal.steps:
                    step = session.journal.steps.pop(0)
                    await scope.report(scope.location.hidden_in(step) if scope.location else step)

            run, answer = await self._runs.drive(run, report)
            if request.account and (state := await session.state()):
                await self._profiles.keep_session(request.account, state)
        return await self._result(scope.run, run, answer, session.journal)

    async def _open(self, request: Request, closing: AsyncExitStack) -> "Session":
        if isinstance(self.source, NoBrowser):
            raise ToolFailure("tool_unavailable", self.source.reason)
        if self._room.locked():
            raise ToolFailure(
                "tool_unavailable", f"{AT_ONCE} browser tasks are running, which is the limit. Try later."
            )
        await closing.enter_async_context(self._room)
        try:
            from parley.browser.session import open_session  # Playwright is optional, and slow to import.

            return await closing.enter_async_context(open_session(self.source, self._outbound, request))
        except Exception as error:
            log_failure("browser did not start", error)
            fix = "Whoever runs Parley should check PARLEY_BROWSER and PARLEY_BROWSER_SANDBOX."
            raise ToolFailure("tool_unavailable", f"The browser could not be started. {fix}") from None

    async def _result(self, parent: RunRecord, run: RunRecord, answer: str, journal: Journal) -> ToolOutput:
        if run.status != "succeeded":
            answer = f"The browser task did not finish. {run.error.message if run.error else 'It was stopped.'}"
            if not journal.files:
                raise ToolFailure("tool_failed", paragraphs(answer, journal.summary()))
        files: list[Attachment] = []
        for file in journal.files:
            kept = await self._attachments.keep_file(parent.owner, parent.chat_id, new_id("att"), file.name, file.data)
            files.append(kept.summary())
        return ToolOutput(paragraphs(journal.summary(), answer), attachments=files)
