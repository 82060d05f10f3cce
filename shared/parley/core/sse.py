"""Writes server-sent events, and reads them from bytes, however the network cut them up."""

from msgspec import json

DONE = b"data: [DONE]\n\n"
MAX_EVENT_BYTES = 16 * 2**20


def frame(data: object) -> bytes:
    return b"data: %s\n\n" % json.encode(data)


class EventTooLarge(Exception):
    pass


class SseParser:
    """Splits bytes, never text: JSON may hold U+2028 or U+0085, which Python counts as line ends in a `str`."""

    def __init__(self) -> None:
        self.last_id = b""
        self._rest = b""
        self._data: bytes | None = None
        self._after_cr = False

    def feed(self, received: bytes) -> list[bytes]:
        """The data of each event that these bytes complete."""
        if self._after_cr:
            received = received.removeprefix(b"\n")
        self._after_cr = received.endswith(b"\r")
        if b"\r" in received:
            received = received.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, self._rest = (self._rest + received).split(b"\n")
        events, data = [], self._data
        for line in lines:
            if not line:
                if data:
                    events.append(data)
                data = None
            elif line.startswith(b"data:"):
                value = line[5:].lstrip(b" ")
                data = value if data is None else data + b"\n" + value
            elif line.startswith(b"id:"):
                self.last_id = line[3:].lstrip(b" ")
        self._data = data
        if len(self._rest) + len(data or b"") > MAX_EVENT_BYTES:
            raise EventTooLarge
        return events

    def close(self) -> list[bytes]:
        """The last event of a server that ends its stream without the closing blank line."""
        return self.feed(b"\n\n\n")
