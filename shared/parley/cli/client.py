"""Talks to a Parley server, as any client would."""

import asyncio
import io
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote, urljoin

import aiohttp
from msgspec import DecodeError, json

from parley.core.errors import SetupError
from parley.core.sse import SseParser
from parley.local.contact import read_contact

_SILENCE_SECONDS = 45
_RECONNECT_WAITS = (0.2, 1, 2, 4, 8)


class Refused(SetupError):
    """The server answered with an error."""


class Unreachable(SetupError):
    pass


class RunEvent(NamedTuple):
    kind: str
    run_id: str
    payload: dict[str, Any]


class Client:
    def __init__(self, url: str, key: str) -> None:
        self.url, self._key = url.rstrip("/"), key.strip()

    @classmethod
    def locate(cls, url: str | None, key: str | None, data: Path) -> Self:
        contact = read_contact(data)
        if contact and (url is None or url.rstrip("/") == contact.url):  # The owner's key goes to no other server.
            return cls(contact.url, key or contact.key)
        if url and key:
            return cls(url, key)
        if url:
            raise SetupError(f"Give an API key for {url}, with --key or PARLEY_KEY.")
        raise SetupError("No local server was found. Start one with `parley serve`, or give --url and --key.")

    async def __aenter__(self) -> Self:
        timeout = aiohttp.ClientTimeout(connect=10, sock_read=_SILENCE_SECONDS)
        self._http = aiohttp.ClientSession(headers={"authorization": f"Bearer {self._key}"}, timeout=timeout)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.close()

    async def call(self, method: str, *path: str, body: object = None, **query: str | int) -> Any:
        with self._reaching():
            async with self._http.request(method, self._address(path), json=body, params=query) as response:
                await self._require_success(response)
                return json.decode(await response.read() or b"null")

    async def send(self, chat_id: str, message: dict[str, Any]) -> AsyncIterator[RunEvent]:
        """The message must have a `client_turn_id`, since it is sent again if no answer arrives."""
        async for event in self._events(("chats", chat_id, "messages", "stream"), message):
            yield event

    async def upload(self, chat_id: str, image: bytes) -> dict[str, Any]:
        """By direct upload, which takes the full size on every backend."""
        uploads = ("chats", chat_id, "attachments", "uploads")
        grant = await self.call("POST", *uploads, body={"client_source": "terminal"})
        await self.post_file(grant, image)
        return dict(await self.call("POST", *uploads, grant["id"], "complete"))

    async def post_file(self, grant: dict[str, Any], data: bytes) -> None:
        form = aiohttp.FormData(grant["fields"], quote_fields=False)
        form.add_field("file", io.BytesIO(data), filename="file")
        with self._reaching():  # Outside our session, because the key is not for the bucket.
            async with aiohttp.request("POST", urljoin(self.url, grant["url"]), data=form) as response:
                if not response.ok:
                    raise Refused(f"The upload was refused with status {response.status}.")

    async def download(self, chat_id: str, attachment_id: str) -> bytes:
        return await self.read("chats", chat_id, "attachments", attachment_id, "content")

    async def read(self, *path: str, **query: str | int) -> bytes:
        with self._reaching():
            async with self._http.get(self._address(path), params=query) as response:
                await self._require_success(response)
                return await response.read()

    async def follow(self, run_id: str) -> AsyncIterator[RunEvent]:
        async for event in self._events(("runs", run_id, "events"), None):
            yield event

    async def _events(self, path: tuple[str, ...], body: object) -> AsyncIterator[RunEvent]:
        """Goes on from the last event after a broken connection."""
        headers: dict[str, str] = {}
        waits = iter(_RECONNECT_WAITS)
        while True:
            try:
                async for cursor, event in self._stream(path, body, headers):
                    yield event
                    if event.kind in ("run_completed", "run_failed", "run_cancelled"):
                        return
                    path, body, headers = ("runs", event.run_id, "events"), None, {"last-event-id": cursor}
                    waits = iter(_RECONNECT_WAITS)
            except Unreachable:
                pass
            if (wait := next(waits, None)) is None:
                raise Unreachable(f"The connection to {self.url} was lost. What was saved is in the chat.")
            await asyncio.sleep(wait)

    async def _stream(
        self, path: tuple[str, ...], body: object, headers: dict[str, str]
    ) -> AsyncIterator[tuple[str, RunEvent]]:
        method, parser = "POST" if body else "GET", SseParser()
        with self._reaching():
            async with self._http.request(method, self._address(path), json=body, headers=headers) as response:
                await self._require_success(response)
                async for received in response.content.iter_any():
                    # A line at a time, so that `last_id` is the id of the event in hand.
                    for line in received.splitlines(keepends=True):
                        for data in parser.feed(line):
                            yield parser.last_id.decode(), RunEvent(**json.decode(data))

    def _address(self, path: tuple[str, ...]) -> str:
        return "/".join([self.url, "api", *(quote(part, safe="") for part in path)])

    async def _require_success(self, response: aiohttp.ClientResponse) -> None:
        if not response.ok:
            try:
                raise Refused(json.decode(await response.read())["error"]["message"])
            except (DecodeError, KeyError, TypeError):
                raise Unreachable(f"{self.url} answered {response.status}, and not as Parley does.") from None

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, TimeoutError, DecodeError) as error:
            raise Unreachable(f"Cannot reach Parley at {self.url}. Is it running?") from error
