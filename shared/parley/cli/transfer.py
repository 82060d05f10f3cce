"""`parley import` and `parley export`."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from rich.console import Console
from rich.progress import Progress

from parley.cli.client import Client, Unreachable
from parley.cli.render import printable
from parley.core import limits
from parley.core.errors import SetupError

T = TypeVar("T")

_POLL_SECONDS = (0.03, 1.0)
"""The least and the most. Between them, it waits a tenth of the time that the job has taken."""
_RETRY_WAITS = (1, 2, 4, 8)


def import_file(client: Client, path: Path, agent_id: str | None) -> bool:
    """Says whether all of it arrived."""
    with _explained(path), path.open("rb") as file:
        if not (size := path.stat().st_size):
            raise SetupError(f"{path} is empty.")
        new = {"name": printable(path.name)[-limits.NAME_CHARACTERS :], "byte_size": size, "agent_id": agent_id}
        job = asyncio.run(_import(client, file, new))
    print(f"Chats imported: {job['imported']:,}. Already there: {job['already_present']:,}.")
    for problem in job["problems"]:
        print(printable(f"Not imported: {problem['name']}: {problem['reason']}"), file=sys.stderr)
    if more := job["problem_count"] - len(job["problems"]):
        print(f"Not imported: {more:,} more.", file=sys.stderr)
    if job["missing_files"]:
        print(f"Attachments that were absent or unusable: {job['missing_files']:,}.", file=sys.stderr)
    if job["error"] and not job["error"].startswith("Nothing was imported."):
        raise SetupError(printable(job["error"]))
    return not job["problem_count"]


def export_to(client: Client, path: Path, chat_id: str | None) -> None:
    with _explained(path), path.open("xb") as file:
        try:
            path.chmod(0o600)
            asyncio.run(_export_chat(client, file, chat_id, path.suffix) if chat_id else _export_account(client, file))
        except BaseException:
            path.unlink()
            raise
    print(f"Exported to {path}.")


async def _import(client: Client, file: IO[bytes], new: dict[str, Any]) -> Any:
    async def upload(number: int, data: bytes) -> None:
        await client.post_file(await client.call("POST", "imports", job["id"], "parts", str(number)), data)

    async with client:
        job = await client.call("POST", "imports", body=new)
        with _progress() as progress:
            try:
                for start in progress.track(range(0, job["byte_size"], job["part_bytes"]), description="Uploading"):
                    await _patiently(partial(upload, start // job["part_bytes"], file.read(job["part_bytes"])))
            except BaseException:  # Or it would count against the limit on unfinished imports for a day.
                await client.call("DELETE", "imports", job["id"])
                raise
            await _patiently(partial(client.call, "POST", "imports", job["id"], "start"))
            return await _follow(client, progress, "Importing", "imports", job["id"])


async def _export_account(client: Client, file: IO[bytes]) -> None:
    async with client:
        with _progress() as progress:
            job = await client.call("POST", "exports")
            job = await _follow(client, progress, "Exporting", "exports", job["id"])
            if job["error"]:
                raise SetupError(job["error"])
            for part in progress.track(range(job["part_count"]), description="Downloading"):
                file.write(await _patiently(partial(client.read, "exports", job["id"], "content", part=part)))


async def _export_chat(client: Client, file: IO[bytes], chat_id: str, suffix: str) -> None:
    async with client:
        file.write(await client.read("chats", chat_id, "export", format="markdown" if suffix == ".md" else "json"))


async def _follow(client: Client, progress: Progress, description: str, *path: str) -> Any:
    task, began, (least, most) = progress.add_task(description, total=1), time.monotonic(), _POLL_SECONDS
    while True:
        job = await _patiently(partial(client.call, "GET", *path))
        progress.update(task, completed=job["progress"])
        if job["status"] != "running":
            return job
        await asyncio.sleep(min(max(least, (time.monotonic() - began) / 10), most))


async def _patiently(request: Callable[[], Awaitable[T]]) -> T:
    for wait in _RETRY_WAITS:
        try:
            return await request()
        except Unreachable:
            await asyncio.sleep(wait)
    return await request()


def _progress() -> Progress:
    return Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"Cannot use {path}: {error.strerror}.") from error
