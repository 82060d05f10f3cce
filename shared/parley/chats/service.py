"""Creating, reading and changing chats. Sending and deleting involve runs, and belong to `turns`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import get_args

from parley.backends.store import Store, retrying
from parley.chats.models import Chat, ChatRecord, ChatUpdate, Message, MessageRecord, NewChat, Shelf
from parley.core import clock
from parley.core.errors import NotFound
from parley.core.ids import Place, new_id
from parley.core.model_choice import CheckChoice, revise
from parley.core.schemas import Page

RequireAgent = Callable[[str, str], Awaitable[object]]

_LAST_MESSAGE = 10**10 - 1
_BATCH = 100


class Chats:
    def __init__(self, store: Store, require_agent: RequireAgent, check_choice: CheckChoice) -> None:
        self._store, self._require_agent, self._check_choice = store, require_agent, check_choice

    async def create(self, owner: str, new: NewChat, chat_id: str | None = None) -> ChatRecord:
        """Raises `Conflict` if the owner has a chat with that id already."""
        chat = await self.draft(owner, new, chat_id)
        await self._store.commit(chat)
        return chat

    async def draft(self, owner: str, new: NewChat, chat_id: str | None = None) -> ChatRecord:
        """A checked chat, for the caller to commit.

        An id that the caller chooses is `chat_` and 24 hexadecimal digits. No other chat, even another owner's or a
        deleted one, may have had it: runs are named after their chat, and so are their executions.
        """
        now = clock.now()
        chat = ChatRecord(
            id=chat_id or new_id("chat"),
            owner=owner,
            title=new.title or "",
            agent_id=new.agent_id or "default",
            provider=new.provider,
            model=new.model,
            channel=new.channel,
            label=new.label,
            created_at=now,
            updated_at=now,
        )
        if new.agent_id:
            await self._require_agent(owner, new.agent_id)
        await self._check_choice(owner, chat)
        return chat

    async def get(self, owner: str, chat_id: str) -> ChatRecord:
        return visible(await self._store.get(ChatRecord, ChatRecord.key_of(owner, chat_id)), chat_id)

    async def page(self, owner: str, limit: int, cursor: str | None, shelf: Shelf = "listed") -> Page[Chat]:
        partition = ChatRecord.list_of(owner, shelf)
        return await self._store.index_page(ChatRecord, partition, limit, cursor, descending=True)

    async def every(self, owner: str) -> AsyncIterator[ChatRecord]:
        """Each chat once, archived and unlisted ones too. Oldest first, so that a new message hides none."""
        seen: set[str] = set()
        for shelf in get_args(Shelf):
            cursor: str | None = ""
            while cursor is not None:
                page = await self._store.index_page(ChatRecord, ChatRecord.list_of(owner, shelf), _BATCH, cursor)
                cursor = page.next_cursor
                for chat in page.items:
                    if chat.id not in seen:
                        seen.add(chat.id)
                        yield chat

    async def update(self, owner: str, chat_id: str, update: ChatUpdate) -> ChatRecord:
        async def attempt() -> ChatRecord:
            chat = await self.get(owner, chat_id)
            update.apply_to(chat)
            if "agent_id" in update.model_fields_set:
                await self._require_agent(owner, chat.agent_id)
            if revise(chat, update.model_fields_set):
                await self._check_choice(owner, chat)
            await self._store.commit(chat)
            return chat

        return await retrying(attempt)

    async def messages(self, owner: str, chat_id: str, limit: int, cursor: str | None) -> Page[Message]:
        await self.get(owner, chat_id)
        everything = MessageRecord.key_of(owner, chat_id)
        page = await self._store.page(MessageRecord, everything, limit, cursor, descending=True)
        page.items.reverse()
        return page

    async def transcript(self, chat: ChatRecord, through: int | None = None) -> AsyncIterator[MessageRecord]:
        """The messages that the chat had when it was read, or those up to a number, oldest first."""
        end = chat.message_count if through is None else through
        for start in range(1, end + 1, _BATCH):
            numbers = (start, min(start + _BATCH - 1, end))
            first, last = (MessageRecord.key_of(chat.owner, chat.id, number) for number in numbers)
            for message in await self._store.between(MessageRecord, first, last, limit=_BATCH):
                yield message

    async def message(self, owner: str, message_id: str) -> MessageRecord:
        message = await self._store.get(MessageRecord, MessageRecord.key_of(owner, *Place.of(message_id, "msg")))
        if message is None:
            raise NotFound("message", message_id)
        return message

    async def recent(self, owner: str, chat_id: str, count: int, *, through: int | None = None) -> list[MessageRecord]:
        """The last `count` messages up to the one numbered `through`, oldest first."""
        first, last = (
            MessageRecord.key_of(owner, chat_id, 0),
            MessageRecord.key_of(owner, chat_id, _LAST_MESSAGE if through is None else through),
        )
        return (await self._store.between(MessageRecord, first, last, limit=count, descending=True))[::-1]


def visible(chat: ChatRecord | None, chat_id: str) -> ChatRecord:
    if chat is None or chat.deleted:
        raise NotFound("chat", chat_id)
    return chat
