"""Shows what an operation would do, and then holds it to what was shown.

An operation is any function of a `Caller`. `rehearse` runs it with one that tries each write in a
draft and signs nothing. The `Outlook` that comes of it is for a person to read, and its `marks`
name all that it would reach. `HeldCaller` then runs the same function in earnest, and refuses any
write that would reach further. That check is part of the write's plan, so no other signed write can
slip in after it.

Each write is tried on memory as it is now. Where a later write must see what an earlier one left,
as when many facts are closed, `batches.after_closing` lays one draft over another instead.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import TypeVar

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.authority import Authority
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, short
from dent8.log.append import Appended
from dent8.log.screen import screen
from dent8.log.snapshot import Snapshot
from dent8.memory.as_of import AsOf
from dent8.memory.budget import BriefBudget
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.describe import outline
from dent8.memory.effects import check_always_fit, foresee
from dent8.memory.refusal_texts import with_texts
from dent8.memory.results import Effects, Result, Summary
from dent8.memory.review.undo import can_undo
from dent8.memory.review.verdicts import note_verdict, verdict_of

T = TypeVar("T")


class Outlook(Result, frozen=True, kw_only=True):
    made: tuple[Summary, ...] = ()  # as they would be, under the ids of a trial
    amended: tuple[Summary, ...] = ()  # confirmed or given a scope, as they would be
    ended: tuple[Summary, ...] = ()  # closed or quarantined, as they are now
    flagged: tuple[Summary, ...] = ()  # as they would be
    let_in: tuple[Summary, ...] = ()  # the brief had no room for them, and would have
    effects: Effects = Effects()
    waits: str | None = None  # why it would only be kept, for others to approve
    reversible: bool = True  # an undo would leave memory as it is now

    @property
    def marks(self) -> set[str]:
        effects = self.effects
        return {
            *(mark("ended", fact) for fact in self.ended),
            # What is to end may be flagged on the way there.
            *(mark("flagged", fact) for fact in (*self.ended, *self.flagged)),
            *(mark("amended", fact) for fact in self.amended),
            *(mark("let_in", fact) for fact in self.let_in),
            *(mark("promoted", fact) for fact in effects.promoted),
            *(mark("pushed_out", fact) for fact in effects.pushed_out),
            *(mark("narrowed", one.fact) for one in effects.narrowed),
            *(["unfitting"] if effects.unfitting else []),
        }


def mark(fate: str, fact: Summary) -> str:
    """A fact's id stands for its text. Its scope can change under that id, so it is named too."""
    scope = sha256(ascii(fact.scope).encode()).hexdigest()
    return f"{fate}:{short(fact.fact_id)}:{short(scope)}"


def rehearse(caller: Caller, operation: Callable[[Caller], object]) -> Outlook:
    """Each write is tried on memory as it is. One that could not even be kept is refused."""
    trying = _TryingCaller(caller)
    with suppress(_Tried):
        operation(trying)
    return _together(trying.outlooks)


def not_as_shown() -> Refused:
    return Refused(
        Code.WRITE_CONFLICT, "Not signed: memory has changed since you looked. Read it again."
    )


class Overtaken(Exception):
    """Trusted writes came in after the look, as a fetch brings them. Nothing is written yet."""


class _Tried(Exception):
    """Ends an operation that cannot go on without its write."""


class _TryingCaller(Caller):
    def __init__(self, real: Caller) -> None:
        vars(self).update(vars(real))
        self.outlooks: list[Outlook] = []

    def write(
        self,
        build: Callable[[WriteBuilder], T],
        authority: str | None = None,
        source: str | None = None,
    ) -> tuple[T, Appended]:
        self.write_if_any(build, authority, source)
        raise _Tried

    def write_if_any(
        self,
        build: Callable[[WriteBuilder], T],
        authority: str | None = None,
        source: str | None = None,
    ) -> tuple[T, Appended | None]:
        with self.naming_facts(), self.log.snapshot() as snapshot:
            builder = self.builder(snapshot, authority, source)
            result = build(builder)
            if builder.events:
                screen(builder.prepared().sealed(None))
                check_always_fit(builder)
                self.outlooks.append(_outlook(self, builder))
        return result, None


class HeldCaller(Caller):
    """Makes only writes that reach no further than some marks.

    A page shows more than a write reaches, such as related decisions. So the first write is also
    held to `looked_at`, the number of the newest trusted write that the look took in.
    """

    def __init__(self, real: Caller, seen: Collection[str], looked_at: int | None = None) -> None:
        vars(self).update(vars(real))
        self._seen = set(seen)
        self._looked_at = looked_at
        self._written: list[Appended] = []
        self._outlooks: list[Outlook] = []
        self._rescoped: list[Fact] = []  # as they were
        self._level: list[Authority] = []

    @property
    def done(self) -> Outlook:
        """What its writes have done so far."""
        return _together(self._outlooks)

    def write_if_any(
        self,
        build: Callable[[WriteBuilder], T],
        authority: str | None = None,
        source: str | None = None,
    ) -> tuple[T, Appended | None]:
        plans: list[tuple[WriteBuilder, Outlook, list[Fact]]] = []  # the last one is signed

        def build_as_shown(builder: WriteBuilder) -> T:
            has_moved = self._looked_at is not None and builder.snapshot.head.seq > self._looked_at
            if has_moved and not self._written:
                raise Overtaken
            result = build(builder)
            if builder.events:
                outlook = _outlook(self, builder)
                if not outlook.marks <= self._seen:
                    raise not_as_shown()
                amended = [builder.snapshot.require_fact(one.fact_id) for one in outlook.amended]
                plans.append((builder, outlook, amended))
            return result

        result, appended = super().write_if_any(build_as_shown, authority, source)
        if appended:
            builder, outlook, amended = plans[-1]
            self._written.append(appended)
            self._outlooks.append(outlook)
            self._rescoped += amended
            self._level.append(builder.authority)
        return result, appended

    def offer_undo(self, fact_id: str) -> bool:
        """Makes its writes this machine's last verdict, on that fact, if they can be taken back."""
        if not (self._written and self.done.reversible):
            return False
        verdict = verdict_of([fact_id], max(self._level), self._written)
        note_verdict(self, replace(verdict, before=tuple(self._rescoped)))
        return can_undo(self, [fact_id])


def _outlook(caller: Caller, builder: WriteBuilder) -> Outlook:
    after, outcome = builder.tried()
    if outcome.refusal:
        made = (change.after for change in outcome.changes if change.before is None)
        return Outlook(
            made=_outlines(AsOf(after), (fact for fact in made if fact.body)),
            waits=with_texts(caller.shown(builder.snapshot), outcome.refusal.message),
            reversible=False,
        )
    before, changed = builder.snapshot, dict.fromkeys(one.after.id for one in outcome.changes)
    new, ended, flagged = [], [], []
    for fact in map(after.require_fact, changed):
        old = before.notes.fact(fact.id)
        if old is None:
            new.append(fact)
        elif _is_in_play(old) and not _is_in_play(fact):
            ended.append(old)
        elif fact.believed and fact.flag and fact.flag != old.flag:
            flagged.append(fact)
    named = (e.fact for e in builder.events if isinstance(e, ev.Reinforced | ev.Scoped))
    effects = foresee(builder)
    is_for_good = any(isinstance(e, ev.Quarantined | ev.Reinforced) for e in builder.events)
    return Outlook(
        made=_outlines(AsOf(after), new),
        amended=_outlines(AsOf(after), map(after.require_fact, named)),
        ended=_outlines(caller.view_of(before), ended),
        flagged=_outlines(AsOf(after), flagged),
        let_in=_outlines(AsOf(after), _let_in(before, after) if builder.in_trusted_chain else ()),
        effects=effects,
        waits=outcome.awaits.message if outcome.awaits else None,
        reversible=not (is_for_good or flagged or effects.promoted),
    )


def _let_in(before: Snapshot, after: Snapshot) -> list[Fact]:
    was = BriefBudget(AsOf(before))
    if not was.left_out:
        return []
    return BriefBudget(AsOf(after)).gained_since(was)


def _is_in_play(fact: Fact) -> bool:
    return fact.open and not fact.quarantined


def _outlines(view: AsOf, facts: Iterable[Fact]) -> tuple[Summary, ...]:
    return _each_once(outline(view, fact) for fact in facts)


def _each_once(facts: Iterable[Summary]) -> tuple[Summary, ...]:
    return tuple({fact.fact_id: fact for fact in facts}.values())


def _together(outlooks: Sequence[Outlook]) -> Outlook:
    ended = _each_once(fact for one in outlooks for fact in one.ended)
    gone = {fact.fact_id for fact in ended}
    flagged = (fact for one in outlooks for fact in one.flagged if fact.fact_id not in gone)
    # What an undo signs again has a new id, and nothing rests on that.
    breaks_a_chain = any(gone.intersection(fact.basis) for fact in ended)
    effects = [one.effects for one in outlooks]
    return Outlook(
        made=tuple(fact for one in outlooks for fact in one.made),
        amended=tuple(fact for one in outlooks for fact in one.amended),
        ended=ended,
        flagged=_each_once(flagged),
        let_in=_each_once(fact for one in outlooks for fact in one.let_in),
        effects=Effects(
            pushed_out=_each_once(fact for one in effects for fact in one.pushed_out),
            unfitting=tuple(fact for one in effects for fact in one.unfitting),
            narrowed=tuple(narrowing for one in effects for narrowing in one.narrowed),
            promoted=_each_once(fact for one in effects for fact in one.promoted),
        ),
        waits=next((one.waits for one in outlooks if one.waits), None),
        reversible=all(one.reversible for one in outlooks) and not breaks_a_chain,
    )
