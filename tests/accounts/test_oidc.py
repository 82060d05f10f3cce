import jwt
import pytest

from parley.core.errors import SetupError
from tests.support.client import error_of
from tests.support.issuer import Issuer


@pytest.fixture
def issuer():
    with Issuer() as serving:
        yield serving


@pytest.fixture
def deployment(deploy, issuer):
    return deploy(**issuer.settings("example.com", "Guest@Elsewhere.example"))


def me(deployment, token):
    return deployment.bearing(token).send("GET", "/api/me")


def test_a_login_and_a_key_for_one_verified_email_reach_one_account(deployment, issuer):
    by_key = deployment.add_user("person@example.com")
    chat = by_key.chat()
    assert deployment.bearing(issuer.token("Person@Example.com")).send("GET", chat.path).status_code == 200
    signed_in_first = me(deployment, issuer.token("other@example.com", sub="2", email_verified="true")).json()
    assert deployment.add_user("other@example.com").id == signed_in_first["id"]


def test_an_account_follows_its_login_and_not_an_address_that_it_gave_up(deployment, issuer):
    first = me(deployment, issuer.token("old@example.com")).json()
    renamed = me(deployment, issuer.token("new@example.com")).json()
    successor = me(deployment, issuer.token("old@example.com", sub="2")).json()
    assert (renamed["id"], renamed["email"], successor["id"] != first["id"]) == (first["id"], "new@example.com", True)


@pytest.mark.parametrize(
    ("claims", "status"),
    [
        ({"email": "guest@elsewhere.example"}, 200),
        ({"email": "stranger@elsewhere.example"}, 403),
        ({"email": "person@notexample.com"}, 403),
        ({"email": "example.com"}, 403),
        ({"email": None}, 403),
        ({"email_verified": False}, 403),
        ({"email_verified": "false"}, 403),
        ({"aud": "another-app"}, 401),
        ({"aud": None}, 401),
        ({"iss": "https://another.example"}, 401),
        ({"exp": 1}, 401),
        ({"exp": None}, 401),
    ],
)
def test_only_a_valid_token_for_an_allowed_verified_email_is_admitted(deployment, issuer, claims, status):
    assert me(deployment, issuer.token(**claims)).status_code == status


def test_a_token_that_the_issuer_did_not_sign_is_refused(deployment, issuer):
    claims, headers = jwt.decode(issuer.token(), options={"verify_signature": False}), {"kid": issuer.key_id}
    forged = [
        jwt.encode(claims, key, algorithm, headers)
        for key, algorithm in ((None, "none"), ("x" * 32, "HS256"), (Issuer().key, "RS256"))
    ]
    assert {error_of(me(deployment, token)) for token in [*forged, "nonsense"]} == {(401, "unauthenticated")}


def test_anyone_admits_a_login_with_no_email_by_the_given_keys_url(deploy, issuer):
    deployment = deploy(**issuer.settings("anyone"), oidc_jwks_url=f"{issuer.origin}/jwks.json")
    assert me(deployment, issuer.token(None)).json()["email"] is None


def test_rotated_keys_are_fetched_but_not_for_every_unknown_token(deployment, issuer, pass_time):
    assert me(deployment, issuer.token()).status_code == 200
    issuer.rotate()
    assert ([me(deployment, issuer.token()).status_code for _ in range(3)], issuer.fetches) == ([401] * 3, 1)
    pass_time(11)
    assert (me(deployment, issuer.token()).status_code, issuer.fetches) == (200, 2)


def test_an_issuer_needs_an_allowlist(deploy, issuer):
    with pytest.raises(SetupError, match="PARLEY_OIDC_ALLOW"):
        deploy(**issuer.settings())
