"""The store says which format it is in, so that an older release never misreads a newer store."""

from parley.backends.records import DEPLOYMENT, Record, user_partition
from parley.backends.store import Store, retrying
from parley.backends.table import Key
from parley.core.errors import SetupError

FORMAT = 1
_KEY = Key(user_partition(DEPLOYMENT), "FORMAT")


class StoreFormat(Record):
    number: int

    def table_key(self) -> Key:
        return _KEY


async def check_format(store: Store) -> None:
    """Stamp a new store, and refuse one that a later release wrote."""

    async def attempt() -> None:
        stamp = await store.get(StoreFormat, _KEY)
        if stamp is None:
            await store.commit(StoreFormat(number=FORMAT))
        elif stamp.number > FORMAT:
            raise SetupError(f"This store has format {stamp.number}, and this Parley reads {FORMAT}. Upgrade Parley.")

    await retrying(attempt)
