"""A session with one MCP server, through the official SDK."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from parley import __version__
from parley.core import limits
from parley.core.outbound import Outbound
from parley.core.schemas import Json
from parley.tools.mcp.failures import CallLost, CallRefused, McpFailure, NotAuthorized
from parley.tools.mcp.transport import GuardedTransport

_CONNECT_SECONDS = 15
_CLOSE_SECONDS = 0.5
_REFUSALS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
_PARLEY = types.Implementation(name="Parley", version=__version__)

for _name in ("mcp", "client", "httpx2"):  # Their logs quote what servers send.
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class Session:
    """The SDK's client lives in a task of its own, because it cancels the task that entered it when it fails."""

    def __init__(self, outbound: Outbound, url: str, headers: Mapping[str, str], mode: str) -> None:
        self._transport = GuardedTransport(outbound)
        self._ready: asyncio.Future[Client | None] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self._holder = asyncio.create_task(self._hold(url, headers, mode))

    async def close(self) -> None:
        self._closing.set()
        await asyncio.wait([self._holder], timeout=_CLOSE_SECONDS)
        self._holder.cancel()

    async def mode(self) -> str:
        version = (await self._client()).protocol_version
        return version if version in MODERN_PROTOCOL_VERSIONS else "legacy"

    async def list_tools(self) -> list[types.Tool]:
        client, cursor = await self._client(), None
        tools: list[types.Tool] = []
        with self._explained(McpFailure("The MCP server did not list its tools.")):
            for _ in range(limits.TOOLS_PER_SERVER):
                page = await client.list_tools(cursor=cursor)
                tools += page.tools
                if not (cursor := page.next_cursor) or len(tools) > limits.TOOLS_PER_SERVER:
                    break
        if cursor or len(tools) > limits.TOOLS_PER_SERVER:
            raise McpFailure(f"The MCP server has more than {limits.TOOLS_PER_SERVER:,} tools, which is the limit.")
        return tools

    async def call(self, name: str, arguments: Json) -> types.CallToolResult:
        client = await self._client()
        with self._explained(CallLost("The MCP server gave no result.")):
            try:
                return await client.call_tool(name, arguments)
            except MCPError as error:
                if error.code in _REFUSALS and self._transport.challenge is None:
                    raise CallRefused("The MCP server refused the tool's name or its arguments.") from None
                raise

    async def _client(self) -> Client:
        await asyncio.wait([self._ready], timeout=_CONNECT_SECONDS)
        with self._explained(McpFailure("The server cannot be reached, or does not speak MCP over streamable HTTP.")):
            if client := self._ready.result():
                return client
            raise ConnectionError

    @contextmanager
    def _explained(self, otherwise: McpFailure) -> Iterator[None]:
        try:
            yield
        except McpFailure:
            raise
        except Exception:
            if self._transport.challenge is not None:
                raise NotAuthorized(self._transport.challenge) from None
            raise self._transport.refusal or otherwise from None

    async def _hold(self, url: str, headers: Mapping[str, str], mode: str) -> None:
        try:
            async with httpx2.AsyncClient(transport=self._transport, headers=dict(headers), trust_env=False) as http:
                streams = streamable_http_client(url, http_client=http, keep_open_on_network_error=True)
                async with Client(
                    streams, mode=mode, client_info=_PARLEY, cache=None, validate_tool_results=False
                ) as client:
                    self._ready.set_result(client)
                    await self._closing.wait()
        except Exception:
            if not self._ready.done():
                self._ready.set_result(None)
