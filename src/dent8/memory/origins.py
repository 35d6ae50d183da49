"""The sessions and hosts that this machine knows of, and what has come from one and is out of use.

What is still in use from one is what a dry run of `review/withdrawing.py` lists.
"""

from collections import Counter
from typing import NamedTuple

from dent8.core import custody
from dent8.core.fact import Fact
from dent8.core.outside_reads import host_of
from dent8.memory.caller import Caller
from dent8.memory.describe import outline
from dent8.memory.results import Summary
from dent8.memory.tracing import Whence


class Seen(NamedTuple):
    name: str
    records: int
    newest: Summary


class Known(NamedTuple):
    sessions: list[Seen]  # in each list, whichever wrote last comes first
    hosts: list[Seen]


class Past(NamedTuple):
    count_in_all: int
    facts: list[Summary]  # the newest first


def known(caller: Caller, most: int) -> Known:
    with caller.view() as view:
        snapshot = view.snapshot
        links = view.links.all() if view.links else {}
        records = [fact for fact in map(snapshot.notes.fact, links) if fact]
        records.sort(key=snapshot.log_order, reverse=True)

        def seen(names: dict[str, set[str]]) -> list[Seen]:
            counts: Counter[str] = Counter()
            newest: dict[str, Fact] = {}
            for record in records:
                for name in sorted(names[record.id] - {""}):
                    counts[name] += 1
                    newest.setdefault(name, record)
            return [Seen(x, counts[x], outline(view, newest[x])) for x in list(newest)[:most]]

        return Known(
            seen({name: set(link.session.ids) for name, link in links.items()}),
            seen({name: set(map(host_of, link.session.read)) for name, link in links.items()}),
        )


def out_of_use(caller: Caller, whence: Whence, most: int) -> Past:
    """What is closed or in quarantine, of all that came from there or rests on that."""
    with caller.view() as view:
        snapshot = view.snapshot
        records = (fact for layer in snapshot.notes.layers for fact in layer.facts())
        theirs = [fact.id for fact in records if whence.led_to(view, fact)]
        reached = dict.fromkeys((*theirs, *custody.subtree(snapshot.notes, *theirs)))
        facts = map(snapshot.require_fact, reached)
        found = [fact for fact in facts if fact.quarantined or not fact.open]
        found.sort(key=snapshot.log_order, reverse=True)
        return Past(len(found), [outline(view, fact) for fact in found[:most]])
