import pytest

from tests.support.client import error_of, message_of
from tests.support.loopback import eventually
from tests.support.twilio import SERVICE_NUMBER, SETTINGS, SID, TOKEN, WEBHOOK

pytestmark = pytest.mark.only_on("local")
VERIFY = "/api/phones/sms/verify"


def status(user):
    return user.list("/api/phones")[0]["status"]


def test_only_an_operator_sets_twilio_up_and_nobody_reads_the_token(deployment, operator, user, handset):
    assert user.send("GET", "/api/operator/twilio").status_code == 403
    saved = operator.ok("PUT", "/api/operator/twilio", {"account_sid": SID, "sms_number": "+1 (415) 555-0100"})
    assert (saved["sms_number"], saved["webhook_url"]) == (SERVICE_NUMBER, deployment.url + WEBHOOK)
    assert (TOKEN in str(saved), deployment.holds(TOKEN)) == (False, False)
    assert handset().text("The token was kept").status_code == 200
    assert "WhatsApp is not set up" in message_of(user.send("PUT", "/api/phones/whatsapp", {"number": "+447700900123"}))
    operator.ok("DELETE", "/api/operator/twilio")
    assert handset().text("Off").status_code == 403
    assert "auth_token" in message_of(operator.send("PUT", "/api/operator/twilio", SETTINGS | {"auth_token": None}))


def test_the_webhook_takes_what_twilio_signs_and_nothing_else(deployment, operator, phone, user):
    refused = [
        phone.text("Hi", token="another"),
        phone.text("Hi", altered={"Body": "Bye"}),
        phone.text("Hi", altered={"Extra": "1"}),
        phone.text("Hi", signed_url=f"https://other.example{WEBHOOK}"),
        user.http.post(WEBHOOK, content=b"\xff", headers={b"x-twilio-signature": b"\xe9"}),
    ]
    assert ({error_of(each) for each in refused}, user.list("/api/chats")) == ({(403, "forbidden")}, [])
    operator.ok("PUT", "/api/operator/twilio", SETTINGS | {"public_url": "https://parley.example/"})
    for url in ("https://parley.example", "https://parley.example:443"):
        answer = phone.text("a+b=c & 100% é\n🎉", signed_url=url + WEBHOOK, Empty="", lower="x")
        assert (answer.status_code, answer.text) == (200, "<Response/>")
    assert phone.waits_for(2) == ["ok", "ok"]


def test_a_number_is_read_as_people_write_it(newcomer):
    for written in ("+44 (0)7700 900-123", "\u202a+44\u00a07700\u2011900123\u202c"):
        assert newcomer.ok("PUT", "/api/phones/sms", {"number": written})["number"] == "+447700900123"
    assert "country code" in message_of(newcomer.send("PUT", "/api/phones/sms", {"number": "07700 900123"}))


def test_nothing_is_sent_to_a_number_that_has_not_asked(deployment, handset, twilio, user, provider):
    stranger = handset()
    stranger.text("VERIFY")
    user.ok("PUT", "/api/phones/sms", {"number": stranger.number})
    stranger.text("Hello")
    assert "No code has been sent" in message_of(user.send("POST", VERIFY, {"code": "000000"}))
    assert (deployment.holds("OUTBOX#"), twilio.sent, provider.requests, status(user)) == (False, [], [], "pending")


def test_a_code_takes_five_guesses_and_fifteen_minutes(handset, user, pass_time):
    phone = handset()
    code = phone.asks_for_code(user)
    wrong = f"{(int(code) + 1) % 10**6:06}"
    assert [user.send("POST", VERIFY, {"code": each}).status_code for each in [wrong] * 5 + [code]] == [422] * 5 + [409]
    code = phone.asks_for_code(user)
    pass_time(15 * 60)
    assert (user.send("POST", VERIFY, {"code": code}).status_code, status(user)) == (409, "none")


def test_a_number_changes_hands_only_with_its_code(phone, user, newcomer):
    code = phone.asks_for_code(newcomer)
    phone.text("Still mine")
    phone.waits_for()
    assert (len(user.list("/api/chats")), newcomer.list("/api/chats")) == (1, [])
    newcomer.ok("POST", VERIFY, {"code": code})
    assert (status(user), status(newcomer)) == ("none", "verified")


def test_a_deleted_account_frees_its_number(deployment, phone, user):
    assert (deployment.holds("LINE#"), deployment.holds(phone.number)) == (True, True)
    user.ok("DELETE", "/api/me", confirm=user.id)
    eventually(lambda: not (deployment.holds("LINE#") or deployment.holds(phone.number)))
