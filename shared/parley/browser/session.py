"""One task's live browser, and what the page tools do with it."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

from playwright.async_api import BrowserContext, Dialog, Error, Locator, Page, async_playwright

from parley.browser.downloads import Downloads
from parley.browser.fetcher import Fetcher, NotFetched
from parley.browser.gate import NOWHERE, STOPOVER_TITLE, Gate
from parley.browser.journal import Journal, paragraphs
from parley.browser.redaction import Redactor
from parley.browser.request import Request
from parley.browser.rules import Call, Rules
from parley.browser.sign_in import sign_in
from parley.browser.sources import Source
from parley.core.outbound import Outbound
from parley.core.schemas import Json
from parley.tools.tool import ToolFailure, ToolOutput

PART_CHARACTERS = 16_000
_ACTION_MS = 8000
_LOADING_MS = 35_000
_STEP_SECONDS = 100
_MOST_TABS = 5
_SHOWN_CHARACTERS = 200
_NO_PAGE = ("about:blank", "chrome-error:")


@asynccontextmanager
async def open_session(source: Source, outbound: Outbound, request: Request) -> AsyncIterator["Session"]:
    async with async_playwright() as playwright, source.connect(playwright) as browser:
        saved = cast(Any, request.account and request.account.session)
        async with await browser.new_context(
            proxy=NOWHERE, storage_state=saved, service_workers="block", accept_downloads=False
        ) as context:
            session = Session(context, outbound, request)
            await session.begin()
            try:
                yield session
            finally:
                await session.gate.close()


class Session:
    def __init__(self, context: BrowserContext, outbound: Outbound, request: Request) -> None:
        account = request.account
        self._context, self._start_url, self._login = context, request.start_url, account.login if account else None
        self._redact, self.journal = Redactor(), Journal()
        self._rules = Rules(request.read_only, account.profile.origins if account else None)
        if self._login:
            self._redact.learn_login(self._login.username, self._login.password)
            self._rules.password = self._login.password
        if account and account.session:
            self._redact.learn_session(account.session)
        self._fetcher = Fetcher(outbound, self._rules, self.journal, self._redact)
        self._downloads = Downloads(context, self._fetcher, self.journal, self._redact)
        self.gate = Gate(self._fetcher, self._downloads.offer)
        self._tree, self._part, self._login_sent = "", 1, False

    async def begin(self) -> None:
        self._context.set_default_timeout(_ACTION_MS)
        self._context.set_default_navigation_timeout(_LOADING_MS)
        self._context.on("dialog", _accept)
        await self.gate.guard(self._context)
        await self._downloads.watch()
        await self._context.new_page()

    async def state(self) -> Json | None:
        """The cookies and local storage, unless the browser has gone or hangs."""
        with suppress(Error, TimeoutError):
            return dict(await asyncio.wait_for(self._context.storage_state(), _ACTION_MS / 1000))
        return None

    async def step(self, action: Awaitable[str]) -> ToolOutput:
        """Everything that a page says leaves through here, and so through the redactor."""
        self._part, offered = 1, self._downloads.offered
        try:
            async with asyncio.timeout(_STEP_SECONDS):
                done = await action
                view = await self._view()
        except (ToolFailure, NotFetched, Error, TimeoutError, ValueError) as failure:
            reason = self._redact(paragraphs(_explained(failure), self._fetcher.take_trouble()))
            self.journal.steps.append(f"Failed: {_in_one_line(reason)}")
            raise ToolFailure("tool_failed", reason) from None
        done, trouble, file = self._redact(done), self._fetcher.take_trouble(), self._downloads.offered
        self.journal.steps.append(_in_one_line(paragraphs(done, trouble)))
        note = f"That gave the file {file.name}. To keep it, call download." if file and file is not offered else ""
        return ToolOutput(paragraphs(f"{done}.", note, trouble), view=view)

    async def open(self, url: str | None = None) -> str:
        await self._go_to(url or self._start_url)
        return f"Opened {url or self._start_url}"

    async def read(self, part: int = 1) -> str:
        await self._settle()
        self._part = int(part)
        return "Read the page" if part == 1 else f"Read part {part} of the page"

    async def click(self, ref: str) -> str:
        await (await self._element(ref)).click(no_wait_after=True)
        await self._settle()
        return f"Clicked {self._name_of(ref)}"

    async def type(self, ref: str, text: str, submit: bool = False) -> str:
        element = await self._element(ref)
        await element.fill(text)
        if submit:
            await element.press("Enter", no_wait_after=True)
        await self._settle()
        return f"Typed into {self._name_of(ref)}{' and pressed Enter' * submit}"

    async def select(self, ref: str, option: str) -> str:
        await (await self._element(ref)).select_option(option)
        await self._settle()
        return f"Chose {option} in {self._name_of(ref)}"

    async def scroll(self, direction: str) -> str:
        page = await self._page()
        await page.mouse.move(640, 360)
        await page.mouse.wheel(0, 3000 if direction == "down" else -3000)
        await self._settle()
        return f"Scrolled {direction}"

    async def sign_in(self) -> str:
        assert self._login is not None
        if self._login_sent:  # Sites lock an account after a few wrong tries.
            raise ToolFailure("tool_failed", "The saved login is tried only once in a task.")
        self._rules.signing_in = True
        try:
            await self._go_to(self._login.sign_in_url)
            self._login_sent = True
            self._login_sent = await sign_in(await self._page(), self._login, self._settle)
        finally:
            self._rules.signing_in = False
        return (
            "Signed in" if self._login_sent else "The sign-in page asked for no login, and may have a session already"
        )

    async def download(self, ref: str | None = None, url: str | None = None) -> str:
        if ref or url:
            self._downloads.offered = None
        if ref:
            await self.click(ref)
        elif url:
            await self._downloads.fetch(url, self._start_url)
        if (file := self._downloads.keep()) is None:
            raise ToolFailure("tool_failed", "That gave no file. Read the page, which may have changed.")
        return f"Downloaded {file.name} ({len(file.data):,} bytes)"

    async def _page(self) -> Page:
        """The newest tab, as a person would have it in front."""
        page = self._context.pages[-1] if self._context.pages else await self._context.new_page()
        await self.gate.watch(page)
        return page

    async def _go_to(self, url: str) -> None:
        await self._fetcher.admit(Call("GET", url, navigates=True))  # A file: or chrome: URL would never meet the gate.
        page, offered = await self._page(), self._downloads.offered
        try:
            await page.goto(url, wait_until="commit")
        except Error:
            if self._downloads.offered is offered:
                raise NotFetched from None
        await self._settle()

    async def _settle(self) -> None:
        await self.gate.quiet()
        with suppress(Error):  # What has loaded so far may well be enough.
            await (await self._page()).wait_for_load_state(timeout=_ACTION_MS)
        await self.gate.quiet()
        await self._downloads.collect()
        for popup in self._context.pages[1:]:
            if popup.url.startswith(_NO_PAGE) or await _is_stranded(popup):
                await popup.close()
        for oldest in self._context.pages[:-_MOST_TABS]:
            await oldest.close()
        page = await self._page()
        if await _is_stranded(page):
            await page.go_back(wait_until="commit")
            await self.gate.quiet()

    async def _element(self, ref: str) -> Locator:
        element = (await self._page()).locator(f"aria-ref={ref}")
        if f"[ref={ref}]" not in self._tree or not await element.count():
            raise ToolFailure("tool_failed", f"The page has no {ref}. Read it again.")
        return element

    def _name_of(self, ref: str) -> str:
        line = next(line for line in self._tree.splitlines() if f"[ref={ref}]" in line)
        return re.sub(r"( \[[\w=-]+\])*$", "", line.partition(f" [ref={ref}]")[0].lstrip(" -'"))[:_SHOWN_CHARACTERS]

    async def _view(self) -> str:
        page = await self._page()
        tree, title = await page.aria_snapshot(mode="ai"), await page.title()
        for cookie in await self._context.cookies():
            self._redact.learn_cookie(cookie["value"])
        if self._rules.origins and (state := await self.state()):
            self._redact.learn_session(state)
        self._tree = await asyncio.to_thread(self._redact, tree.replace(" [cursor=pointer]", ""))
        parts = max(1, -(-len(self._tree) // PART_CHARACTERS))
        part = min(self._part, parts)
        heading = f"Page: {self._redact(title)[:_SHOWN_CHARACTERS]}\nURL: {self._redact(page.url)[:2000]}"
        shown = self._tree[(part - 1) * PART_CHARACTERS : part * PART_CHARACTERS]
        return paragraphs(heading, f"Part {part} of {parts}. Ask read for another." * (parts > 1), shown)


async def _accept(dialog: Dialog) -> None:
    """The rules, and not a page's "Are you sure?", decide what may be sent."""
    with suppress(Error):
        await dialog.accept()


async def _is_stranded(page: Page) -> bool:
    """Whether a redirect led to a file, or to nothing, and so left the tab on the gate's own page."""
    with suppress(Error):
        return await page.title() == STOPOVER_TITLE
    return False


def _explained(failure: Exception) -> str:
    if isinstance(failure, Error):  # Its later lines quote the call, and what was typed with it.
        return f"The browser could not do that. {failure.message.splitlines()[0]}"
    if isinstance(failure, ToolFailure):
        return failure.message
    return "The page has stopped answering." if isinstance(failure, TimeoutError) else "That could not be loaded."


def _in_one_line(text: str) -> str:
    return text.replace("\n\nNot loaded:\n- ", " · ").replace("\n- ", " · ")[: 3 * _SHOWN_CHARACTERS]
