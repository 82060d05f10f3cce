"""Reads a file to be imported, JSON or a zip of it, one chat at a time. It blocks, so call it in a thread."""

import codecs
import io
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import ijson

from parley.core import limits
from parley.core.errors import InvalidRequest, TooLarge
from parley.history.sections import FOLDER, AccountSection

_CHATGPT_CHATS = re.compile(r"conversations(-\d+)?\.json")
_FILE_ID = re.compile(r"att_\w+|file[-_][A-Za-z0-9]+")
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_DEEPEST = 500
_PEEK_BYTES = 256
_ESCAPE = re.compile(rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")
"""Its group is half a character, such as an emoji that was cut in two. The parser would give up the file at one."""
_OPEN_ESCAPE = re.compile(rb"\\(u([dD].{0,8})?)?\Z")


@dataclass(frozen=True)
class Document:
    name: str
    size: int
    member: ZipInfo | None = None
    section: AccountSection | None = None


class Source:
    def __init__(self, file: IO[bytes], sections: Sequence[AccountSection]) -> None:
        self._file, self._zip, self._files = file, None, {}
        self.bytes_read = 0
        """Of the document in hand."""
        if file.read(2) != b"PK":
            self.documents = [Document("The file", file.seek(0, io.SEEK_END))]
            return
        with _explained():
            self._zip = ZipFile(file)
        members = {PurePosixPath(each.filename): each for each in self._zip.infolist() if not each.is_dir()}
        members = {path: each for path, each in members.items() if not path.name.startswith(".")}  # macOS adds these.
        self._files = {found[0]: each for path, each in members.items() if (found := _FILE_ID.match(path.name))}
        self.documents = _documents(members, sections)

    def items(self, document: Document, skip: int) -> Iterator[Any]:
        """Raises `InvalidRequest` or `TooLarge` where the document can be read no further."""
        if document.size > limits.IMPORT_JSON_BYTES:
            raise TooLarge(f"It holds more JSON than the limit of {limits.IMPORT_JSON_BYTES // 2**20} MiB. Split it.")
        with _explained():
            stream = self._zip.open(document.member) if self._zip and document.member else self._file
            text = _JsonText(stream)
            items = _values(ijson.basic_parse(text, multiple_values=True), skip)
            for position, item in enumerate(items):
                if position == 0 and isinstance(item, dict) and "role" in item:  # These are one chat's messages.
                    item = {"messages": [item, *items]}
                text.count, self.bytes_read = 0, stream.tell()
                if position >= skip:
                    yield item

    def file(self, file_id: str) -> bytes | None:
        member = self._files.get(file_id)
        if self._zip is None or member is None:
            return None
        if member.file_size > limits.UPLOAD_BYTES:
            raise TooLarge(f"It is larger than the limit of {limits.UPLOAD_BYTES // 2**20} MiB.")
        with _explained(), self._zip.open(member) as stream:
            return stream.read(member.file_size)


class _JsonText:
    """A document from its start, in UTF-8."""

    def __init__(self, stream: IO[bytes]) -> None:
        stream.seek(0)
        encoding = json.detect_encoding(stream.read(4))
        stream.seek(0)
        self._stream = codecs.EncodedFile(stream, "utf-8", encoding)
        self.count = 0
        """Since the last chat. It keeps the parser from building one that would not fit in memory."""

    def read(self, size: int) -> bytes:
        data = bytearray(self._read(size))
        while _OPEN_ESCAPE.search(data[-12:]) and (more := self._read(_PEEK_BYTES)):
            data += more
        return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], bytes(data))

    def _read(self, size: int) -> bytes:
        self.count += len(data := self._stream.read(size))
        if self.count > limits.IMPORT_CHAT_BYTES:
            raise TooLarge(f"A chat in it is larger than the limit of {limits.IMPORT_CHAT_BYTES // 2**20} MiB.")
        return data


def _values(events: Iterator[tuple[str, Any]], skip: int) -> Iterator[Any]:
    """Each top-level value, or each entry of one that is a list. Those to skip come as `None`, but for the first.

    `ijson.items` spells out the path to every value, which for deep nesting takes gigabytes.
    """
    position, depth, in_list, builder = 0, 0, False, ijson.ObjectBuilder()
    for event, value in events:
        if depth == 0 and event == ("end_array" if in_list else "start_array"):
            in_list = not in_list
            continue
        depth += _NESTING.get(event, 0)
        if depth > _DEEPEST:
            raise InvalidRequest("It is nested too deeply.")
        if not 0 < position < skip:
            builder.event(event, value)
        if depth == 0:
            yield builder.value
            position, builder = position + 1, ijson.ObjectBuilder()


def _documents(members: dict[PurePosixPath, ZipInfo], sections: Sequence[AccountSection]) -> list[Document]:
    def of_sections(*, before_chats: bool) -> list[Document]:
        return [
            Document(path.name, members[path].file_size, members[path], section)
            for section in sections
            for path in paths
            if section.before_chats == before_chats and path.match(section.file_name)
        ]

    paths = sorted(path for path in members if path.suffix.lower() in (".json", ".jsonl"))
    if any(path.match(f"{FOLDER}/profile.json") for path in paths):
        of_chats = [path for path in paths if path.parent.name == "chats"]
    else:
        of_chats = [path for path in paths if _CHATGPT_CHATS.fullmatch(path.name)] or paths
    if not paths:
        raise InvalidRequest("This zip holds no JSON file. If it holds other zips, import those.")
    chats = [Document(path.name, members[path].file_size, members[path]) for path in of_chats]
    return [*of_sections(before_chats=True), *chats, *of_sections(before_chats=False)]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InvalidRequest("It is not Unicode text. Import JSON, saved as UTF-8, or a zip.") from None
    except (ijson.JSONError, ArithmeticError):
        raise InvalidRequest("It is not JSON, or it is damaged or cut short.") from None
    except (BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError):
        raise InvalidRequest("The zip is damaged, cut short or locked with a password.") from None
