"""Moving an account, and deleting one."""

import io
import itertools
import json
import zipfile
from functools import partial

import pytest

from parley.chats.models import NewChat
from parley.core.errors import Unavailable
from parley.core.ids import new_id
from parley.history import jobs
from parley.history.parts import PART_BYTES
from tests.history.samples import (
    conversation,
    ended,
    exchange,
    export_account,
    import_in_parts,
    imported,
    post,
    said,
    transcripts,
    upload,
)
from tests.support.client import Chat, error_of
from tests.support.deployment import LocalDeployment
from tests.support.loopback import eventually
from tests.support.pictures import noise, saved
from tests.support.provider import Gate, say
from tests.support.remote import ScriptedAgent


def furnish(user):
    user.connect("openai").ok("PATCH", "/api/me", {"timezone": "Europe/Lisbon"})
    agent = user.ok("POST", "/api/agents", {"name": "Cook", "instructions": "Salt", "provider": "openai"})
    chat = user.chat(agent_id=agent["id"])
    image = chat.upload(saved(noise((64, 64)), "JPEG"))
    chat.send("Planted", attachment_ids=[image])
    user.ok("PATCH", chat.path, {"pinned": True})
    user.ok("PATCH", user.chat(title="Old").path, {"archived": True})
    user.ok("POST", "/api/schedules", {"chat_id": chat.id, "instruction": "Stir", "cron": "0 0 1 1 *"})
    user.ok("POST", "/api/lessons", {"text": "Use grams."})
    gone = user.ok("POST", "/api/agents", {"name": "Baker"})["id"]
    user.ok("POST", "/api/skills", {"name": "Bake", "instructions": "Knead", "agent_ids": [gone, agent["id"]]})
    user.ok("DELETE", f"/api/agents/{gone}")
    return chat, image


def essence(chat):
    messages = [(m["role"], m["text"], m["source"], m["created_at"]) for m in chat.messages()]
    attached = [each for message in chat.messages() for each in message["attachments"]]
    files = [(each["name"], each["mime_type"], chat.content(each["id"]).content) for each in attached]
    fields = chat.user.ok("GET", chat.path)
    return messages, files, [fields[name] for name in ("title", "pinned", "created_at", "updated_at")]


@pytest.fixture
def laptop(provider, tmp_path):
    yield (started := LocalDeployment(tmp_path / "laptop", provider, openai_url=provider.url))
    started.stop()


@pytest.mark.only_on("aws")
def test_an_account_moves_from_a_laptop_and_back(deployment, laptop):
    chat, _ = furnish(owner := laptop.add_user())
    archive, expected, agents = export_account(owner), essence(chat), owner.list("/api/agents")
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        assert not any(b"sk-test" in files.read(name) or b"parley_" in files.read(name) for name in files.namelist())

    for user in (deployment.add_user(), laptop.add_user()):
        job = import_in_parts(user, archive)
        assert (job["status"], job["progress"], job["imported"], job["problems"]) == ("succeeded", 1, 2, [])
        again = imported(user, archive)
        assert (again["already_present"], again["problems"]) == (2, [])
        (moved,), (schedule,) = user.list("/api/chats"), user.list("/api/schedules")
        assert essence(Chat(user, moved["id"])) == expected
        assert (user.list("/api/agents"), moved["agent_id"]) == (agents, agents[1]["id"])
        assert (schedule["chat_id"], schedule["status"]) == (moved["id"], "paused")
        assert [each["title"] for each in user.list("/api/chats", archived=True)] == ["Old"]
        assert user.ok("GET", "/api/me")["timezone"] == "Europe/Lisbon"
        assert [(each["text"], each["in_prompt"]) for each in user.list("/api/lessons")] == [("Use grams.", True)]
        assert [each["instructions"] for each in user.list("/api/skills")] == ["Knead"]
        archive = export_account(user)


@pytest.mark.only_on("local")
def test_files_and_check_ins_survive_a_fork_an_export_and_an_import(deployment, user, provider):
    services, (chat, _) = deployment.services, furnish(user)
    form = {"data": {"session_id": chat.id}, "files": {"file": ("notes.txt", "Crème\n".encode())}}
    notes = user.http.post("/v1/chat/attachments", **form).json()["id"]
    provider.will(say(gate := Gate(), "Read"))
    with chat.stream("Read this", attachment_ids=[notes]) as stream:
        assert gate.reached.wait(20)
        user.ok("POST", "/v1/chat/check-in", {"session_id": chat.id, "message": "Briefly"})
        gate.open()
        stream.rest()

    async def reply_with_downloads():
        keep = partial(services.attachments.keep_file, user.id, chat.id)
        files = [(await keep(new_id("att"), f"{size}.json", b"\xff" * size)).summary() for size in range(12)]
        record = await services.chats.get(user.id, chat.id)
        await services.store.commit(record.append("assistant", "text_output", "Your bills", None, files), record)

    deployment.call(reply_with_downloads())
    document, forked = user.ok("GET", f"{chat.path}/export"), Chat(user, user.ok("POST", f"{chat.path}/fork")["id"])
    assert ("Briefly" in chat.texts(), essence(forked)[:2]) == (True, essence(chat)[:2])
    assert imported(user, document)["imported"] == 0
    user.ok("DELETE", forked.path)
    for content, on_agent in ((document, "default"), (export_account(user), document["agent_id"])):
        imported(other := deployment.add_user().connect("openai"), content)
        (copy,) = other.list("/api/chats")
        moved = Chat(other, copy["id"])
        assert (essence(moved), copy["agent_id"]) == (essence(chat), on_agent)
    moved.send("Again")
    assert "[Attached file: notes.txt]\nCrème" in str(provider.requests[-1].conversation[2])


@pytest.mark.only_on("local")
def test_a_run_key_imports_chats_and_no_settings(user, newcomer):
    furnish(user)
    report = imported(newcomer.with_key("run"), export_account(user))
    assert (report["imported"], report["problem_count"], len(newcomer.list("/api/agents"))) == (2, 5, 1)


@pytest.mark.only_on("local")
def test_a_file_of_several_parts_goes_in_and_out_over_many_steps(deployment, user, monkeypatch):
    monkeypatch.setattr(jobs, "STEP_SECONDS", 0)
    texts = [str(number) for number in range(100)]
    chats = [conversation("Long", *(said("user", text) for text in texts)), exchange("Short")]
    job = import_in_parts(user, b" " * (PART_BYTES - 500) + json.dumps(chats).encode())
    assert (job["imported"], job["already_present"], job["problems"]) == (2, 0, [])
    assert transcripts(user) == {"Long": texts, "Short": ["Hi", "Hello"]}
    eventually(lambda: not any("transient" in name for name in deployment.stored()))
    with zipfile.ZipFile(io.BytesIO(export_account(user))) as files:
        documents = [json.loads(files.read(name)) for name in files.namelist() if name.startswith("chats/")]
    assert sorted(len(each["messages"]) for each in documents) == [2, 100]


@pytest.mark.only_on("local")
def test_an_import_loses_and_doubles_nothing_when_every_other_commit_is_in_doubt(
    deployment, user, pass_time, monkeypatch
):
    texts = [str(number) for number in range(200)]
    chats = [exchange("A"), conversation("Long", *(said("user", text) for text in texts)), 7, exchange("B")]
    path, table, heard = upload(user, json.dumps(chats).encode()), deployment.services.backend.table, set()
    commit, fates = table.commit, itertools.cycle(["lost", "landed"])

    async def doubtful(writes):
        if not any(write.key.sort.startswith("MSG#") for write in writes):
            return await commit(writes)
        if next(fates) == "landed":
            await commit(writes)
        raise Unavailable("No answer")

    async def hook(_, chat_id):
        heard.add(chat_id)

    def status():
        pass_time(61)
        deployment.sweep()
        return user.ok("GET", path)["status"]

    deployment.services.history.imports.hooks.append(hook)
    monkeypatch.setattr(table, "commit", doubtful)
    user.ok("POST", f"{path}/start")
    eventually(lambda: status() != "running", 60)
    job = user.ok("GET", path)
    assert (job["status"], job["imported"], job["already_present"], job["problem_count"]) == ("succeeded", 3, 0, 1)
    assert transcripts(user) == {"A": ["Hi", "Hello"], "Long": texts, "B": ["Hi", "Hello"]}
    assert heard == {chat["id"] for chat in user.list("/api/chats")}


@pytest.mark.only_on("local")
def test_an_import_that_lacks_a_part_or_is_too_large_says_so(user, newcomer):
    path = f"/api/imports/{user.ok('POST', '/api/imports', {'byte_size': 10})['id']}"
    url = user.ok("POST", f"{path}/parts/0")["url"]
    assert error_of(user.send("POST", f"{path}/parts/1")) == (409, "wrong_state")
    assert error_of(newcomer.send("POST", f"{path}/parts/0")) == (404, "not_found")
    user.ok("POST", f"{path}/start")
    assert (ended(user, path)["status"], "Part 0" in ended(user, path)["error"]) == ("failed", True)
    eventually(lambda: user.http.post(url, files={"file": b"[]"}).status_code == 404)
    assert error_of(user.send("POST", "/api/imports", {"byte_size": 5 * 2**30})) == (413, "too_large")


@pytest.mark.only_on("local")
def test_an_export_and_an_abandoned_upload_are_gone_after_a_day(deployment, user, pass_time):
    export_account(user)
    upload(user, b"[]")
    pass_time(25 * 3600)
    eventually(lambda: not any("transient" in name for name in deployment.stored()))
    eventually(lambda: user.list("/api/exports") == user.list("/api/imports") == [])


def test_deleting_an_account_removes_all_of_it_and_nothing_else(deployment, user):
    services, kept = deployment.services, user.chat(title="Kept")
    leaver = deployment.add_user("leaver@example.com")
    chat, _ = furnish(leaver)
    token = leaver.ok("POST", f"{chat.path}/shares")["token"]
    unlisted = deployment.call(services.chats.draft(leaver.id, NewChat(title="Planted")))
    unlisted.parent_chat_id = chat.id
    deployment.call(services.store.commit(unlisted))
    imported(leaver, exchange("Planted"))
    upload(leaver, b"Planted")
    export_account(leaver)

    assert error_of(leaver.send("DELETE", "/api/me", confirm="other@example.com")) == (422, "invalid_request")
    leaver.ok("DELETE", "/api/me", confirm="Leaver@example.com")
    assert leaver.send("GET", "/api/me").status_code in (401, 403)
    assert user.send("GET", f"/api/shared/{token}").status_code == 404

    def traces():
        marks = (leaver.id, "leaver@", "Planted")
        return [name for name, body in deployment.stored().items() if any(mark in name + body for mark in marks)]

    eventually(lambda: traces() == [f"DUE#erase_account#{leaver.id}#last DUE"], 30)
    assert user.ok("GET", kept.path)["title"] == "Kept"
    assert deployment.add_user("leaver@example.com").id != leaver.id


@pytest.mark.only_on("local")
def test_deleting_an_account_takes_a_half_imported_chat_too(deployment, user, monkeypatch):
    table = deployment.services.backend.table
    commit = table.commit

    async def without_chats(writes):
        if any(write.key.sort == "CHAT" for write in writes):
            raise Unavailable("No answer")
        await commit(writes)

    with monkeypatch.context() as broken:
        broken.setattr(table, "commit", without_chats)
        assert post(user, [{"role": "user", "content": "Planted"}] * 100).status_code == 503
    assert deployment.holds("Planted")
    user.ok("DELETE", "/api/me", confirm=user.id)
    eventually(lambda: not deployment.holds("Planted"))


@pytest.mark.only_on("local")
def test_deleting_an_account_tells_its_remote_agent(deploy):
    with ScriptedAgent() as agent:
        user = deploy(trusted_urls=[agent.origin]).add_user()
        agent.answers(chat := agent.chat_of(user), "Hi")
        user.ok("DELETE", "/api/me", confirm=user.id)
        (told,) = eventually(lambda: agent.got("DELETE conversations"))
    assert told["path"] == f"/conversations/{chat.id}"


@pytest.mark.only_on("local")
def test_a_login_starts_afresh_and_a_late_write_is_removed_too(deployment, operator, pass_time):
    services, removed = deployment.services, []

    async def hook(owner):
        removed.append(owner)

    def sign_in():
        return deployment.call(services.users.of_login("https://issuer.example", "subject", None, "Ada")).id

    services.users.removal_hooks.append(hook)
    first = sign_in()
    operator.ok("DELETE", f"/api/operator/users/{first}")
    assert error_of(operator.send("PATCH", f"/api/operator/users/{first}", {"disabled": False})) == (404, "not_found")
    assert sign_in() != first
    eventually(lambda: not deployment.holds(f"USER#{first}"))
    deployment.call(services.chats.create(first, NewChat()))
    pass_time(1000)
    eventually(lambda: not deployment.holds(first))
    assert set(removed) == {first}
    assert error_of(operator.send("DELETE", f"/api/operator/users/{operator.id}")) == (409, "wrong_state")
