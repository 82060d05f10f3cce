import time

from tests.support.client import error_of
from tests.support.provider import event, raw


def test_cost_is_summed_by_day_and_model_and_outlives_the_chat(newcomer):
    chat = newcomer.connect("openai").connect(model={"id": "priced", "input_price": 1, "output_price": 2}).chat()
    assert chat.send("Hi").of("usage")[0]["cost_micros"] == 1000 * 0.75 + 200 * 4.5
    chat.send("Again")
    newcomer.chat(model="priced").send("Hi")
    newcomer.ok("DELETE", chat.path)
    report = newcomer.ok("GET", "/api/usage")
    assert [(row["model"], row["runs"], row["cost_micros"]) for row in report["items"]] == [
        ("gpt-5.4-mini", 2, 3300),
        ("priced", 1, 1400),
    ]
    assert report["total"]["cost_micros"] == 4700
    assert newcomer.ok("GET", "/api/usage", since="2020-01-01", until="2020-01-31")["items"] == []
    assert error_of(newcomer.send("GET", "/api/usage", since="2020-01-01")) == (422, "invalid_request")


def test_cached_tokens_and_a_long_context_have_their_own_prices(newcomer, provider):
    usage = {"input_tokens": 300_000, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 100_000}}
    provider.will(raw(event("output_text.delta", delta="Hi"), event("completed", response={"usage": usage})))
    (spent,) = newcomer.connect("openai").chat(model="gpt-5.5").send("Hi").of("usage")
    assert spent["cost_micros"] == (200_000 * 5 + 100_000 * 0.5) * 2 + 10 * 30 * 1.5


def test_the_rate_limit_is_per_user_spares_duplicates_and_stores_nothing(deploy, pass_time):
    deployment = deploy(turns_per_minute=2)
    chat, other = (deployment.add_user().connect().chat() for _ in range(2))
    pass_time(60 - time.time() % 60)
    for turn in "aab":
        chat.send(turn, client_turn_id=turn)
    refused = chat.try_send("c")
    assert (error_of(refused), 0 < int(refused.headers["retry-after"]) <= 60) == ((429, "rate_limited"), True)
    assert chat.texts() == ["a", "ok", "b", "ok"]
    assert (chat.send("b", client_turn_id="b").text, other.send("Hi").text) == ("ok", "ok")
    pass_time(60)
    assert chat.send("c").ending == "run_completed"
