"""Turns what a caller gives an operation into checked values, the same way for every door."""

from collections.abc import Callable
from datetime import date, datetime, timedelta

from dent8.core import content
from dent8.core.authority import Authority
from dent8.core.errors import Refused, invalid
from dent8.core.names import normal_predicate, normal_source, normal_subject
from dent8.core.quoting import quoted
from dent8.core.typed_times import parse_time

When = str | int | datetime | date
Span = str | timedelta


def slot(subject: str, predicate: str) -> tuple[str, str]:
    return _name(subject, "subject", normal_subject), _name(
        predicate, "predicate", normal_predicate
    )


def source(name: str | None) -> str | None:
    return None if name is None else _name(name, "source", normal_source)


def level(name: str | None) -> Authority | None:
    try:
        return None if name is None else Authority(str(name).strip().lower())
    except ValueError:
        levels = ", ".join(Authority)
        raise invalid(f"{quoted(str(name))} is not an authority. Give one of {levels}.") from None


def moment(when: When | None, now: int) -> int | None:
    return None if when is None else parse_time(when, now)


def cursor(after: str | None) -> str:
    """The mark that an earlier page gave as its `next`."""
    try:
        return bytes.fromhex(after or "").decode()
    except ValueError:
        raise bad_cursor() from None


def bad_cursor() -> Refused:
    return invalid("`after` takes the `next` of an earlier page.")


def query(text: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise invalid("The query is blank. Give some words or a question.")
    return text


def number(given: int, what: str, least: int, most: int) -> int:
    if isinstance(given, bool) or not isinstance(given, int) or not least <= given <= most:
        raise invalid(f"The {what} is a whole number from {least:,} to {most:,}.")
    return given


def _name(text: str, what: str, normal: Callable[[str], str]) -> str:
    if not isinstance(text, str):
        raise invalid(f"The {what} must be text.")
    # Checked as typed: in normal form a secret no longer looks like one, and names are permanent.
    if refusal := content.check_name(text):
        raise Refused.of(refusal)
    return normal(text)
