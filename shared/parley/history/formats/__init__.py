"""The formats that import reads. Each turns one chat of its own shape into an `Arrival`."""

from msgspec import json

from parley.core.errors import InvalidRequest
from parley.history.formats import chatgpt, message_list, native, open_webui
from parley.history.formats.arrival import Arrival

_ENCODER = json.Encoder(decimal_format="number")
_READERS = {
    "format": native.read,
    "mapping": chatgpt.read,
    "chat": open_webui.read,
    "history": open_webui.read_bare,
    "messages": message_list.read,
}
"""By the field that gives each away."""


def read_chat(item: object) -> Arrival:
    """Raises `InvalidRequest` or `ValidationError`."""
    for field, read in _READERS.items():
        if isinstance(item, dict) and field in item:
            arrival = read(as_json(item))
            if not arrival.messages and read is not native.read:
                raise InvalidRequest("It has no message of a user or an assistant.")
            return arrival
    raise InvalidRequest("It is not a chat from Parley, ChatGPT or Open WebUI, or an object with `messages`.")


def as_json(item: object) -> bytes:
    return _ENCODER.encode(item)


def name_of(item: object) -> str | None:
    """What to call an item that may be damaged."""
    if not isinstance(item, dict):
        return None
    inner = chat if isinstance(chat := item.get("chat"), dict) else {}
    names = (item.get("title"), inner.get("title"), item.get("name"), item.get("id"))
    return next((name for name in names if name and isinstance(name, str)), None)
