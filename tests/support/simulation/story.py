"""What one seed's user does, and what goes wrong meanwhile."""

import asyncio
from collections import Counter
from contextvars import Context
from dataclasses import dataclass, field

from parley.accounts.api_keys import NewApiKey
from parley.accounts.users import NewUser
from parley.core import clock
from tests.support.simulation.cluster import Cluster
from tests.support.simulation.outside import AGENT_URL, MODEL_URL, Outside
from tests.support.simulation.witness import Witness

_UNSURE = (0, 503)
_MOVES = {
    "send": 10,
    "cancel": 3,
    "retry": 1,
    "approve": 4,
    "schedule": 2,
    "check_in": 2,
    "post": 1,
    "follow": 1,
    "delete": 1,
    "sweep": 2,
    "crash": 1,
    "stall": 1,
    "outage": 1,
    "fail_a_write": 5,
}


@dataclass
class Chat:
    id: str
    accepted: dict = field(default_factory=dict)
    """By each message's text, the runs that its sender was told of."""
    refused: set = field(default_factory=set)
    deleted: bool = False

    @property
    def path(self):
        return f"/api/chats/{self.id}"


class Story:
    def __init__(self, processes, backend, chance):
        self._chance, self._clients = chance, []
        self.outside = Outside(chance, lambda delay, body: self._begin(self._call_back(delay, body)))
        self.witness = Witness(self.outside)
        self.cluster = Cluster(processes, backend, chance, self.witness.saw)
        self.chats, self.streams, self.reminders, self.decisions, self.tally = [], [], [], {}, Counter()
        self.maybe_approved = set()

    async def play(self):
        chance = self._chance
        await self._set_up()
        self.cluster.calm = False
        for number, move in enumerate(["send", *chance.choices(list(_MOVES), _MOVES.values(), k=chance.randint(4, 9))]):
            self._begin(getattr(self, f"_{move}")(chance.choice(self.chats), f"{move}{number}"))
            await asyncio.sleep(chance.choice((0.005, 0.05, 0.3, 1, 2)) * chance.uniform(0.5, 1.5))
        await asyncio.sleep(chance.uniform(0, 3))
        self.cluster.calm_down()
        await self._settle()

    async def ask(self, method, path, body=None, **options):
        """As a client should: again, until the answer is a sure one."""
        for _ in range(30):
            answer = await self.cluster.request(self.key, method, path, body, **options)
            if answer.status_code not in _UNSURE:
                return answer
            await asyncio.sleep(1)
        raise AssertionError(f"{method} {path} is still unavailable")

    async def ok(self, method, path, body=None):
        answer = await self.ask(method, path, body)
        assert answer.status_code < 300, f"{method} {path}: {answer.json()}"
        return answer.json()

    async def _set_up(self):
        async def sign_up(process):
            account, _ = await process.services.users.add(NewUser(email="user@example.com"))
            return account.id, await process.services.api_keys.issue(account.id, NewApiKey(name="key", scope="admin"))

        self.owner, issued = await self.cluster.spawn(sign_up)
        self.key = issued.key
        await self.ok("PUT", "/api/providers/openai_compatible", {"base_url": MODEL_URL, "models": ["fake"]})
        await self.ok("PATCH", "/api/agents/default", {"grants": {"delegate_agent_task": "allow"}})
        for remote in self._chance.choice(([False], [False], [False, False], [False, True], [True])):
            agent = remote and await self.ok("POST", "/api/agents", {"name": "a", "kind": "remote", "url": AGENT_URL})
            self.chats.append(
                Chat((await self.ok("POST", "/api/chats", {"agent_id": agent["id"]} if agent else {}))["id"])
            )

    async def _settle(self):
        """Nobody reads a run from here on, so only the sweeper can free one that is stuck."""
        for _ in range(60):
            for run_id, call in self.witness.approvals():
                await self._decide(run_id, call)
            for client in [client for client in self._clients if client.done()]:
                self._clients.remove(client)
                client.result()
            if self._clients or self.witness.unfinished or self.witness.dues:
                if self.witness.next_due_in() == 0:
                    self.cluster.sweep()
                busy = self._clients or self.witness.unfinished
                await asyncio.sleep(2 if busy else max(1, self.witness.next_due_in()))
            else:
                return
        raise AssertionError(f"stuck: {self.witness.unfinished} {list(self.witness.dues)} {self._clients}")

    def _begin(self, client):
        self._clients.append(Context().run(asyncio.create_task, client))

    async def _send(self, chat, text):
        chance = self._chance
        body = {"text": text, "client_turn_id": text, "on_disconnect": chance.choice(("cancel", "continue"))}
        copies = chance.choice((1, 1, 2))
        self.tally["duplicates"] += copies - 1
        if not any(await asyncio.gather(*(self._deliver(chat, body, copy) for copy in range(copies)))):
            chat.refused.add(text)

    async def _deliver(self, chat, body, copy):
        chance = self._chance
        await asyncio.sleep(copy * chance.choice((0, 0.01, 2)))
        if chance.random() < 0.5:
            answer = await self.ask("POST", f"{chat.path}/messages", body)
            run_id = answer.status_code == 202 and answer.json()["run_id"]
        else:
            leave_after = chance.choice((None, None, None, 0.5))
            answer = await self.ask("POST", f"{chat.path}/messages/stream", body, leave_after=leave_after)
            run_id = await self._resume(answer)
        if run_id:
            chat.accepted.setdefault(body["text"], set()).add(run_id)
        else:
            assert answer.status_code in (404, 409), answer
        return run_id

    async def _resume(self, answer):
        """Note what a stream showed, and what came of picking it up where it broke off."""
        if not (seen := answer.events()):
            return None
        rest = None
        if not seen[-1].kind.startswith(("run_c", "run_f")) and self._chance.random() < 0.5:
            headers = [("last-event-id", seen[-1].id)]
            rest = await self.ask("GET", f"/api/runs/{seen.run_id}/events", headers=headers)
            self.tally["resumed streams"] += 1
        self.streams.append((answer, rest))
        return seen.run_id

    async def _follow(self, chat, _):
        await self._resume(await self.ask("GET", f"{chat.path}/messages/stream"))

    async def _cancel(self, *_):
        if run_id := self._some_run(self.witness.unfinished):
            await self.ask("POST", f"/api/runs/{run_id}/cancel")

    async def _retry(self, *_):
        if run_id := self._some_run():
            await asyncio.gather(*(self.ask("POST", f"/api/runs/{run_id}/retry") for _ in range(2)))

    async def _approve(self, *_):
        for run_id, call in self.witness.approvals():
            await asyncio.gather(*(self._decide(run_id, call) for _ in range(self._chance.randint(1, 2))))

    async def _decide(self, run_id, call):
        approve, key = self._chance.random() < 0.7, call["arguments"]["key"]
        answer = await self.ask("POST", f"/api/runs/{run_id}/approvals/{call['call_id']}", {"approve": approve})
        if answer.status_code == 200:
            assert self.decisions.setdefault(key, approve) == approve, "a call was both approved and declined"
        elif answer.status_code == 404 and approve:  # It may have been taken, just before its chat was deleted.
            self.maybe_approved.add(key)

    async def _schedule(self, chat, text):
        """It takes no idempotency key, so it is sent once."""
        body = {"chat_id": chat.id, "instruction": text, "run_at": clock.after(self._chance.uniform(1, 3)).isoformat()}
        answer = await self.cluster.request(self.key, "POST", "/api/schedules", body)
        if answer.status_code == 201:
            self.reminders.append((chat, answer.json()["id"]))

    async def _check_in(self, chat, text):
        body = {"session_id": chat.id, "message": text, "client_turn_id": text}
        answer = await self.ask("POST", "/v1/chat/check-in", body)
        if answer.status_code == 202:
            chat.accepted[text] = {answer.json()["run_id"]}
            self.tally["check-ins"] += 1
        else:
            chat.refused.add(text)

    async def _post(self, chat, text):
        if (
            await self.ask("POST", f"{chat.path}/updates", {"job": "j", "stage": text, "text": text})
        ).status_code < 300:
            chat.accepted[text] = {None}

    async def _delete(self, chat, _):
        chat.deleted = True
        self.tally["deletes"] += 1
        await self.ask("DELETE", chat.path)

    async def _call_back(self, delay, body):
        await asyncio.sleep(delay)
        self.tally["callbacks"] += (await self.ask("POST", "/api/callbacks/turn", body)).status_code == 200

    async def _sweep(self, *_):
        self.cluster.sweep()

    async def _crash(self, *_):
        self.cluster.crash(self._chance.choice(self.cluster.processes))

    async def _stall(self, *_):
        self.cluster.stall(self._chance.choice(self.cluster.processes), self._chance.uniform(1, 8))

    async def _outage(self, *_):
        port = self._chance.choice(("table", "table", "blobs", "keys", "workflows", "timers"))
        self.cluster.take_down(port, self._chance.uniform(0.1, 5))

    async def _fail_a_write(self, *_):
        fault = self._chance.choice(("crash", "stall", "error"))
        self.cluster.fail_a_write(self._chance.randrange(6), fault, landed=self._chance.random() < 0.5)

    def _some_run(self, preferred=()):
        runs = list(preferred or self.witness.runs)
        return self._chance.choice(runs) if runs else None
