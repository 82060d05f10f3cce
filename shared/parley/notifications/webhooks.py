"""Announces background messages to a server, signed as the Standard Webhooks specification says.

An announcement holds ids and no text, so the deployment's own webhook shows an operator nobody's chats.
"""

import hmac
import os
from base64 import b64encode
from datetime import datetime, timedelta

from msgspec import json

from parley.accounts.vault import Sealed, Vault
from parley.backends.due import Due
from parley.backends.records import DEPLOYMENT, Record, user_partition
from parley.backends.store import Change, Store
from parley.backends.table import ANY, Delete, Key
from parley.chats.models import ChatRecord, MessageRecord
from parley.chats.service import Chats
from parley.core import clock
from parley.core.errors import NotFound, UrlNotAllowed
from parley.core.ids import Place, jitter
from parley.core.outbound import NETWORK_ERRORS, Outbound
from parley.core.telemetry import log

ANNOUNCE = "announce"
_PURPOSE = "webhook"
_ANSWER_SECONDS = 10
_FIRST_WAIT, _LONGEST_WAIT, _GIVE_UP = timedelta(seconds=5), timedelta(hours=1), timedelta(days=1)


class Webhook(Record):
    owner: str
    url: str
    secret: Sealed

    @staticmethod
    def key_of(owner: str) -> Key:
        return Key(user_partition(owner), "WEBHOOK")

    def table_key(self) -> Key:
        return self.key_of(self.owner)


class Webhooks:
    def __init__(self, store: Store, chats: Chats, vault: Vault, outbound: Outbound) -> None:
        self._store, self._chats, self._vault, self._outbound = store, chats, vault, outbound

    async def get(self, owner: str) -> Webhook | None:
        return await self._store.get(Webhook, Webhook.key_of(owner))

    async def save(self, owner: str, url: str) -> str:
        """Returns a new signing secret."""
        await self._outbound.vet(url)
        secret = os.urandom(32)
        sealed = await self._vault.seal(secret, owner=owner, purpose=_PURPOSE)
        await self._store.commit(Webhook(owner=owner, url=url, secret=sealed, version=ANY))
        return f"whsec_{b64encode(secret).decode()}"

    async def remove(self, owner: str) -> None:
        await self._store.commit(Delete(Webhook.key_of(owner)))

    async def announcements(self, chat: ChatRecord, message: MessageRecord) -> list[Change]:
        if chat.parent_chat_id:  # A child's result is announced when it reaches the parent.
            return []
        hooks = await self._store.get_many(*((Webhook, Webhook.key_of(owner)) for owner in (chat.owner, DEPLOYMENT)))
        return [
            Due(kind=ANNOUNCE, owner=chat.owner, target=f"{message.id}/{hook.owner}", at=clock.now())
            for hook in hooks
            if hook
        ]

    async def deliver(self, due: Due) -> datetime | None:
        message_id, _, hook_owner = due.target.partition("/")
        try:
            hook, message = await self.get(hook_owner), await self._chats.message(due.owner, message_id)
        except NotFound:
            return None
        if hook is None or await self._send(hook, message):
            return None
        age = clock.now() - message.created_at
        if age > _GIVE_UP:
            log("webhook abandoned", message_id=message_id)
            return None
        return clock.now() + min(max(age, _FIRST_WAIT), _LONGEST_WAIT) * jitter()

    async def _send(self, hook: Webhook, message: MessageRecord) -> bool:
        about = {
            "user_id": message.owner,
            "chat_id": Place.of(message.id, "msg").chat_id,
            "message_id": message.id,
            "source": message.source,
        }
        body = json.encode({"type": "message.created", "timestamp": message.created_at, "data": about})
        secret, sent_at = (
            await self._vault.open(hook.secret, owner=hook.owner, purpose=_PURPOSE),
            int(clock.now().timestamp()),
        )
        signature = hmac.digest(secret, f"{message.id}.{sent_at}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": message.id,
            "webhook-timestamp": str(sent_at),
            "webhook-signature": f"v1,{b64encode(signature).decode()}",
        }
        try:
            async with self._outbound.request(
                "POST", hook.url, headers=headers, body=body, silence_seconds=_ANSWER_SECONDS
            ) as answer:
                return 200 <= answer.status < 300
        except (*NETWORK_ERRORS, UrlNotAllowed):
            return False
