import pytest

from parley.core import clock
from tests.support.client import error_of


def test_a_key_is_shown_once_stored_hashed_and_revoked_at_once(deployment, user):
    issued = user.ok("POST", "/api/keys", {"name": "laptop", "scope": "run"})
    holder = deployment.bearing(issued["key"])
    assert (holder.ok("GET", "/api/me")["id"], deployment.holds(issued["key"][-48:])) == (user.id, False)
    (listed,) = [key for key in user.list("/api/keys") if key["name"] == "laptop"]
    assert listed == {name: value for name, value in issued.items() if name != "key"}
    user.ok("DELETE", f"/api/keys/{issued['id']}")
    assert error_of(holder.send("GET", "/api/me")) == (401, "unauthenticated")


def test_a_key_expires(deployment, user, pass_time):
    key = user.ok("POST", "/api/keys", {"name": "brief", "scope": "read", "expires_at": clock.after(60).isoformat()})[
        "key"
    ]
    assert deployment.bearing(key).send("GET", "/api/me").status_code == 200
    pass_time(61)
    assert deployment.bearing(key).send("GET", "/api/me").status_code == 401


@pytest.mark.parametrize("spoil", [lambda key: key[:-1], lambda key: key[:-8] + "0" * 8, lambda key: "a.b.c"])
def test_a_wrong_key_is_refused(deployment, user, spoil):
    assert error_of(deployment.bearing(spoil(user.key)).send("GET", "/api/me")) == (401, "unauthenticated")


def test_scopes_rise_from_read_through_run_to_admin(user):
    chat = user.chat()
    requests = [
        ("GET", chat.path, None),
        ("POST", f"{chat.path}/messages/stream", {"text": "Hi"}),
        ("PATCH", "/api/agents/default", {}),
    ]
    statuses = {
        scope: [user.with_key(scope).send(*each).status_code for each in requests] for scope in ("read", "run", "admin")
    }
    assert statuses == {"read": [200, 403, 403], "run": [200, 200, 403], "admin": [200, 200, 200]}
    assert user.with_key("run").send("DELETE", chat.path).status_code == 403


def test_an_operator_adds_disables_and_enables_users(operator, user):
    added = [
        operator.send("POST", "/api/operator/users", {"email": email})
        for email in ("New@Example.com", "new@example.com")
    ]
    assert [(each.status_code, each.json()["id"]) for each in added] == [
        (201, added[0].json()["id"]),
        (200, added[0].json()["id"]),
    ]
    assert len(operator.list("/api/operator/users", limit=2)) == 3
    for disabled, status in ((True, 403), (False, 200)):
        operator.ok("PATCH", f"/api/operator/users/{user.id}", {"disabled": disabled})
        assert user.send("GET", "/api/me").status_code == status


def test_an_operator_cannot_lock_themself_out_or_read_a_users_chats(operator, user):
    assert error_of(operator.send("PATCH", f"/api/operator/users/{operator.id}", {"disabled": True})) == (
        409,
        "wrong_state",
    )
    assert operator.send("GET", user.chat().path).status_code == 404
    assert operator.with_key("run").send("GET", "/api/operator/users").status_code == 403
