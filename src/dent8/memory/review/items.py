"""What waits for review: finding it by id, what it stands against, and what repeats it."""

from collections.abc import Iterator
from functools import cached_property

from dent8.core import events as ev
from dent8.core import limits, slots
from dent8.core.body import Value
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, Kind, short
from dent8.core.notes.alarms import Alarm
from dent8.core.notes.unpushed import marked_target, waits_to_be_pushed
from dent8.core.scope import Scope
from dent8.core.state import Table, Waiting, waits_as
from dent8.log.snapshot import Snapshot, normal_id, wording_key_of
from dent8.memory.as_of import AsOf
from dent8.memory.results import Endings
from dent8.trusted.decisions import trusted_holders, waits_as_stale

WISHES = {Kind.RETRACTED: "retract", Kind.EXPIRED: "expire", Kind.REINFORCED: "reinforce"}


class PendingItems:
    def __init__(self, snapshot: Snapshot, endings: Endings | None = None) -> None:
        self.snapshot = snapshot
        self.endings = endings or {}

    def kind(self, fact: Fact) -> Waiting | None:
        if kind := waits_as(fact):
            return kind
        if fact.local and fact.believed and not fact.internal:
            return Waiting.NOTE  # it waits for nobody, and can be approved or rejected all the same
        if fact.id in self.endings and fact.believed and fact.scope.branches:
            return Waiting.BRANCH
        return (
            Waiting.STALE if waits_as_stale(fact, self.snapshot.now) and not fact.internal else None
        )

    def is_edit(self, record: Fact | Alarm) -> bool:
        """Whether it is an edit of an instruction file that still waits."""
        if isinstance(record, Alarm) or record.predicate != ev.EDIT:
            return False
        return self.kind(record) is Waiting.PROPOSAL

    def named(self, typed: str) -> Fact | Alarm | None:
        """The record with an id or a short id, whether or not it waits."""
        prefix = normal_id(typed)
        alarm = self._alarms.get(prefix[: limits.SHORT_ID])
        if alarm and alarm.id.startswith(prefix):
            return alarm
        try:
            return self.snapshot.resolve(prefix)
        except Refused as error:
            if error.code is not Code.NOT_FOUND:
                raise
            return None

    def find(self, typed: str) -> Fact | Alarm:
        """The item with an id or a short id. One that no longer waits is a conflict."""
        record = self.named(typed)
        if record is None:
            raise nothing_waits(typed)
        if isinstance(record, Alarm):
            return record
        return self.require_fact(record.id)

    def require_fact(self, fact_id: str) -> Fact:
        fact = self.snapshot.require_fact(fact_id)
        if self.kind(fact) is None:
            raise self._settled(fact)
        return fact

    def holder(self, fact: Fact) -> Fact | None:
        """The fact that approving this one would replace, or the one that it asks to change."""
        notes, against = self.snapshot.notes, fact.disputes if fact.rival else None
        if requested_action(fact):
            return self._asked_about(fact)
        if not slots.many_valued(notes, fact):
            first = next(notes.live(fact.subject, fact.predicate), None)
            return first if first and first.id != fact.id else None
        if waits_to_be_pushed(fact):
            return self._marked(fact)
        if fact.set_aside and fact.proposed:
            against = fact.set_aside.against
        named = notes.fact(against) if against else None
        return named if named and named.believed else None

    def value(self, fact: Fact) -> Value | None:
        """The text that an approval signs, or that of the fact which the item asks to change."""
        about = self.holder(fact) if requested_action(fact) else fact
        return self.snapshot.value(about) if about else None

    def scope(self, fact: Fact) -> Scope:
        """What an approval signs: what it suggests, over the scope of the decision it replaces.

        A decision that waited to be pushed took that scope when it was signed.
        """
        if self.kind(fact) is Waiting.BRANCH:
            return Scope(paths=fact.scope.paths).with_patterns_of(fact.scope)
        holder = self.holder(fact)
        if holder is None or not holder.trusted or waits_to_be_pushed(fact):
            return fact.scope
        return holder.scope.overlaid(fact.scope)

    def group(self, fact: Fact) -> Iterator[Fact]:
        """The items of a fact's kind that read alike, itself too, oldest first."""
        key = None if fact.trusted else wording_key_of(fact, self.snapshot.value(fact))
        kind, found = self.kind(fact), False
        for other in self.snapshot.indexed(key) if key else ():
            if not other.trusted and self.kind(other) is kind and self._alike(fact, other):
                found |= other.id == fact.id
                yield other
        if not found:
            yield fact

    def _marked(self, unpushed: Fact) -> Fact | None:
        """The value that it was signed to replace, or the one that has taken that value's place."""
        snapshot = self.snapshot
        body = snapshot.verified_body(unpushed)
        target = snapshot.trusted.own(marked_target(unpushed, body) or "")
        while target and not target.believed:
            target = snapshot.trusted.own(target.superseded_by or "")
        if target and (target.subject, target.predicate) == (unpushed.subject, unpushed.predicate):
            return target
        return None

    def _asked_about(self, wish: Fact) -> Fact | None:
        """If a teammate has only restated the fact since, an unpushed wish is about that one."""
        notes = self.snapshot.notes
        target = notes.fact(wish.set_aside.against or "") if wish.set_aside else None
        while waits_to_be_pushed(wish) and target and target.trusted and target.value_kept:
            target = notes.fact(target.superseded_by or "")
        return target

    def _alike(self, fact: Fact, other: Fact) -> bool:
        """One text under two opaque names is a repeat, unless one would replace something."""
        if fact.scope != other.scope or fact.local != other.local:
            return False
        if (fact.predicate, fact.disputes) == (other.predicate, other.disputes):
            return self._against(fact) == self._against(other)
        return self._against(fact) is None and self._against(other) is None

    def _against(self, fact: Fact) -> str | None:
        return id_of(self.holder(fact))

    @cached_property
    def _alarms(self) -> dict[str, Alarm]:
        return {short(alarm.id): alarm for alarm in self.snapshot.notes.each(Table.ALARM, Alarm)}

    def _settled(self, fact: Fact) -> Refused:
        name = short(fact.id)
        if fact.closed_by is None:
            message = f"{name} does not wait for review. `dent8 retract {name}` withdraws it."
            return Refused(Code.NOT_FOUND, message)
        first = next(self.snapshot.notes.live(fact.subject, fact.predicate), None)
        now = f", and {first.describe()} stands now" if first else ""
        message = f"{name} no longer waits: {fact.closed_by.source} closed it{now}. Look again."
        return Refused(Code.WRITE_CONFLICT, message, first.id if first else None)


def pending_in(view: AsOf) -> PendingItems:
    """With the decisions whose branches have ended, which only the view's checkout can tell."""
    return PendingItems(view.snapshot, view.endings(fact for fact, _ in trusted_holders(view)))


def nothing_waits(typed: str) -> Refused:
    message = f"Nothing waits under the id {normal_id(typed)}. `dent8 review` lists what does."
    return Refused(Code.NOT_FOUND, message)


def id_of(fact: Fact | None) -> str | None:
    return fact.id if fact else None


def requested_action(fact: Fact) -> str | None:
    """What a held record asks to do to another fact, if it states no value of its own."""
    return WISHES.get(fact.set_aside.action) if fact.set_aside else None
