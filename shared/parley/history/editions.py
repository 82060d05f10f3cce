"""Keeps what a message said before it was rewritten, so that a link goes on showing what was shared."""

from collections.abc import Sequence

from parley.backends.records import Record, chat_partition
from parley.backends.store import Change, Store
from parley.backends.table import LAST, Add, Key
from parley.chats.models import MessageRecord
from parley.core.ids import Place


class FormerText(Record):
    owner: str
    message_id: str
    edition: int
    """The last in which the message said this."""
    text: str

    @staticmethod
    def key_of(owner: str, message_id: str, rest: str = "") -> Key:
        chat_id, number = Place.of(message_id, "msg")
        return Key(chat_partition(owner, chat_id), f"FORMER#{number:010}#{rest}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.message_id, f"{self.edition:010}")


class Editions:
    """Each rewrite makes a new edition of its chat. Read the chat first, and let the commit depend on its version."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def current(self, owner: str, chat_id: str) -> int:
        return (await self._store.counters(_count_key(owner, chat_id))).get("count", 0)

    async def supersede(self, message: MessageRecord) -> list[Change]:
        """Given a message whose text is about to change. These writes belong in that commit, with the chat."""
        owner, chat_id = message.owner, Place.of(message.id, "msg").chat_id
        edition = await self.current(owner, chat_id)
        former = FormerText(owner=owner, message_id=message.id, edition=edition, text=message.text)
        return [former, Add(_count_key(owner, chat_id), {"count": 1})]

    async def as_of(self, edition: int, messages: Sequence[MessageRecord]) -> list[MessageRecord]:
        """`messages` are of one chat, oldest first."""
        if not messages:
            return []
        first, last = (FormerText.key_of(messages[0].owner, messages[at].id, end) for at, end in ((0, ""), (-1, LAST)))
        newest_first = reversed(await self._store.all_between(FormerText, first, last))
        then = {each.message_id: each.text for each in newest_first if each.edition >= edition}
        return [each.model_copy(update={"text": then[each.id]}) if each.id in then else each for each in messages]


def _count_key(owner: str, chat_id: str) -> Key:
    return Key(chat_partition(owner, chat_id), "EDITION")
