"""A user's changes to an artifact. The message holds it, so a change survives a reload, a fork and an export."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from pydantic import ValidationError

from parley.artifacts.board import Board
from parley.artifacts.envelope import Artifact
from parley.backends.changes import note_change
from parley.backends.store import Change, Store, retrying
from parley.chats.models import ChatRecord, MessageRecord
from parley.chats.service import Chats
from parley.core.errors import NotFound, ParleyError, WrongState
from parley.core.ids import Place
from parley.core.schemas import Json

_MESSAGES_SEARCHED = 200


class StaleRevision(ParleyError):
    """The artifact has changed since the caller read it."""

    status, code = 409, "stale_revision"

    def __init__(self) -> None:
        super().__init__("This artifact has changed since you read it. Read it again, and redo your change.")


class Keeper(Protocol):
    """The remote agent that owns a chat's artifacts. It has the first word on every change."""

    async def save_state(self, artifact: Artifact, state: Json) -> None: ...

    async def act(self, artifact: Artifact, action: str) -> Json:
        """The fields to merge into the state."""


class Edits:
    def __init__(self, store: Store, chats: Chats, keeper_of: Callable[[ChatRecord], Awaitable[Keeper | None]]) -> None:
        self._store, self._chats, self._keeper_of = store, chats, keeper_of

    async def save_state(self, owner: str, message_id: str, artifact_id: str, revision: int, state: Json) -> Artifact:
        chat, _, _, artifact = await self._find(owner, message_id, artifact_id, revision)
        if keeper := await self._keeper_of(chat):
            await keeper.save_state(artifact, state)
        return await self._replace(owner, message_id, artifact, state)

    async def act(self, owner: str, message_id: str, artifact_id: str, revision: int, action: str) -> Artifact:
        chat, _, _, artifact = await self._find(owner, message_id, artifact_id, revision)
        if action not in artifact.actions or (keeper := await self._keeper_of(chat)) is None:
            raise NotFound("action of this artifact named", action)
        return await self._replace(owner, message_id, artifact, artifact.state | await keeper.act(artifact, action))

    async def board_of_fork(self, original: ChatRecord, copy: ChatRecord) -> list[Change]:
        return await self._rebuilt(copy, original)

    async def fill_board(self, owner: str, chat_id: str) -> None:
        """For a chat that has been imported."""

        async def attempt() -> None:
            chat = await self._store.get(ChatRecord, ChatRecord.key_of(owner, chat_id))
            if chat and not chat.deleted and (changes := await self._rebuilt(chat, chat)):
                await self._store.commit(*changes, chat.unchanged())

        await retrying(attempt)

    async def _rebuilt(self, chat: ChatRecord, source: ChatRecord) -> list[Change]:
        board = await Board.of(self._store, chat.owner, chat.id)
        board.place_all(await self._chats.recent(chat.owner, source.id, _MESSAGES_SEARCHED, through=chat.message_count))
        return [board] if board.placed else []

    async def _replace(self, owner: str, message_id: str, former: Artifact, state: Json) -> Artifact:
        try:
            changed = Artifact.model_validate(former.written() | {"state": state, "revision": former.revision + 1})
        except ValidationError as invalid:
            raise WrongState(f"The artifact's new state is refused: {invalid.errors()[0]['msg']}.") from None

        async def attempt() -> Artifact:
            chat, message, board, _ = await self._find(owner, message_id, former.id, former.revision)
            message.artifacts = [
                changed.written() if each.get("id") == former.id else each for each in message.artifacts
            ]
            board.place(message_id, [changed.written()])
            await self._store.commit(message, board, chat.unchanged(), note_change(owner))
            return changed

        return await retrying(attempt)

    async def _find(
        self, owner: str, message_id: str, artifact_id: str, revision: int
    ) -> tuple[ChatRecord, MessageRecord, Board, Artifact]:
        chat = await self._chats.get(owner, Place.of(message_id, "msg").chat_id)
        board, message = await Board.of(self._store, owner, chat.id), await self._chats.message(owner, message_id)
        found = next((each for each in message.artifacts if each["id"] == artifact_id), None)
        if found is None:
            raise NotFound("artifact", artifact_id)
        if found["revision"] != revision or board.has_later(message_id, artifact_id):
            raise StaleRevision
        return chat, message, board, Artifact.model_construct(**found)  # It was checked as it arrived.
