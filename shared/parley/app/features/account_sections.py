"""What an account's export holds beside its chats, and how each part is restored."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING

from parley.accounts.users import ProfileUpdate
from parley.agents.models import DEFAULT_AGENT, Agent, AgentRecord, AgentUpdate, Kind
from parley.backends.table import LAST
from parley.browser.skills import Skill, Skills
from parley.core.errors import InvalidRequest, NotFound, UrlNotAllowed
from parley.core.schemas import Json
from parley.history.sections import AccountSection, FindChat
from parley.knowledge.lessons import LessonBook, Lessons, NewLesson
from parley.schedules.models import Schedule, ScheduleRequest

if TYPE_CHECKING:
    from parley.app.services import Services

_AGENT_ID = re.compile(rf"{DEFAULT_AGENT}|agent_[0-9a-f]{{24}}")
_AGENT_CHOICES = (
    ("provider", "model"),
    ("voice_provider", "voice_model"),
    ("image_provider", "image_model"),
    ("subagent_model",),
    ("url",),
)
"""Each may name a provider that this account has yet to connect, or an address that this deployment refuses."""


def all_of(services: "Services") -> list[AccountSection]:
    return [build(services) for build in (_profile, _agents, _schedules, _lessons, _skills)]


def _only(item: Json, fields: Iterable[str]) -> Json:
    return {field: item[field] for field in fields if item.get(field) is not None}


def _profile(services: "Services") -> AccountSection:
    async def dump(owner: str) -> list[Json]:
        user = await services.users.get(owner)
        return [user.model_dump(mode="json", include={"email", "name", "timezone", "created_at"})]

    async def restore(owner: str, item: Json, _: FindChat) -> None:
        user = await services.users.get(owner)
        unset = [field for field in ("name", "timezone") if getattr(user, field) is None]
        await services.users.update(owner, ProfileUpdate(**_only(item, unset)))

    return AccountSection("profile", dump, restore, before_chats=True)


def _agents(services: "Services") -> AccountSection:
    store, agents = services.store, services.agents

    async def dump(owner: str) -> list[Json]:
        stored = await store.all_between(AgentRecord, AgentRecord.key_of(owner, ""), AgentRecord.key_of(owner, LAST))
        return [agent.model_dump(mode="json", include=set(Agent.model_fields)) for agent in stored]

    async def restore(owner: str, item: Json, _: FindChat) -> None:
        """An agent that the account has already, or a default one that it has changed, stays as it is."""
        agent_id = str(item.get("id"))
        if not _AGENT_ID.fullmatch(agent_id):
            raise InvalidRequest("id: it is not the id of an agent.")
        plain = AgentUpdate(**_only(item, AgentUpdate.model_fields.keys() - set(chain(*_AGENT_CHOICES))))
        kind: Kind = "remote" if item.get("kind") == "remote" and agent_id != DEFAULT_AGENT else "model"
        if await store.get(AgentRecord, AgentRecord.key_of(owner, agent_id)):
            return
        await store.commit(AgentRecord(id=agent_id, owner=owner, name=plain.name, kind=kind))
        await agents.update(owner, agent_id, plain)
        for fields in _AGENT_CHOICES:
            with suppress(InvalidRequest, NotFound, UrlNotAllowed):
                await agents.update(owner, agent_id, AgentUpdate(**_only(item, fields)))

    return AccountSection("agents", dump, restore, before_chats=True)


def _schedules(services: "Services") -> AccountSection:
    schedules = services.schedules

    async def dump(owner: str) -> list[Json]:
        live = [each for each in await schedules.all(owner) if each.status != "done"]
        return [each.model_dump(mode="json", include=set(Schedule.model_fields)) for each in live]

    async def restore(owner: str, item: Json, find_chat: FindChat) -> None:
        """It arrives paused, since the one that it was copied from may still be running."""
        request = ScheduleRequest(**_only(item, ScheduleRequest.model_fields))
        if (chat_id := await find_chat(str(item.get("chat_id")))) is None:
            raise InvalidRequest("This schedule's chat was not imported.")
        same = (chat_id, request.instruction, request.cron, request.interval_seconds)
        if all((s.chat_id, s.instruction, s.cron, s.interval_seconds) != same for s in await schedules.all(owner)):
            await schedules.act(owner, (await schedules.create(owner, chat_id, request, [], None)).id, "pause")

    return AccountSection("schedules", dump, restore)


def _lessons(services: "Services") -> AccountSection:
    lessons = Lessons(services.store)

    async def dump(owner: str) -> list[Json]:
        oldest_first = reversed((await lessons.book(owner)).lessons)
        return [each.model_dump(mode="json", include={"text", "status", "created_at"}) for each in oldest_first]

    async def restore(owner: str, item: Json, _: FindChat) -> None:
        """Only what was accepted, and not over this account's own verdict on the same lesson."""
        text = NewLesson(**_only(item, ["text"])).text

        def write(book: LessonBook) -> None:
            if all(known.text != text for known in book.lessons):
                book.write(text)

        if item.get("status") == "accepted":
            await lessons.change(owner, write)

    return AccountSection("lessons", dump, restore)


def _skills(services: "Services") -> AccountSection:
    skills = Skills(services.store, services.agents)

    async def dump(owner: str) -> list[Json]:
        saved = await skills.all(owner)
        return [each.model_dump(mode="json", include=set(Skill.model_fields)) for each in saved]

    async def has_agent(owner: str, agent_id: str) -> bool:
        with suppress(NotFound):
            return bool(await services.agents.get(owner, agent_id))
        return False

    async def restore(owner: str, item: Json, _: FindChat) -> None:
        from parley.browser.inputs import NewSkill

        new = NewSkill(**_only(item, NewSkill.model_fields))
        new.agent_ids = [each for each in new.agent_ids if await has_agent(owner, each)]
        if all(known.name != new.name for known in await skills.all(owner)):
            await skills.create(owner, new)

    return AccountSection("skills", dump, restore)
