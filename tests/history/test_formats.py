import base64
import json

import pytest

from parley.core import limits
from tests.history.samples import conversation, exchange, imported, post, said, transcripts, zipped
from tests.support.client import Chat, error_of, message_of
from tests.support.pictures import opened, picture
from tests.support.remote import CHECKLIST

pytestmark = pytest.mark.only_on("local")


def data_url(data):
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def test_chatgpt_gives_the_branch_that_was_shown_with_its_images_and_links(user):
    def image(pointer):
        return {"content_type": "image_asset_pointer", "asset_pointer": pointer, "width": 300}

    marker = "\ue200cite\ue202turn0search0\ue201"
    references = [{"matched_text": marker, "alt": "([Met](https://met.example))"}]
    trip = conversation(
        "Trip",
        said("system", ""),
        said("user", "About me", metadata={"is_visually_hidden_from_conversation": True}),
        said("user", image("file-service://file-Ab1"), image("sediment://file_gone"), "Here?", kind="multimodal_text"),
        said("assistant", kind="thoughts"),
        said("assistant", "search('rain')", recipient="web"),
        said("tool", "What the search found"),
        said("assistant", f"Rain. {marker}\ue200navlist\ue201", metadata={"content_references": references}),
        said("tool", image("sediment://file_00c2"), kind="multimodal_text"),
    )
    trip["mapping"]["abandoned"] = {"message": said("assistant", "An earlier try"), "parent": "3"}
    files = {
        "conversations-000.json": [trip],
        "conversations-001.json": [exchange(None, "Untitled") | {"is_archived": True}],
        "shared_conversations.json": [{"id": "x"}],
        "file-Ab1-my photo.jpg": picture(),
        "user-1/file_00c2.dat": picture("WEBP", (64, 64)),
    }
    report = imported(user, zipped(files))
    assert (report["imported"], report["missing_files"], report["problems"]) == (2, 1, [])
    assert [chat["title"] for chat in user.list("/api/chats", archived=True)] == ["Untitled"]
    chat = Chat(user, report["items"][0]["id"])
    assert chat.texts() == ["Here?\n\n[An image was not imported.]", "Rain. ([Met](https://met.example))", ""]
    images = [opened(chat.content(each["id"]).content).size for m in chat.messages() for each in m["attachments"]]
    assert (images, report["items"][0]["created_at"]) == ([(300, 200), (64, 64)], "2023-11-14T22:13:20.500000Z")


def test_open_webui_gives_the_current_branch_without_its_reasoning(user, trap):
    files = [{"type": "image", "url": data_url(picture("PNG"))}, {"type": "image", "url": trap.origin}]
    thought = '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hm\n</details>\n'
    messages = {
        "q": {"role": "user", "content": "Look", "parentId": None, "timestamp": 1700000000, "files": files},
        "a": {"role": "assistant", "content": f"{thought}Red", "parentId": "q", "timestamp": 1700000005000},
        "b": {"role": "assistant", "content": "Another model's", "parentId": "q"},
    }
    chat = {"title": "Colours", "history": {"currentId": "a", "messages": messages}}
    first, _ = imported(user, [{"id": "1", "chat": chat, "pinned": True}, chat | {"title": "Early"}])["items"]
    texts = ["Look\n\n[An image was not imported.]", "Red"]
    assert transcripts(user) == {"Colours": texts, "Early": texts}
    assert (first["pinned"], first["updated_at"]) == (True, "2023-11-14T22:13:25Z")
    assert len(Chat(user, first["id"]).messages()[0]["attachments"]) == 1


def test_chatgpt_keeps_the_names_and_the_sources_that_its_markers_stand_for(user):
    text = (
        'See \ue200entity\ue202["city","Köln",0]\ue201 or \ue200url\ue202DB\ue202https://db.example\ue201.'
        " Rain【3†source】, wind【0†source】. 【Note】"
    )
    start = text.index("【3")
    cited = {"start_ix": start, "end_ix": start + 10, "metadata": {"title": "Met", "url": "https://met.example/a"}}
    reply = said("assistant", text, metadata={"citations": [cited, {"invalid_reason": "Not a quote"}]})
    imported(user, conversation("Old", reply))
    assert transcripts(user)["Old"] == [
        "See Köln or [DB](https://db.example). Rain ([met.example](https://met.example/a)), wind. 【Note】"
    ]


def test_open_webui_gives_the_replies_that_later_releases_keep_in_output(user):
    def item(kind, text):
        return {"type": kind, "content": [{"type": "output_text", "text": text}]}

    output = [item("reasoning", "Hm"), item("message", "Looking."), {"type": "function_call"}, item("message", "Red")]
    photo = {"type": "file", "content_type": "image/png", "url": "0b9f6c1e-7a52-4c1d-9e0a-2f6d8c3b5a41"}
    messages = {
        "q": {"role": "user", "content": "Look", "files": [photo]},
        "a": {"role": "assistant", "content": "", "output": output, "parentId": "q"},
        "stray": {"followUps": ["And now?"]},
    }
    imported(user, {"chat": {"title": "New", "history": {"currentId": "a", "messages": messages}}})
    assert transcripts(user) == {"New": ["Look\n\n[An image was not imported.]", "Looking.\n\nRed"]}


def test_artifacts_and_decisions_are_checked_as_an_agents_are(user):
    choice = {"id": "which", "question": "", "options": [{"value": "a", "label": "A"}]}
    pick, unsafe = {"id": "which", "value": "a", "label": "A"}, CHECKLIST | {"id": "b", "schema": {"html": "<b>"}}
    messages = [
        {"role": "assistant", "text": "Sound", "artifacts": [CHECKLIST, unsafe, {}], "decision": choice},
        {"role": "user", "text": "Sound", "decision": pick},
        {"role": "assistant", "text": "Unsound", "decision": {"id": "which", "options": 7}},
        {"role": "user", "text": "Unsound", "artifacts": [CHECKLIST], "decision": pick | {"label": {}}},
    ]
    (chat,) = imported(user, {"format": "parley.chat", "version": 1, "id": "x", "messages": messages})["items"]
    kept = [(each["artifacts"], each["decision"]) for each in Chat(user, chat["id"]).messages()]
    assert kept == [([CHECKLIST], choice), ([], pick), ([], None), ([], None)]


def test_a_list_of_messages_can_be_continued_by_the_agent_that_was_named(deployment, user, provider):
    heard, agent = [], user.ok("POST", "/api/agents", {"name": "Other"})["id"]

    async def hook(*names):
        heard.append(names)

    deployment.services.history.imports.hooks.append(hook)
    messages = [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": [{"type": "text", "text": "Teal"}]},
        {"role": "assistant", "tool_calls": []},
        {"role": "assistant", "content": "Noted"},
    ]
    (chat,) = imported(user, {"messages": messages}, agent_id=agent)["items"]
    assert imported(user, messages)["items"] == [chat]
    assert (chat["title"], chat["agent_id"], heard) == ("Teal", agent, [(user.id, chat["id"])])
    Chat(user, chat["id"]).send("Which?")
    assert provider.requests[0].conversation == ["Teal", "Noted", "Which?"]
    assert error_of(post(user, messages, agent_id="nobody")) == (404, "not_found")


def test_a_file_gives_the_same_chats_however_it_was_saved(user):
    chats = [exchange("Café", "Line\r\nend \ufeff😀"), exchange("二")]
    plain, indented = json.dumps(chats), json.dumps(chats, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    first = imported(user, plain.encode())["items"]
    for saved in (
        f"\r\n{indented}\r\n".encode("utf-8-sig"),
        indented.encode("utf-16"),
        "\n".join(map(json.dumps, chats)).encode(),
        zipped({"Export/conversations.json": indented.encode("utf-8-sig"), "__MACOSX/._conversations.json": b"\0"}),
        zipped({"my chats.JSON": chats}),
    ):
        report = imported(user, saved)
        assert (report["items"], report["imported"], report["problems"]) == (first, 0, [])
    assert transcripts(user)["Café"] == ["Line\r\nend \ufeff😀", "Hello"]


def test_damaged_chats_are_named_and_the_rest_arrive(user):
    circle, gap = exchange("Circle"), exchange("Gap")
    circle["mapping"]["0"]["parent"] = "2"
    del gap["mapping"]["1"]
    odd = exchange("Odd", "Half \ud83d and \ude00") | {"large": 10**30}
    chats = [exchange("First"), circle, gap, exchange("Typed") | {"mapping": 5}, 7, odd, exchange("Cut short")]
    report = imported(user, json.dumps(chats).encode()[:-40])
    assert [chat["title"] for chat in report["items"]] == ["First", "Odd"]
    assert [(each["name"], each["reason"][:19]) for each in report["problems"]] == [
        ("Circle", "Its messages follow"),
        ("Gap", "One of its messages"),
        ("Typed", "mapping: Input shou"),
        ("The file, entry 5", "It is not a chat fr"),
        ("The file", "It is not JSON, or "),
    ]


def test_what_cannot_be_imported_is_refused_with_its_cause(user, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_CHAT_BYTES", 300_000)
    causes = {
        b"": "not JSON",
        b"<html>": "not JSON",
        '{"title": "é"}'.encode("cp1252"): "UTF-8",
        b'{"messages": [{"role": "robot", "content": "Hi"}]}': "messages.0.role",
        b'{"messages": []}': "no message",
        b'{"messages": ' + b"[" * 50_000 + b"]" * 50_000 + b"}": "nested",
        b'{"format": "parley.chat", "version": 2, "id": "x", "messages": []}': "later release",
        json.dumps(exchange("Huge", "x" * 500_000)).encode(): "larger than",
        zipped({"chat.html": b""}): "no JSON",
        zipped({"conversations.json": [exchange("Hi")]})[:-30]: "zip is damaged",
    }
    for content, cause in causes.items():
        response = post(user, content)
        assert (error_of(response), cause in message_of(response)) == ((422, "invalid_request"), True), response.text
    assert user.list("/api/chats") == []


def test_half_a_character_is_replaced_and_whole_ones_are_kept_wherever_the_file_is_cut(user):
    text = "😀\\ud83d\ud83dx\ude00\\😀é" * 12_000
    imported(user, exchange("Escapes", text))
    assert transcripts(user)["Escapes"][0] == "😀\\ud83d\ufffdx\ufffd\\😀é" * 12_000


def test_an_overlong_message_continues_in_the_next(user):
    imported(user, exchange("Long", "a" * limits.MESSAGE_CHARACTERS + "b"))
    assert transcripts(user) == {"Long": ["a" * limits.MESSAGE_CHARACTERS, "b", "Hello"]}


def test_a_deleted_chat_can_be_imported_again_and_ones_own_export_adds_nothing(user):
    (first,) = imported(user, exchange("Hi"))["items"]
    user.ok("DELETE", f"/api/chats/{first['id']}")
    (second,) = imported(user, exchange("Hi"))["items"]
    assert imported(user, user.ok("GET", f"/api/chats/{second['id']}/export"))["items"] == [second]
    assert (first["id"] != second["id"], len(user.list("/api/chats"))) == (True, 1)


def test_markdown_holds_each_message_and_a_title_stays_text(user):
    (chat,) = imported(user, exchange('<b>"Ünï"</b>\n/..', "**Hi**"))["items"]
    response = user.send("GET", f"/api/chats/{chat['id']}/export", format="markdown")
    assert response.headers["content-disposition"] == "attachment; filename*=UTF-8''b-%C3%9Cn%C3%AF-b.md"
    assert response.text == (
        '# \\<b\\>"Ünï"\\</b\\> /..\n\n'
        "## You · 2023-11-14 22:15 UTC\n\n**Hi**\n\n## Assistant · 2023-11-14 22:15 UTC\n\nHello\n"
    )
