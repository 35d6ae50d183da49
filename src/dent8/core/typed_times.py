"""Times and durations as people type them, read into Unix milliseconds. No fold needs this.

Many spellings are accepted, but none is guessed at. What could mean two things, such as 03/04/2026
or 6M, is refused with a spelling that means one.
"""

import re
from datetime import UTC, date, datetime, timedelta, timezone

from dent8.core.errors import Refused, invalid
from dent8.core.quoting import quoted
from dent8.core.times import DAY, EPOCH, HOUR, MAX_TIME, MILLISECOND, MINUTE, SECOND

_LONGEST = 100
_UNITS = {
    spelling: size
    for spellings, size in (
        ("w wk wks week weeks", 7 * DAY),
        ("d day days", DAY),
        ("h hr hrs hour hours", HOUR),
        ("m min mins minute minutes", MINUTE),
        ("s sec secs second seconds", SECOND),
        ("ms millisecond milliseconds", 1),
    )
    for spelling in spellings.split()
}
_NAMED_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_MONTHS = "january february march april may june july august september october november december"
_DATES = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?[ -](?P<month>[a-z]{3,9})\.?,?[ -](?P<year>\d{4})",
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
)
_CLOCK = (
    r"(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?)?"
    r" ?(?:z|utc|gmt|(?(hour)(?P<sign>[+-])(?P<hours>\d\d)(?::?(?P<minutes>[0-5]\d))?))?"
)


def parse_time(value: str | int | datetime | date, now: int) -> int:
    """A moment from 1970 to 9999. One that names no zone is in UTC."""
    if isinstance(value, str):
        moment = _typed_time(value, now)
    elif isinstance(value, datetime):
        moment = _since_epoch(value)
    elif isinstance(value, date):
        moment = _since_epoch(datetime(value.year, value.month, value.day))
    elif isinstance(value, int) and not isinstance(value, bool):
        moment = value
    else:
        raise invalid(
            f"A {type(value).__name__} is not a time. "
            "Give text, a datetime, a date or whole Unix milliseconds."
        )
    if not 0 <= moment <= MAX_TIME:
        raise invalid("The time is out of range. Give one in the years 1970 to 9999.")
    return moment


def parse_time_through(typed: str, now: int) -> int:
    """The last moment of the minute or second that a time names, so that it takes all of that in.

    Times are shown cut short, and what is shown as written at 14:05 was written after 14:05:00.
    """
    moment = parse_time(typed, now)
    clock = re.search(r"(?<![\d:+-])\d\d?:\d\d(?P<second>:\d\d)?(?P<part>[.,]\d)?", typed)
    if clock is None or clock["part"]:
        return moment
    unit = SECOND if clock["second"] else MINUTE
    return min(moment + unit - 1, MAX_TIME)


def parse_duration(value: str | timedelta) -> int:
    """A length of time above zero, such as `7d`, `7 days` or `1h30m`."""
    if isinstance(value, timedelta):
        length = value // MILLISECOND
    else:
        length = _typed_duration(str(value))
    if length <= 0:
        raise invalid("A duration must be above zero. Write one like 30m or 7d.")
    if length > MAX_TIME:
        raise invalid("The duration is longer than 8,000 years. Give a shorter one.")
    return length


def _since_epoch(moment: datetime) -> int:
    if moment.utcoffset() is None:
        moment = moment.replace(tzinfo=UTC)
    return (moment - EPOCH) // MILLISECOND


def _tidied(typed: str) -> str:
    """Lower case with single spaces, or nothing if no time could be spelt so."""
    text = " ".join(typed.lower().split())
    if not text.isascii() or len(text) > _LONGEST:
        return ""
    return text


def _typed_duration(typed: str) -> int:
    text = _tidied(typed)
    if text.isdigit():
        raise invalid(f"The duration {quoted(typed)} has no unit. Add ms, s, m, h, d or w.")
    if re.search(r"\d ?M(?![A-Za-z])", typed):
        raise invalid(
            f"The duration {quoted(typed)} could be minutes or months. "
            "Write minutes like 30m, and months in days like 90d."
        )
    parts = re.findall(r"(\d+) ?([a-z]+)", text)
    if re.fullmatch(r"-?(?:\d+ ?[a-z]+,? ?)+", text) and all(unit in _UNITS for _, unit in parts):
        length = sum(int(count) * _UNITS[unit] for count, unit in parts)
        if text.startswith("-"):
            return -length  # so that the refusal can name the real fault
        return length
    raise invalid(
        f"Cannot read the duration {quoted(typed)}. "
        "Write a whole number and ms, s, m, h, d or w, like 7d or 1h30m."
    )


def _typed_time(typed: str, now: int) -> int:
    text = _tidied(typed)
    if text == "now":
        return now
    if text in _NAMED_DAYS:
        midnight = now - now % DAY
        return midnight + _NAMED_DAYS[text] * DAY
    if text.isdigit():
        return _typed_number(text)
    if text.startswith("+"):
        return now + parse_duration(typed.strip()[1:])
    if text.startswith("-"):
        return now - parse_duration(typed.strip()[1:])
    if text.endswith(" ago"):
        return now - parse_duration(typed.strip()[: -len("ago")])
    if re.match(r"\d\d?[-/.]\d\d?[-/.]\d\d", text):
        raise _ambiguous(typed, "day first or month first", "Put the year first, like 2026-03-01")
    for pattern in _DATES:
        match = re.fullmatch(pattern + _CLOCK, text)
        if match:
            try:
                return _since_epoch(_calendar_time(match))
            except ValueError:
                raise invalid(
                    f"There is no such time as {quoted(typed)}. Check its month, day and clock."
                ) from None
    raise invalid(
        f"Cannot read the time {quoted(typed)}. "
        "Write it like 2026-03-01, 2026-03-01T14:05:00Z, -7d or now."
    )


def _typed_number(digits: str) -> int:
    if len(digits) == 4 and digits >= "1970":
        raise _ambiguous(digits, "a year or Unix milliseconds", f"Write {digits}-01-01")
    if re.fullmatch(r"(?:19|2\d)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])", digits):
        fix = f"Write {digits[:4]}-{digits[4:6]}-{digits[6:]}"
        raise _ambiguous(digits, "a date or Unix milliseconds", fix)
    if len(digits) == 10:
        raise _ambiguous(digits, "Unix seconds or milliseconds", f"For seconds, write {digits}000")
    return int(digits)


def _ambiguous(typed: str, readings: str, fix: str) -> Refused:
    return invalid(f"The time {quoted(typed)} is ambiguous: it could be {readings}. {fix}.")


def _calendar_time(match: re.Match[str]) -> datetime:
    field = match.groupdict("0")
    offset = timedelta(hours=int(field["hours"]), minutes=int(field["minutes"]))
    if field["sign"] == "-":
        offset = -offset
    second = int(field["second"])
    if second == 60:
        second = 59  # Unix time has no leap second
    return datetime(
        int(field["year"]),
        _month(field["month"]),
        int(field["day"]),
        int(field["hour"]),
        int(field["minute"]),
        second,
        int(field["part"][:6].ljust(6, "0")),
        timezone(offset),
    )


def _month(text: str) -> int:
    for number, name in enumerate(_MONTHS.split(), 1):
        if name.startswith(text):
            return number
    return int(text)
