"""Stands between a browser and the network. The browser has none of its own, so what misses this gate goes nowhere."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from weakref import WeakSet

from playwright.async_api import BrowserContext, Error, Page, ProxySettings, Route, WebSocketRoute
from yarl import URL

from parley.browser.fetcher import MOST_REDIRECTS, REQUEST_SECONDS, Answer, Fetcher, NotFetched
from parley.browser.journal import File
from parley.browser.rules import Call
from parley.core.telemetry import log_failure

NOWHERE: ProxySettings = {"server": "http://no-network.invalid"}
STOPOVER_TITLE = "Redirecting (Parley)"
_NO_PEER_CONNECTIONS = "delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection;"
_OF_NO_USE = ("image", "media", "font", "eventsource")
_SHOWN_TYPES = ("text/html", "text/plain", "application/xhtml+xml", "application/json", "text/xml", "application/xml")
_ALLOW_ORIGIN = "access-control-allow-origin"
_QUIET_SECONDS = 0.2
_BUSY_SECONDS = 4
_EXPECTED_SECONDS = 4


class Gate:
    def __init__(self, fetcher: Fetcher, offer: Callable[[File], None]) -> None:
        self._fetcher, self._offer = fetcher, offer
        self._in_flight: dict[asyncio.Task[None], bool] = {}
        """Whether each navigates."""
        self._begun, self._redirects, self._expected_until = 0, 0, 0.0
        self._watched = WeakSet[Page]()
        self._closed = False

    async def guard(self, context: BrowserContext) -> None:
        await context.add_init_script(_NO_PEER_CONNECTIONS)
        await context.route("**/*", self._serve)
        await context.route_web_socket(lambda _: True, self._refuse_socket)

    async def watch(self, page: Page) -> None:
        """Playwright tells of a popup only once it has loaded, which is too late to wait for it."""
        if page not in self._watched:
            self._watched.add(page)
            protocol = await page.context.new_cdp_session(page)
            protocol.on("Page.windowOpen", lambda _: self._expect_navigation())
            await protocol.send("Page.enable")

    async def quiet(self) -> None:
        """Wait for the page to stop asking. One that never stops is waited for only while it navigates."""
        began, seen = time.monotonic(), None
        while (busy := self._in_flight or time.monotonic() < self._expected_until) or seen != self._begun:
            if time.monotonic() - began > (REQUEST_SECONDS if any(self._in_flight.values()) else _BUSY_SECONDS):
                return
            seen = None if busy else self._begun
            await asyncio.sleep(_QUIET_SECONDS / 10 if busy else _QUIET_SECONDS)

    async def close(self) -> None:
        self._closed = True
        for task in self._in_flight:
            task.cancel()
        await asyncio.gather(*self._in_flight, return_exceptions=True)

    async def _serve(self, route: Route) -> None:
        """In a task of our own, so that closing can stop it without disturbing Playwright."""
        if not self._closed and route.request.resource_type not in _OF_NO_USE:
            task = asyncio.create_task(self._answer(route))
            self._in_flight[task] = route.request.is_navigation_request()
            self._begun += 1
            task.add_done_callback(self._in_flight.pop)
            (failure,) = await asyncio.gather(task, return_exceptions=True)
            if failure is None:
                return
            if not isinstance(failure, NotFetched | Error | ValueError | asyncio.CancelledError):
                log_failure("browser request failed", failure)
        with suppress(Error):
            await route.abort("aborted")  # Any other reason would replace the page with an error page.

    async def _answer(self, route: Route) -> None:
        request, navigates = route.request, route.request.is_navigation_request()
        call = Call(request.method, request.url, await request.all_headers(), request.post_data_buffer, navigates)
        await (self._navigate(route, call) if navigates else self._load(route, call))

    async def _load(self, route: Route, call: Call) -> None:
        answer = await self._fetcher.follow(await self._fetcher.fetch(call))
        # The browser sees no redirect, and so cannot tell that it is about to read another origin's answer.
        crossed = answer.call.origin != call.origin and route.request.resource_type in ("fetch", "xhr")
        if crossed and answer.headers.get(_ALLOW_ORIGIN) not in ("*", call.headers.get("origin", call.origin)):
            raise NotFetched
        await _fulfill(route, answer)

    async def _navigate(self, route: Route, call: Call) -> None:
        self._expected_until = 0
        answer = await self._fetcher.fetch(call)
        if (onward := answer.onward) and onward.changes_state:  # A page cannot ask for a body to be sent again.
            if onward.origin != call.origin:
                raise self._fetcher.block(onward, "a form may not be redirected to another origin")
            answer = await self._fetcher.fetch(onward)
            onward = answer.onward
        self._redirects = self._redirects + 1 if onward else 0
        if onward:
            await self._redirect(route, answer, onward)
        elif _is_file(answer):
            self._offer(File(answer.file_name, answer.body))
            await _fulfill(route, _nothing(answer))
        else:
            await _fulfill(route, answer)

    async def _redirect(self, route: Route, answer: Answer, onward: Call) -> None:
        """Playwright lets a real redirect's next hop pass unseen. So the browser gets a page that moves on."""
        try:
            if self._redirects > MOST_REDIRECTS or onward.changes_state:
                self._redirects = 0
                raise self._fetcher.give_up(onward, "redirects too many times")
            await self._fetcher.admit(onward)
        except NotFetched:
            return await _fulfill(route, _nothing(answer))
        self._expect_navigation()
        return await _fulfill(route, _stopover(answer, URL(onward.url)))

    def _expect_navigation(self) -> None:
        """The task is not quiet until it has begun."""
        self._expected_until = time.monotonic() + _EXPECTED_SECONDS

    async def _refuse_socket(self, socket: WebSocketRoute) -> None:
        self._fetcher.block(Call("WebSocket", socket.url), "tasks have no WebSockets")
        with suppress(Error):
            await socket.close()


def _is_file(answer: Answer) -> bool:
    kind = answer.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
    return answer.status == 200 and (answer.is_attachment or kind not in _SHOWN_TYPES)


def _nothing(answer: Answer) -> Answer:
    """It sets the cookies, and leaves the page as it is."""
    return replace(answer, status=204, headers={}, body=b"")


def _stopover(answer: Answer, target: URL) -> Answer:
    if target.with_fragment(None) == URL(answer.call.url):
        target = target.with_fragment(None)  # Otherwise the browser would only scroll.
    literal = json.dumps(str(target)).replace("<", "\\u003c")
    page = f"<title>{STOPOVER_TITLE}</title><script>location.replace({literal})</script>"
    return replace(answer, status=200, headers={"content-type": "text/html"}, body=page.encode())


async def _fulfill(route: Route, answer: Answer) -> None:
    # Where a site allows no other origin to read an answer, Playwright would say that it does.
    headers = {_ALLOW_ORIGIN: "https://nobody.invalid", **answer.headers}
    if answer.cookies:
        headers["set-cookie"] = "\n".join(answer.cookies)
    await route.fulfill(status=answer.status, headers=headers, body=answer.body)
