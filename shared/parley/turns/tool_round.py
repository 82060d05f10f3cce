"""The step that runs the tools that the model called. Every call gets exactly one result, in the order of the calls."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from msgspec import json

from parley.core import limits
from parley.core.errors import NotFound
from parley.core.events import ApprovalRequested, ToolCallCompleted, ToolCallFailed, ToolCallProgress, ToolCallStarted
from parley.core.schemas import Json, Problem
from parley.core.telemetry import log_failure
from parley.providers.exchange import ToolCall
from parley.runs.models import DirectCall, RunError
from parley.tools.location import Location
from parley.tools.places import NOT_STORED
from parley.tools.tool import NoResult, Tool, ToolFailure, ToolOutput, ToolScope
from parley.tools.toolbox import Toolbox
from parley.tools.urls import mentions
from parley.tools.web_search import WEB_SEARCH
from parley.turns.call_log import CallLog, Result, bounded, for_model
from parley.turns.call_plan import DECLINED, OUTCOME_UNKNOWN, PlannedCall, plan_calls
from parley.turns.context import ContextReader
from parley.turns.earlier_attempts import fingerprint
from parley.turns.scratch import Round, Scratch, Scratchpads
from parley.turns.steps import Turn

WAVE = 8
_TOOLS_SHOWN = 3
_UNKNOWN = "The call was made, and its result was lost. It may or may not have taken effect. Do not repeat it."


class ToolRound:
    def __init__(
        self, toolbox: Toolbox, scratchpads: Scratchpads, contexts: ContextReader, lease_seconds: float
    ) -> None:
        self._toolbox, self._scratchpads, self._contexts = toolbox, scratchpads, contexts
        self._lease_seconds = lease_seconds

    async def __call__(self, turn: Turn) -> None:
        run, before = turn.run, CallLog(turn.log.tail.rows)
        catalog = await self._toolbox.catalog(run.owner, run.policy)
        scratch = turn.scratch or await self._scratchpads.load(run)
        rounds = [_round_of(run.direct_call)] if run.direct_call else scratch.rounds
        pending = [call for call in plan_calls(rounds, catalog, before, run.brief) if call.id not in before.results]
        async with AsyncExitStack() as cleanup:
            scope = ToolScope(run, catalog, partial(self._was_given, turn, before), cleanup, scratch.location)
            _note_results(scope, before.results.values())
            while pending:
                wave = await _next_wave(pending, scope, before)
                if not wave:
                    asked = pending[0]
                    run.approval = ApprovalRequested(
                        call_id=asked.id, name=asked.name, arguments=_shown(asked, scope.location)
                    )
                    return
                await self._run_wave(turn, wave, scope, scratch, before)
                pending = pending[len(wave) :]
        run.calls_pending = False
        if run.direct_call:
            (result,) = CallLog(turn.log.tail.rows).results.values()
            run.error = RunError(**dict(result.error), step="tools") if isinstance(result, ToolCallFailed) else None
            run.answered = run.error is None

    async def _run_wave(
        self, turn: Turn, wave: list[PlannedCall], scope: ToolScope, scratch: Scratch, before: CallLog
    ) -> None:
        # Saying that a call has started is also the fence: a driver that was cancelled or replaced stops here.
        started = [
            ToolCallStarted(call_id=call.id, name=call.name, arguments=_shown(call, scope.location))
            for call in wave
            if call.id not in before.started
        ]
        await turn.log.write("held", self._lease_seconds, started)
        try:
            async with asyncio.TaskGroup() as group:
                running = [group.create_task(_outcome(call, self._reporting(turn, call, scope))) for call in wave]
        except BaseExceptionGroup as interruptions:  # A call's report found the run cancelled or taken over.
            raise interruptions.exceptions[0] from None
        private = len(scratch.private_results), scratch.view
        results = [_result(call, task.result(), scratch) for call, task in zip(wave, running, strict=True)]
        if scratch_changed := turn.run.stored and (len(scratch.private_results), scratch.view) != private:
            await self._scratchpads.save(turn.run, scratch)
        outputs = [output for task in running if isinstance(output := task.result(), ToolOutput)]
        events = [*results, *(event for output in outputs for event in output.events)]
        await turn.log.write("held", self._lease_seconds, events, [turn.run] if scratch_changed else [])
        turn.run.last_tools = [*turn.run.last_tools, *(call.name for call in wave)][-_TOOLS_SHOWN:]
        _note_results(scope, results)

    def _reporting(self, turn: Turn, call: PlannedCall, scope: ToolScope) -> ToolScope:
        async def report(message: str) -> None:
            await turn.log.write("held", self._lease_seconds, [ToolCallProgress(call_id=call.id, message=message)])

        return replace(scope, report=report)

    async def _was_given(self, turn: Turn, log: CallLog, url: str) -> bool:
        if any(mentions(given, url) for given in turn.run.given_urls):
            return True
        searches = [result for result in log.completed if result.name == WEB_SEARCH]
        queries = _letters(" ".join(str(log.started[result.call_id].arguments) for result in searches))
        # A search that repeats its query must not vouch for a URL that the model put in it.
        if _letters(url.partition("://")[2]) not in queries and any(mentions(each.output, url) for each in searches):
            return True
        history = (await turn.read_context(self._contexts)).history if turn.run.stored else []
        return any(mentions(message.text, url) for message in history if message.source == "text_input")


def _note_results(scope: ToolScope, results: Iterable[Result]) -> None:
    for result in results:
        if isinstance(result, ToolCallCompleted):
            scope.completed[result.name] += 1
        elif result.error.code == OUTCOME_UNKNOWN:
            scope.in_doubt.add(result.name)


def _round_of(direct: DirectCall) -> Round:
    call = ToolCall("direct", direct.name, json.encode(direct.arguments).decode())
    return Round(replay=[], calls=[call], spends_discovery=False, spends_execution=True)


async def _next_wave(pending: list[PlannedCall], scope: ToolScope, before: CallLog) -> list[PlannedCall]:
    """Up to `WAVE` reads, or one call of any other kind. Empty when the first call is waiting for approval."""
    wave: list[PlannedCall] = []
    for call in pending[:WAVE]:
        if call.tool and not call.failure:
            if call.id in before.started and not call.tool.read_only:
                call.failure = ToolFailure(OUTCOME_UNKNOWN, _UNKNOWN)
            elif _done_by_an_earlier_run(call, scope):
                call.failure = ToolFailure("skipped", "An earlier attempt at this message made this exact call.")
            elif scope.run.decisions.get(call.id) is False:
                call.failure = ToolFailure(DECLINED, "The user declined this call.")
            elif call.id not in scope.run.decisions and await _needs_approval(call.tool, call.arguments, scope):
                break
            elif not call.tool.read_only:
                return wave or [call]
        wave.append(call)
    return wave


def _done_by_an_earlier_run(call: PlannedCall, scope: ToolScope) -> bool:
    earlier = scope.run.earlier_effects
    return any(effect.fingerprint == fingerprint(call.name, _shown(call, scope.location)) for effect in earlier)


async def _needs_approval(tool: Tool, arguments: Json, scope: ToolScope) -> bool:
    if scope.catalog.grants.get(tool.name) == "ask" or tool.always_asks(arguments):
        return True
    waived = scope.catalog.policy.grants.get(tool.name) == "allow"
    return tool.is_risky is not None and not waived and await tool.is_risky(scope, arguments)


async def _outcome(call: PlannedCall, scope: ToolScope) -> ToolOutput | ToolFailure:
    if call.failure:
        return call.failure
    assert call.tool is not None
    seconds = call.tool.seconds or limits.TOOL_SECONDS
    try:
        async with asyncio.timeout(seconds):
            return await call.tool.run(scope, call.arguments)
    except ToolFailure as failure:
        return failure
    except TimeoutError:
        lost = ToolFailure("tool_timeout", f"The tool gave no result within {seconds} s.")
    except Exception as error:
        if not isinstance(error, NoResult | NotFound):  # Its chat may just have been deleted.
            log_failure("tool failed", error, run_id=scope.run.id, call_id=call.id)
        lost = ToolFailure("tool_failed", "The tool failed, and gave no result.")
    return lost if call.tool.read_only else ToolFailure(OUTCOME_UNKNOWN, _UNKNOWN)


def _result(call: PlannedCall, outcome: ToolOutput | ToolFailure, scratch: Scratch) -> Result:
    """The event for the log. Whatever the log may not hold goes into the scratch, for the model alone."""

    def event(text: str) -> Result:
        if isinstance(outcome, ToolFailure):
            return ToolCallFailed(call_id=call.id, name=call.name, error=Problem(code=outcome.code, message=text))
        return ToolCallCompleted(call_id=call.id, name=call.name, output=text, attachments=outcome.attachments)

    whole = bounded(
        outcome.message if isinstance(outcome, ToolFailure) else outcome.text, limits.TOOL_RESULT_CHARACTERS
    )
    if call.tool and call.tool.transient and not call.failure:
        stored = NOT_STORED
    else:
        stored = scratch.location.hidden_in(whole) if scratch.location else whole
    if stored != whole:
        scratch.private_results[call.id] = for_model(event(whole))
    if isinstance(outcome, ToolOutput) and outcome.places:
        scratch.place_searches.append(outcome.places)
    if isinstance(outcome, ToolOutput) and outcome.view is not None:
        scratch.view = {call.id: bounded(outcome.view, limits.TOOL_RESULT_CHARACTERS)}
    return event(stored)


def _shown(call: PlannedCall, location: Location | None) -> Json:
    if call.tool and call.tool.transient:
        return {}
    return location.hidden_in(call.arguments) if location else call.arguments


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())
