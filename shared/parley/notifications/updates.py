"""Updates from jobs that run elsewhere. Each job's stage is posted once."""

import hashlib
from contextlib import suppress
from typing import Annotated

from msgspec import json

from parley.backends.due import Due
from parley.backends.records import Record, chat_partition
from parley.backends.store import Store, retrying
from parley.backends.table import Key
from parley.chats.models import MessageRecord
from parley.chats.service import Chats
from parley.core.errors import NotFound
from parley.core.ids import Place
from parley.core.schemas import Input, Name, NotBlank
from parley.turns.engine import Engine
from parley.turns.message import Text


class Update(Input):
    job: Name
    stage: Name
    text: Annotated[Text, NotBlank]


class PostedStage(Record):
    owner: str
    digest: str
    message_id: str

    @staticmethod
    def key_of(owner: str, chat_id: str, digest: str) -> Key:
        return Key(chat_partition(owner, chat_id), f"STAGE#{digest}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, Place.of(self.message_id, "msg").chat_id, self.digest)


class Updates:
    def __init__(self, store: Store, chats: Chats, engine: Engine) -> None:
        self._store, self._chats, self._engine = store, chats, engine

    async def post(self, owner: str, chat_id: str, update: Update) -> tuple[MessageRecord, bool]:
        """The stage's message, and whether it is new. A repeat gets the first one, whatever its own text."""
        digest = hashlib.sha256(json.encode([update.job, update.stage])).hexdigest()

        async def attempt() -> tuple[MessageRecord, bool]:
            chat = await self._chats.get(owner, chat_id)
            if posted := await self._store.get(PostedStage, PostedStage.key_of(owner, chat_id, digest)):
                return await self._chats.message(owner, posted.message_id), False
            message, changes = await self._engine.poster.post(chat, "run_update", update.text)
            await self._engine.commit(PostedStage(owner=owner, digest=digest, message_id=message.id), *changes)
            return message, True

        return await retrying(attempt)

    async def tell_of_wait(self, due: Due) -> None:
        run = await self._engine.runs.find(due.owner, due.target)
        if run and run.approval and run.origin_id:
            delegated = run.kind == "child"
            chat_id = Place.of(run.origin_id, "run").chat_id if delegated else run.chat_id
            kind = "delegated" if delegated else "scheduled"
            text = f"A {kind} task is waiting for you to approve `{run.approval.name}`."
            with suppress(NotFound):
                await self.post(due.owner, chat_id, Update(job=run.id, stage=run.approval.call_id, text=text))
