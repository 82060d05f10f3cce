"""What features add to an account's export, beside its chats."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from parley.core.schemas import Json

FindChat = Callable[[str], Awaitable[str | None]]
"""From a chat's id in the export to its id in this account, if it has arrived."""

FOLDER = "account"


@dataclass(frozen=True)
class AccountSection:
    name: str
    dump: Callable[[str], Awaitable[Sequence[Json]]]
    """Gives an owner's items, and never a secret."""
    restore: Callable[[str, Json, FindChat], Awaitable[None]] | None = None
    """Takes the owner and one item, which is untrusted and may come again. It refuses one by raising a
    `ParleyError` or a `ValidationError`. A section without it is only exported."""
    before_chats: bool = False

    @property
    def file_name(self) -> str:
        return f"{FOLDER}/{self.name}.json"
