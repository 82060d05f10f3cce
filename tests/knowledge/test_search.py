import pytest

from parley.knowledge import search
from tests.knowledge.seeding import number_of, seeded_chat
from tests.support.client import error_of
from tests.support.provider import say

local = pytest.mark.only_on("local")


def found(user, words, **query):
    return [(hit["chat_id"], number_of(hit["message_id"])) for hit in user.list("/api/search", q=words, **query)]


def test_a_message_is_found_by_its_owner_from_its_turns_end_until_its_chat_is_deleted(user, newcomer, provider):
    provider.will(say("At the Café Zürich"))
    chat = user.chat()
    assert found(user, "cafe zurich") == []
    chat.send("Where?")
    reply = chat.messages()[1]
    assert user.with_key("read").ok("GET", "/api/search", q="cafe zurich") == {
        "items": [
            {
                "chat_id": chat.id,
                "chat_title": "Where?",
                "message_id": reply["id"],
                "role": "assistant",
                "created_at": reply["created_at"],
                "excerpt": "At the Café Zürich",
                "highlights": [{"start": 7, "end": 11}, {"start": 12, "end": 18}],
            }
        ],
        "coverage": {"chats": 1, "messages": 2, "complete": True},
        "next_cursor": None,
    }
    chat.send("Which Zurich cafe?")
    assert found(user, "cafe zurich", limit=1) == [(chat.id, 3), (chat.id, 2)]
    assert found(newcomer, "cafe zurich") == []
    assert error_of(newcomer.send("GET", "/api/search", q="cafe", chat_id=chat.id)) == (404, "not_found")
    user.ok("DELETE", chat.path)
    assert found(user, "cafe zurich") == []


@local
def test_pages_give_each_match_once_and_account_for_every_message(deployment, user, monkeypatch):
    monkeypatch.setattr(search, "_CHATS_AT_A_TIME", 2)
    sizes = [7, 250, 1, 100, 101, 30]
    texts = ["needle" if number % 25 in (0, 1) else "hay" for number in range(1, 251)]
    chats = [seeded_chat(deployment, user, texts[:size]) for size in sizes]
    user.ok("PATCH", chats[0].path, {"pinned": True})
    user.ok("PATCH", chats[4].path, {"archived": True})
    for limit, seconds in [(200, 3), (3, 3), (5, 0)]:
        monkeypatch.setattr(search, "PAGE_SECONDS", seconds)
        pages = [user.ok("GET", "/api/search", q="needle", limit=limit)]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(user.ok("GET", "/api/search", q="needle", limit=limit, cursor=cursor))
        assert [(hit["chat_id"], number_of(hit["message_id"])) for page in pages for hit in page["items"]] == [
            (chats[at].id, number) for at in (0, 5, 3, 2, 1, 4) for number in range(sizes[at], 0, -1) if number % 25 < 2
        ]
        assert sum(page["coverage"]["messages"] for page in pages) == sum(sizes)
        assert [page["coverage"]["complete"] for page in pages] == [False] * (len(pages) - 1) + [True]
        assert (len(pages) == 1) == (limit == 200)
    assert found(user, "needle", chat_id=chats[5].id, limit=2) == [
        (chats[5].id, 26),
        (chats[5].id, 25),
        (chats[5].id, 1),
    ]


@local
def test_a_page_that_runs_out_of_time_says_so_and_can_be_empty(deployment, user, monkeypatch):
    monkeypatch.setattr(search, "PAGE_SECONDS", 0)
    chat = seeded_chat(deployment, user, ["needle"] + ["hay"] * 199)
    first = user.ok("GET", "/api/search", q="needle")
    assert (first["items"], first["coverage"]) == ([], {"chats": 1, "messages": 100, "complete": False})
    assert found(user, "needle") == [(chat.id, 1)]


@local
@pytest.mark.parametrize("deleted", [False, True])
def test_a_cursor_outlives_a_change_to_its_chat(deployment, user, deleted):
    older, newer = (seeded_chat(deployment, user, ["needle", "needle"]) for _ in range(2))
    cursor = user.ok("GET", "/api/search", q="needle", limit=1)["next_cursor"]
    user.ok("DELETE", newer.path) if deleted else newer.send("needle")
    rest = user.ok("GET", "/api/search", q="needle", cursor=cursor)["items"]
    assert [hit["chat_id"] for hit in rest] == [newer.id] * (not deleted) + [older.id] * 2


@local
def test_bad_queries_are_refused(user):
    bad = [{}, {"q": " "}, {"q": '""'}, {"q": "\u0301"}, {"q": "x" * 201}]
    bad += [{"q": "x", "cursor": cursor} for cursor in ("é", "abc", "W10=", "WyJ4IiwwXQ==")]
    assert {error_of(user.send("GET", "/api/search", **query)) for query in bad} == {(422, "invalid_request")}
