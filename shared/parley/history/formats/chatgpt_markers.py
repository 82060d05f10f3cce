"""Turns the markers in ChatGPT's replies, which stand for citations, names and widgets, into Markdown."""

import re
from contextlib import suppress
from urllib.parse import quote

from msgspec import DecodeError, json

from parley.core.schemas import Json, Schema

_MARKER = re.compile(r"\ue200([^\ue200\ue201]*)\ue201|[\ue200-\ue206]|【[\d:]+†[^【】]*】")
"""In characters that no font has, or, in older replies and in research, in brackets."""
_HOST = re.compile(r"https?://([\w.-]+)")


class _Cited(Schema):
    url: str | None = None


class _Citation(Schema):
    start_ix: int | None = None
    metadata: _Cited | None = None


class References(Schema):
    content_references: list[Json] | None = None
    citations: list[_Citation] | None = None


def in_markdown(text: str, references: References) -> str:
    written = {str(each.get("matched_text")): each.get("alt") for each in references.content_references or ()}
    cited = {each.start_ix: each.metadata.url for each in references.citations or () if each.metadata}

    def replacement(marker: re.Match[str]) -> str:
        return str(written.get(marker[0]) or _spelled_in(marker[1] or "") or _link(cited.get(marker.start()) or ""))

    return _MARKER.sub(replacement, text)


def _spelled_in(marker: str) -> str:
    """Some are words of their sentence."""
    match marker.split("\ue202"):
        case ["url", title, url] if _HOST.match(url):
            return f"[{title}]({_escaped(url)})"
        case ["url", title, *_]:
            return title
        case ["entity" | "product_entity", fields]:
            with suppress(DecodeError, IndexError, RecursionError):
                return str(json.decode(fields, type=list)[1])
    return ""


def _link(url: str) -> str:
    return f" ([{host[1]}]({_escaped(url)}))" if (host := _HOST.match(url)) else ""


def _escaped(url: str) -> str:
    return quote(url, safe="%/:?#@!$&'*+,;=")
