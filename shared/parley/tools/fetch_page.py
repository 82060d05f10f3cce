"""The tool that reads a web page, behind the address guard."""

import asyncio

import aiohttp
from yarl import URL

from parley.core.errors import UrlNotAllowed
from parley.core.outbound import NETWORK_ERRORS, Outbound, read_at_most
from parley.core.schemas import Json
from parley.tools.tool import Tool, ToolFailure, ToolOutput, ToolScope, arguments, text

_PAGE_BYTES = 4 * 2**20
_REDIRECTS = 5
_SILENCE_SECONDS = 20
_HEADERS = {"accept": "text/html, text/plain;q=0.9, */*;q=0.1"}


def fetch_page_tool(outbound: Outbound) -> Tool:
    async def fetch(scope: ToolScope, given: Json) -> ToolOutput:
        try:
            return ToolOutput(await _fetch(outbound, given["url"]))
        except UrlNotAllowed as refusal:
            raise ToolFailure(refusal.code, refusal.message) from None
        except (*NETWORK_ERRORS, ValueError, LookupError):
            raise ToolFailure("tool_failed", "The page could not be fetched.") from None

    async def was_made_up(scope: ToolScope, given: Json) -> bool:
        """A page can talk a model into putting the chat's text in a URL, and fetching it would hand that text over."""
        return not await scope.was_given(given["url"])

    parameters = arguments({"url": text("An https:// address, exactly as the user or a search result gave it.")})
    return Tool(
        "fetch_page",
        "Read a public web page as text.",
        parameters,
        fetch,
        read_only=True,
        needs_no_chat=True,
        is_risky=was_made_up,
    )


async def _fetch(outbound: Outbound, url: str) -> str:
    for _ in range(_REDIRECTS + 1):  # Each hop is a request of its own, so each passes the guard.
        async with outbound.request("GET", url, headers=_HEADERS, silence_seconds=_SILENCE_SECONDS) as response:
            if response.status in (301, 302, 303, 307, 308):
                url = str(response.url.join(URL(response.headers["location"])))
            elif response.status == 200:
                return f"Text of {url}\n\n{await _text_of(response)}"
            else:
                raise ToolFailure("tool_failed", f"The page answered with status {response.status}.")
    raise ToolFailure("tool_failed", "The page redirects too many times.")


async def _text_of(response: aiohttp.ClientResponse) -> str:
    kind = response.content_type
    if not (kind.startswith("text/") or kind.endswith(("json", "xml"))):
        raise ToolFailure("tool_failed", "That address holds a file that is not text, which cannot be read.")
    body = await read_at_most(response, _PAGE_BYTES)
    if "html" not in kind:
        return body.decode(response.charset or "utf-8", errors="replace")
    from parley.tools.readable import readable_text  # The parser is large, and most turns never need it.

    html = body.decode(response.charset, errors="replace") if response.charset else body
    return await asyncio.to_thread(readable_text, html, str(response.url))
