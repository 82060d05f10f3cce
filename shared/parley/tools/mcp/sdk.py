"""Imports the parts that need the MCP SDK, off the event loop: it takes almost half a second."""

import asyncio
from importlib import import_module

_MODULES = ("parley.tools.mcp.session", "parley.tools.mcp.oauth", "parley.tools.validation")
_loaded = False


async def load_sdk() -> None:
    global _loaded
    if not _loaded:
        await asyncio.to_thread(lambda: [import_module(name) for name in _MODULES])
        _loaded = True
