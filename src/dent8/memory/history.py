"""`dent8 log`: the trusted chain, newest first, in plain sentences."""

import sys
from collections.abc import Iterator
from itertools import islice

from dent8.core import events as ev
from dent8.core.body import Body
from dent8.core.entry import Entry
from dent8.core.errors import Refused
from dent8.core.governance import no_grant
from dent8.log.snapshot import Snapshot
from dent8.log.walk import chain_altered
from dent8.memory import arguments
from dent8.memory.acts import Act, Acts
from dent8.memory.caller import Caller
from dent8.memory.results import Result
from dent8.memory.search.naming import RepositoryPath

_PAGE = 100


class Logged(Result, frozen=True, kw_only=True):
    """One trusted write."""

    write_id: str
    seq: int
    at: int
    source: str
    approved_by: tuple[str, ...]  # the others who signed it
    quarantined: bool  # it had no chain of custody, and so no effect
    acts: tuple[Act, ...]
    fact_ids: tuple[str, ...]  # of the facts that its acts name


class History(Result, frozen=True, kw_only=True):
    count: int
    writes: tuple[Logged, ...]  # the newest first
    more: bool  # the limit has left older ones out


def log(
    caller: Caller,
    *,
    since: arguments.When | None = None,
    source: str | None = None,
    path: str | None = None,
    limit: int = 50,
    before: int | None = None,
) -> History:
    """Who changed what. `source` is a writer or an approver, and `before` a write's `seq`."""
    if before is not None:
        arguments.number(before, "before", 0, sys.maxsize)
    arguments.number(limit, "limit", 1, 1_000_000)
    name = arguments.source(source)
    place = RepositoryPath(path, caller.root) if path else None
    with caller.view() as view:
        snapshot = view.snapshot
        if name and snapshot.trusted.grant(f"user:{name}"):
            name = f"user:{name}"
        if name and snapshot.trusted.grant(name) is None:
            raise Refused.of(no_grant(name))
        start = arguments.moment(since, snapshot.now) or 0

        def matching() -> Iterator[Logged]:
            for seq, entry in newest_first(snapshot):
                write = entry.message.write
                if write.at < start:
                    return
                if before is not None and seq >= before:
                    continue
                if name and name not in write.signers:
                    continue
                acts = acts_of(snapshot, seq, entry, view.for_agents)
                one = logged(seq, entry, acts)
                is_named = (place.is_named_by(view, fact) for fact in acts.facts if place)
                if place is None or any(is_named) or _seals(one, place):
                    yield one

        found = list(islice(matching(), limit + 1))
    return History(count=len(found[:limit]), writes=tuple(found[:limit]), more=len(found) > limit)


def newest_first(snapshot: Snapshot, after: int = -1) -> Iterator[tuple[int, Entry]]:
    """The writes after a place in the chain. Each is the one that the last one named."""
    expected: str | None = snapshot.head.id
    for stop in range(snapshot.head.seq + 1, after + 1, -_PAGE):
        start = max(stop - _PAGE, after + 1)
        links = list(enumerate(snapshot.reader.chain(start, stop - start), start))
        for seq, link in reversed(links):
            entry = Entry.parse(link.data)
            if entry.message.id != expected:
                raise chain_altered()
            expected = entry.message.write.prev
            yield seq, entry


def acts_of(snapshot: Snapshot, seq: int, entry: Entry, for_agents: bool) -> Acts:
    write = entry.message.write

    def body_of(index: int) -> Body | None:
        return snapshot.body_at(snapshot.positions[seq], index, ev.body_of(write.events[index]))

    return Acts(snapshot, write, body_of, seq, hides_quarantined=for_agents)


def logged(seq: int, entry: Entry, acts: Acts) -> Logged:
    write = entry.message.write
    done = tuple(acts)  # going through them is what finds their facts
    return Logged(
        write_id=entry.message.id,
        seq=seq,
        at=write.at,
        source=write.source,
        approved_by=write.signers[1:],
        quarantined=entry.verdict.status == "quarantined",
        acts=done,
        fact_ids=tuple(dict.fromkeys(fact.id for fact in acts.facts)),
    )


def _seals(write: Logged, place: RepositoryPath) -> bool:
    files = (act.file for act in write.acts if act.file)
    return any(f"{file}/".startswith(f"{place.name}/") for file in files)
