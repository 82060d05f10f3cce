"""The engine's parts, joined."""

from collections.abc import Awaitable, Callable

from parley.attachments.service import Attachments
from parley.backends.due import Due
from parley.backends.ports import Workflows
from parley.backends.store import Change, Store
from parley.backends.sweeper import Sweeper
from parley.chats.service import Chats
from parley.core.settings import Settings
from parley.core.telemetry import Measure
from parley.providers.client import ModelClient
from parley.providers.service import Providers
from parley.runs.feed import Feeds
from parley.runs.models import WATCH_RUN
from parley.runs.store import Runs
from parley.tools.toolbox import Toolbox
from parley.turns.accept import Acceptor
from parley.turns.chat_queue import DRAIN_QUEUE, ChatQueue
from parley.turns.context import ContextReader
from parley.turns.deletion import PURGE_CHAT, Deleter
from parley.turns.drivers import Drivers
from parley.turns.finish import Finisher
from parley.turns.follow import Follower
from parley.turns.launch import Launcher
from parley.turns.model_round import ModelRound
from parley.turns.posting import Poster
from parley.turns.scratch import DISCARD_SCRATCH, Scratchpads
from parley.turns.steps import Turn, Work
from parley.turns.supervisor import Supervisor
from parley.turns.tool_round import ToolRound
from parley.usage.budgets import Budgets
from parley.usage.rate_limit import RateLimit

_STOP_SECONDS = 5


class Engine:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        workflows: Workflows,
        sweeper: Sweeper,
        chats: Chats,
        attachments: Attachments,
        providers: Providers,
        client: ModelClient,
        toolbox: Toolbox,
        scratchpads: Scratchpads,
        poster: Poster,
        rate_limit: RateLimit,
        budgets: Budgets,
        measure: Measure,
    ) -> None:
        lease = settings.lease_seconds
        self.contexts = contexts = ContextReader(store, chats, providers)
        self._store, self._sweeper, self._scratchpads, self.poster = store, sweeper, scratchpads, poster
        self.finisher = finisher = Finisher(store, sweeper, attachments, scratchpads, poster, measure)
        self.tasks, self.runs, self._feeds = sweeper.tasks, Runs(store), Feeds()
        self.supervisor = Supervisor(store, self.runs, self._feeds, workflows, finisher, lease)
        model_round = ModelRound(contexts, client, toolbox, attachments, scratchpads, budgets, measure)
        self.tool_round = tool_round = ToolRound(toolbox, scratchpads, contexts, lease)
        self.steps: dict[Work, Callable[[Turn], Awaitable[None]]] = {"model": model_round, "tools": tool_round}
        self.drivers = Drivers(self.steps, finisher, self.supervisor, self.tasks, lease)
        self.launcher = Launcher(self.supervisor, self.drivers, toolbox, scratchpads, lease)
        self.acceptor = Acceptor(store, self.runs, contexts, self.launcher, toolbox, rate_limit)
        self.follower = Follower(self.runs, self._feeds, self.supervisor, scratchpads)
        self.deleter = Deleter(store, chats, self.supervisor, sweeper)
        self.queue = ChatQueue(store, self.runs, sweeper)
        self.cancel_hooks: list[Callable[[str, str], Awaitable[None]]] = []
        """Each stops what a run has left going, even after it has ended. They take the owner and the run's id."""
        sweeper.handlers |= {
            WATCH_RUN: self.supervisor.watch,
            PURGE_CHAT: self.deleter.purge,
            DISCARD_SCRATCH: self._discard_leftovers,
            DRAIN_QUEUE: self.queue.drain,
        }

    async def commit(self, *changes: Change) -> None:
        """Commit, and begin whatever that has made due."""
        await self._store.commit(*changes)
        self._sweeper.act_on(changes)

    async def stop(self) -> None:
        """Leave no run to wait out its lease, and end every stream."""
        self.drivers.stop()
        await self.tasks.drain(_STOP_SECONDS)
        self._feeds.close()
        self._store.release_watchers()

    async def _discard_leftovers(self, due: Due) -> None:
        await self._scratchpads.discard_all(due)
        await self.deleter.purge_late_rows(due.owner, due.target)
