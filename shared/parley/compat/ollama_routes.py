"""Ollama's API."""

import hashlib
import time
from functools import partial

from fastapi import APIRouter, Request, Response
from msgspec import DecodeError, Struct, json

from parley.compat.bodies import described, for_provider, read_body
from parley.compat.embeddings import embed
from parley.compat.gateway import Gateway, explained
from parley.compat.model_names import named_models, resolve
from parley.compat.replies.ollama import Lines
from parley.compat.replies.rendering import JSON, answer
from parley.compat.translation.from_ollama import ChatRequest, EmbedRequest, GenerateRequest, read_ollama
from parley.compat.translation.shapes import present
from parley.core.access import Caller, Reader, Runner
from parley.core.errors import InvalidRequest
from parley.core.schemas import Json
from parley.providers.failures import ModelFailure

_API_VERSION = "0.12.6"
"""Of the API that is spoken here. Clients compare it before they use tools or structured output."""
_UNDATED = "1970-01-01T00:00:00Z"
_OLLAMAS = described("Ollama's request.")


class _Vector(Struct):
    embedding: list[float]
    index: int = 0


class _Vectors(Struct):
    data: list[_Vector]


def router(gateway: Gateway) -> APIRouter:
    routes = APIRouter(tags=["ollama"])

    @routes.post("/api/chat", **_OLLAMAS)
    async def ollama_chat(request: Request, caller: Runner) -> Response:
        """Chat. It streams unless `stream` is false."""
        return await _reply(gateway, caller, read_ollama(await read_body(request), ChatRequest))

    @routes.post("/v1/generate", name="generate", **_OLLAMAS)
    @routes.post("/api/generate", **_OLLAMAS)
    async def ollama_generate(request: Request, caller: Runner) -> Response:
        """Answer one prompt. It streams unless `stream` is false."""
        return await _reply(gateway, caller, read_ollama(await read_body(request), GenerateRequest))

    @routes.post("/api/embed", **_OLLAMAS)
    async def ollama_embed(request: Request, caller: Runner) -> Response:
        """Embed one text or several."""
        return _json(await _embedded(gateway, caller, read_ollama(await read_body(request), EmbedRequest)))

    @routes.post("/api/embeddings", **_OLLAMAS)
    async def ollama_embed_prompt(request: Request, caller: Runner) -> Response:
        """Embed one `prompt`, in the older shape that many clients still use."""
        embedded = await _embedded(gateway, caller, read_ollama(await read_body(request), EmbedRequest))
        return _json({"embedding": next(iter(embedded["embeddings"]), [])})

    @routes.get("/api/tags")
    async def ollama_tags(caller: Reader) -> Json:
        """The models of your configured providers."""
        found = named_models(await gateway.providers.connections(caller.id))
        return {"models": [_tag(each.name, each.provider) for each in found]}

    @routes.post("/api/show", openapi_extra={"requestBody": _OLLAMAS["openapi_extra"]["requestBody"]})
    async def ollama_show(request: Request, caller: Reader) -> Json:
        """What a model can do."""
        body = await read_body(request)
        if not isinstance(name := body.get("model") or body.get("name"), str):
            raise InvalidRequest("model: name one.")
        with explained():
            found = resolve(await gateway.providers.connections(caller.id), name)
        card, family = found.model, found.connection.id
        can = {"completion": True, "tools": card.tool_calling, "vision": card.image_input, "thinking": card.reasoning}
        embeds = card.id in found.connection.embedding_models
        return {
            **dict.fromkeys(["license", "modelfile", "parameters", "template"], ""),
            "modified_at": _UNDATED,
            "details": _details(family),
            "model_info": present({"general.architecture": family, f"{family}.context_length": card.context_length}),
            "capabilities": ["embedding"] if embeds else [name for name, able in can.items() if able],
        }

    @routes.get("/api/ps")
    async def ollama_running_models(caller: Reader) -> Json:
        """The models in memory, of which Parley has none."""
        return {"models": []}

    @routes.get("/api/version")
    async def ollama_version() -> Json:
        """The version of Ollama's API that Parley speaks. It needs no token."""
        return {"version": _API_VERSION}

    routes.add_api_route("/api/tags", ollama_tags, methods=["HEAD"], include_in_schema=False)
    routes.add_api_route("/api/version", ollama_version, methods=["HEAD"], include_in_schema=False)
    return routes


async def _reply(gateway: Gateway, caller: Caller, asked: ChatRequest | GenerateRequest) -> Response:
    call = await gateway.open(caller, asked.model)
    lines = Lines(asked.model or call.route.model.id, chat=isinstance(asked, ChatRequest))
    request = for_provider(asked.completion(call.route.model))
    if not request["messages"]:
        return _json(lines.loaded())
    return answer(lines, partial(gateway.ask, call, request, "chat_completions"), streamed=asked.stream)


async def _embedded(gateway: Gateway, caller: Caller, asked: EmbedRequest) -> Json:
    call, began_at = await gateway.open(caller, asked.model), time.monotonic_ns()
    if not (given := asked.input or asked.prompt):
        return {"model": asked.model, "embeddings": []}
    request = {"input": [given] if isinstance(given, str) else given, "dimensions": asked.dimensions}
    written, tokens = await embed(gateway, call, present(request) | {"encoding_format": "float"})
    try:
        vectors = sorted(json.decode(written, type=_Vectors).data, key=lambda vector: vector.index)
    except DecodeError:
        raise ModelFailure("provider_stream_malformed", "The provider did not answer with embeddings.") from None
    totals = {"total_duration": time.monotonic_ns() - began_at, "load_duration": 0, "prompt_eval_count": tokens.read}
    return {"model": asked.model, "embeddings": [vector.embedding for vector in vectors], **totals}


def _tag(name: str, provider: str) -> Json:
    digest = hashlib.sha256(name.encode()).hexdigest()
    return {
        "name": name,
        "model": name,
        "modified_at": _UNDATED,
        "size": 0,
        "digest": digest,
        "details": _details(provider),
    }


def _details(family: str) -> Json:
    unknown = dict.fromkeys(["parent_model", "format", "parameter_size", "quantization_level"], "")
    return {**unknown, "family": family, "families": [family]}


def _json(body: Json) -> Response:
    return Response(json.encode(body) + b"\n", media_type=JSON)
