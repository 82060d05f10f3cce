"""Responses that a client asked to have stored. Parley keeps them itself, so they work with every provider."""

from parley.backends.due import Due
from parley.backends.records import Record, user_partition
from parley.backends.store import Store
from parley.backends.table import ANY, Key
from parley.compat.translation.to_completions import input_items
from parley.core import clock, limits
from parley.core.errors import NotFound
from parley.core.schemas import Json
from parley.providers.responses import can_be_replayed

FORGET_RESPONSE = "forget_response"

_KEPT_SECONDS = 30 * 24 * 3600


class StoredResponse(Record):
    owner: str
    id: str
    input: list[object]
    response: Json

    @staticmethod
    def key_of(owner: str, response_id: str) -> Key:
        return Key(user_partition(owner), f"RESPONSE#{response_id[: limits.NAME_CHARACTERS]}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.id)


class StoredResponses:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def stateless(self, owner: str, body: Json) -> Json:
        """The request as its provider gets it, with the conversation so far written out."""
        request = {name: value for name, value in body.items() if name != "previous_response_id"} | {"store": False}
        if previous_id := body.get("previous_response_id"):
            previous = await self.get(owner, str(previous_id))
            answer = filter(can_be_replayed, previous.response.get("output") or ())
            request["input"] = [*previous.input, *answer, *input_items(body)]
        return request

    async def keep(self, owner: str, request: Json, response: Json) -> None:
        stored = StoredResponse(
            owner=owner, id=str(response.get("id")), input=input_items(request), response=response, version=ANY
        )
        target = stored.id[: limits.NAME_CHARACTERS]
        await self._store.commit(
            stored, Due(kind=FORGET_RESPONSE, owner=owner, target=target, at=clock.after(_KEPT_SECONDS))
        )

    async def get(self, owner: str, response_id: str) -> StoredResponse:
        stored = await self._store.get(StoredResponse, StoredResponse.key_of(owner, response_id))
        if stored is None:
            missing = NotFound("stored response", response_id[: limits.NAME_CHARACTERS])
            missing.message += " One is kept only if its request had `store: true`, and then for 30 days."
            raise missing
        return stored

    async def delete(self, owner: str, response_id: str) -> None:
        await self._store.commit((await self.get(owner, response_id)).removal())

    async def forget(self, due: Due) -> None:
        if stored := await self._store.get(StoredResponse, StoredResponse.key_of(due.owner, due.target)):
            await self._store.commit(stored.removal())
