from tests.support.client import error_of


def test_every_user_has_a_default_agent_that_a_patch_changes_in_part(user):
    assert [agent["id"] for agent in user.list("/api/agents")] == ["default"]
    user.ok("PATCH", "/api/agents/default", {"instructions": "Be brief."})
    user.ok("PATCH", "/api/agents/default", {"temperature": 0})
    agent = user.ok("GET", "/api/agents/default")
    assert (agent["instructions"], agent["temperature"]) == ("Be brief.", 0)
    assert error_of(user.send("DELETE", "/api/agents/default")) == (409, "wrong_state")


def test_agents_page_with_the_default_first(user):
    made = {user.ok("POST", "/api/agents", {"name": name})["id"] for name in "abc"}
    default, *others = (agent["id"] for agent in user.list("/api/agents", limit=1))
    assert (default, sorted(others)) == ("default", sorted(made))


def test_the_chats_choice_beats_the_agents_which_beats_the_first_provider(user, provider):
    user.connect("openai").connect("xai")
    user.chat().send("Hi")
    agent = user.ok("POST", "/api/agents", {"name": "Grok", "provider": "xai", "instructions": "Be droll."})["id"]
    user.chat(agent_id=agent).send("Hi")
    user.chat(agent_id=agent, model="fake").send("Hi")
    assert [request["model"] for request in provider.requests] == ["gpt-5.4-mini", "grok-4.5", "fake"]
    assert [request.instructions.startswith("Be droll.") for request in provider.requests] == [False, True, True]


def test_changing_the_provider_drops_the_former_providers_model(user):
    user.ok("PATCH", "/api/agents/default", {"provider": "openai", "model": "gpt-5.5"})
    assert user.ok("PATCH", "/api/agents/default", {"provider": "xai"})["model"] is None


def test_a_chat_whose_agent_was_deleted_goes_on_with_another(user):
    agent = user.ok("POST", "/api/agents", {"name": "Brief"})["id"]
    chat = user.chat(agent_id=agent)
    user.ok("DELETE", f"/api/agents/{agent}")
    assert error_of(chat.try_send("Hi")) == (409, "wrong_state")
    user.ok("PATCH", chat.path, {"agent_id": "default"})
    assert chat.send("Hi").ending == "run_completed"
