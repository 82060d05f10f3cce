"""Asks a vendor for one image. It never retries, since a request that seemed to fail may have been billed."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

import aiohttp
from msgspec import Struct, json

from parley.core.events import Usage
from parley.core.limits import IMAGE_SECONDS, UPLOAD_BYTES
from parley.core.outbound import read_at_most
from parley.core.schemas import Json
from parley.images.routing import ImageRoute
from parley.providers.catalog import ImageModel
from parley.providers.failures import ModelFailure
from parley.providers.requests import ProviderRequests

_ANSWER_BYTES = UPLOAD_BYTES * 3 // 2


@dataclass(frozen=True)
class Reference:
    mime_type: str
    data: bytes


class _Picture(Struct):
    b64_json: bytes = b""
    base64: bytes | None = None
    finishReason: str | None = None  # noqa: N815


class _InputDetails(Struct):
    image_tokens: int = 0


class _Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_details: _InputDetails | None = None


class _Answer(Struct):
    data: list[_Picture] = []
    artifacts: list[_Picture] = []
    usage: _Usage | None = None


async def make_image(
    requests: ProviderRequests, route: ImageRoute, prompt: str, references: Sequence[Reference]
) -> tuple[bytes, Usage]:
    connection, model = route.connection, route.model
    url, body = {"openai": _openai, "xai": _xai, "nvidia": _nvidia}[model.api](route, prompt, references)
    try:
        encoded = body if isinstance(body, aiohttp.FormData) else json.encode(body)
        async with requests.post(connection, url, encoded, silence_seconds=IMAGE_SECONDS) as response:
            answer = json.decode(await read_at_most(response, _ANSWER_BYTES), type=_Answer)
        picture = next(iter(answer.data + answer.artifacts), _Picture())
        if picture.finishReason == "CONTENT_FILTERED":
            raise ModelFailure("content_filtered")
        if not (data := picture.b64_json or picture.base64):
            raise ModelFailure("empty_reply")
    except ModelFailure as failure:
        failure.explain(connection.name, model.id)
        raise
    return data, _priced(answer.usage or _Usage(), model)


def _openai(route: ImageRoute, prompt: str, references: Sequence[Reference]) -> tuple[str, Json | aiohttp.FormData]:
    fields = {"model": route.model.id, "prompt": prompt}
    if not references:
        return route.connection.address("/images/generations"), fields
    form = aiohttp.FormData(fields, quote_fields=False)
    for number, image in enumerate(references, 1):
        name = f"reference-{number}.{image.mime_type.removeprefix('image/')}"
        form.add_field("image[]", image.data, content_type=image.mime_type, filename=name)
    return route.connection.address("/images/edits"), form


def _xai(route: ImageRoute, prompt: str, references: Sequence[Reference]) -> tuple[str, Json | aiohttp.FormData]:
    body: Json = {"model": route.model.id, "prompt": prompt, "response_format": "b64_json"}
    if not references:
        return route.connection.address("/images/generations"), body
    images = [
        {"type": "image_url", "url": f"data:{each.mime_type};base64,{b64encode(each.data).decode()}"}
        for each in references
    ]
    return route.connection.address("/images/edits"), body | (
        {"images": images} if images[1:] else {"image": images[0]}
    )


def _nvidia(route: ImageRoute, prompt: str, _: Sequence[Reference]) -> tuple[str, Json | aiohttp.FormData]:
    """It refuses any field that it does not know, `model` included."""
    body = {"prompt": prompt, "width": 1024, "height": 1024, "steps": 4, "seed": 0}
    vendor, path = route.connection.vendor, f"/genai/{route.model.id}"
    return vendor.image_url + path if vendor and vendor.image_url else route.connection.address(path), body


def _priced(usage: _Usage, model: ImageModel) -> Usage:
    seen = usage.input_tokens_details.image_tokens if usage.input_tokens_details else 0
    by_token = (
        (usage.input_tokens - seen) * (model.input_price or 0)
        + seen * (model.image_input_price or 0)
        + usage.output_tokens * (model.output_price or 0)
    )
    cost = round(by_token + (model.price_per_image or 0) * 1e6)
    return Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens, cost_micros=cost)
