import pytest

from tests.support.client import error_of
from tests.support.provider import Gate, say


@pytest.mark.parametrize(
    ("first", "title"),
    [("  Plan\n my trip ", "Plan my trip"), ("word " * 50, "word " * 11 + "word…"), ("字" * 99, "字" * 59 + "…")],
)
def test_an_untitled_chat_is_named_from_its_first_message(user, provider, first, title):
    chat = user.chat()
    chat.send(first)
    chat.send("Second")
    assert (user.ok("GET", chat.path)["title"], len(provider.requests)) == (title, 2)


def test_a_rename_during_a_reply_loses_neither(user, provider):
    provider.will(say("One. ", gate := Gate(), "Two."))
    chat = user.chat()
    with chat.stream("Count") as stream:
        stream.until("One. ")
        user.ok("PATCH", chat.path, {"title": "Numbers"})
        gate.open()
        assert stream.rest().ending == "run_completed"
    assert (user.ok("GET", chat.path)["title"], chat.texts()) == ("Numbers", ["Count", "One. Two."])


def test_chats_are_listed_by_latest_activity_across_pages(user):
    chats = [user.chat() for _ in range(5)]
    chats[1].send("Hi")
    pages = user.pages("/api/chats", limit=2)
    assert [[chat["id"] for chat in page] for page in pages] == [
        [chats[n].id for n in page] for page in ([1, 4], [3, 2], [0])
    ]


def test_pinned_chats_come_first_and_archived_ones_are_listed_apart(user):
    pinned, archived, plain = (user.chat() for _ in range(3))
    user.ok("PATCH", pinned.path, {"pinned": True})
    user.ok("PATCH", archived.path, {"archived": True})
    plain.send("Hi")
    assert [chat["id"] for page in user.pages("/api/chats", limit=1) for chat in page] == [pinned.id, plain.id]
    assert [chat["id"] for chat in user.list("/api/chats", archived=True)] == [archived.id]
    user.ok("PATCH", pinned.path, {"pinned": False})
    user.ok("PATCH", archived.path, {"archived": False})
    assert [chat["id"] for chat in user.list("/api/chats")] == [plain.id, archived.id, pinned.id]


@pytest.mark.only_on("local")
def test_a_label_is_kept_as_given(user):
    chat = user.chat(label="/home/ada/my notes ")
    chat.send("Hi")
    assert user.ok("GET", chat.path)["label"] == "/home/ada/my notes "


def test_messages_page_backwards_and_each_page_reads_forwards(user):
    chat = user.chat()
    for text in "abc":
        chat.send(text)
    pages = user.pages(f"{chat.path}/messages", limit=4)
    assert [[message["text"] for message in page] for page in pages] == [["b", "ok", "c", "ok"], ["a", "ok"]]


def test_a_chat_of_several_megabytes_is_read_whole(user):
    chat, texts = user.chat(), [letter * 200_000 for letter in "abcdefgh"]
    for text in texts:
        chat.send(text)
    assert chat.texts()[::2] == texts


@pytest.mark.parametrize("query", [{"limit": 0}, {"limit": 201}, {"cursor": "nonsense"}, {"cursor": "é"}])
def test_a_bad_page_is_refused(user, query):
    assert error_of(user.send("GET", "/api/chats", **query)) == (422, "invalid_request")


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"agent_id": "nobody"}, 404),
        ({"provider": "opnai"}, 422),
        ({"model": "nothing"}, 422),
        ({"model": "grok-build-0.1"}, 422),
    ],
)
def test_a_chat_that_could_never_answer_is_not_made(user, fields, status):
    assert (user.send("POST", "/api/chats", fields).status_code, user.list("/api/chats")) == (status, [])


def test_stored_fields_stay_out_of_the_answers(user):
    chat = user.chat()
    run_id = chat.send("Hi").run_id
    answers = [user.ok("GET", chat.path), *user.list("/api/chats"), *chat.messages(), user.run(run_id), *chat.runs()]
    assert not any({"owner", "version", "generation"} & answer.keys() for answer in answers)


def test_a_page_of_the_longest_messages_fits_what_lambda_can_return(user):
    chat, texts = user.chat(), [f"{number}" + "語" * 199_999 for number in range(6)]
    for stage, text in enumerate(texts):
        user.ok("POST", f"{chat.path}/updates", {"job": "a", "stage": str(stage), "text": text})
    assert ([len(page) for page in user.pages(f"{chat.path}/messages")], chat.texts() == texts) == ([2, 2, 2], True)
