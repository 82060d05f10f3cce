"""Runbooks that a user saves for agents. A model is told their names, and reads the one that it needs."""

from typing import TYPE_CHECKING

from parley.agents.service import Agents
from parley.backends.records import Record, user_partition
from parley.backends.store import Store, retrying
from parley.backends.table import LAST, Key
from parley.browser.library import READ_SKILL, Library, SkillSummary
from parley.core import limits
from parley.core.errors import InvalidRequest, NotFound
from parley.core.ids import new_id
from parley.core.schemas import Json, Page
from parley.tools.tool import Occasion, Tool, ToolFailure, ToolOutput, ToolScope, arguments, text

if TYPE_CHECKING:
    from parley.browser.inputs import NewSkill, SkillUpdate

MOST_SKILLS = 100


class Skill(SkillSummary):
    instructions: str


class SkillRecord(Skill, Record):
    owner: str

    @staticmethod
    def key_of(owner: str, skill_id: str = "") -> Key:
        return Key(user_partition(owner), f"SKILL#{skill_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.id)


class Skills:
    def __init__(self, store: Store, agents: Agents) -> None:
        self._store, self._agents = store, agents

    async def page(self, owner: str, limit: int, cursor: str | None) -> Page[Skill]:
        return await self._store.page(SkillRecord, SkillRecord.key_of(owner), limit, cursor)

    async def all(self, owner: str) -> list[SkillRecord]:
        return await self._store.all_between(SkillRecord, SkillRecord.key_of(owner), SkillRecord.key_of(owner, LAST))

    async def get(self, owner: str, skill_id: str) -> SkillRecord:
        skill = await self._store.get(SkillRecord, SkillRecord.key_of(owner, skill_id))
        if skill is None:
            raise NotFound("skill", skill_id)
        return skill

    async def create(self, owner: str, new: "NewSkill") -> Skill:
        return await retrying(lambda: self._save(SkillRecord(id=new_id("skill"), owner=owner, **new.model_dump()), new))

    async def update(self, owner: str, skill_id: str, update: "SkillUpdate") -> Skill:
        async def attempt() -> Skill:
            return await self._save(await self.get(owner, skill_id), update)

        return await retrying(attempt)

    async def delete(self, owner: str, skill_id: str) -> None:
        async def attempt() -> None:
            library, skill = await Library.of(self._store, owner), await self.get(owner, skill_id)
            library.skills.pop(skill_id, None)
            await self._store.commit(library, skill.removal())

        await retrying(attempt)

    async def of_agent(self, owner: str, agent_id: str) -> list[SkillSummary]:
        return (await Library.of(self._store, owner)).skills_of(agent_id)

    async def read(self, owner: str, chosen: list[SkillSummary]) -> list[Skill]:
        wanted = [(SkillRecord, SkillRecord.key_of(owner, skill.id)) for skill in chosen]
        return list(filter(None, await self._store.get_many(*wanted))) if wanted else []

    def tool(self) -> Tool:
        async def read(scope: ToolScope, given: Json) -> ToolOutput:
            chosen = named(given["name"], await self.of_agent(scope.run.owner, scope.run.agent_id))
            return ToolOutput("".join(skill.instructions for skill in await self.read(scope.run.owner, [chosen])))

        parameters = arguments({"name": text("As it is listed.", limits.NAME_CHARACTERS)})
        return Tool(READ_SKILL, "Read one of the user's skills.", parameters, read, read_only=True, offered=_has_skills)

    async def _save(self, skill: SkillRecord, update: "SkillUpdate") -> Skill:
        library = await Library.of(self._store, skill.owner)
        update.apply_to(skill)
        others = [other for other in library.skills.values() if other.id != skill.id]
        if len(others) >= MOST_SKILLS:
            raise InvalidRequest(f"You may have {MOST_SKILLS} skills at most. Delete one first.")
        if any(other.name.casefold() == skill.name.casefold() for other in others):
            raise InvalidRequest(f"name: you already have a skill called {skill.name!r}.")
        for agent_id in update.agent_ids:
            await self._agents.get(skill.owner, agent_id)
        library.skills[skill.id] = SkillSummary(**{name: getattr(skill, name) for name in SkillSummary.model_fields})
        await self._store.commit(library, skill)
        return skill


def named(name: str, skills: list[SkillSummary]) -> SkillSummary:
    for skill in skills:
        if skill.name.casefold() == name.strip().casefold():
            return skill
    names = ", ".join(skill.name for skill in skills) or "none"
    raise ToolFailure("tool_failed", f"This agent has no skill called {name!r}. Its skills are: {names}.")


def _has_skills(occasion: Occasion) -> bool:
    return occasion.kind != "room" and any(isinstance(each, Library) and each.skills for each in occasion.sections)
