"""The real server, stopped by real signals."""

from contextlib import suppress

import httpx

from tests.support.loopback import eventually
from tests.support.provider import Gate, say


def test_kill_9_keeps_the_message_and_the_text_that_had_a_second_to_be_saved(process, provider):
    chat = process.start_with_model().owner.chat()
    provider.will(say(*(f"w{n} " for n in range(100)), pace=0.1))
    with suppress(httpx.TransportError), chat.stream("Long") as stream:
        early = stream.until("w3 ")
        late = stream.until("w25 ")
        process.kill()
    process.start_with_model()
    rest = chat.user.events(early.run_id, after=late[-1].id)
    question, reply = chat.messages()
    assert (rest.error["code"], question["text"], reply["interrupted"]) == ("interrupted", "Long", True)
    assert reply["text"].startswith(early.text)
    assert chat.send("Again").ending == "run_completed"


def test_sigterm_ends_a_streamed_turn_with_all_its_text_and_hands_back_a_background_one(process, provider):
    owner, gate = process.start_with_model().owner, Gate()
    streamed, background = owner.chat(), owner.chat()
    provider.will(say("Half ", gate), say("So far", Gate()), say("Whole answer"))
    run_id = background.send_in_background("Later")
    assert gate.reached.wait(10)
    with streamed.stream("Now") as stream:
        stream.until("So far")
        process.terminate()
        assert stream.rest().error["code"] == "interrupted"
    process.start_with_model()
    assert [(m["text"], m["interrupted"]) for m in streamed.messages()] == [("Now", False), ("So far", True)]
    eventually(lambda: background.texts() == ["Later", "Whole answer"])
    assert owner.run(run_id)["status"] == "succeeded"
    assert "Traceback" not in process.log.read_text()
