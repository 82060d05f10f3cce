"""Browser use, and skills."""

from functools import partial
from typing import TYPE_CHECKING

from fastapi import APIRouter

from parley.browser.library import Library
from parley.browser.profiles import Profiles
from parley.browser.request import Requests
from parley.browser.skills import Skills
from parley.browser.sources import on_this_machine
from parley.browser.task_runs import TaskRuns
from parley.browser.use_browser import BrowserUse

if TYPE_CHECKING:
    from parley.app.services import Services


def add(services: "Services") -> BrowserUse:
    store, engine, outbound = services.store, services.engine, services.outbound
    profiles, skills = Profiles(store, services.vault, services.agents, outbound), Skills(store, services.agents)
    runs, requests = TaskRuns(store, engine, services.unattended), Requests(profiles, skills, outbound)
    find_source = partial(on_this_machine, services.settings)
    browser = BrowserUse(find_source, engine.contexts, requests, runs, profiles, services.attachments, outbound)
    services.toolbox.add(*browser.tools(), skills.tool())
    engine.contexts.sections.append(Library)
    engine.deleter.hooks.append(runs.delete_for_chat)

    def build_router() -> list[APIRouter]:
        from parley.browser.routes import browser_router, skills_router

        return [browser_router(browser, profiles), skills_router(skills)]

    services.routers.append(build_router)
    return browser
