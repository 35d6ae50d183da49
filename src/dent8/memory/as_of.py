"""A view at a time: memory as it is, or as it was believed then."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from dent8.core import slots
from dent8.core.body import Body
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, FactEvent, Kind, short
from dent8.core.lifecycle import CLOSINGS
from dent8.core.origins import NoteOrigin, origin_here
from dent8.core.rows import walk
from dent8.core.state import Table, decode, live_key, slot_key
from dent8.core.timeline import Timeline
from dent8.core.times import show_time
from dent8.home import Location
from dent8.log.links import Links
from dent8.log.same_value import facts_ever_in
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments
from dent8.memory.citations import CitedFiles
from dent8.memory.results import Citation, CitedLines, Endings

if TYPE_CHECKING:
    from dent8.memory.branches.merging import Reach

_SHOWN_CITATIONS = 3


class AsOf(Timeline):
    def __init__(
        self,
        snapshot: Snapshot,
        as_of: int | None = None,
        valid_at: int | None = None,
        for_agents: bool = False,
        location: Location | None = None,
        links: Links | None = None,
    ) -> None:
        super().__init__(snapshot.notes, snapshot.now, as_of, valid_at)
        self.snapshot = snapshot
        self.for_agents = for_agents
        self.links = links
        self.location = location if as_of is None else None
        self._files = CitedFiles(self.location.root) if self.location else None

    def origin_of(self, record: Fact) -> NoteOrigin | None:
        """What a note or a proposal counts as on this machine. A decision has no origin."""
        if self.links:
            return self.links.origin_of(record)
        if record.trusted:
            return None
        return origin_here(record.origin.had_read, None)

    def other_branch(self, note: Fact, body: Body) -> str | None:
        """The branch that a note was written on, if that work has not reached this checkout."""
        branch = body.provenance and body.provenance.branch
        if note.trusted or not branch or branch == self.branch or self._reach is None:
            return None
        return None if self._reach.has(branch) else branch

    @cached_property
    def branch(self) -> str | None:
        return self.location.branch() if self.location else None

    @cached_property
    def _reach(self) -> "Reach | None":
        from dent8.memory.branches.merging import Reach

        return Reach(self.location, self.snapshot.head.project) if self.location else None

    def then(self, fact: Fact) -> Fact | None:
        """A withheld record has no history to go back through, and stands as it is now."""
        if fact.withheld and (self.as_of is None or fact.origin.time <= self.as_of):
            return fact
        return super().then(fact)

    def endings(self, holders: Iterable[Fact]) -> Endings:
        """Those of these decisions whose branches have ended. With no branches, it runs no git."""
        if self.location is None or not self.location.git:
            return {}
        for_branches = [fact for fact in holders if fact.scope.branches]
        if not for_branches:
            return {}
        from dent8.memory.branches.watch import endings

        return endings(self.location, self.snapshot, for_branches)

    def citations(self, fact: Fact, body: Body) -> tuple[Citation, ...]:
        """Today's files say nothing of a closed fact, or of memory as it once was."""
        if self._files is None or not fact.open:
            return ()
        return self._files.check(body.evidence, self.snapshot.now - fact.origin.time)

    def cited_lines(self, body: Body) -> tuple[CitedLines, ...]:
        """For a person. An agent reads files through its own client, which may forbid some."""
        if self._files is None or self.for_agents:
            return ()
        return tuple(islice(self._files.lines(body.evidence), _SHOWN_CITATIONS))

    def body(self, fact: Fact) -> Body:
        """Quarantined text is for people to review. Before its quarantine, it was poison too."""
        now = fact if self.as_of is None else self.snapshot.require_fact(fact.id)
        return Body() if self.for_agents and now.quarantined else self.snapshot.body(fact)

    def live(self, subject: str, predicate: str) -> Iterator[Fact]:
        """A slot's believed facts, holder first."""
        if self.as_of is None:
            return self.snapshot.notes.live(subject, predicate)
        past = filter(None, map(self.then, facts_ever_in(self.snapshot, subject, predicate)))
        return iter(sorted((fact for fact in past if fact.believed), key=live_key))

    def holders(self, subject: str, predicate: str) -> list[Fact]:
        many = self.snapshot.trusted.policy.rule(subject, predicate).many_valued
        return slots.pick_holders(self.live(subject, predicate), many)

    def served(self, subject_or_id: str, predicate: str | None) -> Fact:
        """The fact that a reader means by an id or by a slot."""
        fact = self.target(subject_or_id, predicate)
        return self.as_read(fact) if predicate is None else self.in_force(fact)[0]

    def target(self, subject_or_id: str, predicate: str | None) -> Fact:
        """The fact with an id; or a slot's holder, and failing that the last to leave the slot."""
        if predicate is None:
            now = self.snapshot.resolve(subject_or_id)
            if fact := self.then(now):
                return fact
            raise Refused(Code.NOT_FOUND, f"{short(now.id)} had not been written at that time.")
        subject, predicate = arguments.slot(subject_or_id, predicate)
        fact = next(self.live(subject, predicate), None) or self._last_in(subject, predicate)
        if fact is None and self.as_of is not None:
            when = show_time(self.as_of)
            raise Refused(Code.NOT_FOUND, f"Nothing was known of {subject} {predicate} at {when}.")
        if fact is None:
            raise nothing_known(subject, predicate)
        return fact

    def _last_in(self, subject: str, predicate: str) -> Fact | None:
        prefix = Table.HISTORY + slot_key(subject, predicate)
        left, held = [], []
        for layer in self.snapshot.notes.layers:
            for _, data in walk(layer.rows, prefix, reverse=True):
                event = decode(data, FactEvent)
                if event.kind not in _LEAVING or not self.saw(event):
                    continue
                if (now := layer.own(event.fact)) and (fact := self.then(now)):
                    if not fact.proposed and event.reason != "slot_moved_on":
                        left.append((self.snapshot.position(event.origin), fact))
                        break
                    held.append((self.snapshot.position(event.origin), fact))
        return max(left or held, key=lambda pair: pair[0], default=(0, None))[1]


_LEAVING = (*CLOSINGS, Kind.ERASED, Kind.QUARANTINED, Kind.PROPOSED)


def nothing_known(subject: str, predicate: str) -> Refused:
    message = f"Nothing is known of {subject} {predicate}. Try `dent8 search`."
    return Refused(Code.NOT_FOUND, message)
