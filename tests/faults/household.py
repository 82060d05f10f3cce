"""A user who has something of every feature. All that is private about them has the word "planted" in it."""

import socket
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from aiohttp.abc import AbstractResolver

from parley.core import clock
from tests.support.client import Chat, User
from tests.support.loopback import Trap, eventually
from tests.support.mcp import McpServer, write
from tests.support.pictures import picture
from tests.support.provider import Call, refuse, say
from tests.support.remote import CHECKLIST, ScriptedAgent, call_back
from tests.support.rooms import Room, channel
from tests.support.twilio import SETTINGS, FakeTwilio, Handset

PROVIDER_KEY = "sk-planted-provider-key"
LATITUDE, LONGITUDE = 38.713912, -9.139487


class NoNames(AbstractResolver):
    async def resolve(self, host, port=0, family=0):
        raise socket.gaierror(socket.EAI_NONAME, "No name resolves here")

    async def close(self):
        pass


@dataclass
class Neighbours:
    """The services that the household uses, on loopback."""

    mcp: McpServer
    agent: ScriptedAgent
    twilio: FakeTwilio
    webhook: Trap

    @property
    def settings(self):
        trusted = [self.mcp.url, self.agent.origin, self.webhook.origin]
        return {"trusted_urls": trusted, "twilio_url": self.twilio.origin, "resolver": NoNames()}


@contextmanager
def neighbours():
    with ExitStack() as stack:
        yield Neighbours(*(stack.enter_context(kind()) for kind in (McpServer, ScriptedAgent, FakeTwilio, Trap)))


@dataclass
class Household:
    user: User
    ids: dict = field(default_factory=dict)
    """By its name in a path, one thing of each kind that is the user's own."""
    unfinished: dict = field(default_factory=dict)
    """What is needed to go on with the work that is waiting."""

    def add(self, name, path, body=None):
        made = self.user.ok("POST", path, body)
        self.ids[name] = made["id"]
        return made


def move_in(deployment, near):
    home = Household(deployment.add_user("planted@example.com"))
    deployment.add_user(operator=True).ok("PUT", "/api/operator/twilio", SETTINGS)
    _settings(home, near)
    chat = _conversation(home)
    _history(home, chat)
    _people(home, deployment, near)
    _unfinished_work(home, chat, near)
    return home


def _settings(home, near):
    user = home.user
    provider = {"base_url": user.provider.url, "models": ["fake"], "api_key": PROVIDER_KEY}
    user.ok("PUT", "/api/providers/openai_compatible", provider)
    user.ok("PUT", "/api/providers/openai", {"api_key": PROVIDER_KEY})
    user.ok("PATCH", "/api/agents/default", {"provider": "openai_compatible", "model": "fake"})
    user.grant({"delegate_agent_task": "allow", "generate_image": "allow"})
    user.ok("PUT", "/api/budget", {"daily_micros": 10**9})
    user.ok("PUT", "/api/webhook", {"url": f"{near.webhook.origin}/planted"})
    user.ok("PUT", "/api/tools/web-search", {"backend": "tavily", "url": near.webhook.origin, "api_key": "planted"})
    home.ids["user_id"] = user.id
    home.ids["server_id"] = user.add_server(near.mcp, headers={"authorization": "Bearer planted"})["id"]
    home.add("key_id", "/api/keys", {"name": "planted", "scope": "read"})
    home.add("agent_id", "/api/agents", {"name": "Helper", "instructions": "planted instructions"})
    home.add("lesson_id", "/api/lessons", {"text": "Answer planted questions briefly."})
    home.add("skill_id", "/api/skills", {"name": "bills", "instructions": "planted steps"})
    login = {"sign_in_url": "https://planted.example/login", "username": "planted", "password": "planted-password"}
    home.add(
        "profile_id", "/api/browser/profiles", {"label": "Eon", "origins": ["https://planted.example"], "login": login}
    )


def _conversation(home):
    user, chat = home.user, home.user.chat()
    home.ids |= {"chat_id": chat.id, "session_id": chat.id, "attachment_id": chat.upload(picture("PNG", (8, 8)))}
    chat.send("planted picture", attachment_ids=[home.ids["attachment_id"]], client_turn_id="first")
    home.add("upload_id", f"{chat.path}/attachments/uploads", {})

    def delegating(request):
        is_parent = "delegate_agent_task" in request.tools and not request.results
        return say(Call("delegate_agent_task", {"task_prompt": "planted task"})) if is_parent else say("planted reply")

    user.provider.will(*[delegating] * 3)
    chat.send("planted request", location=here())
    eventually(lambda: chat.posted("subagent_output"))
    user.ok("POST", f"{chat.path}/updates", {"job": "build", "stage": "done", "text": "planted update"})
    user.provider.will(refuse(401, {"error": {"message": PROVIDER_KEY}}))
    assert chat.send("planted failure").error
    asked = {"model": "fake", "input": "planted input", "store": True}
    home.add("response_id", "/v1/responses", asked)
    user.ok("POST", "/v1/chat", {"session_id": "planted-name", "message": "planted session", "stream": False})
    return chat


def _history(home, chat):
    home.add("share_id", f"{chat.path}/shares")
    home.user.ok("POST", f"{chat.path}/fork")
    home.user.ok("POST", "/api/chats/import", [{"role": "user", "content": "planted import"}])
    home.add("import_id", "/api/imports", {"byte_size": 10, "name": "planted.json"})
    export = home.add("export_id", "/api/exports")
    eventually(lambda: home.user.ok("GET", f"/api/exports/{export['id']}")["status"] == "succeeded")


def _people(home, deployment, near):
    room = channel(home.user, name="planted room")
    home.ids |= {"room_id": room.id, "file_id": room.upload(b"planted file"), "participant_id": room.add_agent()["id"]}
    room.say("planted post", file_ids=[home.ids["file_id"]])
    home.add("invitation_id", "/api/people", {"email": "planted-friend@example.com"})
    phone = Handset(near.twilio, deployment).verified_by(home.user)
    phone.text("planted text message")
    phone.waits_for()


def _unfinished_work(home, chat, near):
    user = home.user
    home.add("schedule_id", "/api/schedules", {"chat_id": chat.id, "instruction": "planted", "interval_seconds": 3600})
    user.provider.will(say(write("planted-invoice")))
    asked = user.chat().send("planted payment", location=here())
    home.ids |= {"run_id": asked.run_id, "call_id": asked[-1].payload["call_id"]}

    remote = near.agent.chat_of(user)
    near.agent.answers(remote, "planted list", text="planted answer", artifacts=[CHECKLIST])
    run_id, ask = near.agent.next_ask(lambda: remote.send_in_background("planted question"))
    eventually(lambda: user.run(run_id)["status"] == "waiting")
    home.unfinished |= {"remote_chat": remote.id, "ask": {name: ask[name] for name in ("capability", "message_id")}}


def here():
    position = {"latitude": LATITUDE, "longitude": LONGITUDE, "horizontal_accuracy_m": 20}
    return position | {"captured_at": clock.now().isoformat()}


def carry_on(home, deployment, near, pass_time):
    """Finish what was waiting, in a deployment that has only the household's store."""
    user, chat = home.user, Chat(home.user, home.ids["chat_id"])
    assert chat.texts()[:4] == ["planted picture", "ok", "planted request", "planted reply"]
    assert chat.content(home.ids["attachment_id"]).status_code == 200
    assert Room(user, home.ids["room_id"]).content(home.ids["file_id"]).content == b"planted file"

    approved = user.decide(user.events(home.ids["run_id"]), True)
    assert (approved.ending, near.mcp.keys) == ("run_completed", ["planted-invoice"])
    assert near.mcp.headers["authorization"] == "Bearer planted", "a sealed secret opens"
    assert user.provider.requests[-1].headers["authorization"] == f"Bearer {PROVIDER_KEY}"

    assert call_back(user, home.unfinished["ask"], text="At last") == 200
    assert Chat(user, home.unfinished["remote_chat"]).texts()[-2:] == ["planted question", "At last"]

    pass_time(3601)
    assert eventually(lambda: deployment.sweep() or chat.posted("scheduled"), 60) == ["ok"]
