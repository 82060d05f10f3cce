"""Makes a task's requests, through the address guard and within the task's rules."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import aiohttp
from yarl import URL

from parley.browser.journal import Journal, Notes
from parley.browser.redaction import Redactor
from parley.browser.rules import Call, Rules
from parley.core import limits
from parley.core.errors import UrlNotAllowed
from parley.core.outbound import NETWORK_ERRORS, Outbound, read_at_most

REQUEST_SECONDS = 30
MOST_REDIRECTS = 15
_AT_ONCE = 12
_REDIRECTS = (301, 302, 303, 307, 308)
_OF_ONE_CONNECTION = {
    *("host", "connection", "keep-alive", "transfer-encoding", "upgrade", "alt-svc"),
    *("content-length", "content-encoding", "accept-encoding"),
}
_OF_ONE_ORIGIN = {"cookie", "authorization"}


class NotFetched(Exception):
    """The task's notes say why."""


@dataclass
class Answer:
    call: Call
    status: int
    headers: dict[str, str]
    body: bytes = field(repr=False)
    cookies: list[str] = field(repr=False)
    """Its Set-Cookie headers."""
    is_attachment: bool
    file_name: str

    @property
    def onward(self) -> Call | None:
        """The request that a redirect asks for, as a browser would make it."""
        if self.status not in _REDIRECTS or "location" not in self.headers:
            return None
        call = replace(self.call, url=str(URL(self.call.url).join(URL(self.headers["location"]))))
        if self.status == 303 or (self.status < 303 and call.method == "POST"):
            call = replace(call, method="GET", body=None, headers=_without(call.headers, {"content-type"}))
        if call.origin != self.call.origin:
            return replace(call, headers=_without(call.headers, _OF_ONE_ORIGIN))
        pairs = [*call.headers.get("cookie", "").split("; "), *(each.partition(";")[0] for each in self.cookies)]
        jar = {pair.partition("=")[0]: pair for pair in pairs if pair}
        return replace(call, headers=call.headers | {"cookie": "; ".join(jar.values())}) if jar else call


class Fetcher:
    def __init__(self, outbound: Outbound, rules: Rules, journal: Journal, redact: Redactor) -> None:
        self._outbound, self.rules, self._journal, self._redact = outbound, rules, journal, redact
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._trouble = Notes("Not loaded")

    def take_trouble(self) -> str:
        """What was blocked or failed since this was last asked."""
        trouble, self._trouble = self._trouble, Notes(self._trouble.heading)
        return str(trouble)

    def block(self, call: Call, reason: str) -> NotFetched:
        line = self._redact(f"{call}, because {reason}")
        self._journal.blocked.add(line, major=call.navigates)
        self._trouble.add(f"Blocked {line}", major=call.navigates)
        return NotFetched()

    def give_up(self, call: Call, reason: str) -> NotFetched:
        if call.navigates:
            self._trouble.add(self._redact(f"{call} {reason}"), major=True)
        return NotFetched()

    async def admit(self, call: Call) -> None:
        if objection := self.rules.objection_to(call):
            raise self.block(call, objection)
        try:
            await self._outbound.vet(call.url)
        except UrlNotAllowed:
            raise self.block(call, "it is not a public HTTPS address") from None

    async def fetch(self, call: Call) -> Answer:
        """One hop."""
        await self.admit(call)
        if call.changes_state and not self.rules.signing_in:
            self._journal.changes.add(self._redact(str(call)), major=call.navigates)
        try:
            async with self._slots, asyncio.timeout(REQUEST_SECONDS):
                return await self._send(call)
        except (*NETWORK_ERRORS, UrlNotAllowed, ValueError):
            raise self.give_up(call, "got no answer") from None

    async def follow(self, answer: Answer) -> Answer:
        """To the end of its redirects. The cookies kept are those of the first origin, to which they will be given."""
        origin, cookies = answer.call.origin, answer.cookies
        for _ in range(MOST_REDIRECTS):
            if (onward := answer.onward) is None:
                return replace(answer, cookies=cookies)
            answer = await self.fetch(onward)
            cookies = [*cookies, *(answer.cookies if onward.origin == origin else ())]
        raise self.give_up(answer.call, "redirects too many times")

    async def _send(self, call: Call) -> Answer:
        headers = _without(call.headers, _OF_ONE_CONNECTION)
        async with self._outbound.request(
            call.method, call.url, headers=headers, body=call.body, silence_seconds=REQUEST_SECONDS
        ) as response:
            body = await read_at_most(response, limits.UPLOAD_BYTES + 1)
        if len(body) > limits.UPLOAD_BYTES:
            raise self.give_up(call, f"is larger than {limits.UPLOAD_BYTES // 2**20} MiB")
        answer = _answer_of(call, response, body)
        for cookie in answer.cookies:
            self._redact.learn_cookie(cookie.partition(";")[0].partition("=")[2])
        return answer


def _answer_of(call: Call, response: aiohttp.ClientResponse, body: bytes) -> Answer:
    headers = {name.lower(): ", ".join(response.headers.getall(name)) for name in response.headers}
    disposition = response.content_disposition
    return Answer(
        call,
        response.status,
        _without(headers, {"set-cookie", *_OF_ONE_CONNECTION}),
        body,
        response.headers.getall("set-cookie", []),
        is_attachment=disposition is not None and disposition.type == "attachment",
        file_name=(disposition and disposition.filename) or response.url.name,
    )


def _without(headers: Mapping[str, str], names: set[str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name not in names}
