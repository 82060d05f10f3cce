import os

import pytest

from tests.support.loopback import Loopback


class BrokenHub(Loopback):
    def __init__(self):
        self.asked = False

    def handle(self, exchange):
        self.asked = True
        exchange.answer(404)


@pytest.fixture
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.support.loopback.Exchange.do_HEAD", lambda self: self.do_GET(), raising=False)
    with BrokenHub() as hub:
        hub.env = {
            "HF_ENDPOINT": hub.origin,
            "HF_HOME": str(tmp_path),
            "XDG_CACHE_HOME": str(tmp_path),
            "HOME": str(tmp_path),
        }
        yield hub


def test_a_failed_download_still_starts_the_server(process, offline):
    process.start("--starter-model", **offline.env)
    assert (offline.asked, "Starting without the starter model" in process.log.read_text()) == (True, True)
    assert process.owner.chat().send("Hi").error["code"] == "provider_not_configured"


def test_nothing_is_downloaded_when_everyone_has_a_provider(process, offline):
    process.start("--starter-model", OPENAI_API_KEY="k", **offline.env)
    assert not offline.asked


@pytest.mark.skipif(not os.environ.get("TEST_STARTER_MODEL"), reason="downloads 270 MB: set TEST_STARTER_MODEL=1")
@pytest.mark.timeout(900)
def test_the_real_model_answers_survives_kill_9_and_gives_way_to_a_provider(process):
    answer = process.start("--starter-model", seconds=800).parley("chat", "What is the capital of France?")
    assert (answer.returncode, "Paris" in answer.stdout) == (0, True)
    process.kill()
    owner = process.start("--starter-model").owner
    (chat,) = owner.list("/api/chats")
    assert owner.list(f"/api/chats/{chat['id']}/messages")[1]["text"].strip() == answer.stdout.strip()
    owner.connect()
    assert process.parley("chat", "--continue", "And of Spain?").stdout == "ok\n"
