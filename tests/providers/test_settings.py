import json

import pytest

from parley.core.errors import SetupError
from tests.support.client import error_of, message_of
from tests.support.provider import ScriptedProvider, refuse


def providers_of(user):
    return {listed["id"]: listed for listed in user.list("/api/providers")}


def test_the_catalog_shows_current_models_only(newcomer):
    listed = providers_of(newcomer)
    assert {name: each["configured"] for name, each in listed.items()} == dict.fromkeys(
        ["openai", "xai", "nvidia", "openai_compatible"], False
    )
    assert [model["id"] for model in listed["xai"]["models"]] == ["grok-4.5", "grok-4.3"]
    assert listed["openai"]["models"][0] | {"image_input": True, "input_price": 0.75} == listed["openai"]["models"][0]


def test_a_key_is_sealed_never_shown_and_can_be_removed(deployment, newcomer, provider):
    saved = newcomer.ok("PUT", "/api/providers/openai", {"api_key": " sk-planted\n"})
    newcomer.chat().send("Hi")
    assert provider.requests[0].headers["authorization"] == "Bearer sk-planted"
    assert "sk-planted" not in json.dumps([saved, providers_of(newcomer)])
    assert not deployment.holds("sk-planted")
    newcomer.ok("DELETE", "/api/providers/openai")
    assert newcomer.chat().send("Hi").error["code"] == "provider_not_configured"


def test_several_named_servers_are_told_apart(newcomer, provider):
    for name in ("desk", "rack"):
        settings = {"base_url": f"{provider.url}/{name}/chat/completions", "models": ["qwen"], "api_key": name}
        newcomer.ok("PUT", f"/api/providers/{name}", settings)
    newcomer.chat().send("Hi")
    newcomer.chat(provider="rack").send("Hi")
    assert [(request.path, request.headers["authorization"]) for request in provider.requests] == [
        ("/v1/desk/chat/completions", "Bearer desk"),
        ("/v1/rack/chat/completions", "Bearer rack"),
    ]


def test_a_saved_key_does_not_follow_the_url_to_another_host(deploy, provider):
    with ScriptedProvider() as other:
        user, path = deploy(trusted_urls=[other.url]).add_user(), "/api/providers/openai_compatible"
        user.ok(
            "PUT", path, {"base_url": provider.url, "models": [{"id": "a", "context_length": 4096}], "api_key": "k"}
        )
        kept = user.ok("PUT", path, {"models": ["a", "b"]})
        assert (kept["has_key"], kept["models"][0]["context_length"]) == (True, 4096)
        user.ok("PUT", path, {"base_url": other.url})
        user.chat().send("Hi")
        assert "authorization" not in other.requests[0].headers


@pytest.mark.parametrize(
    ("name", "settings", "named"),
    [
        ("openai", {}, "api_key"),
        ("openai", {"api_key": "sk-a\r\nx-evil: sk-planted"}, "api_key"),
        ("openai", {"api_key": "k", "base_url": "https://example.com"}, "only api_key"),
        ("opnai", {"api_key": "k"}, "base_url"),
        ("openai_compatible", {"models": []}, "models"),
        ("My Server", {}, "id"),
    ],
)
def test_bad_settings_are_named_and_not_saved(newcomer, name, settings, named):
    response = newcomer.send("PUT", f"/api/providers/{name}", settings)
    assert (error_of(response), named in message_of(response)) == ((422, "invalid_request"), True)
    assert "sk-planted" not in response.text
    assert not any(listed["configured"] for listed in providers_of(newcomer).values())


def test_a_refused_local_url_names_the_setting_that_would_allow_it(newcomer, trap):
    response = newcomer.send("PUT", "/api/providers/local", {"base_url": f"{trap.origin}/v1", "models": ["a"]})
    assert (error_of(response), "PARLEY_TRUSTED_URLS" in message_of(response)) == ((422, "url_not_allowed"), True)


def test_a_url_that_is_no_longer_trusted_is_refused_when_it_is_used(deploy, trap):
    user = deploy(trusted_urls=[trap.origin]).add_user()
    user.ok("PUT", "/api/providers/local", {"base_url": trap.origin, "models": ["a"]})
    assert user.at(deploy()).chat().send("Hi").error["code"] == "url_not_allowed"


def test_users_spend_a_shared_key_and_never_read_it(operator, newcomer, provider):
    assert newcomer.send("PUT", "/api/operator/providers/openai", {"api_key": "k"}).status_code == 403
    operator.ok("PUT", "/api/operator/providers/openai", {"api_key": "sk-shared"})
    operator.ok(
        "PUT", "/api/operator/providers/rack", {"base_url": provider.url, "models": ["a"], "api_key": "sk-rack"}
    )
    listed = providers_of(newcomer)
    assert (listed["openai"]["origin"], listed["rack"]["base_url"], "sk-" in json.dumps(listed)) == (
        "shared",
        None,
        False,
    )
    newcomer.chat().send("Hi")
    newcomer.connect("openai").connect("rack").chat().send("Hi")
    newcomer.chat(provider="rack").send("Hi")
    assert [r.headers.get("authorization") for r in provider.requests] == ["Bearer sk-shared", "Bearer sk-test", None]
    operator.ok("DELETE", "/api/operator/providers/openai")
    assert [each["id"] for each in operator.list("/api/operator/providers") if each["configured"]] == ["rack"]


def test_a_deployment_overrides_the_catalog_and_a_retired_model_is_never_a_route(deploy, provider, tmp_path):
    before = deploy().add_user().connect("openai")
    pinned = before.chat(model="gpt-5.4-mini")
    catalog = tmp_path / "catalog.toml"
    catalog.write_text('[openai.models."gpt-5.4-mini"]\r\nretires_on = 2020-01-01\r\n', "utf-8-sig")
    after = deploy(catalog=catalog)
    assert pinned.at(after).send("Hi").error["code"] == "model_retired"
    before.at(after).chat().send("Hi")
    assert [request["model"] != "gpt-5.4-mini" for request in provider.requests] == [True]


def test_a_misspelt_catalog_stops_the_start(deploy, tmp_path):
    (catalog := tmp_path / "catalog.toml").write_text("[openai.models.new]\ninput_prize = 1\n")
    with pytest.raises(SetupError, match="input_prize"):
        deploy(catalog=catalog)


def test_a_check_says_at_once_whether_the_key_works(newcomer, provider):
    provider.will(refuse(401))
    rejected, accepted = (newcomer.connect("openai").ok("POST", "/api/providers/openai/check") for _ in range(2))
    assert (rejected["error"]["code"], accepted) == ("provider_key_rejected", {"ok": True, "error": None})
    assert (newcomer.ok("GET", "/api/usage")["total"]["runs"], newcomer.list("/api/chats")) == (1, [])
