"""Requests to a remote agent. Each carries its secret, passes the address guard, and is bounded in time and size."""

import asyncio
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import TypeVar

from msgspec import json
from pydantic import BaseModel, ValidationError
from yarl import URL

from parley.accounts.vault import Sealed, Vault
from parley.agents.models import AgentRecord
from parley.artifacts.edits import StaleRevision
from parley.artifacts.envelope import Artifact
from parley.core.errors import ParleyError
from parley.core.outbound import NETWORK_ERRORS, Outbound, read_at_most
from parley.core.schemas import Json, Schema
from parley.remote.protocol import History

M = TypeVar("M", bound=BaseModel)

_PURPOSE = "remote agent"
_HANDOFF_SECONDS = 5
_READ_SECONDS = 20
_ANSWER_BYTES = 16 * 2**20
_FINE = range(200, 300)
_UNSUPPORTED = (404, 405, 501)


class AgentUnavailable(ParleyError):
    """A remote agent did not answer, or not as the protocol says."""

    status, code = 502, "agent_unavailable"


class _Acted(Schema):
    state: Json


class RemoteAgents:
    def __init__(self, outbound: Outbound, vault: Vault) -> None:
        self._outbound, self._vault = outbound, vault

    async def vet(self, url: str) -> None:
        await self._outbound.vet(url)

    async def seal(self, owner: str, secret: str) -> str:
        return (await self._vault.seal(secret.encode(), owner=owner, purpose=_PURPOSE)).model_dump_json()

    async def request(
        self,
        agent: AgentRecord,
        method: str,
        path: str,
        body: Json | None = None,
        *,
        expected: Container[int] = _FINE,
        seconds: float = _READ_SECONDS,
        headers: Mapping[str, str] = {},
    ) -> tuple[int, bytes]:
        if not (agent.url and agent.sealed_secret):
            raise AgentUnavailable(f"Save a url and a secret for the agent {agent.name}.")
        secret = await self._vault.open(
            Sealed.model_validate_json(agent.sealed_secret), owner=agent.owner, purpose=_PURPOSE
        )
        sent = {"authorization": f"Bearer {secret.decode()}", "content-type": "application/json", **headers}
        url, written = agent.url + path, body and json.encode(body)
        try:
            async with (
                asyncio.timeout(seconds),
                self._outbound.request(
                    method, url, headers=sent, body=written or None, silence_seconds=seconds
                ) as answer,
            ):
                if answer.status not in expected:
                    raise AgentUnavailable(f"The agent {agent.name} answered with status {answer.status}. Retry.")
                return answer.status, b"" if answer.status == 202 else await read_at_most(answer, _ANSWER_BYTES)
        except NETWORK_ERRORS:
            raise AgentUnavailable(f"The agent {agent.name} did not answer within {seconds:g} s. Retry.") from None


@dataclass(frozen=True)
class Conversation:
    """One chat, as its agent knows it."""

    agents: RemoteAgents
    agent: AgentRecord
    id: str

    async def ask(self, question: Json) -> None:
        body, prefer = {"conversation_id": self.id, **question}, {"prefer": "respond-async"}
        await self.agents.request(
            self.agent, "POST", "/ask", body, expected=[202], seconds=_HANDOFF_SECONDS, headers=prefer
        )

    async def history(self, before: str | None = None) -> History:
        path = str(URL(self._path).with_query({"before": before} if before else None))
        status, body = await self.agents.request(self.agent, "GET", path, expected=[200, 404])
        return History(messages=[]) if status == 404 else self._read(History, body)

    async def take_history(self, turns: list[Json]) -> None:
        """An agent that takes none just begins with the next question."""
        tolerated, body = [*_FINE, *_UNSUPPORTED], {"messages": turns}
        await self.agents.request(self.agent, "PUT", self._path, body, expected=tolerated, seconds=_HANDOFF_SECONDS)

    async def forget(self) -> None:
        await self.agents.request(self.agent, "DELETE", self._path, expected=[*_FINE, *_UNSUPPORTED])

    async def save_state(self, artifact: Artifact, state: Json) -> None:
        await self._change("PUT", "artifact", artifact, {"state": state})

    async def act(self, artifact: Artifact, action: str) -> Json:
        acted = await self._change("POST", "artifact-action", artifact, {"state": artifact.state, "action": action})
        return self._read(_Acted, acted).state

    @property
    def _path(self) -> str:
        return f"/conversations/{self.id}"

    async def _change(self, method: str, route: str, artifact: Artifact, fields: Json) -> bytes:
        body = {"artifact_id": artifact.id, "ref": artifact.ref, "revision": artifact.revision, **fields}
        status, answer = await self.agents.request(
            self.agent, method, f"{self._path}/{route}", body, expected=[*_FINE, 409]
        )
        if status == 409:
            raise StaleRevision
        return answer

    def _read(self, kind: type[M], body: bytes) -> M:
        try:
            return kind.model_validate_json(body)
        except ValidationError as invalid:
            where = ".".join(map(str, invalid.errors()[0]["loc"])) or "its body"
            raise AgentUnavailable(
                f"The agent {self.agent.name} gave an answer that is malformed at {where}."
            ) from None
