import os
from email.message import EmailMessage

import pytest

from parley.rooms.limits import FILE_BYTES
from tests.support.client import error_of, message_of
from tests.support.loopback import eventually
from tests.support.rooms import channel

local = pytest.mark.only_on("local")


def test_a_file_is_private_until_its_uploader_publishes_it_in_its_room(ana, ben, storm):
    room, other = channel(ana, ben), channel(ana)
    file_id = room.upload(b"the plan")
    assert (ben.list(f"{room.path}/files"), room.by(ben).content(file_id).status_code) == ([], 404)
    assert room.by(ben).try_say("Mine", file_ids=[file_id]).status_code == 422
    assert other.try_say("Elsewhere", file_ids=[file_id]).status_code == 422
    sent = room.say("", "key", file_ids=[file_id])
    assert [(file["name"], file["byte_size"], file["uploader_id"]) for file in sent["files"]] == [
        ("plan.txt", 8, ana.id)
    ]
    assert (ben.list(f"{room.path}/files"), room.by(ben).content(file_id).content) == (sent["files"], b"the plan")
    assert (room.try_say("", "key", file_ids=[file_id]).status_code, room.try_say("x", "key").status_code) == (200, 409)
    assert (room.by(ben).try_say("Mine", file_ids=[file_id]).status_code, other.content(file_id).status_code) == (
        422,
        404,
    )
    room.remove(ben)
    assert room.by(ben).content(file_id).status_code == 404


def test_a_file_of_the_full_size_goes_up_and_comes_down(ana):
    room, data = channel(ana), os.urandom(FILE_BYTES)
    file = room.upload_directly(data, "big.bin").json()
    assert ana.ok("POST", f"{room.path}/files/uploads/{file['id']}/complete") == file
    assert room.content(file["id"]).content == data
    assert room.upload_directly(data + b"!").is_client_error
    assert error_of(room.try_upload(data + b"!")) == (413, "too_large")


@local
def test_an_upload_completes_only_for_its_uploader_in_its_room(ana, ben):
    room, other = channel(ana, ben), channel(ana)
    grant = ana.ok("POST", f"{room.path}/files/uploads", {"name": "a"})
    complete = f"/files/uploads/{grant['id']}/complete"
    assert error_of(ana.send("POST", room.path + complete)) == (409, "wrong_state")
    ana.http.post(grant["url"], files={"file": ("a", b"a")})
    assert (
        ben.send("POST", room.path + complete).status_code == ana.send("POST", other.path + complete).status_code == 404
    )
    assert ana.send("POST", room.path + complete).status_code == 201


@local
def test_a_message_takes_ten_files_and_none_may_be_empty(ana):
    room = channel(ana)
    ids = [room.upload(b"x", f"{number}.txt") for number in range(11)]
    assert error_of(room.try_say("", file_ids=ids)) == (422, "invalid_request")
    assert [file["id"] for file in room.say("", file_ids=ids[:10])["files"]] == ids[:10]
    room.say("Again", file_ids=ids[9:])
    assert [file["id"] for file in ana.list(f"{room.path}/files", limit=4)] == [
        ids[10],
        *sorted(ids[:10], reverse=True),
    ]
    assert "empty" in message_of(room.try_upload(b""))


@local
def test_any_name_survives_and_no_download_is_a_page(ana):
    room = channel(ana)
    for name in (
        "page.html",
        'a "b"; c=d.svg',
        "../../é 日本語 🎉.txt",
        "100% a\\b.txt",
        "x\r\nSet-Cookie: a=b",
        "n" * 255,
    ):
        for upload in (room.try_upload, room.upload_directly):
            file = upload(b"<script>alert(1)</script>", name).json()
            headers, parsed = room.content(file["id"]).headers, EmailMessage()
            parsed["content-disposition"] = headers["content-disposition"]
            assert (file["name"], parsed.get_filename(), parsed.is_attachment()) == (name, name, True)
    assert [headers[name] for name in ("content-type", "content-security-policy", "x-content-type-options")] == [
        "application/octet-stream",
        "sandbox",
        "nosniff",
    ]


@local
def test_what_no_message_publishes_is_gone_after_a_day(deployment, ana, pass_time):
    room = channel(ana)
    kept, dropped = room.upload(b"kept"), room.upload(b"planted")
    ana.http.post(ana.ok("POST", f"{room.path}/files/uploads", {"name": "a"})["url"], files={"file": ("a", b"planted")})
    room.say("", file_ids=[kept])
    pass_time(24 * 3600 + 1)
    deployment.sweep()
    eventually(lambda: not deployment.holds("planted"))
    assert room.content(kept).content == b"kept"
    assert "expired" in message_of(room.try_say("", file_ids=[dropped]))
