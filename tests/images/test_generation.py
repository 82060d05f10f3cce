from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from tests.support.client import error_of
from tests.support.faults import FaultyTable
from tests.support.invariants import check_invariants
from tests.support.loopback import eventually
from tests.support.pictures import opened, picture
from tests.support.provider import Call, Gate, Reply, hang_up, refuse, say

FLUX = "/v1/genai/black-forest-labs/flux.2-klein-4b"
REQUEST = {"prompt": "A tiny library on the moon", "client_turn_id": "t1", "client_source": "web"}


def draw():
    return Call("generate_image", {"action": "generate", "prompt": "a cat"})


def edit():
    return Call("generate_image", {"action": "edit", "prompt": "on a beach"})


def references(request):
    if "image[]" in request:
        return [opened(data).width for _, data in request["image[]"]]
    return [opened(image["url"]).width for image in request.get("images") or [request["image"]]]


def generate(chat, **fields):
    return chat.user.send("POST", f"{chat.path}/images/generate", REQUEST | fields)


@pytest.fixture
def artist(newcomer):
    return newcomer.connect("openai")


@pytest.mark.parametrize("vendor", ["openai", "xai"])
def test_an_image_is_made_shown_kept_and_edited_by_a_follow_up(newcomer, provider, vendor):
    provider.will(say(draw()), say("Here"), say(edit()), say("There"), say(edit()), say("Both"))
    chat = newcomer.connect(vendor).chat()
    (shown,) = chat.send("Draw").of("tool_call_completed")[0]["attachments"]
    assert (chat.messages()[1]["attachments"], opened(chat.content(shown["id"]).content).width) == ([shown], 101)
    chat.send("On a beach")
    chat.send("These two", attachment_ids=[chat.upload(picture(size=(width, 9))) for width in (7, 8)])
    made, *edits = provider.media_requests
    assert (made.path, made["prompt"], made.get("response_format")) == (
        "/v1/images/generations",
        "a cat",
        {"xai": "b64_json"}.get(vendor),
    )
    assert [(each.path, references(each)) for each in edits] == [
        ("/v1/images/edits", [101]),
        ("/v1/images/edits", [7, 8]),
    ]
    assert ("image[]" in edits[0]) == (vendor == "openai")


@pytest.mark.only_on("local")
def test_a_download_is_not_taken_for_the_image_to_edit(deployment, artist, provider):
    provider.will(say(draw()), say("Here"), say(edit()), say("There"))
    services, chat = deployment.services, artist.chat()
    chat.send("Draw")
    bill = deployment.call(services.attachments.keep_file(artist.id, chat.id, "att_bill", "bill.pdf", b"%PDF"))
    record = deployment.call(services.chats.get(artist.id, chat.id))
    deployment.call(
        services.store.commit(record.append("assistant", "text_output", "", None, [bill.summary()]), record)
    )
    chat.send("On a beach")
    assert references(provider.media_requests[-1]) == [101]


def test_the_tool_is_offered_only_with_a_key_and_only_in_web_chats(user, provider):
    user.chat().send("Hi")
    user.connect("xai").chat().send("Hi")
    user.chat(channel="sms").send("Hi")
    assert ["generate_image" in request.tools for request in provider.requests] == [False, True, False]


def test_nvidia_generates_by_default_edits_go_elsewhere_and_a_saved_choice_holds_while_it_has_a_key(artist, provider):
    def route(editing=False):
        chat = artist.chat()
        answer = generate(chat, attachment_ids=[chat.upload(picture())] * editing).json()
        return answer["provider"], answer["model"]

    artist.connect("xai").connect("nvidia")
    assert (route()[0], route(editing=True)[0]) == ("nvidia", "openai")
    assert (provider.media_requests[0].path, "model" in provider.media_requests[0]) == (FLUX, False)
    artist.ok("PATCH", "/api/agents/default", {"image_provider": "xai", "image_model": "grok-imagine-image-2.0"})
    assert route() == route(editing=True) == ("xai", "grok-imagine-image-2.0")
    artist.ok("DELETE", "/api/providers/xai")
    assert route()[0] == "nvidia"
    for choice in ({"image_provider": "xai"}, {"image_provider": "openai", "image_model": "dall-e-2"}):
        assert error_of(artist.send("PATCH", "/api/agents/default", choice)) == (422, "invalid_request")


def test_a_text_only_model_is_told_of_references_and_never_sees_them(user, provider):
    provider.will(say(edit()), say("Done"))
    chat = user.connect("openai").chat(model="fake")
    chat.send("Put it on a beach", attachment_ids=[chat.upload(picture())])
    request = provider.requests[0]
    assert (request.images, "cannot see" in request.instructions, references(provider.media_requests[0])) == (
        [],
        True,
        [300],
    )


def test_an_edit_that_cannot_be_done_is_a_recoverable_error_and_buys_nothing(artist, provider):
    provider.will(*[say(edit()), say("Sorry")] * 3)
    chat = artist.chat()
    four = [chat.upload(picture()) for _ in range(4)]
    answers = [chat.send("Edit"), chat.send("Edit", attachment_ids=four)]
    artist.connect("nvidia").ok("DELETE", "/api/providers/openai")
    provider.requests.clear()
    chat = artist.chat()
    answers.append(chat.send("Edit", attachment_ids=[chat.upload(picture())]))
    assert [(each.outcomes, each.ending) for each in answers] == [
        ([code], "run_completed") for code in ("tool_failed", "tool_failed", "tool_unavailable")
    ]
    assert provider.media_requests == []


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (refuse(400, {"error": {"code": "moderation_blocked"}}), "content_filtered"),
        (refuse(500), "provider_unavailable"),
        (Reply(body={"data": [{"b64_json": "bm90IGFuIGltYWdl"}]}), "tool_failed"),
        (hang_up(), "outcome_unknown"),
    ],
)
def test_a_vendors_failure_is_a_result_and_is_not_retried(artist, provider, reply, code):
    provider.will(say(draw()), say("Sorry"))
    provider.will_for_media(reply)
    assert (artist.chat().send("Draw").outcomes, len(provider.media_requests)) == ([code], 1)


def test_after_a_request_that_may_have_been_billed_the_run_buys_no_other(artist, provider):
    provider.will(say(draw()), say(Call("generate_image", {"action": "generate", "prompt": "A cat."})))
    provider.will_for_media(hang_up())
    assert (artist.chat().send("Draw").outcomes, len(provider.media_requests)) == (["outcome_unknown", "skipped"], 1)


def test_a_failed_reply_keeps_the_image_with_a_caption_and_its_retry_buys_no_other(deployment, artist, provider):
    provider.will(say(draw()), refuse(401), say(draw()), say("Here"))
    chat = artist.chat()
    failed = chat.send("Draw")
    artist.events(artist.ok("POST", f"/api/runs/{failed.run_id}/retry")["run_id"])
    _, kept, retried = chat.messages()
    assert (failed.ending, kept["interrupted"], kept["text"].startswith("Here is the image")) == (
        "run_failed",
        True,
        True,
    )
    assert (len(kept["attachments"]), retried["attachments"], len(provider.media_requests)) == (
        1,
        kept["attachments"],
        1,
    )
    drawn = [row for row in artist.ok("GET", "/api/usage")["items"] if "image" in row["model"]]
    assert [(row["runs"], row["cost_micros"]) for row in drawn] == [(1, 10 * 5 + 1000 * 30)]
    check_invariants(deployment, chat, ["Draw"])


def test_stop_abandons_the_vendors_request(artist, provider):
    provider.will(say(draw()))
    provider.will_for_media(gate := Gate())
    run_id = artist.chat().send_in_background("Draw")
    assert gate.reached.wait(20)
    artist.ok("POST", f"/api/runs/{run_id}/cancel")
    assert gate.abandoned.wait(10)


def test_the_direct_route_sends_the_exact_prompt_and_is_paid_for_once(artist, provider):
    chat = artist.chat()
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: generate(chat).json(), range(3))
    assert (others, [first["user_message"], first["assistant_message"]]) == ([first] * 2, chat.messages())
    assert ([request["prompt"] for request in provider.media_requests], provider.requests) == ([REQUEST["prompt"]], [])
    assert error_of(generate(chat, prompt="Other")) == (409, "idempotency_conflict")
    assert chat.send("Thanks").ending == "run_completed"


def test_the_direct_route_explains_a_failure_which_can_be_retried(newcomer, provider):
    chat = newcomer.chat()
    assert (error_of(generate(chat)), chat.texts()) == ((409, "wrong_state"), [])
    provider.will_for_media(refuse(401))
    newcomer.connect("openai")
    assert [error_of(generate(chat)) for _ in range(2)] == [(502, "provider_key_rejected")] * 2
    newcomer.ok("POST", f"/api/runs/{chat.runs()[0]['id']}/retry")
    assert (len(generate(chat).json()["assistant_message"]["attachments"]), len(provider.media_requests)) == (1, 2)


@pytest.mark.only_on("local")
@pytest.mark.parametrize("landed", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("number", range(1, 8))
def test_a_crash_at_any_write_loses_no_saved_image_and_buys_no_second(
    deploy, provider, pass_time, monkeypatch, number, landed
):
    """The writes: accept, claim, start the call, save the image, end the call, record, finish."""
    monkeypatch.setattr("parley.runs.lease.Lease._beat", lambda self: None)
    table = FaultyTable()
    crashing = deploy(wrap_table=table.wrap)
    chat = crashing.add_user().connect("openai").chat()
    table.fail_at(number, landed=landed, fatal=True, then=lambda: pass_time(16))
    with suppress(httpx.TransportError):
        generate(chat)
    eventually(lambda: table.faulted)
    crashing.stop()
    chat = chat.at(deployment := deploy())
    answer = generate(chat)
    assert len(provider.media_requests) == (0 if (number, landed) == (3, True) else 1)
    if (number, landed) == (3, True):
        assert error_of(answer) == (502, "outcome_unknown")
    else:
        assert chat.content(answer.json()["assistant_message"]["attachments"][0]["id"]).is_success
    check_invariants(deployment, chat, [REQUEST["prompt"]])
