"""What a user sends to save a profile or a skill."""

from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints
from yarl import URL

from parley.agents.models import DEFAULT_AGENT
from parley.core.schemas import Input, Name, NotBlank

SKILL_CHARACTERS = 20_000


def _with_scheme(text: str) -> URL:
    url = URL(text if "://" in text else f"https://{text}")
    if not url.raw_host or not url.raw_host.replace(".", "").replace("-", "").replace(":", "").isalnum():
        raise ValueError(f"{text!r} must name one host, such as www.example.com")
    return url


Address = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
PageUrl = Annotated[Address, AfterValidator(lambda text: str(_with_scheme(text)))]
Origin = Annotated[Address, AfterValidator(lambda text: str(_with_scheme(text).origin()))]
Site = Annotated[Address, AfterValidator(lambda text: str(_with_scheme(text).raw_host).removeprefix("www."))]
Origins = Annotated[list[Origin], Field(min_length=1, max_length=20)]
Sites = Annotated[list[Site], Field(max_length=20, description="Hosts. Each covers its subdomains.")]
AgentIds = Annotated[list[Name], Field(max_length=100)]
Description = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)]
Runbook = Annotated[str, StringConstraints(max_length=SKILL_CHARACTERS), NotBlank]


class BrowserLogin(Input):
    sign_in_url: PageUrl = Field(description="The page with the sign-in form, on one of the profile's origins.")
    username: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
    password: Annotated[str, StringConstraints(min_length=1, max_length=500), NotBlank]


class _Exported(Input):
    model_config = ConfigDict(extra="ignore")


class SessionCookie(_Exported):
    name: str
    value: str
    domain: Name
    path: Name = "/"
    expires: float = Field(default=-1, ge=-1, le=2 * 10**11)
    http_only: bool = Field(default=False, alias="httpOnly")
    secure: bool = False
    same_site: Literal["Lax", "None", "Strict"] = Field(default="Lax", alias="sameSite")


class StoredValue(_Exported):
    name: str
    value: str


class OriginStorage(_Exported):
    origin: Origin
    local_storage: list[StoredValue] = Field(alias="localStorage")


class BrowserSession(_Exported):
    """Playwright's storage state."""

    cookies: list[SessionCookie] = Field(max_length=5000)
    origins: list[OriginStorage] = Field(default_factory=list)


class BrowserProfileUpdate(Input):
    label: Name = ""
    origins: Origins = Field(default_factory=list)
    agent_ids: AgentIds = Field(default=[DEFAULT_AGENT])
    login: BrowserLogin | None = Field(default=None, description="Null forgets it. Either way, the session is too.")
    session: BrowserSession | None = Field(default=None, description="Null forgets it.")


class NewBrowserProfile(BrowserProfileUpdate):
    label: Name
    origins: Origins


class SkillUpdate(Input):
    name: Name = ""
    description: Description = ""
    instructions: Runbook = ""
    sites: Sites = Field(default_factory=list)
    agent_ids: AgentIds = Field(default=[DEFAULT_AGENT])


class NewSkill(SkillUpdate):
    name: Name
    instructions: Runbook
