"""What every request to a provider has in common: the key, the address guard, and errors in Parley's words."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp
from msgspec import DecodeError, json

from parley.accounts.vault import Sealed, Vault
from parley.core.outbound import NETWORK_ERRORS, Outbound, read_at_most
from parley.core.sse import EventTooLarge
from parley.providers.connections import Connection, key_purpose
from parley.providers.failures import ModelFailure, failure_of

_ERROR_BYTES = 16 * 1024
_WORDS_CHARACTERS = 1000


class ProviderRequests:
    def __init__(self, outbound: Outbound, vault: Vault, silence_seconds: float) -> None:
        self._outbound, self._vault, self._silence_seconds = outbound, vault, silence_seconds

    @asynccontextmanager
    async def post(
        self,
        connection: Connection,
        url: str,
        body: bytes | aiohttp.FormData,
        *,
        accept: str = "application/json",
        silence_seconds: float = 0,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Gives a 200 response. Any other, and whatever goes wrong in reading it, raises `ModelFailure`."""
        headers = {"accept": accept} | ({"content-type": "application/json"} if isinstance(body, bytes) else {})
        if key := await self._key(connection):
            headers["authorization"] = f"Bearer {key}"
        patience, response = max(silence_seconds, self._silence_seconds), None
        try:
            try:
                async with self._outbound.request(
                    "POST", url, headers=headers, body=body, silence_seconds=patience, vouched=connection.vouched
                ) as response:
                    if response.status != 200:
                        raise await _refusal(response, key)
                    yield response
            except aiohttp.SocketTimeoutError as error:
                raise ModelFailure("provider_timeout") from error
            except NETWORK_ERRORS as error:
                raise ModelFailure("provider_stream_broken" if response else "provider_unreachable") from error
            except (DecodeError, UnicodeError, EventTooLarge) as error:
                raise ModelFailure("provider_stream_malformed") from error
        except ModelFailure as failure:
            if response:
                failure.note_response(response.status, response.headers)
            raise

    async def _key(self, connection: Connection) -> str | None:
        key = connection.api_key
        if isinstance(key, Sealed):
            return (
                await self._vault.open(key, owner=connection.key_owner, purpose=key_purpose(connection.id))
            ).decode()
        return key


async def _refusal(response: aiohttp.ClientResponse, key: str | None) -> ModelFailure:
    wording = (await read_at_most(response, _ERROR_BYTES)).decode(errors="replace")
    failure = failure_of(wording, response.status)
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        words = str(json.decode(wording)["error"]["message"])
        failure.provider_words = (words.replace(key, "[key]") if key else words)[:_WORDS_CHARACTERS]
    return failure
