"""How the `parley` command finds the server on this machine, and the owner's key to it."""

from pathlib import Path

from msgspec import DecodeError, Struct, json

FILE = "owner.json"


class Contact(Struct):
    url: str
    key: str
    owner: str


def read_contact(data: Path) -> Contact | None:
    try:
        return json.decode((data / FILE).read_bytes(), type=Contact)
    except (OSError, DecodeError):
        return None
