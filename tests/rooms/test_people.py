import pytest

from tests.support.client import error_of
from tests.support.faults import FaultyTable
from tests.support.issuer import Issuer
from tests.support.rooms import signed_in

pytestmark = pytest.mark.only_on("local")


def names(user, **query):
    return [person["name"] for person in user.list("/api/people", **query)]


def test_the_directory_holds_those_who_have_signed_in(deployment, ana, ben, operator):
    absent = deployment.add_user("absent@example.com")
    assert names(ana) == ["Ana", "Ben"]
    assert (names(ana, q="BEN@ exam"), names(ana, q="absent")) == (["Ben"], [])
    refused = ana.send("POST", "/api/rooms", {"kind": "dm", "member_ids": [absent.id]})
    assert error_of(refused) == (404, "not_found")
    absent.ok("GET", "/api/me")
    operator.ok("PATCH", f"/api/operator/users/{ben.id}", {"disabled": True})
    assert (names(ana, q="absent"), names(ana, q="ben")) == (["absent"], [])


def test_the_directory_pages_through_matches(deployment, ana):
    for name in ("Bo", "Cal", "Cob", "Dee", "Rob"):
        signed_in(deployment, name)
    deployment.add_user("cobalt@example.com")
    assert [len(page) for page in ana.pages("/api/people", limit=2)] == [2, 2, 2]
    assert names(ana, q="b", limit=1) == ["Bo", "Cob", "Rob"]


def test_only_an_accounts_first_request_writes(deploy):
    table = FaultyTable()
    user = deploy(wrap_table=table.wrap).add_user()
    user.ok("GET", "/api/me")
    table.commits.clear()
    for same in (user, user.at(deploy(wrap_table=table.wrap))):
        table.commits.clear()
        same.ok("GET", "/api/me")
        assert table.commits == []


def test_an_addition_waits_for_that_verified_email_and_reveals_nothing(deploy):
    with Issuer() as issuer:
        deployment = deploy(**issuer.settings("example.com"))
        ana, operator = signed_in(deployment, "Ana"), deployment.add_user(operator=True)
        deployment.add_user("dormant@example.com")
        added = [ana.send("POST", "/api/people", {"email": f" {name}@Example.COM"}) for name in ("Dormant", "New")]
        assert [(each.status_code, each.json()["status"], each.json()["person"]) for each in added] == [
            (201, "pending", None)
        ] * 2
        assert ana.send("POST", "/api/people", {"email": "new@example.com"}).status_code == 200
        assert len(operator.list("/api/operator/users")) == 3

        def active():
            return [each["person"]["name"] for each in ana.list("/api/people/invitations") if each["person"]]

        deployment.bearing(issuer.token("new@example.com", email_verified=False)).send("GET", "/api/me")
        deployment.bearing(issuer.token("new+alias@example.com", sub="other")).ok("GET", "/api/me")
        assert active() == []
        deployment.bearing(issuer.token("NEW@example.com", name="Nia")).ok("GET", "/api/me")
        assert active() == ["Nia"]
        path = f"/api/people/invitations/{added[1].json()['id']}"
        assert (operator.send("DELETE", path).status_code, ana.send("DELETE", path).status_code) == (404, 204)
        assert active() == []


def test_where_anyone_may_sign_up_emails_are_withheld(deploy):
    with Issuer() as issuer:
        deployment = deploy(**issuer.settings("anyone"))
        ana, _ = signed_in(deployment, "Ana"), signed_in(deployment, "Ben")
        assert [person["email"] for person in ana.list("/api/people")] == [None, None]
        assert (names(ana, q="ben@exam"), names(ana, q="Ben@example.com")) == ([], ["Ben"])
