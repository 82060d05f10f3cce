"""The examples, run as their readers would run them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.provider import CUT, Call, Gate, say

pytestmark = pytest.mark.only_on("local")
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def start(deployment):
    user = deployment.add_user().connect()

    def launch(name, *arguments):
        environment = os.environ | {"PARLEY_URL": deployment.url, "PARLEY_KEY": user.key}
        command = [sys.executable if name.endswith(".py") else "node", EXAMPLES / name, *arguments]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    launch.user = user
    return launch


@pytest.mark.parametrize("name", ["openai_client.py", "ollama_client.py"])
def test_a_client_streams_a_reply(start, provider, name):
    provider.will(say("Hel", "lo"))
    assert start(name).communicate()[0] == "Hello\n"


def test_the_agents_sdk_runs_its_own_tool_over_a_chat_completions_provider(start, provider):
    provider.will(say(Call("count_letters", {"word": "parley"})), say("Six"))
    assert (start("openai_agents.py").communicate()[0], provider.requests[1].results) == ("Six\n", ["6"])


def test_the_ai_sdk_reads_text_and_tools_and_resumes_the_same_message(start, provider):
    provider.will(
        say("One moment.", Call("get_current_datetime")), say("It is ", gate := Gate(), "noon."), say("Hel", CUT)
    )
    chat = start.user.chat()
    sender = start("ai_sdk/chat.js", chat.id, "Time?")
    assert gate.reached.wait(20)
    with start.user.http.stream("GET", f"{chat.path}/messages/stream?format=ai-sdk") as resumed:
        gate.open()
        frames = [json.loads(line[6:]) for line in resumed.iter_lines() if line.startswith("data: {")]
    reply = json.loads(sender.communicate()[0])
    shown = [(part["type"], part["state"], part.get("text")) for part in reply["parts"]]
    assert shown == [
        ("text", "done", "One moment."),
        ("dynamic-tool", "output-available", None),
        ("text", "done", "\n\nIt is noon."),
    ]
    assert (frames[0]["messageId"], "".join(each.get("delta", "") for each in frames)) == (reply["id"], chat.texts()[1])
    assert start("ai_sdk/chat.js", chat.id).communicate()[0] == "null\n"
    assert "broke off" in start("ai_sdk/chat.js", chat.id, "Again").communicate()[0]
