import pytest

from parley.accounts.api_keys import NewApiKey
from parley.core import clock
from tests.support.client import error_of
from tests.support.loopback import eventually
from tests.support.provider import Call, say

local = pytest.mark.only_on("local")
TURN = 1650
"""What a scripted reply from OpenAI's default model costs."""
HI = {"messages": [{"role": "user", "content": "Hi"}]}


def test_a_limit_stops_every_kind_of_paid_call_and_no_free_one(newcomer, provider):
    user = newcomer.connect("openai").connect()
    user.ok("PUT", "/api/budget", {"daily_micros": TURN})
    chat = user.chat()
    assert chat.send("One").ending == "run_completed"
    refused = chat.send("Two").error
    assert (refused["code"], "$0.00165 a day" in refused["message"], chat.texts()[-1]) == (
        "budget_exceeded",
        True,
        "Two",
    )
    paid = {
        "/v1/chat/completions": HI,
        "/v1/embeddings": {"model": "text-embedding-3-small", "input": "Hi"},
        "/realtime": {"text": "Hi"},
        "/api/transcriptions": {"audio": "AAAA"},
        f"{user.chat().path}/images/generate": {"prompt": "A cat"},
    }
    assert {user.send("POST", path, body).json()["error"]["code"] for path, body in paid.items()} == {"budget_exceeded"}
    assert user.ok("POST", "/api/providers/openai/check")["error"]["code"] == "budget_exceeded"
    assert (len(provider.requests), provider.media_requests) == (1, [])
    assert user.chat(model="fake").send("Free").ending == "run_completed"


@local
def test_a_day_and_a_month_each_begin_afresh(newcomer, pass_time):
    pass_time((33 - clock.now().day) * 86400)
    chat = newcomer.connect("openai").chat()
    newcomer.ok("PUT", "/api/budget", {"daily_micros": 1, "monthly_micros": 2 * TURN})
    endings = []
    for days in (0, 0, 1, 1, 31):
        pass_time(days * 86400)
        endings.append(chat.send("Hi").ending == "run_completed")
    assert endings == [True, False, True, False, True]


@local
def test_a_turn_stops_between_its_rounds(newcomer, provider):
    newcomer.connect("openai").ok("PUT", "/api/budget", {"monthly_micros": TURN})
    provider.will(say(Call("get_current_datetime")))
    assert (newcomer.chat().send("Hi").error["code"], len(provider.requests)) == ("budget_exceeded", 1)


@local
def test_a_keys_limit_holds_that_key_and_its_schedules_alone(newcomer):
    key = newcomer.connect("openai").ok("POST", "/api/keys", {"name": "App", "scope": "run"})
    app = type(newcomer)(newcomer.http.base_url, key["key"], None)
    newcomer.ok("PUT", f"/api/keys/{key['id']}/budget", {"daily_micros": 1})
    assert app.send("PUT", f"/api/keys/{key['id']}/budget", {}).status_code == 403
    assert [app.send("POST", "/v1/chat/completions", HI).status_code for _ in range(2)] == [200, 402]
    chat = newcomer.chat()
    schedule = app.ok("POST", "/api/schedules", {"chat_id": chat.id, "instruction": "Hi", "interval_seconds": 3600})
    app.ok("POST", f"/api/schedules/{schedule['id']}/run")
    assert eventually(lambda: chat.runs() and chat.runs()[0]["error"])["code"] == "budget_exceeded"
    assert chat.send("Hi").ending == "run_completed"
    by_key = {row["key_id"]: row["runs"] for row in newcomer.ok("GET", "/api/usage")["items"]}
    assert (by_key[key["id"]], len(by_key)) == (1, 2)


def test_an_operator_limits_the_shared_providers_and_sees_who_spent_what(operator, newcomer):
    operator.ok("PUT", "/api/operator/providers/openai", {"api_key": "sk-shared"})
    operator.ok("PUT", "/api/operator/budget", {"monthly_micros": 1})
    me, chat = newcomer.ok("GET", "/api/me")["id"], newcomer.chat()
    unpriced = newcomer.send("POST", "/v1/chat/completions", HI | {"model": "gpt-9@openai"})
    assert (error_of(unpriced), chat.send("One").ending) == ((402, "budget_exceeded"), "run_completed")
    newcomer.ok("PUT", "/api/budget", {"monthly_micros": 10**9})
    assert newcomer.send("PUT", f"/api/operator/users/{me}/budget", {}).status_code == 403
    assert "Ask an operator" in chat.send("Two").error["message"]
    operator.ok("PUT", f"/api/operator/users/{me}/budget", {"monthly_micros": 2 * TURN})
    assert (chat.send("Three").ending, newcomer.ok("GET", "/api/budget")["shared"]["monthly_micros"]) == (
        "run_completed",
        2 * TURN,
    )
    operator.ok("DELETE", f"/api/operator/users/{me}/budget")
    assert newcomer.connect("openai").chat().send("On my own key").ending == "run_completed"
    (row,) = [each for each in operator.list("/api/operator/usage") if each["user_id"] == me]
    assert (row["total"]["cost_micros"], row["shared"]["cost_micros"], row["limit"]) == (3 * TURN, 2 * TURN, None)


@local
def test_deleting_an_account_and_signing_in_again_does_not_reset_an_operators_limit(deployment, operator):
    services = deployment.services

    def sign_in():
        user = deployment.call(services.users.of_login("https://issuer.example", "subject", None, "Ada"))
        key = deployment.call(services.api_keys.issue(user.id, NewApiKey(name="Key", scope="admin"))).key
        return user.id, deployment.bearing(key)

    operator.ok("PUT", "/api/operator/providers/openai", {"api_key": "sk-shared"})
    user_id, user = sign_in()
    operator.ok("PUT", f"/api/operator/users/{user_id}/budget", {"monthly_micros": 1})
    assert user.chat().send("One").ending == "run_completed"
    for _ in range(2):
        user.ok("DELETE", "/api/me", confirm=user_id)
        user_id, user = sign_in()
        assert "Ask an operator" in user.chat().send("Again").error["message"]
        assert user.ok("GET", "/api/usage")["total"]["cost_micros"] == TURN


def test_a_run_that_waits_for_approval_has_already_been_counted(newcomer, provider):
    user = newcomer.connect("openai").grant({"get_current_datetime": "ask"})
    provider.will(say(Call("get_current_datetime")))
    asked = user.chat().send("Hi")
    assert user.ok("GET", "/api/usage")["total"]["cost_micros"] == TURN
    user.decide(asked, True)
    total = user.ok("GET", "/api/usage")["total"]
    assert (total["cost_micros"], total["runs"]) == (2 * TURN, 1)
