"""Stored text and times, made fit for a page."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import groupby

from markupsafe import Markup, escape

from dent8.core.hidden import escaped, visible
from dent8.core.times import DAY, MAX_TIME, show_time

_ID = re.compile(r"(?<![\w/-])(?:[0-9a-f]{64}|[0-9a-f]{12})(?![\w/-])")
_SPANS = ((365 * DAY, "y"), (DAY, "d"), (3_600_000, "h"), (60_000, "min"))


def plain(value: object) -> object:
    """All that a template prints passes here, so no field can hide a character by oversight."""
    if value is None:
        return ""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def marked(text: str, most: int | None = None) -> Markup:
    """Text with its lines kept, and each hidden character as a highlighted escape."""
    cut = most is not None and len(text) > most
    text = text[:most].replace("\r\n", "\n")
    shown, place, pieces = visible(text), 0, []
    if shown == text:
        return escape(text + "…" * cut)
    for char in text:
        hidden = shown[place] != char
        place += len(escaped(char)) if hidden else 1
        pieces.append((hidden and char not in "\n\t", char))
    runs = ((odd, "".join(c for _, c in run)) for odd, run in groupby(pieces, lambda p: p[0]))
    mark = Markup('<mark title="Hidden characters">{}</mark>')
    return Markup().join(mark.format(escaped(run)) if odd else run for odd, run in runs) + "…" * cut


def coded(message: str) -> Markup:
    """One of dent8's own messages, with what stands between backticks set as code."""
    parts = visible(message).split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts)
    )


def with_links(message: str, url_of: Callable[[str], str | None]) -> Markup:
    """A message, in which each id that has a page links to it."""

    def link(found: re.Match[str]) -> str:
        url = url_of(found[0])
        return Markup('<a class="id" href="{}">{}</a>').format(url, found[0]) if url else found[0]

    return Markup(_ID.sub(link, str(escape(plain(message)))))


def ago(at: int, now: int) -> str:
    for size, unit in _SPANS:
        if count := abs(now - at) // size:
            return f"{count:,} {unit} ago" if at < now else f"in {count:,} {unit}"
    return "just now"


def for_input(at: int) -> str:
    """As a `datetime-local` field takes it, in UTC."""
    return f"{datetime.fromtimestamp(min(at, MAX_TIME) // 1000, UTC):%Y-%m-%dT%H:%M:%S}"


def to_the_second(at: int) -> str:
    if at > MAX_TIME:
        return show_time(at)
    return for_input(at).replace("T", " ") + " UTC"


def words(code: str) -> str:
    """`fact.used_in_decision` as `used in decision`."""
    return code.rpartition(".")[2].replace("_", " ").replace("-", " ")
