"""How many rounds of tools a turn may have."""

from collections.abc import Sequence
from dataclasses import dataclass

from parley.providers.exchange import ModelReply
from parley.runs.models import Brief
from parley.tools.catalog import Catalog
from parley.tools.discovery import DISCOVERY
from parley.tools.tool import Tool
from parley.turns.scratch import Round

EXECUTION_ROUNDS = 4
DISCOVERY_ROUNDS = 4


@dataclass(frozen=True)
class Budget:
    can_execute: bool
    can_discover: bool

    @classmethod
    def after(cls, rounds: Sequence[Round], brief: Brief | None) -> "Budget":
        most = EXECUTION_ROUNDS if brief is None or brief.rounds is None else brief.rounds
        return cls(
            can_execute=sum(each.spends_execution for each in rounds) < most,
            can_discover=sum(each.spends_discovery for each in rounds) < DISCOVERY_ROUNDS,
        )

    def offer(self, catalog: Catalog) -> list[Tool]:
        if not self.can_execute:
            return []
        return [tool for tool in catalog.direct.values() if self.can_discover or tool.name not in DISCOVERY]

    def round_of(self, reply: ModelReply) -> Round:
        """A search past its own budget spends the other one, so that every turn comes to an end."""
        discovers = [self.can_discover and call.name in DISCOVERY for call in reply.tool_calls]
        return Round(
            replay=reply.replay,
            calls=reply.tool_calls,
            spends_discovery=any(discovers),
            spends_execution=not all(discovers),
        )
