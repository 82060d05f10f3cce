"""The backend for one machine: SQLite and files in a data folder, and queues in memory."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from parley.backends.local.blobs import FileBlobs
from parley.backends.local.keys import FileKeys
from parley.backends.local.queues import LocalTimers, LocalWorkflows
from parley.backends.local.table import SqliteTable
from parley.backends.ports import Backend
from parley.core.errors import SetupError

DATABASE = "parley.db"


@dataclass(frozen=True)
class LocalBackend(Backend):
    table: SqliteTable
    workflows: LocalWorkflows
    timers: LocalTimers
    holds_requests: ClassVar[bool] = True


def open_local(data: Path) -> LocalBackend:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        return LocalBackend(
            table=SqliteTable(data / DATABASE),
            blobs=FileBlobs(data / "blobs"),
            keys=FileKeys(data / "vault.key"),
            workflows=LocalWorkflows(),
            timers=LocalTimers(),
        )
    except (OSError, ValueError, sqlite3.Error) as error:
        raise SetupError(f"Cannot use {data} as the data folder: {error}") from error
