"""The deployment's Twilio account: its settings, the signature on its webhooks, and its Messages API."""

import hmac
from base64 import b64encode
from collections.abc import Sequence
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import urlencode

import aiohttp
from msgspec import DecodeError, json
from yarl import URL

from parley.accounts.vault import Vault
from parley.backends.records import DEPLOYMENT
from parley.backends.store import Store
from parley.backends.table import ANY, Delete
from parley.core.errors import InvalidRequest
from parley.core.outbound import NETWORK_ERRORS, Outbound, read_at_most
from parley.core.schemas import Json
from parley.messaging.models import TwilioAccount, TwilioSettings

LOOKED_BACK = 20
_ANSWER_SECONDS = 10
_PURPOSE = "twilio"
_CLOCK_SKEW = timedelta(seconds=5)


class NotSent(Exception):
    """Twilio certainly does not have the message, and may take it later."""


class Refused(Exception):
    """Twilio will never take the message. The argument is its error code."""


class InDoubt(Exception):
    """The request may have reached Twilio, and no clear answer came back."""


class Twilio:
    def __init__(self, store: Store, vault: Vault, outbound: Outbound, url: str) -> None:
        self._store, self._vault, self._outbound, self._url = store, vault, outbound, url.rstrip("/")

    async def account(self) -> TwilioAccount | None:
        return await self._store.get(TwilioAccount, TwilioAccount.key())

    async def save(self, settings: TwilioSettings) -> None:
        if settings.auth_token:
            token = await self._vault.seal(settings.auth_token.encode(), owner=DEPLOYMENT, purpose=_PURPOSE)
        elif (saved := await self.account()) and saved.account_sid == settings.account_sid:
            token = saved.token
        else:
            raise InvalidRequest("auth_token: give this account's, from Twilio's console.")
        await self._store.commit(TwilioAccount(**dict(settings), token=token, version=ANY))

    async def remove(self) -> None:
        await self._store.commit(Delete(TwilioAccount.key()))

    async def signed(self, account: TwilioAccount, url: str, fields: Sequence[tuple[str, str]], signature: str) -> bool:
        """Twilio signs the URL with its port on some requests, and without on others."""
        token, target = await self._token(account), URL(url, encoded=True)
        bare = target.with_port(None)
        spellings = [f"{bare.origin()}{port}{bare.raw_path_qs}" for port in ("", f":{target.port}")]
        signed = "".join(name + value for name, value in sorted(set(fields)))
        digests = (b64encode(hmac.digest(token, (each + signed).encode(), "sha1")) for each in spellings)
        return any(hmac.compare_digest(digest, signature.encode()) for digest in digests)

    async def send(self, account: TwilioAccount, sender: str, peer: str, text: str) -> str:
        """Gives Twilio's id for the message."""
        form = urlencode({"From": sender, "To": peer, "Body": text}).encode()
        status, answer = await self._call(account, "POST", body=form)
        if status in (401, 429):  # An operator may yet mend the token.
            raise NotSent
        if status >= 500:
            raise InDoubt
        if status >= 300:
            raise Refused(answer.get("code", status))
        return str(answer["sid"])

    async def sent_since(self, account: TwilioAccount, sender: str, peer: str, text: str, since: datetime) -> list[str]:
        """The ids of messages with this text. The API takes no idempotency key, so only its list settles a doubt."""
        query = urlencode({"From": sender, "To": peer, "PageSize": LOOKED_BACK})
        try:
            status, answer = await self._call(account, "GET", query=f"?{query}")
        except NotSent:
            raise InDoubt from None
        if status != 200:
            raise InDoubt
        # A trial account puts a notice in front of each message.
        alike = (each for each in answer["messages"] if each["body"].endswith(text))
        return [each["sid"] for each in alike if parsedate_to_datetime(each["date_created"]) >= since - _CLOCK_SKEW]

    async def _token(self, account: TwilioAccount) -> bytes:
        return await self._vault.open(account.token, owner=DEPLOYMENT, purpose=_PURPOSE)

    async def _call(
        self, account: TwilioAccount, method: str, *, query: str = "", body: bytes | None = None
    ) -> tuple[int, Json]:
        url = f"{self._url}/2010-04-01/Accounts/{account.account_sid}/Messages.json{query}"
        credentials = b64encode(f"{account.account_sid}:".encode() + await self._token(account)).decode()
        headers = {"authorization": f"Basic {credentials}", "content-type": "application/x-www-form-urlencoded"}
        try:
            async with self._outbound.request(
                method, url, headers=headers, body=body, silence_seconds=_ANSWER_SECONDS, vouched=True
            ) as response:
                return response.status, json.decode(await read_at_most(response, 2**20), type=Json)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise NotSent from None
        except (*NETWORK_ERRORS, DecodeError):
            raise InDoubt from None
