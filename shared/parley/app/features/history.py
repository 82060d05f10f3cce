"""Wires forks, share links, import, export and account deletion."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from fastapi import APIRouter

from parley.app.features import account_sections
from parley.chats.models import Role
from parley.core.schemas import Json
from parley.history.arrivals import Arrivals
from parley.history.documents import Documents
from parley.history.erasure import ERASE_ACCOUNT, Erasure
from parley.history.exports import ExportRecord, Exports
from parley.history.filling import DISCARD_UNFINISHED, discard_unfinished
from parley.history.forks import Forks
from parley.history.imports import ImportRecord, Imports
from parley.history.sections import AccountSection
from parley.remote.protocol import choice_or_none

if TYPE_CHECKING:
    from parley.app.services import Services


@dataclass(frozen=True)
class History:
    """Where other features hook in: `forks.hooks`, `imports.hooks` and `sections`."""

    forks: Forks
    imports: Imports
    sections: list[AccountSection]


def add(services: "Services") -> History:
    store, blobs, sweeper, chats = services.store, services.backend.blobs, services.sweeper, services.chats
    sections = account_sections.all_of(services)
    forks = Forks(store, blobs, chats)
    arrivals = Arrivals(store, blobs, chats, _vet_decision)
    imports = Imports(store, blobs, sweeper, arrivals, services.agents.get, sections)
    exports = Exports(store, blobs, sweeper, chats, services.attachments, sections)
    erasure = Erasure(store, sweeper, services.users, chats, services.engine.deleter)
    services.users.removal_hooks += [imports.delete_all, exports.delete_all, arrivals.discard_unfinished]
    sweeper.handlers |= {
        DISCARD_UNFINISHED: partial(discard_unfinished, store),
        ImportRecord.kind: imports.advance,
        ExportRecord.kind: exports.advance,
        ERASE_ACCOUNT: erasure.erase,
    }

    def build_router() -> list[APIRouter]:
        from parley.history import erasure_routes, export_routes, fork_routes, import_routes, share_routes
        from parley.history.shares import Shares

        return [
            fork_routes.router(forks),
            share_routes.router(Shares(store, chats), services.attachments),
            erasure_routes.router(erasure, services.users),
            import_routes.router(imports),
            export_routes.router(exports, Documents(chats, services.attachments), chats),
        ]

    services.routers.append(build_router)
    return History(forks, imports, sections)


def _vet_decision(role: Role, decision: Json) -> Json | None:
    """A reply offers a choice, and a user's message holds the option that was picked."""
    if role == "assistant":
        return choice_or_none(decision)
    choice = choice_or_none({"id": decision.get("id"), "options": [decision]})
    return choice and {"id": choice["id"], **choice["options"][0]}
