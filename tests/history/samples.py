"""Files in the shapes that other programs export, and the steps of a large import or an export."""

import io
import json
import zipfile

import httpx

from tests.support.client import Chat
from tests.support.loopback import eventually


def said(role, *parts, kind="text", **fields):
    content = {"content_type": kind, "parts": list(parts)}
    return {"author": {"role": role, "name": None}, "content": content, "create_time": 1700000100.25, **fields}


def conversation(title, *messages):
    """ChatGPT's, with an empty root and no branches."""
    mapping = {"0": {"id": "0", "message": None, "parent": None}}
    mapping |= {str(n): {"id": str(n), "message": each, "parent": str(n - 1)} for n, each in enumerate(messages, 1)}
    ids = {"id": f"id of {title}", "current_node": str(len(messages))}
    return {"title": title, "create_time": 1700000000.5, "mapping": mapping, **ids}


def exchange(title, question="Hi", answer="Hello"):
    return conversation(title, said("user", question), said("assistant", answer))


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return data.getvalue()


def post(user, content, **query):
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    return user.http.post("/api/chats/import", content=data, params=query)


def imported(user, content, **query):
    response = post(user, content, **query)
    assert response.status_code == 201, response.text
    return response.json()


def transcripts(user):
    return {chat["title"]: Chat(user, chat["id"]).texts() for chat in user.list("/api/chats")}


def upload(user, data):
    job = user.ok("POST", "/api/imports", {"byte_size": len(data)})
    path, size = f"/api/imports/{job['id']}", job["part_bytes"]
    for start in range(0, len(data), size):
        grant = user.ok("POST", f"{path}/parts/{start // size}")
        url, files = user.http.base_url.join(grant["url"]), {"file": data[start : start + size]}
        assert httpx.post(url, data=grant["fields"], files=files, trust_env=False, verify=False).status_code == 204
    return path


def ended(user, path):
    return eventually(lambda: (job := user.ok("GET", path))["status"] != "running" and job, 60)


def import_in_parts(user, data):
    user.ok("POST", f"{(path := upload(user, data))}/start")
    return ended(user, path)


def export_account(user):
    path = f"/api/exports/{user.ok('POST', '/api/exports')['id']}"
    parts = [user.send("GET", f"{path}/content", part=part).content for part in range(ended(user, path)["part_count"])]
    assert b"".join(parts) == user.send("GET", f"{path}/content").content
    return b"".join(parts)
