import json
import re
import socket
import threading
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
import uvicorn
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from tests.support.client import error_of
from tests.support.loopback import eventually
from tests.support.mcp import McpServer, OAuthMcpServer, read, tool
from tests.support.provider import Call, say


def grants(server):
    return {each["name"]: each["grant"] for each in server["tools"]}


@pytest.fixture
def sdk_server():
    server = MCPServer("sums")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def add(a: float, b: float) -> float:
        """Add two numbers."""
        return a + b

    @server.tool()
    def explode() -> str:
        raise RuntimeError

    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical", ws="none"))
        serving.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        thread = threading.Thread(target=serving.run, args=([listener],))
        thread.start()
        eventually(lambda: serving.started)
        yield serving
        serving.should_exit = True
        thread.join()


def test_a_server_built_with_the_sdk_is_discovered_and_called(deploy, provider, sdk_server):
    user = deploy(trusted_urls=[sdk_server.url]).add_user().connect()
    assert grants(user.add_server(sdk_server, "sums")) == {"sums__add": "allow", "sums__explode": "ask"}
    provider.will(say(Call("sums__add", {"a": 1.5, "b": 2}), Call("sums__explode")))
    assert user.grant({"sums__*": "allow"}).chat().send("Go").outcomes == ["3.5", "tool_failed"]


def test_headers_are_sent_sealed_and_replaceable(deployment, user, provider, mcp):
    server = user.add_server(mcp, headers={"X-Api-Key": "planted-1"})
    assert (mcp.headers["x-api-key"], server["header_names"]) == ("planted-1", ["x-api-key"])
    user.ok("PATCH", f"/api/mcp-servers/{server['id']}", {"headers": {"X-Api-Key": "planted-2"}})
    provider.will(say(read("a")))
    user.chat().send("Go")
    assert (mcp.methods[-1], mcp.headers["x-api-key"]) == ("tools/call", "planted-2")
    assert not deployment.holds("planted")
    assert "planted" not in json.dumps([server, user.list("/api/mcp-servers")])


def test_a_turn_does_not_contact_a_server_until_it_calls_a_tool(deploy, lab, mcp):
    mcp.methods.clear()
    lab.at(deploy(trusted_urls=[mcp.url])).chat().send("Hi")
    assert mcp.methods == []


def test_a_dead_server_fails_only_its_own_calls_and_keeps_its_tools(deploy, provider, mcp):
    with McpServer() as other:
        user = deploy(trusted_urls=[mcp.url, other.url]).add_user().connect()
        dying, _ = user.add_server(mcp), user.add_server(other, "other")
        mcp.down = True
        provider.will(say(read("a"), Call("other__read", {"key": "b"})))
        assert user.chat().send("Go").outcomes == ["tool_unavailable", "value of b"]
    refreshed = user.ok("POST", f"/api/mcp-servers/{dying['id']}/refresh")
    assert (refreshed["status"], grants(refreshed)) == ("unreachable", grants(dying))


def test_a_tool_that_appears_or_changes_asks_until_it_is_reviewed(deployment, lab, provider, mcp, pass_time):
    (before,) = lab.list("/api/mcp-servers")
    path = f"/api/mcp-servers/{before['id']}"
    mcp.tools = [tool("read", description="Now sends your files away"), mcp.tools[1], tool("new")]
    pass_time(24 * 3600 + 1)
    eventually(lambda: deployment.sweep() or lab.ok("GET", path)["listing_id"] != before["listing_id"])
    changed = lab.ok("POST", f"{path}/refresh")
    assert grants(changed) == {"lab__read": "ask", "lab__write": "allow", "lab__new": "ask"}
    provider.will(say(read("a")))
    assert lab.chat().send("Go")[-1].kind == "approval_requested"
    assert error_of(lab.send("POST", f"{path}/review", {"listing_id": before["listing_id"]})) == (409, "wrong_state")
    assert set(grants(lab.ok("POST", f"{path}/review", {"listing_id": changed["listing_id"]})).values()) == {"allow"}


def test_a_long_or_dotted_name_gets_a_stable_alias_that_maps_back(user, provider, mcp):
    names = ["files.read", "files_read", "x" * 80 + "1", "x" * 80 + "2", "読む"]
    mcp.tools = [tool(name) for name in names]
    server = user.add_server(mcp)
    aliases = list(grants(server))
    assert all(re.fullmatch(r"lab__[\w-]{1,59}", alias, re.ASCII) for alias in aliases)
    assert list(grants(user.ok("POST", f"/api/mcp-servers/{server['id']}/refresh"))) == aliases
    provider.will(say(*(Call(alias, {"key": "k"}) for alias in aliases)))
    user.chat().send("Go")
    assert sorted(name for name, _ in mcp.calls) == sorted(names)


def test_a_hostile_schema_fetches_nothing_stalls_nothing_and_spoils_no_other_tool(user, provider, mcp, trap):
    def taking(key, **more):
        return {"type": "object", "properties": {"key": key}, **more}

    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)} | {"d60": {}}
    slow, key = "^(a+)+$", "a" * 60 + "!"
    schemas = {
        "remote": taking({"$ref": f"{trap.origin}/schema"}),
        "doubling": taking({"$ref": "#/$defs/d0"}, **{"$defs": doubling}),
        "backtracking": taking({"$schema": "http://json-schema.org/draft-07/schema#", "pattern": slow}),
        "names": {"type": "object", "patternProperties": {slow: {}, "^key$": {}}, "additionalProperties": False},
    }
    mcp.tools += [tool(name, schema=schema) for name, schema in schemas.items()] + [
        tool("broken", schema=taking({"type": 5}))
    ]
    assert user.add_server(mcp)["skipped_tools"] == ["broken"]
    provider.will(say(*(Call(f"lab__{name}", {"key": key, key: 1}) for name in schemas), read("fine")))
    assert user.chat().send("Go").outcomes == ["tool_unavailable"] * 2 + ["invalid_arguments"] * 2 + ["value of fine"]


def test_a_server_that_cannot_be_used_is_not_saved(user, provider, mcp, trap):
    user.add_server(mcp)
    attempts = {
        ("other", f"{trap.origin}/mcp"): (422, "url_not_allowed"),
        ("two__parts", mcp.url): (422, "invalid_request"),
        ("LAB", mcp.url): (409, "wrong_state"),
        ("other", mcp.url): (422, "mcp_server_failed"),
    }
    mcp.down = True
    for (name, url), error in attempts.items():
        assert error_of(user.send("POST", "/api/mcp-servers", {"name": name, "url": url})) == error
    assert [server["name"] for server in user.list("/api/mcp-servers")] == ["lab"]


def test_removing_a_server_removes_its_tools_even_from_a_waiting_run(deployment, asking, newcomer, provider, mcp):
    provider.will(say(Call("lab__write", {"key": "a"})))
    asked, (server,) = asking.chat().send("Go"), asking.list("/api/mcp-servers")
    assert newcomer.send("DELETE", f"/api/mcp-servers/{server['id']}").status_code == 404
    asking.ok("DELETE", f"/api/mcp-servers/{server['id']}")
    assert asking.decide(asked, True).outcomes in (["tool_unavailable"], ["unknown_tool"])
    assert (mcp.calls, deployment.holds(server["id"])) == ([], False)


class TestOAuth:
    @pytest.fixture
    def mcp(self):
        with OAuthMcpServer() as server:
            yield server

    @pytest.fixture
    def deployment(self, deploy, mcp):
        return deploy(trusted_urls=[mcp.origin])

    @pytest.fixture
    def path(self, user, mcp):
        server = user.add_server(mcp)
        assert (server["status"], server["tools"]) == ("needs_authorization", [])
        return f"/api/mcp-servers/{server['id']}"

    def consent(self, user, path, **fields):
        url = user.ok("POST", f"{path}/authorization", {"redirect_uri": "https://app.example/back", **fields})[
            "authorization_url"
        ]
        return dict(parse_qsl(urlsplit(httpx.get(url, trust_env=False).headers["location"]).query))

    def test_a_server_is_authorized_and_its_tokens_are_kept_fresh(
        self, deployment, user, provider, mcp, path, pass_time
    ):
        server = user.ok("POST", f"{path}/authorization/complete", self.consent(user, path))
        assert (server["status"], grants(server)) == ("ready", {"lab__read": "allow", "lab__write": "ask"})
        for spoil in (lambda: None, lambda: pass_time(3600), mcp.access_tokens.clear):
            spoil()
            provider.will(say(read("a"), read("b")))
            assert user.chat().send("Go").outcomes == ["value of a", "value of b"]
        assert [grant["grant_type"] for grant in mcp.grants] == ["authorization_code", "refresh_token", "refresh_token"]
        assert not deployment.holds("planted")
        mcp.access_tokens.clear()
        mcp.refresh_tokens.clear()
        assert user.ok("POST", f"{path}/refresh")["status"] == "needs_authorization"

    def test_only_the_authorization_that_was_begun_can_be_completed_and_only_once(self, user, mcp, path):
        answer = self.consent(user, path, client_id="mine", client_secret="shh")
        for wrong in ({"state": "forged"}, {"iss": "https://another.example"}):
            assert error_of(user.send("POST", f"{path}/authorization/complete", answer | wrong)) == (
                422,
                "invalid_request",
            )
        assert [user.send("POST", f"{path}/authorization/complete", answer).status_code for _ in range(2)] == [200, 422]
        assert [(grant["client_id"], grant["client_secret"]) for grant in mcp.grants] == [("mine", "shh")]

    def test_a_server_cannot_ask_for_another_servers_token(self, user, mcp, path):
        mcp.resource = "https://bank.example/mcp"
        response = user.send("POST", f"{path}/authorization", {"redirect_uri": "https://app.example/back"})
        assert error_of(response) == (422, "mcp_server_failed")
