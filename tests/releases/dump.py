"""A data folder as text, with one line for each item and each file."""

import json
import sqlite3
from base64 import b64decode, b64encode
from contextlib import closing

from parley.backends.local import DATABASE


def dump(data, about):
    lines = [{"about": about}]
    with closing(sqlite3.connect(data / DATABASE)) as database:
        lines += [{"sql": sql} for (sql,) in database.execute("SELECT sql FROM sqlite_schema WHERE sql NOT NULL")]
        for *fields, counters, body in database.execute("SELECT * FROM items"):
            lines.append({"item": fields, "counters": counters and counters.decode(), "body": body.decode()})
    files = [data / "vault.key", *sorted(path for path in (data / "blobs").rglob("*") if path.is_file())]
    lines += [
        {"file": path.relative_to(data).as_posix(), "data": b64encode(path.read_bytes()).decode()} for path in files
    ]
    return "".join(json.dumps(line) + "\n" for line in lines)


def about_of(text):
    return json.loads(text.partition("\n")[0])["about"]


def load(text, data):
    data.mkdir()
    with closing(sqlite3.connect(data / DATABASE)) as database, database:
        for line in map(json.loads, text.splitlines()):
            match line:
                case {"sql": sql}:
                    database.execute(sql)
                case {"item": fields, "counters": counters, "body": body}:
                    row = (*fields, counters and counters.encode(), body.encode())
                    database.execute("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
                case {"file": name, "data": content}:
                    (data / name).parent.mkdir(parents=True, exist_ok=True)
                    (data / name).write_bytes(b64decode(content))
