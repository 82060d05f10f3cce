"""Catches the files that pages give. They never touch the browser's disk, which may be another machine's."""

import asyncio
import re
from base64 import b64decode
from contextlib import suppress

from playwright.async_api import BrowserContext, Download, Error

from parley.browser.fetcher import Fetcher, NotFetched
from parley.browser.journal import File, Journal
from parley.browser.redaction import Redactor
from parley.browser.rules import Call
from parley.core import limits
from parley.tools.tool import ToolFailure

MOST_FILES = 12
MOST_BYTES = 4 * limits.UPLOAD_BYTES
_NAME_CHARACTERS = 120
# A page lets go of a file that it has made as soon as it has clicked on it.
_REMEMBER_BLOBS = """{
  const made = (window[Symbol.for("blobs")] = new Map()), create = URL.createObjectURL;
  URL.createObjectURL = (blob) => { const url = create(blob); made.set(url, blob); return url; };
}"""
_READ_IN_PAGE = """async ([url, most]) => {
  const blob = window[Symbol.for("blobs")].get(url) ?? await (await fetch(url)).blob(), reader = new FileReader();
  reader.readAsDataURL(blob.slice(0, most));
  return new Promise((resolve) => { reader.onloadend = () => resolve(reader.result.split(",").pop()); });
}"""


class Downloads:
    """A file is only offered until the model asks to keep it, so a page cannot put one in the chat by itself."""

    def __init__(self, context: BrowserContext, fetcher: Fetcher, journal: Journal, redact: Redactor) -> None:
        self._context, self._fetcher, self._kept, self._redact = context, fetcher, journal.files, redact
        self.offered: File | None = None
        self._begun: Download | None = None

    async def watch(self) -> None:
        await self._context.add_init_script(_REMEMBER_BLOBS)
        self._context.on("page", lambda page: page.on("download", self._note))

    def offer(self, file: File) -> None:
        name = re.sub(r"[\x00-\x1f/\\]", "_", self._redact(file.name)).strip(". ")
        self.offered = File(name[-_NAME_CHARACTERS:] or "download", file.data)

    async def collect(self) -> None:
        """Get the bytes of a download that the browser began, and was refused."""
        download, self._begun = self._begun, None
        if download is None:
            return
        with suppress(NotFetched, Error, TimeoutError):
            if download.url.startswith(("blob:", "data:")):
                reading = download.page.evaluate(_READ_IN_PAGE, [download.url, limits.UPLOAD_BYTES + 1])
                self.offer(File(download.suggested_filename, b64decode(await asyncio.wait_for(reading, 10))))
            else:
                await self.fetch(download.url, download.page.url)

    async def fetch(self, url: str, referrer: str) -> None:
        call = Call("GET", url, {"referer": referrer.partition("?")[0]}, navigates=True)
        await self._fetcher.admit(call)
        if cookies := await self._context.cookies(url):
            call.headers["cookie"] = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies)
        answer = await self._fetcher.follow(await self._fetcher.fetch(call))
        if answer.status != 200:
            raise self._fetcher.give_up(answer.call, f"was answered with status {answer.status}")
        self.offer(File(answer.file_name, answer.body))

    def keep(self) -> File | None:
        file, self.offered = self.offered, None
        if file is None or file in self._kept:
            return file
        if len(file.data) > limits.UPLOAD_BYTES:
            raise ToolFailure("tool_failed", f"The file is larger than {limits.UPLOAD_BYTES // 2**20} MiB.")
        if len(self._kept) >= MOST_FILES or sum(len(each.data) for each in [*self._kept, file]) > MOST_BYTES:
            raise ToolFailure(
                "tool_failed", f"A task may keep {MOST_FILES} files, of {MOST_BYTES // 2**20} MiB in all."
            )
        self._kept.append(file)
        return file

    def _note(self, download: Download) -> None:
        self._begun = download
