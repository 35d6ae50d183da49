"""A view at a time: memory as it is, or as it was believed then."""

from collections.abc import Iterator
from itertools import takewhile

from dent8.core import schedule, slots
from dent8.core.body import Body
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, FactEvent, Kind, short
from dent8.core.lifecycle import CLOSINGS, rewind
from dent8.core.rows import END, walk
from dent8.core.state import State, Table, damaged_index, decode, live_key, slot_key
from dent8.core.times import show_time
from dent8.log.same_value import facts_ever_in
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments
from dent8.memory.citations import CitedFiles
from dent8.memory.results import Citation


class AsOf:
    def __init__(
        self,
        snapshot: Snapshot,
        as_of: int | None = None,
        valid_at: int | None = None,
        for_agents: bool = False,
        root: str | None = None,
    ) -> None:
        self.snapshot = snapshot
        self._for_agents = for_agents
        self.as_of = as_of
        self.valid_at = next(at for at in (valid_at, as_of, snapshot.now) if at is not None)
        self._streams: dict[tuple[bool, str, str], dict[str, list[FactEvent]]] = {}
        self._files = CitedFiles(root) if root and as_of is None else None

    def citations(self, fact: Fact, body: Body) -> tuple[Citation, ...]:
        """Today's files say nothing of a closed fact, or of memory as it once was."""
        if self._files is None or not fact.open:
            return ()
        return self._files.check(body.evidence, self.snapshot.now - fact.origin.at)

    def body(self, fact: Fact) -> Body:
        """Quarantined text is for people to review. Before its quarantine, it was poison too."""
        now = fact if self.as_of is None else self.snapshot.require_fact(fact.id)
        return Body() if self._for_agents and now.quarantined else self.snapshot.body(fact)

    def saw(self, event: FactEvent) -> bool:
        return self.as_of is None or event.origin.at <= self.as_of

    def then(self, fact: Fact) -> Fact | None:
        """The fact as it stood, or None if it had not been written."""
        if self.as_of is None or fact.changed_at <= self.as_of:
            return fact
        if fact.origin.at > self.as_of:
            return None
        stream = list(takewhile(self.saw, self._stream(fact)))
        if not stream:
            raise damaged_index()
        return rewind(fact, stream, self.as_of)

    def live(self, subject: str, predicate: str) -> Iterator[Fact]:
        """A slot's believed facts, holder first."""
        if self.as_of is None:
            return self.snapshot.notes.live(subject, predicate)
        past = filter(None, map(self.then, facts_ever_in(self.snapshot, subject, predicate)))
        return iter(sorted((fact for fact in past if fact.believed), key=live_key))

    def holders(self, subject: str, predicate: str) -> list[Fact]:
        many = self.snapshot.trusted.policy.rule(subject, predicate).many_valued
        return slots.pick_holders(self.live(subject, predicate), many)

    def in_force(self, holder: Fact) -> list[Fact]:
        """What readers are served for a fact: itself, or what stands until it is valid."""
        return self.stand_ins(holder) or [self.as_read(holder)]

    def stand_ins(self, holder: Fact) -> list[Fact]:
        if not (holder.has_start and holder.believed):
            return []
        standing = schedule.stand_ins(self._layer(holder), holder, self.valid_at)
        return [self._as_dependant(fact) for fact in standing]

    def as_read(self, fact: Fact) -> Fact:
        """A replacement that is not valid yet has no effect yet, on a fact or on its dependants."""
        if fact.superseded_by and not fact.open:
            fact = schedule.as_stand_in(self._layer(fact), fact, self.valid_at, self.then) or fact
        return self._as_dependant(fact)

    def _as_dependant(self, fact: Fact) -> Fact:
        if not (fact.believed and fact.flag):
            return fact
        return schedule.as_dependant(self._layer(fact), fact, self.valid_at, self.then)

    def _layer(self, fact: Fact) -> State:
        return self.snapshot.trusted if fact.trusted else self.snapshot.notes

    def served(self, subject_or_id: str, predicate: str | None) -> Fact:
        """The fact that a reader means by an id or by a slot."""
        fact = self.target(subject_or_id, predicate)
        return self.as_read(fact) if predicate is None else self.in_force(fact)[0]

    def listing(
        self, layer: State, prefix: str = "", after: str = "", closed: bool = False
    ) -> Iterator[Fact]:
        """One layer's believed facts by slot, holder first. With `closed`, the past ones too."""
        start, stop = Table.LIVE + prefix, Table.LIVE + prefix + END
        start = max(start, after + "\1")
        if self.as_of is None and not closed:
            return layer.listed(start, stop)
        every = (layer.own(key[1:]) for key, _ in walk(layer.rows, Table.FACT))
        past = filter(None, (self.then(fact) for fact in every if fact))
        kept = (
            f
            for f in past
            if (f.believed or (closed and not f.hold)) and start <= live_key(f) < stop
        )
        return iter(sorted(kept, key=live_key))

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
                        left.append((event.origin.position, fact))
                        break
                    held.append((event.origin.position, fact))
        return max(left or held, key=lambda pair: pair[0], default=(0, None))[1]

    def _stream(self, fact: Fact) -> list[FactEvent]:
        """From the fact's own layer only. A slot's history is read once, however many facts ask."""
        key = (fact.trusted, fact.subject, fact.predicate)
        if key not in self._streams:
            layer = self._layer(fact)
            streams = self._streams[key] = {}
            for event in layer.each(Table.HISTORY + slot_key(*key[1:]), FactEvent):
                streams.setdefault(event.fact, []).append(event)
        return self._streams[key].get(fact.id, [])


_LEAVING = (*CLOSINGS, Kind.ERASED, Kind.QUARANTINED, Kind.PROPOSED)


def nothing_known(subject: str, predicate: str) -> Refused:
    message = f"Nothing is known of {subject} {predicate}. Try `dent8 search`."
    return Refused(Code.NOT_FOUND, message)
