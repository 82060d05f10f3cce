"""What may be said of a user's profiles and skills. It is one item, because every turn reads it."""

from collections.abc import Mapping

from pydantic import Field

from parley.backends.records import user_partition
from parley.backends.store import Store
from parley.backends.table import Key
from parley.core.grants import Grant, grant_for
from parley.core.schemas import Schema
from parley.runs.models import RunRecord
from parley.turns.context import Section

USE_BROWSER = "use_browser"
READ_SKILL = "read_skill"


class BrowserProfile(Schema):
    id: str = Field(description="The handle by which a model names it.")
    label: str
    origins: list[str] = Field(description="Where its tasks may go. They start at the first.")
    agent_ids: list[str]
    sign_in_url: str | None = Field(default=None, description="Set when it has a login, which is for this origin only.")
    has_session: bool = False
    ready: bool = Field(default=False, description="It has a login or a session. Otherwise no model is told of it.")


class SkillSummary(Schema):
    id: str
    name: str
    description: str
    sites: list[str]
    agent_ids: list[str]

    def covers(self, host: str) -> bool:
        return any(f".{host}".endswith(f".{site}") for site in self.sites)

    @property
    def line(self) -> str:
        sites = f" (for {', '.join(self.sites)})" if self.sites else ""
        return f"- {self.name}{sites}: {self.description}".removesuffix(": ")


class Library(Section):
    owner: str
    profiles: dict[str, BrowserProfile] = Field(default_factory=dict)
    skills: dict[str, SkillSummary] = Field(default_factory=dict)

    @staticmethod
    def key_for(owner: str, chat_id: str = "") -> Key:
        return Key(user_partition(owner), "BROWSER")

    @classmethod
    async def of(cls, store: Store, owner: str) -> "Library":
        return await store.get(cls, cls.key_for(owner)) or cls(owner=owner)

    def table_key(self) -> Key:
        return self.key_for(self.owner)

    def profiles_of(self, agent_id: str) -> dict[str, BrowserProfile]:
        return {handle: each for handle, each in self.profiles.items() if each.ready and agent_id in each.agent_ids}

    def skills_of(self, agent_id: str) -> list[SkillSummary]:
        return [skill for skill in self.skills.values() if agent_id in skill.agent_ids]

    def text_for(self, run: RunRecord) -> str:
        parts = []
        if may_browse(run) and (profiles := self.profiles_of(run.agent_id)):
            lines = (f"- {each.id}: {each.label} ({', '.join(each.origins)})" for each in profiles.values())
            parts.append("\n".join([f"Saved logins. To use one, give {USE_BROWSER} its handle as `profile`.", *lines]))
        if READ_SKILL in run.policy.built_in and (skills := self.skills_of(run.agent_id)):
            parts.append(list_of_skills(skills))
        return "\n\n".join(parts)


def list_of_skills(skills: list[SkillSummary]) -> str:
    heading = f"The user's skills. When one fits the work or is named, get it with {READ_SKILL} and follow it."
    return "\n".join([heading, *(skill.line for skill in skills)])


def is_granted(grants: Mapping[str, Grant]) -> bool:
    return grant_for(USE_BROWSER, grants) in ("allow", "ask")


def may_browse(run: RunRecord) -> bool:
    return USE_BROWSER in run.policy.built_in and is_granted(run.policy.grants)
