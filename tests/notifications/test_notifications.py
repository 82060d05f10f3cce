from concurrent.futures import ThreadPoolExecutor

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.client import error_of
from tests.support.loopback import Loopback, eventually
from tests.support.provider import Gate, say


class Receiver(Loopback):
    def __init__(self):
        self.received, self.statuses = [], []

    def handle(self, exchange):
        self.received.append((exchange.body, dict(exchange.headers)))
        exchange.answer(self.statuses.pop(0) if self.statuses else 204)


@pytest.fixture
def receiver():
    with Receiver() as serving:
        yield serving


@pytest.fixture
def deployment(deploy, receiver):
    return deploy(trusted_urls=[receiver.origin])


def update(chat, stage="tests", text="planted"):
    return chat.user.send("POST", f"{chat.path}/updates", {"job": "build-7", "stage": stage, "text": text})


def test_an_outside_job_posts_each_stage_once_and_raises_its_chat(user):
    chat, _ = user.chat(), user.chat()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: update(chat, text="Passed"), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 200, 200, 201]
    assert (update(chat, text="Other").json(), update(chat, "deploy", "Live").status_code) == (answers[0].json(), 201)
    assert (chat.posted("run_update"), user.list("/api/chats")[0]["id"]) == (["Passed", "Live"], chat.id)
    assert error_of(update(chat, "blank", " ")) == (422, "invalid_request")


def test_an_update_during_a_turn_loses_neither(user, provider):
    provider.will(say("One. ", gate := Gate(), "Two."))
    chat = user.chat()
    with chat.stream("Count") as stream:
        stream.until("One. ")
        update(chat, text="Passed")
        gate.open()
        stream.rest()
    assert chat.texts() == ["Count", "Passed", "One. Two."]


def test_the_cursor_moves_with_your_own_background_work_only(user, newcomer):
    def cursor():
        return user.ok("GET", "/api/changes")["cursor"]

    chat, first = user.chat(), cursor()
    update(newcomer.chat())
    assert cursor() == first
    update(chat)
    second = cursor()
    user.events(chat.send_in_background("Hi"))
    assert len({first, second, cursor()}) == 3


def test_a_local_server_waits_for_a_change_and_aws_asks_for_a_pause(user, backend_name):
    chat, cursor = user.chat(), user.ok("GET", "/api/changes")["cursor"]
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(user.ok, "GET", "/api/changes", cursor=cursor, wait=25)
        if backend_name == "aws":
            assert asking.result(20) == {"cursor": cursor, "poll_after_seconds": 2.5}
            return
        with pytest.raises(TimeoutError):
            asking.result(0.3)
        update(chat)
        assert asking.result(10)["cursor"] != cursor


def test_a_background_message_is_announced_signed_and_retried_with_no_text(deployment, user, receiver, pass_time):
    secret = user.ok("PUT", "/api/webhook", {"url": receiver.origin})["secret"]
    receiver.statuses = [500]
    chat = user.chat()
    chat.send("A watched turn is not announced")
    message = update(chat).json()
    eventually(lambda: receiver.received)
    eventually(lambda: pass_time(5) or deployment.sweep() or len(receiver.received) == 2)
    body, headers = receiver.received[-1]
    about = {"user_id": user.id, "chat_id": chat.id, "message_id": message["id"], "source": "run_update"}
    assert (Webhook(secret).verify(body, headers)["data"], b"planted" in body) == (about, False)
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(body + b" ", headers)
    eventually(lambda: not deployment.holds("announce#"))
    assert (deployment.holds(secret.removeprefix("whsec_")), user.ok("GET", "/api/webhook")) == (
        False,
        {"url": receiver.origin},
    )


def test_an_operators_webhook_hears_of_every_user_and_is_given_up_on_after_a_day(
    deployment, operator, user, receiver, trap, pass_time
):
    assert user.send("PUT", "/api/operator/webhook", {"url": receiver.origin}).status_code == 403
    assert error_of(operator.send("PUT", "/api/operator/webhook", {"url": trap.origin})) == (422, "url_not_allowed")
    operator.ok("PUT", "/api/operator/webhook", {"url": receiver.origin})
    receiver.statuses = [500] * 99
    user.events(user.chat().send_in_background("Hi"))
    eventually(lambda: receiver.received)
    eventually(lambda: pass_time(6 * 3600) or deployment.sweep() or not deployment.holds("announce#"))
    operator.ok("DELETE", "/api/operator/webhook")
    update(user.chat())
    assert not deployment.holds("announce#")
