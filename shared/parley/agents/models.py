"""An agent, as clients see it and as it is stored."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from parley.backends.records import DEPLOYMENT, Record, user_partition
from parley.backends.table import Key
from parley.core import limits
from parley.core.grants import Grant, GrantPattern, ToolName
from parley.core.schemas import Input, Name, Schema, Secret

DEFAULT_AGENT = "default"
SHARED = "shared"
"""The prefix of the id of an agent that belongs to the deployment."""

Kind = Literal["model", "remote"]

Instructions = Annotated[str, StringConstraints(max_length=limits.INSTRUCTION_CHARACTERS)]
Temperature = Annotated[float, Field(ge=0, le=2, description="Left out for models that refuse one.")]


class Agent(Schema):
    id: str
    name: str
    kind: Kind = "model"
    url: str | None = Field(default=None, description="Of a remote agent.")
    shared: bool = Field(default=False, description="An operator has registered it for everyone.")
    instructions: str = ""
    provider: str | None = None
    model: str | None = None
    temperature: float | None = None
    voice_instructions: str = ""
    voice_provider: str | None = None
    voice_model: str | None = None
    image_provider: str | None = None
    image_model: str | None = None
    subagent_model: str | None = None
    subagent_models: list[str] | None = None
    grants: dict[str, Grant] = Field(default_factory=dict)
    preferred_tools: dict[str, str] = Field(default_factory=dict)

    def choice(self, *, spoken: bool) -> tuple[str | None, str | None]:
        """The provider and model that it asks for."""
        voice = self.voice_provider, self.voice_model
        return voice if spoken and any(voice) else (self.provider, self.model)

    def persona(self, *, spoken: bool) -> list[str]:
        voice = [self.voice_instructions] if spoken and self.voice_instructions else []
        return [self.instructions or "You are a helpful assistant.", *voice]


class AgentUpdate(Input):
    name: Name = "Assistant"
    url: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] | None = None
    secret: Secret | None = Field(default=None, description="A remote agent is sent it as a bearer token.")
    instructions: Instructions = ""
    provider: Name | None = None
    model: Name | None = None
    temperature: Temperature | None = None
    voice_instructions: Instructions = Field(default="", description="Added for a reply that is spoken.")
    voice_provider: Name | None = Field(default=None, description="With `voice_model` null too, the text ones hold.")
    voice_model: Name | None = None
    image_provider: Name | None = Field(default=None, description="Null lets Parley choose.")
    image_model: Name | None = None
    subagent_model: Name | None = Field(default=None, description="A child's default. It joins `subagent_models`.")
    subagent_models: Annotated[list[Name], Field(max_length=100)] | None = Field(
        default=None, description="The models that a child may use. Null allows all of its parent's provider's."
    )
    grants: dict[GrantPattern, Grant | None] = Field(
        default_factory=dict, description="By tool name or `prefix*`. Merged into the agent's, where null removes one."
    )
    preferred_tools: dict[Name, ToolName | None] = Field(
        default_factory=dict, description="By action, such as `send email`, the tool to use. Merged as grants are."
    )


class NewAgent(AgentUpdate):
    name: Name
    kind: Kind = "model"


class CreatedAgent(Agent):
    secret: str | None = Field(description="Made for a remote agent that was given none. Shown this once.")


class AgentRecord(Agent, Record):
    owner: str
    sealed_secret: str | None = None

    @staticmethod
    def key_of(owner: str, agent_id: str) -> Key:
        return Key(user_partition(DEPLOYMENT if agent_id.startswith(f"{SHARED}_") else owner), f"AGENT#{agent_id}")

    @classmethod
    def default(cls, owner: str) -> "AgentRecord":
        """Every user has this agent. It is stored only once they change it."""
        return cls(id=DEFAULT_AGENT, owner=owner, name="Assistant")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.id)
