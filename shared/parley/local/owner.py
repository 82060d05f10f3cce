"""The owner: the operator whom a local server makes for whoever starts it."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import json

from parley.accounts.api_keys import NewApiKey
from parley.accounts.users import NewUser
from parley.app.services import Services
from parley.backends.local.files import write_durably
from parley.core import clock
from parley.core.errors import NotFound, SetupError, Unauthenticated
from parley.local.contact import FILE, Contact, read_contact
from parley.providers.catalog import ModelCard
from parley.providers.connections import COMPATIBLE, Connection

OWNER_EMAIL = "owner@localhost"
_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "xai": "XAI_API_KEY", "nvidia": "NVIDIA_API_KEY"}
_LINK_KEY = "Sign-in link"
_LINK_SECONDS = 24 * 3600


async def set_up_owner(services: Services, model_url: str | None, models: list[str]) -> str:
    """Make or find the owner, and give them the providers in this process's options and environment."""
    owner, _ = await services.users.add(NewUser(email=OWNER_EMAIL, operator=True))
    ambient = services.providers.ambient
    ambient.owner = owner.id
    if model_url:
        cards = [ModelCard(id=model) for model in models]
        ambient.of_owner.append(Connection.to_server(COMPATIBLE, model_url, cards, "environment"))
    for provider, variable in _KEY_VARIABLES.items():
        if key := os.environ.get(variable, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise SetupError(f"{variable} holds characters that no API key has.")
            vendor = services.providers.catalog[provider]
            ambient.of_owner.append(Connection.to_vendor(provider, vendor, "environment", key))
    return owner.id


async def leave_contact(services: Services, data: Path, owner: str, url: str) -> None:
    """Leave the address and a working key where `parley chat` looks for them."""
    key = None
    if former := read_contact(data):
        with suppress(Unauthenticated):
            await services.api_keys.verify(former.key)
            key = former.key
    write_durably(data / FILE, json.encode(Contact(url, key or await _issue(services, owner, "Terminal"), owner)))


async def sign_in_link(services: Services, owner: str, url: str) -> str:
    """Its key lasts a day or until the next start, and sits in the fragment, which browsers never send."""
    cursor = None
    while True:
        page = await services.api_keys.page(owner, 100, cursor)
        for key in page.items:
            if key.name == _LINK_KEY and key.expires_at:
                with suppress(NotFound):
                    await services.api_keys.revoke(owner, key.id)
        if not (cursor := page.next_cursor):
            return f"{url}/#key={await _issue(services, owner, _LINK_KEY, clock.after(_LINK_SECONDS))}"


async def _issue(services: Services, owner: str, name: str, expires_at: datetime | None = None) -> str:
    return (await services.api_keys.issue(owner, NewApiKey(name=name, scope="admin", expires_at=expires_at))).key
