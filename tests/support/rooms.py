"""Rooms, through the public API."""

import uuid
from dataclasses import dataclass

import httpx

from tests.support.client import User
from tests.support.loopback import eventually

POSTS = ".post:not(.aside) :is(.words, .markdown)"
"""Selects the text of each stored message in the page."""


def signed_in(deployment, name):
    user = deployment.add_user(f"{name.lower()}@example.com")
    user.ok("PATCH", "/api/me", {"name": name})
    return user


def channel(creator, *members, name="Team"):
    body = {"kind": "channel", "name": name, "member_ids": [member.id for member in members]}
    return Room(creator, creator.ok("POST", "/api/rooms", body)["id"])


def dm(user, other):
    return Room(user, user.ok("POST", "/api/rooms", {"kind": "dm", "member_ids": [other.id]})["id"])


@dataclass
class Room:
    user: User
    id: str

    @property
    def path(self):
        return f"/api/rooms/{self.id}"

    def by(self, user):
        return Room(user, self.id)

    def try_say(self, text, key=None, **fields):
        body = {"client_message_id": key or uuid.uuid4().hex, "text": text, **fields}
        return self.user.send("POST", f"{self.path}/messages", body)

    def say(self, text, key=None, **fields):
        response = self.try_say(text, key, **fields)
        assert response.is_success, response.text
        return response.json()

    def messages(self):
        return [message for page in reversed(self.user.pages(f"{self.path}/messages")) for message in page]

    def texts(self):
        return [message["text"] for message in self.messages()]

    def member_names(self):
        return [member["name"] for member in self.user.list(f"{self.path}/members")]

    def remove(self, member):
        return self.user.send("DELETE", f"{self.path}/members/{member.id}")

    def try_upload(self, data, name="plan.txt"):
        return self.user.http.post(f"{self.path}/files", files={"file": (name, data, "text/html")})

    def upload(self, data, name="plan.txt"):
        return self.try_upload(data, name).json()["id"]

    def upload_directly(self, data, name="plan.txt"):
        """The answer to the last step that was reached."""
        grant = self.user.ok("POST", f"{self.path}/files/uploads", {"name": name})
        url = self.user.http.base_url.join(grant["url"])
        sent = httpx.post(url, data=grant["fields"], files={"file": ("ignored", data)}, trust_env=False)
        return self.user.send("POST", f"{self.path}/files/uploads/{grant['id']}/complete") if sent.is_success else sent

    def content(self, file_id):
        return self.user.send("GET", f"{self.path}/files/{file_id}/content")

    def add_agent(self, agent_id="default", **fields):
        return self.user.ok("POST", f"{self.path}/agents", {"agent_id": agent_id, **fields})

    def answers(self, count=1):
        """Waits until agents have posted this many."""

        def enough():
            posted = [message for message in self.messages() if message["sender_type"] == "agent"]
            return len(posted) >= count and posted

        return eventually(enough, 30)
