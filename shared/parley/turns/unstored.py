"""A run that belongs to no chat. It takes every step in the request that asked for it, and stores none."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from parley.backends.store import Change, Store
from parley.core import clock
from parley.core.events import Event
from parley.core.ids import Place, new_id
from parley.runs.feed import Feed
from parley.runs.log import State
from parley.runs.models import RunRecord, Step, ToolPolicy
from parley.runs.writer import LogWriter
from parley.turns import profiles
from parley.turns.scratch import Scratch
from parley.turns.steps import Turn, next_step


class _Unstored(LogWriter):
    async def write(
        self, state: State, seconds: float | None, events: Sequence[Event] = (), also: Sequence[Change] = ()
    ) -> None:
        self.saved(self.next_row(state, seconds, events))


def unstored_turn(store: Store, owner: str, policy: ToolPolicy, given_urls: list[str]) -> Turn:
    chat_id = new_id("chat")
    run = RunRecord(
        id=Place(chat_id, 1).id("run"),
        kind="loop",
        owner=owner,
        chat_id=chat_id,
        agent_id="default",
        history_through=0,
        given_urls=given_urls,
        status="running",
        driver="inline",
        background=False,
        profile=profiles.CURRENT["web_chat"].id,
        policy=policy,
        created_at=clock.now(),
    )
    return Turn(run, _Unstored(store, Feed(), run, []), scratch=Scratch())


async def drive(turn: Turn, steps: Mapping[Step, Callable[[Turn], Awaitable[None]]]) -> None:
    run = turn.run
    while (step := next_step(run)) != "finish":
        await steps[step](turn)
        if run.approval:  # Nobody is there to ask.
            run.decisions[run.approval.call_id], run.approval = False, None
