"""Changing an artifact, and running its actions."""

from fastapi import APIRouter
from pydantic import Field

from parley.artifacts.edits import Edits
from parley.artifacts.envelope import Artifact, ArtifactId, Revision, State
from parley.core.access import Runner
from parley.core.errors import NotFound
from parley.core.ids import Place
from parley.core.schemas import HELD, Input, Name, PathId


class OfArtifact(Input):
    message_id: Name
    artifact_id: ArtifactId
    revision: Revision = Field(description="The one that you read.")

    def message_in(self, chat_id: str) -> str:
        if Place.of(self.message_id, "msg").chat_id != chat_id:
            raise NotFound("message", self.message_id)
        return self.message_id


class NewState(OfArtifact):
    state: State = Field(description="The whole of it.")


class Action(OfArtifact):
    action: Name = Field(description="One that the artifact's schema lists.")


def router(edits: Edits) -> APIRouter:
    routes = APIRouter(prefix="/api/chats/{chat_id}", tags=["artifacts"])

    @routes.post("/artifact-state")
    async def save_artifact_state(chat_id: PathId, body: NewState, caller: Runner) -> Artifact:
        """Replace an artifact's state. It is 409 if the artifact has changed since that revision."""
        return await edits.save_state(caller.id, body.message_in(chat_id), body.artifact_id, body.revision, body.state)

    @routes.post("/artifact-actions", openapi_extra=HELD)
    async def run_artifact_action(chat_id: PathId, body: Action, caller: Runner) -> Artifact:
        """Have the chat's remote agent run one of an artifact's actions, and merge what it returns into the state."""
        return await edits.act(caller.id, body.message_in(chat_id), body.artifact_id, body.revision, body.action)

    return routes
