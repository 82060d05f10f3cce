"""A counter for each user, which rises whenever something of theirs changes in the background."""

from parley.backends.records import user_partition
from parley.backends.table import Add, Key


def changes_key(owner: str) -> Key:
    return Key(user_partition(owner), "CHANGES")


def note_change(owner: str) -> Add:
    """It belongs in the commit that makes the change, so a client that sees the count can also see the change."""
    return Add(changes_key(owner), {"count": 1})
