"""OpenAI's API."""

from typing import Literal

from fastapi import APIRouter, Request

from parley.compat.bodies import Addressed, described, for_provider, known_in, read_body
from parley.compat.completions import complete
from parley.compat.embeddings import embed
from parley.compat.gateway import Gateway, explained
from parley.compat.loop import AgentLoop
from parley.compat.model_names import named_models, resolve
from parley.compat.replies.rendering import at_once
from parley.compat.responses import respond
from parley.compat.stored_responses import StoredResponses
from parley.core.access import Admin, Reader, Runner
from parley.core.errors import InvalidRequest
from parley.core.schemas import Json, PathId, Schema
from parley.core.streaming import Stream


class ListedModel(Schema):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str


class ModelList(Schema):
    object: Literal["list"] = "list"
    data: list[ListedModel]


def router(gateway: Gateway, loop: AgentLoop, stored: StoredResponses) -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["openai"])

    @routes.post("/chat/completions", **described("OpenAI's request, and the controls that the manual lists."))
    async def create_chat_completion(request: Request, caller: Runner) -> Stream:
        """Chat Completions, with any of your models."""
        return await complete(gateway, loop, caller, await read_body(request))

    @routes.post("/responses", **described("OpenAI's request, and `timeout_s`."))
    async def create_response(request: Request, caller: Runner) -> Stream:
        """Responses, with any of your models. It is stored only with `store: true`."""
        return await respond(gateway, stored, caller, await read_body(request))

    @routes.get("/responses/{response_id}")
    async def get_response(response_id: PathId, caller: Reader) -> Json:
        """Read a stored response."""
        return (await stored.get(caller.id, response_id)).response

    @routes.delete("/responses/{response_id}")
    async def delete_response(response_id: PathId, caller: Admin) -> Json:
        """Delete a stored response."""
        await stored.delete(caller.id, response_id)
        return {"id": response_id, "object": "response.deleted", "deleted": True}

    @routes.post("/embeddings", **described("OpenAI's request, and `timeout_s`."))
    async def create_embeddings(request: Request, caller: Runner) -> Stream:
        """Embeddings, from a vendor's embedding model or any model of your own server."""
        body = await read_body(request)
        asked = known_in(body, Addressed)
        if not (asked.model and body.get("input")):
            raise InvalidRequest("Give a `model` and an `input`.")
        call = await gateway.open(caller, asked.model, asked.timeout_s)

        async def vectors() -> bytes:
            return (await embed(gateway, call, for_provider(body)))[0]

        return at_once(vectors)

    @routes.get("/models")
    async def list_models(caller: Reader) -> ModelList:
        """The models of your configured providers."""
        found = named_models(await gateway.providers.connections(caller.id))
        return ModelList(data=[ListedModel(id=each.name, owned_by=each.provider) for each in found])

    @routes.get("/models/{model:path}")
    async def get_model(model: PathId, caller: Reader) -> ListedModel:
        """Read one."""
        with explained():
            return ListedModel(
                id=model, owned_by=resolve(await gateway.providers.connections(caller.id), model).connection.id
            )

    return routes
