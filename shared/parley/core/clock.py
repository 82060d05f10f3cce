"""Wall-clock time, always in UTC."""

from datetime import UTC, datetime, timedelta


def now() -> datetime:
    return datetime.now(UTC)


def after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


def sortable(moment: datetime) -> str:
    """Text that sorts as the moments do."""
    return f"{round(moment.timestamp() * 1e6):018}"
