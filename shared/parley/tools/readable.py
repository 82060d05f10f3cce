"""Turns a web page into the text that a person would read."""

import re
from collections.abc import Iterator
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from parley.core.limits import TOOL_RESULT_CHARACTERS

_UNREAD = "script, style, noscript, template, svg, iframe, nav, footer, aside, button, select, [hidden]"
_BLOCKS = {"p", "div", "section", "article", "header", "tr", "br", "blockquote", "dt", "dd", "figcaption", "table"}
_MARKS = {"li": "\n- ", "td": " | ", "th": " | ", **{f"h{level}": f"\n\n{'#' * level} " for level in range(1, 7)}}
_KEPT_SPACE = "\ue000"
"""Stands for a space in preformatted text, while the other spaces are collapsed."""


def readable_text(html: str | bytes, url: str) -> str:
    """Bytes are decoded by the page's own declaration."""
    page = LexborHTMLParser(html, encoding=True) if isinstance(html, bytes) else LexborHTMLParser(html)
    title = page.css_first("title")
    heading = f"# {title.text(strip=True)}\n\n" if title else ""
    for unread in reversed(page.css(_UNREAD)):
        unread.decompose()
    content = page.css_first("main") or page.body
    text = re.sub(
        r" *\n *", "\n", re.sub(r" +", " ", "".join(_within_a_result(_pieces(content, url))) if content else "")
    )
    return heading + re.sub(r"\n{3,}", "\n\n", text).strip().replace(_KEPT_SPACE, " ")


def _within_a_result(pieces: Iterator[str]) -> Iterator[str]:
    """The rest of a long page would be cut from the result, so it is not worth turning into text."""
    room = TOOL_RESULT_CHARACTERS
    for piece in pieces:
        yield piece
        if (room := room - len(piece.strip())) < 0:
            return


def _pieces(root: LexborNode, url: str) -> Iterator[str]:
    pending: list[LexborNode | str] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif node.is_text_node:
            yield re.sub(r"\s+", " ", node.text_content or "")
        elif node.tag == "pre":
            yield f"\n{node.text().replace(' ', _KEPT_SPACE)}\n"
        elif node.is_element_node:
            tag = node.tag or ""
            yield _MARKS.get(tag, "\n" * (tag in _BLOCKS))
            pending.append(_link_target(node, url) if tag == "a" else "\n" * (tag in _BLOCKS or tag[1:].isdigit()))
            pending += reversed(list(node.iter(include_text=True)))


def _link_target(link: LexborNode, url: str) -> str:
    href = link.attributes.get("href") or "#"
    try:
        target = urljoin(url, href)
    except ValueError:
        return ""
    return f" <{target}>" if target.startswith("http") and not href.startswith("#") and link.text(strip=True) else ""
