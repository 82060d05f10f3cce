"""Fails before and after each write of a turn, recovers, and checks what must still hold."""

from contextlib import suppress

import httpx
import pytest

from tests.support.client import ENDINGS, Events, Stream
from tests.support.faults import FaultyTable
from tests.support.invariants import check_invariants
from tests.support.loopback import eventually
from tests.support.provider import TOKENS_WRITTEN, Gate, say

# Accept, a beat and finish. A workflow also claims the step and records its result.
WRITES = {"stream": 3, "background": 5}
BEAT = {"stream": 2, "background": 3}
RECORDED = {"stream": 3, "background": 4}
MESSAGE = {"text": "Plan my trip", "client_turn_id": "turn-1", "on_disconnect": "continue"}


class BeatGate(Gate):
    """Holds the model until its first words are saved, so that every turn makes the same writes."""

    def __init__(self, table, beat):
        super().__init__()
        self._table, self._beat = table, beat

    def hold(self, connection):
        eventually(lambda: len(self._table.commits) >= self._beat)


def send(chat, way, table):
    """What the client sees, and whether it is told that the message was accepted."""
    seen, accepted = Events(), False
    with suppress(httpx.TransportError, StopIteration):
        if way == "background":
            accepted = chat.user.send("POST", f"{chat.path}/messages", MESSAGE).status_code == 202
        else:
            with chat.user.http.stream("POST", f"{chat.path}/messages/stream", json=MESSAGE) as response:
                if accepted := response.status_code == 200:
                    stream = Stream(response)
                    seen = stream.seen
                    stream.until(lambda events: table.faulted or events.of("run_completed"))
    return seen, accepted


@pytest.mark.parametrize("way", WRITES)
def test_the_sweep_covers_every_write(deploy, provider, way):
    table = FaultyTable()
    chat = deploy(wrap_table=table.wrap).add_user().connect().chat()
    table.commits.clear()
    provider.will(say("Day one. ", BeatGate(table, BEAT[way]), "Day two."))
    send(chat, way, table)
    assert chat.user.events(chat.runs()[0]["id"]).ending == "run_completed"
    assert len(table.commits) == WRITES[way]


@pytest.mark.parametrize("fatal", [True, False], ids=["crash", "lost reply"])
@pytest.mark.parametrize("landed", [False, True], ids=["before", "after"])
@pytest.mark.parametrize(("way", "write"), [(way, n + 1) for way, count in WRITES.items() for n in range(count)])
def test_a_fault_at_any_write_loses_and_doubles_nothing(deploy, provider, pass_time, way, write, landed, fatal):
    table = FaultyTable()
    deployment = deploy(wrap_table=table.wrap)
    chat = deployment.add_user().connect().chat()
    provider.will(say("Day one. ", BeatGate(table, min(write, BEAT[way])), "Day two."), say("Day one. ", "Day two."))
    table.fail_at(write, landed=landed, fatal=fatal, then=lambda: pass_time(16))
    seen, accepted = send(chat, way, table)
    eventually(lambda: table.faulted)
    if fatal:
        deployment.stop()
        deployment = deploy()
        chat = chat.at(deployment)
    assert chat.texts()[:1] == [MESSAGE["text"]] or not accepted

    # The client cannot tell what happened, so it sends again.
    events = chat.send(**MESSAGE)
    check_invariants(deployment, chat, [MESSAGE["text"]])
    assert len(chat.runs()) == 1
    writes_landed = write - (not landed)
    if way == "background" or writes_landed in (0, WRITES[way]):
        assert (events.ending, events.text) == ("run_completed", "Day one. Day two.")
    else:
        assert events.error["code"] == "interrupted"
    if writes_landed >= BEAT[way]:
        assert events.text.startswith("Day one. "), "saved text is kept"
    if writes_landed >= RECORDED[way]:
        assert len(provider.requests) == 1, "a recorded step does not run again"
        assert chat.user.ok("GET", "/api/usage")["total"]["output_tokens"] == TOKENS_WRITTEN
    if seen and seen[-1].kind not in ENDINGS:
        rest = chat.user.events(seen.run_id, after=seen[-1].id)
        assert rest.ending == events.ending
        assert "Day one. Day two.".startswith(Events(seen + rest).text), "resuming repeats nothing"
    assert chat.send("And then?").ending == "run_completed"
