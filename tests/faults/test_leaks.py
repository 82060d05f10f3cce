"""Logs, measurements and executions hold ids and codes. They never hold a secret, a location or anybody's words."""

import logging

import pytest

from tests.faults.household import LATITUDE, LONGITUDE, move_in
from tests.support.pictures import picture
from tests.support.provider import Call, raw, say
from tests.support.remote import call_back


def private_in(text, home):
    secrets = ("planted", str(LATITUDE)[:6], str(LONGITUDE)[:6], home.user.key, home.unfinished["ask"]["capability"])
    return [text[max(0, at - 200) : at + 50] for secret in secrets if (at := text.find(secret)) >= 0]


def go_wrong(home, near, monkeypatch, services):
    """Failures are where text gets into logs: in an exception's message, a refused value, or an upstream's answer."""
    user, chat = home.user, home.user.chat()
    user.provider.will(raw(b"data: planted nonsense\n\n"), say(Call("lab__read", "{planted")), say("planted"))
    for text in ("planted one", "planted two"):
        chat.send(text)
    user.send("POST", f"{chat.path}/messages", {"text": ["planted"], "planted": 1})
    user.send("GET", "/api/search", q="planted")
    user.http.get("/api/planted", headers={"authorization": "Bearer planted"})
    chat.try_upload(b"planted" + picture("PNG", (8, 8)), "planted.png")
    user.http.post("/api/transcriptions", files={"audio": ("planted.webm", b"planted", "audio/webm")})
    user.send("POST", "/v1/chat/completions", {"model": "fake", "messages": [{"role": "user", "content": "planted"}]})
    user.send("POST", "/api/chat", {"model": "fake", "messages": [{"role": "user", "content": "planted"}]})
    user.events(user.ok("POST", f"{chat.path}/images/generate", {"prompt": "planted"})["run_id"])
    near.mcp.down = True
    user.decide(user.events(home.ids["run_id"]), True)
    call_back(user, home.unfinished["ask"], status="failed", text="planted reason")
    monkeypatch.setattr(type(services.models), "ask", lambda _, route, request, __: int(request.conversation[-1].text))
    assert chat.send("planted fault").error["code"] == "internal_error"


@pytest.mark.timeout(300)
def test_no_feature_logs_or_traces_anything_private(deploy, near, backend_name, caplog, capfd, monkeypatch):
    caplog.set_level(logging.DEBUG, "parley")
    deployment = deploy(**near.settings)
    home = move_in(deployment, near)
    go_wrong(home, near, monkeypatch, deployment.services)
    deployment.stop()
    logged = str([vars(record) for record in caplog.records]) + "".join(capfd.readouterr())
    assert ("run ended" in logged, "step failed" in logged, private_in(logged, home)) == (True, True, [])
    if backend_name == "aws":
        cloud = deployment.cloud
        kept = str([cloud.history(name) for name in cloud.executions()]) + str(cloud.schedules())
        kept += str([call.given.get("EncryptionContext") for call in cloud.calls])  # CloudTrail keeps these.
        kept += str([*cloud.blobs()])  # X-Ray keeps the names of objects.
        assert (home.ids["run_id"] in kept, private_in(kept, home)) == (True, [])
