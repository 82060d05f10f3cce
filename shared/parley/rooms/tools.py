"""Which of its owner's tools an agent has in a room."""

from collections.abc import Awaitable, Callable, Collection

from parley.agents.models import Agent
from parley.core.grants import Grant
from parley.runs.models import ToolPolicy
from parley.tools.settings import SettingsStore
from parley.tools.tool import Occasion
from parley.tools.toolbox import Toolbox

ProvidersOf = Callable[[str], Awaitable[Collection[str]]]


class RoomTools:
    def __init__(self, toolbox: Toolbox, settings: SettingsStore, providers_of: ProvidersOf) -> None:
        self._toolbox, self._settings, self._providers_of = toolbox, settings, providers_of

    async def usable(self, owner: str, agent: Agent) -> list[str]:
        """A tool that asks first is left out, since nobody in the room could approve it."""
        occasion = Occasion("room", "web_chat", await self._providers_of(owner))
        policy = self._toolbox.policy(agent, await self._settings.get(owner), occasion)
        return [name for name, grant in (await self._toolbox.catalog(owner, policy)).grants.items() if grant == "allow"]


def only(tools: Collection[str], policy: ToolPolicy) -> ToolPolicy:
    grants: dict[str, Grant] = {"*": "deny", **dict.fromkeys(tools, "allow")}
    return policy.model_copy(update={"grants": grants, "preferred": {}})
