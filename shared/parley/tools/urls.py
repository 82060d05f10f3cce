"""Finds URLs in prose."""

import re

_URL = re.compile(r"""https?://[!#-'*-;=?-Z^-~]*[A-Za-z0-9/=_-]""")
_MOST = 20


def urls_in(passage: str) -> list[str]:
    return _URL.findall(passage)[:_MOST]


def mentions(passage: str, url: str) -> bool:
    """Whether the whole URL stands in the passage, with or without its scheme."""
    bare = re.sub(r"^https?://", "", url).rstrip("/")
    whole = rf"(?<![A-Za-z0-9._@-]){re.escape(bare)}/?(?![A-Za-z0-9_/%=&~-]|[.?:][A-Za-z0-9])"
    return bool(bare) and re.search(whole, passage) is not None
