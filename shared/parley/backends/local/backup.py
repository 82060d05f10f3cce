"""Copies a data folder that a server may be writing to."""

import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from parley.backends.local import DATABASE
from parley.backends.local.files import write_durably
from parley.core.errors import SetupError


def back_up(data: Path, target: Path) -> None:
    """The target appears whole or not at all, and is itself a data folder."""
    if not (data / DATABASE).is_file():
        raise SetupError(f"{data} holds no Parley data. Name the server's folder with --data.")
    if target.exists() or target.is_relative_to(data):
        raise SetupError(f"{target} exists already, or is inside the data folder. Name a new folder elsewhere.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backing-up-") as scratch:
            (draft := Path(scratch, "data")).mkdir(mode=0o700)
            # A blob is written before its row and deleted after it. So the first pass has those that go while the
            # database is copied, and the second has those that came meanwhile.
            _copy_new_blobs(data, draft)
            _copy_database(data / DATABASE, draft / DATABASE)
            _copy_new_blobs(data, draft)
            write_durably(draft / "vault.key", (data / "vault.key").read_bytes())
            draft.rename(target)
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"Cannot back up to {target}: {error}") from error


def _copy_database(source: Path, target: Path) -> None:
    target.touch(mode=0o600)
    with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
        original.backup(copy)  # In one read transaction, which holds up no writer.


def _copy_new_blobs(data: Path, draft: Path) -> None:
    """Transient ones too: a run that is waiting cannot go on without its notes."""
    for folder, _, names in os.walk(data / "blobs"):
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            if not (copy := draft / path.relative_to(data)).exists():
                with suppress(FileNotFoundError):
                    write_durably(copy, path.read_bytes())
