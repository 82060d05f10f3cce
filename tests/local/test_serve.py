import re

from tests.support.client import User
from tests.support.loopback import Trap


def test_the_sign_in_link_holds_the_owners_key_until_the_next_start(process, provider):
    process.start().terminate()
    process.start()
    former, current = (User(process.url, key, provider) for key in re.findall(r"/#key=(\w+)", process.log.read_text()))
    assert (current.ok("GET", "/api/me")["operator"], former.send("GET", "/api/me").status_code) == (True, 401)


def test_keys_in_the_environment_are_the_owners_alone_and_are_not_stored(process, provider):
    process.start(OPENAI_API_KEY="sk-planted")
    assert process.owner.chat().send("Hi").text == "ok"
    assert provider.requests[0].headers["authorization"] == "Bearer sk-planted"
    assert process.add_user("guest@example.com").chat().send("Hi").error["code"] == "provider_not_configured"
    assert not any(b"sk-planted" in path.read_bytes() for path in process.data.iterdir() if path.is_file())


def test_the_server_named_on_the_command_line_is_the_default(process, provider):
    process.start("--model-url", provider.url, "--model", "mine", OPENAI_API_KEY="k", PARLEY_TRUSTED_URLS="")
    process.owner.chat().send("Hi")
    assert provider.requests[0]["model"] == "mine"


def test_a_bad_start_is_one_clear_line(process, tmp_path):
    (tmp_path / "file").touch()
    with Trap() as taken:
        failures = [
            process.parley("serve", "--port", str(taken.port)),
            process.parley("serve", "--port", "0", PARLEY_LEASE_SECONDS="1"),
            process.parley("serve", "--port", "0", "--data", str(tmp_path / "file")),
        ]
    for failure, named in zip(failures, ["--port", "PARLEY_LEASE_SECONDS", "data folder"], strict=True):
        assert (failure.returncode, named in failure.stderr, failure.stderr.count("\n")) == (1, True, 1)


def test_a_lost_vault_key_is_explained_and_mended_by_saving_again(process):
    owner = process.start().owner.connect("openai")
    process.terminate()
    (process.data / "vault.key").unlink()
    process.start()
    assert owner.chat().send("Hi").error["code"] == "secret_unreadable"
    assert owner.connect("openai").chat().send("Hi").text == "ok"
