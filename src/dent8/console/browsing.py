"""Lists of facts to page through, now or in the past, at a cost that the log's size does not set.

`facts` fills its page however far it must read. A page here ends after `EXAMINED` records.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from dent8.console.activity import EXAMINED, backwards, fact_of, size_then
from dent8.core import events as ev
from dent8.core.entry import Entry
from dent8.core.fact import Fact, FactEvent, Kind
from dent8.core.rows import END, walk
from dent8.core.state import SEP, State, Table, Waiting, decode, live_key, order_key, order_of
from dent8.memory import arguments
from dent8.memory.as_of import AsOf
from dent8.memory.caller import Caller
from dent8.memory.describe import label, outline
from dent8.memory.read import Filter
from dent8.memory.results import Label, Listing, Summary

Found = Iterator[tuple[str, Fact | None]]  # each record, with a mark to go on from

_OPENINGS = (Kind.ASSERTED, Kind.PROPOSED, Kind.QUARANTINED)
_HELD = {"quarantined": Waiting.QUARANTINE, "proposal": Waiting.PROPOSAL}


def browse(
    caller: Caller,
    shelf: Label,
    *,
    subject: str | None = None,
    source: str | None = None,
    as_of: arguments.When | None = None,
    after: str | None = None,
    limit: int = 50,
) -> Listing:
    """The facts under one label. A page may be short, or empty, and still have a `next`.

    `subject` is a whole one, as in `repo:shop`, or a kind, as in `repo`.
    """
    arguments.number(limit, "limit", 1, EXAMINED)
    kind, _, key = (subject or "").partition(":")
    prefix, source = Filter(kind or None, key or None, None).prefix, arguments.source(source)
    with caller.view(as_of) as view:
        page: dict[str, Summary] = {}
        found, mark = candidates(view, shelf, prefix, arguments.cursor(after)), ""
        for mark, now in islice(found, EXAMINED):  # noqa: B007
            fact = now and view.then(now)
            if not fact or fact.internal or label(fact) != shelf:
                continue
            if (fact.subject + SEP).startswith(prefix) and source in (None, fact.origin.source):
                page[fact.id] = outline(view, fact)
            if len(page) == limit:
                break
        more = mark.encode().hex() if next(found, None) else None
        return Listing(count=len(page), facts=tuple(page.values()), next=more)


def outlines(caller: Caller, ids: Iterable[str]) -> dict[str, Summary]:
    """These facts as they are now."""
    with caller.view() as view:
        return {name: outline(view, view.snapshot.require_fact(name)) for name in ids}


def waiting_from(caller: Caller, kind: Waiting, source: str, stop: int) -> Iterator[list[str]]:
    """The unsigned items of one kind that a writer had left by a position, in batches.

    No read is open between two batches, so the caller can write.
    """
    prefix = start = f"{Table.INBOX}{kind}{SEP}"
    while True:
        with caller.view() as view:
            batch = list(
                islice(view.snapshot.notes.listed(start, prefix + order_key(stop, 0)), 500)
            )
        if not batch:
            return
        start = f"{prefix}{_age(batch[-1])}\1"
        yield [fact.id for fact in batch if fact.origin.source == source]


def candidates(view: AsOf, shelf: Label, prefix: str, after: str) -> Found:
    """From the index that holds the fewest others. Only the log knows what the past held."""
    snapshot = view.snapshot
    own = snapshot.trusted if shelf == "trusted" else snapshot.notes
    if view.as_of is None and shelf in ("trusted", "note"):
        start, stop = Table.LIVE + prefix, Table.LIVE + prefix + END
        return ((live_key(f), f) for f in own.listed(max(start, after + "\1"), stop))
    if view.as_of is None and shelf in _HELD:
        return _held(snapshot.notes.layers, f"{Table.INBOX}{_HELD[shelf]}{SEP}", after)
    if prefix or shelf == "trusted":
        return _by_slot([own] if shelf == "note" else own.layers, Table.HISTORY + prefix, after)
    return _newest(view, after)


def _held(layers: Iterable[State], prefix: str, after: str) -> Found:
    for side, layer in enumerate(layers):
        if str(side) >= after[:1]:
            stop = prefix + (after[1:] if str(side) == after[:1] else END)
            yield from ((f"{side}{_age(f)}", f) for f in layer.listed(prefix, stop, reverse=True))


def _by_slot(layers: Iterable[State], prefix: str, after: str) -> Found:
    for side, layer in enumerate(layers):
        start = max(prefix, after[1:] + "\1") if str(side) == after[:1] else prefix
        for key, data in walk(layer.rows, start, prefix + END) if str(side) >= after[:1] else ():
            event = decode(data, FactEvent)
            fact = layer.own(event.fact) if event.kind in _OPENINGS else None
            opens = fact and fact.origin.order == event.origin.order
            yield f"{side}{key}", fact if opens else None


def _newest(view: AsOf, after: str) -> Found:
    try:
        stop = min(size_then(view), order_of(after)[0] + 1) if after else size_then(view)
    except ValueError:
        raise arguments.bad_cursor() from None
    for stored in backwards(view.snapshot, stop):
        write = Entry.parse(stored.data).message.write
        for index, event in reversed(list(enumerate(write.events))):
            if (mark := order_key(stored.position, index)) < (after or END):
                made = isinstance(event, ev.Asserted)
                yield mark, fact_of(view.snapshot, write, event) if made else None


def _age(fact: Fact) -> str:
    return order_key(fact.origin.order, fact.index)
