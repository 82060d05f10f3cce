"""What a browser gets at the root."""

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse

from parley.app.services import Services


def add_page(app: FastAPI, services: Services) -> None:
    @app.get("/", include_in_schema=False)
    async def greet() -> PlainTextResponse:
        return PlainTextResponse("Parley is running. Chat with `parley chat`, or see /openapi.json for the API.\n")
