"""Times and durations, which are whole Unix milliseconds everywhere, and how they are shown."""

from datetime import UTC, datetime, timedelta

MAX_TIME = 253_402_300_799_999  # the last millisecond of the year 9999
SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
_SHOWN_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}


def show_time(ms: int) -> str:
    # A time plus a TTL can pass the last year that a datetime holds.
    if ms > MAX_TIME:
        return "after the year 9999"
    return f"{EPOCH + ms * MILLISECOND:%Y-%m-%d %H:%M} UTC"


def show_duration(ms: int) -> str:
    parts = []
    for unit, size in _SHOWN_UNITS.items():
        count, ms = divmod(ms, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"
