"""Keeps a task's secrets out of whatever is read from its pages, in the spellings that pages give them."""

import html
import re
from base64 import b64encode
from urllib.parse import unquote

from parley.core.schemas import Json

HIDDEN = "[hidden]"
_DISTINCTIVE = 8
"""A shorter value is also an ordinary word or number."""
_PLAIN = re.compile(r"[A-Za-z0-9]+")
"""These characters have no other spelling."""
_TOKEN = re.compile(r"(?=[\w.-]*\d)[\w.-]{20,}")


class Redactor:
    def __init__(self) -> None:
        self._clues: dict[str, str] = {}
        """By secret, a part that every spelling has. A site may store thousands, and few are ever on a page."""

    def learn_login(self, *secrets: str) -> None:
        for secret in secrets:
            self._learn(secret.strip())
            self._learn(b64encode(secret.encode()).decode().rstrip("="))

    def learn_cookie(self, value: str) -> None:
        for secret in (value.strip('"'), unquote(value), *_TOKEN.findall(unquote(value))):
            if len(secret) >= _DISTINCTIVE:
                self._learn(secret)

    def learn_session(self, session: Json) -> None:
        """Sites also keep their content in local storage, so only what looks like a token is taken from there."""
        for cookie in session["cookies"]:
            self.learn_cookie(cookie["value"])
        for origin in session["origins"]:
            for token in _TOKEN.findall(" ".join(item["value"] for item in origin["localStorage"])):
                self._learn(token)

    def __call__(self, text: str) -> str:
        lowered = text.lower()
        suspects = [secret for secret, clue in self._clues.copy().items() if clue in lowered]
        for secret in sorted(suspects, key=len, reverse=True):  # One may hold another.
            text = spellings_of(secret).sub(HIDDEN, text)
        return text

    def _learn(self, secret: str) -> None:
        if secret.strip() and secret not in self._clues:
            self._clues[secret] = max(_PLAIN.findall(secret), key=len, default="").lower()


def spellings_of(secret: str) -> re.Pattern[str]:
    """Matches it in any case, and with any of its characters escaped for a URL, HTML, JSON or YAML."""
    pattern = r"(?:\s|\+|%20)+".join("".join(map(_character, word)) for word in secret.split())
    if len(secret) < _DISTINCTIVE:
        pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
    return re.compile(pattern, re.IGNORECASE)


def _character(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    in_url = "".join(f"%{byte:02x}" for byte in character.encode(errors="replace"))
    escaped = [each for each in (in_url, html.escape(character), f"&#{ord(character)};") if each != character]
    itself = "'{1,2}" if character == "'" else re.escape(character)
    backslashed = rf"\\{{0,3}}(?:{itself}|\\u{ord(character):04x})"
    return f"(?:{'|'.join([*map(re.escape, escaped), backslashed])})"
