"""Embeddings, which every provider takes in one shape."""

import aiohttp

from parley.compat.gateway import Call, Gateway, Meter
from parley.compat.passthrough import read_whole
from parley.core.schemas import Json
from parley.providers.exchange import TokenCount


async def embed(gateway: Gateway, call: Call, request: Json) -> tuple[bytes, TokenCount]:
    async def read(response: aiohttp.ClientResponse, meter: Meter) -> bytes:
        answer = await read_whole(response, meter, "chat_completions")
        meter.written = 0  # Where the provider gave no count: a vector's digits are not tokens.
        return answer

    return await gateway.send(call, "/embeddings", request, read)
