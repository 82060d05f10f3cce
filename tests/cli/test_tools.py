import pexpect

from tests.support.mcp import McpServer, read, write
from tests.support.process import PARLEY
from tests.support.provider import say


def test_tool_activity_is_shown_and_an_approval_waits_for_a_terminal(process, provider):
    with McpServer() as mcp:
        owner = process.start(PARLEY_TRUSTED_URLS=f"{provider.url},{mcp.url}").owner.connect()
        owner.add_server(mcp)
        provider.will(say("Checking.", read("a"), write("b"), write("c")), say("All done"))
        piped = process.parley("chat", "Go")
        assert (piped.returncode, piped.stdout, mcp.keys) == (3, "Checking.\n", ["a"])
        assert all(
            shown in piped.stderr for shown in ('→ lab__read {"key": "a"}', "value of a", "parley chat --chat chat_")
        )

        env = process.env | {"TERM": "xterm-256color", "PROMPT_TOOLKIT_NO_CPR": "1"}
        terminal = pexpect.spawn(PARLEY, ["chat", "--continue"], env=env, encoding="utf-8", timeout=60)
        for key, answer in (("b", "y"), ("c", "")):
            terminal.expect(rf'\? lab__write[^?]*"key": "{key}"')
            terminal.expect("Allow this call")
            terminal.send(f"{answer}\r")
        terminal.expect("declined")
        terminal.expect("All done")
        terminal.close()
        assert mcp.keys == ["a", "b"]
