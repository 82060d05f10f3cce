"""The engine's parts, joined."""

from parley.attachments.service import Attachments
from parley.backends.ports import Workflows
from parley.backends.store import Store
from parley.backends.sweeper import DueHandler
from parley.chats.service import Chats
from parley.core.settings import Settings
from parley.core.tasks import Tasks
from parley.core.telemetry import Measure
from parley.providers.client import ModelClient
from parley.providers.service import Providers
from parley.runs.feed import Feeds
from parley.runs.models import WATCH_RUN
from parley.runs.store import Runs
from parley.tools.toolbox import Toolbox
from parley.turns.accept import Acceptor
from parley.turns.context import ContextReader
from parley.turns.deletion import PURGE_CHAT, Deleter
from parley.turns.drivers import Drivers
from parley.turns.finish import Finisher
from parley.turns.follow import Follower
from parley.turns.launch import Launcher
from parley.turns.model_round import ModelRound
from parley.turns.scratch import DISCARD_SCRATCH, Scratchpads
from parley.turns.supervisor import Supervisor
from parley.turns.tool_round import ToolRound
from parley.usage.rate_limit import RateLimit

_STOP_SECONDS = 5


class Engine:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        workflows: Workflows,
        chats: Chats,
        attachments: Attachments,
        providers: Providers,
        client: ModelClient,
        toolbox: Toolbox,
        scratchpads: Scratchpads,
        rate_limit: RateLimit,
        measure: Measure,
    ) -> None:
        lease = settings.lease_seconds
        self.contexts = contexts = ContextReader(store, chats, providers)
        finisher = Finisher(store, attachments, scratchpads, measure)
        self.tasks, self.runs, self._feeds = Tasks(), Runs(store), Feeds()
        self.supervisor = Supervisor(store, self.runs, self._feeds, workflows, finisher, lease)
        model_round = ModelRound(contexts, client, toolbox, attachments, scratchpads, measure)
        tool_round = ToolRound(toolbox, scratchpads, contexts, lease)
        self.drivers = Drivers(
            {"model": model_round, "tools": tool_round}, finisher, self.supervisor, self.tasks, lease
        )
        self.launcher = Launcher(self.supervisor, self.drivers, toolbox, scratchpads, lease)
        self.acceptor = Acceptor(store, self.runs, contexts, self.launcher, rate_limit)
        self.follower = Follower(self.runs, self._feeds, self.supervisor, scratchpads)
        self.deleter = Deleter(store, chats, self.supervisor)
        self.due_handlers: dict[str, DueHandler] = {
            WATCH_RUN: self.supervisor.watch,
            PURGE_CHAT: self.deleter.purge,
            DISCARD_SCRATCH: scratchpads.discard_all,
        }

    async def stop(self) -> None:
        """Leave no run to wait out its lease, and end every stream."""
        self.drivers.stop()
        await self.tasks.drain(_STOP_SECONDS)
        self._feeds.close()
