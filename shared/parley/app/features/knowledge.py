"""Wires compaction, search, the history tools, lessons and the analysis of failed turns."""

from typing import TYPE_CHECKING

from fastapi import APIRouter

from parley.knowledge.analysis import ANALYZE, Analyst
from parley.knowledge.asides import Asides
from parley.knowledge.compaction import COMPACT, Compaction, Summary
from parley.knowledge.lessons import Guidance, Lessons
from parley.knowledge.provenance import Provenance
from parley.knowledge.search import Search
from parley.knowledge.tools import KnowledgeTools

if TYPE_CHECKING:
    from parley.app.services import Services


def add(services: "Services") -> None:
    store, chats, engine = services.store, services.chats, services.engine
    search, lessons, asides = Search(store, chats), Lessons(store), Asides(store, engine)
    provenance = Provenance(store, chats, engine.runs)
    compaction = Compaction(store, engine.contexts, services.attachments, asides)
    analyst = Analyst(store, chats, engine, asides, lessons, provenance)

    def router() -> list[APIRouter]:
        from parley.knowledge import routes

        return [routes.router(store, search, lessons)]

    services.routers.append(router)
    services.toolbox.add(*KnowledgeTools(store, chats, engine.runs, search, lessons, provenance).all())
    services.sweeper.handlers |= {COMPACT: compaction.step_when_due, ANALYZE: analyst.analyze_when_due}
    engine.contexts.sections += [Guidance, Summary]
    engine.finisher.hooks += [compaction.ended, analyst.ended]
    engine.deleter.hooks.append(asides.delete_for_chat)
