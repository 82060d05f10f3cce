import re

import pexpect
import pytest

from tests.support.pictures import opened, picture
from tests.support.process import PARLEY
from tests.support.provider import Call, Gate, refuse, say


@pytest.fixture
def server(process):
    return process.start_with_model()


def test_one_reply_goes_to_standard_output_and_chats_can_be_continued(server, provider):
    provider.will(say("**Hel", "lo**"))
    assert server.parley("chat", "Hi").stdout == "**Hello**\n"
    first = server.owner.list("/api/chats")[0]["id"]
    server.parley("chat", "--continue", stdin="\ufeffPiped")
    server.parley("chat", "Apart")
    server.parley("chat", "--chat", first, "Back")
    assert [request.conversation[::2] for request in provider.requests[1:]] == [
        ["Hi", "Piped"],
        ["Apart"],
        ["Hi", "Piped", "Back"],
    ]


def test_a_failure_is_explained_and_runs_show_gives_the_details(server, provider):
    provider.will(refuse(401, x_request_id="req-77"))
    failed = server.parley("chat", "Hi")
    assert (failed.returncode, failed.stdout, "rejected the API key" in failed.stderr) == (1, "", True)
    (run_id,) = re.findall(r"run_\w+", failed.stderr)
    from_the_store = server.parley("runs", "show", run_id).stdout
    assert re.search(r"Failed step +model\nProvider status +401\nProvider request id +req-77", from_the_store)
    assert (
        server.parley("runs", "show", run_id, "--url", server.url, "--key", server.owner.key).stdout == from_the_store
    )


def test_images_go_in_by_file_and_a_generated_one_comes_out_as_one(process, provider, tmp_path):
    (photo := tmp_path / "my photo.heic").write_bytes(picture("HEIF"))
    (text := tmp_path / "notes.png").write_text("not an image")
    provider.will(say(Call("generate_image", {"action": "edit", "prompt": "a hat"})), say("Done"))
    process.start(OPENAI_API_KEY="k")
    answer = process.parley("chat", "Add a hat", "--image", str(photo), TMPDIR=str(tmp_path), TZ="Asia/Tokyo")
    (saved,) = tmp_path.glob("parley-*.png")
    assert (answer.stdout, str(saved) in answer.stderr, opened(saved.read_bytes()).width) == ("Done\n", True, 101)
    assert (opened(provider.requests[0].images[0][0]).width, "Asia/Tokyo" in provider.requests[0].instructions) == (
        300,
        True,
    )
    refused = process.parley("chat", "Look", "--image", str(text))
    assert (refused.returncode, "notes.png: This is not a JPEG" in refused.stderr) == (1, True)


def test_user_add_finds_the_same_user_and_works_with_no_server(process):
    first = process.add_user("Person@Example.com")
    process.start()
    assert process.add_user("person@example.com").ok("GET", "/api/me")["id"] == first.ok("GET", "/api/me")["id"]
    process.parley("user", "add", "person@example.com", "--operator", "--name", "Pat")
    me = first.ok("GET", "/api/me")
    assert (me["operator"], me["name"]) == (True, "Pat")


def test_mistakes_get_one_clear_line(process, trap):
    answers = {"parley serve": process.parley("chat", "Hi"), "not an email": process.parley("user", "add", "nobody")}
    process.start().terminate()
    answers |= {
        "Is it running": process.parley("chat", "Hi"),
        "--key": process.parley("chat", "Hi", "--url", trap.origin),
        "no run": process.parley("runs", "show", "run_1"),
    }
    for named, answer in answers.items():
        assert (answer.returncode, named in answer.stderr, answer.stderr.count("\n")) == (1, True, 1), answer.stderr


def test_the_terminal_renders_markdown_stops_on_ctrl_c_and_reopens_a_chat(server, provider):
    provider.will(say("- **bold** <b>tag</b> \x1b]0;title\x07\n\nSo far", gate := Gate()), say("Second try"))
    env = server.env | {"TERM": "xterm-256color", "PROMPT_TOOLKIT_NO_CPR": "1"}
    terminal = pexpect.spawn(PARLEY, ["chat"], env=env, encoding="utf-8", timeout=30)
    terminal.expect(">")
    terminal.send("Plan my trip\r")
    terminal.expect("So far")
    assert all(shown in terminal.before for shown in ("•", "\x1b[1mbold", "<b>tag</b>"))
    assert "\x1b]0;" not in terminal.before
    terminal.sendintr()
    terminal.expect("Stopped")
    assert gate.abandoned.wait(5)
    for typed, shown in [
        ("/retry", "Second try"),
        ("/new", "New chat"),
        ("/chats", "Plan my trip"),
        ("/open 1", "Cut short"),
    ]:
        terminal.expect(r"\x1b\[\?2004h")
        terminal.send(f"{typed}\r")
        terminal.expect(shown)
    terminal.expect(r"\x1b\[\?2004h")
    terminal.sendeof()
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0
