import pytest

from tests.history.samples import imported
from tests.support.client import Chat, error_of
from tests.support.loopback import eventually
from tests.support.pictures import opened, picture
from tests.support.provider import Call, say


def fork(chat, before=None):
    return Chat(chat.user, chat.user.ok("POST", f"{chat.path}/fork", {"before_message_id": before})["id"])


def test_an_edit_keeps_its_images_after_the_original_is_deleted(deployment, provider):
    user = deployment.add_user().connect("openai")
    chat = user.chat()
    first, second = chat.upload(picture()), chat.upload(picture(colour="blue"))
    chat.send("One", attachment_ids=[first])
    chat.send("Two", attachment_ids=[second])
    images = [chat.content(each).content for each in (first, second)]
    edited = fork(chat, chat.messages()[2]["id"])
    assert chat.texts() == ["One", "ok", "Two", "ok"]
    user.ok("DELETE", chat.path)
    assert edited.send("Other", attachment_ids=[second]).ending == "run_completed"
    assert edited.texts() == ["One", "ok", "Other", "ok"]
    assert [edited.content(each).content for each in (first, second)] == images
    assert opened(edited.content(first, "thumbnail").content).size == (300, 200)


@pytest.mark.only_on("local")
def test_a_long_chat_is_forked_whole_with_what_the_hooks_add(deployment, user):
    texts = [str(number) for number in range(250)]
    (source,) = imported(user, [{"role": "user", "content": text} for text in texts])["items"]
    seen = []

    async def hook(original, copy):
        seen.append((original.id, copy.message_count))
        return [copy.model_copy().append("assistant", "run_update", "From the hook", None)]

    deployment.services.history.forks.hooks.append(hook)
    assert fork(Chat(user, source["id"])).texts() == [*texts, "From the hook"]
    assert seen == [(source["id"], 250)]


@pytest.mark.only_on("local")
def test_a_fork_that_broke_off_is_never_seen_and_is_cleared_away(deployment, user, pass_time):
    (source,) = imported(user, [{"role": "user", "content": "planted"}] * 100)["items"]
    deployment.services.history.forks.hooks.append(lambda *_: 1 / 0)
    assert user.send("POST", f"/api/chats/{source['id']}/fork").status_code == 500
    user.ok("DELETE", f"/api/chats/{source['id']}")
    assert (user.list("/api/chats"), deployment.holds("planted")) == ([], True)
    pass_time(25 * 3600)
    deployment.sweep()
    eventually(lambda: not deployment.holds("planted"))


@pytest.mark.only_on("local")
def test_a_fork_needs_a_message_of_that_chat(user):
    chat, other = user.chat(), user.chat()
    other.send("Hi")
    for wrong in (other.messages()[0]["id"], f"msg_{chat.id[5:]}_1", "nonsense"):
        assert error_of(user.send("POST", f"{chat.path}/fork", {"before_message_id": wrong})) == (404, "not_found")


@pytest.mark.only_on("local")
def test_a_link_shows_a_snapshot_without_tool_output_until_it_is_revoked(deployment, provider):
    user, visitor = deployment.add_user().connect("openai"), deployment.bearing(None)
    provider.will(say(Call("get_current_datetime", {})), say("Noon"))
    chat = user.chat(title="Then")
    chat.send("Time?", attachment_ids=[chat.upload(picture())])
    share = user.ok("POST", f"{chat.path}/shares")
    chat.send("Private", attachment_ids=[chat.upload(picture())])
    user.ok("PATCH", chat.path, {"title": "Now"})
    path = f"/api/shared/{share['token']}"
    assert [[each["text"] for each in page] for page in visitor.pages(path, limit=1)] == [["Time?"], ["Noon"]]
    whole = visitor.send("GET", path)
    assert (whole.json()["title"], "datetime" in whole.text, "Private" in whole.text) == ("Then", False, False)
    images = [visitor.send("GET", f"{path}/messages/{number}/images/1").status_code for number in (1, 2, 3)]
    assert images == [200, 404, 404]
    assert user.list("/api/shares") == user.list(f"{chat.path}/shares") == [share]
    user.ok("DELETE", f"{chat.path}/shares/{share['id']}")
    assert [visitor.send("GET", path + end).status_code for end in ("", "/messages/1/images/1")] == [404, 404]


@pytest.mark.only_on("local")
def test_a_link_needs_its_whole_token_its_chat_and_an_enabled_owner(deployment, user, operator):
    kept, deleted = user.chat(), user.chat()
    token, gone = (user.ok("POST", f"{chat.path}/shares")["token"] for chat in (kept, deleted))
    user.ok("DELETE", deleted.path)

    def statuses(*tokens):
        return [deployment.bearing(None).send("GET", f"/api/shared/{each}").status_code for each in tokens]

    assert statuses(token, token[:-8] + "0" * 8, token[:-1], gone) == [200, 404, 404, 404]
    operator.ok("PATCH", f"/api/operator/users/{user.id}", {"disabled": True})
    assert statuses(token) == [404]
