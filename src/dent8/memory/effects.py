"""What a signed write would do to what agents are told, worked out before it is signed.

The write is tried in a draft, and the brief before it is compared with the brief after it. That
reads every decision, so it is done only for a door that will show the result to a person. One check
is made for every door: the decisions that are told always must fit.
"""

from collections.abc import Iterable, Iterator

from dent8.core import events as ev
from dent8.core import slots
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, short
from dent8.core.fact_text import decision_line
from dent8.core.grouped_lines import GroupedLines, size
from dent8.core.scope import Scope
from dent8.core.timeline import Timeline
from dent8.log.snapshot import Snapshot
from dent8.memory.as_of import AsOf
from dent8.memory.budget import BriefBudget, passages_in
from dent8.memory.builder import WriteBuilder
from dent8.memory.cataloguing import can_be_told_alone
from dent8.memory.describe import outline
from dent8.memory.results import Effects, Narrowing
from dent8.trusted.decisions import CAPPED_BUDGET, room_within
from dent8.trusted.passages import Candidate

_NAMED = 5


def foresee(builder: WriteBuilder) -> Effects:
    if not (builder.in_trusted_chain and any(map(_can_move_the_brief, builder.events))):
        return Effects()
    after, outcome = builder.tried()
    if outcome.refusal:
        return Effects()
    changed_slots = dict.fromkeys(change.after.slot for change in outcome.changes)
    promoted = _promoted(builder.snapshot, after, changed_slots)
    before_view, after_view = AsOf(builder.snapshot), AsOf(after)
    was = BriefBudget(before_view)
    now = was.after(after_view, changed_slots)
    stated = (after.trusted.own(name) for name in _stated(builder))
    unfitting = [
        fact
        for fact in stated
        if fact and now.is_left_out(fact.id) and can_be_told_alone(fact, after.value(fact))
    ]
    return Effects(
        pushed_out=tuple(outline(after_view, fact) for fact in now.lost_since(was)),
        unfitting=tuple(outline(after_view, fact) for fact in unfitting),
        narrowed=tuple(
            Narrowing(fact=outline(before_view, fact), scope=scope)
            for fact, scope in _new_scopes(builder, after)
            if scope.narrows(fact.scope)
        ),
        promoted=tuple(outline(after_view, fact) for fact in promoted),
    )


def _promoted(
    before: Snapshot, after: Snapshot, changed: Iterable[tuple[str, str]]
) -> Iterator[Fact]:
    for slot in changed:
        for holder in slots.holders(after.trusted, *slot):
            old = before.trusted.own(holder.id)
            if old and old.rival and not holder.rival:
                yield holder


def _can_move_the_brief(event: ev.Event) -> bool:
    """Closing a decision counts, since a longer one may get its room and crowd out a third."""
    if ev.is_internal(event):
        return False
    return not isinstance(event, ev.Granted | ev.Rotated | ev.Upgraded | ev.ClockSet)


def _stated(builder: WriteBuilder) -> Iterator[str]:
    for event in builder.events:
        if isinstance(event, ev.Asserted):
            yield builder.id_of(event)
        elif isinstance(event, ev.Scoped):
            yield event.fact


def _new_scopes(builder: WriteBuilder, after: Snapshot) -> Iterator[tuple[Fact, Scope]]:
    """Each decision that the write changes, with its own new scope or that of its replacement."""
    for event in builder.events:
        if not isinstance(event, ev.Scoped | ev.Superseded):
            continue
        old = builder.snapshot.trusted.own(event.fact)
        new = after.trusted.own(event.by if isinstance(event, ev.Superseded) else event.fact)
        if old and new:
            yield old, new.scope


def check_always_fit(builder: WriteBuilder) -> None:
    """The fold sees no text, so it is the writer that refuses. A reader serves them all even so."""
    after, refusal = builder.preview()
    if refusal:
        return
    over = _overflow(after)
    if over <= max(_overflow(builder.snapshot), 0):
        return
    held = sorted(_always(builder.snapshot), key=lambda fact: -_bytes(builder.snapshot, fact))
    message = f"The decisions that are told always would be {over:,} bytes too long for the brief."
    if not held:
        raise Refused(Code.BRIEF_FULL, f"{message} Shorten this one, or sign it without --always.")
    longest = ", ".join(short(fact.id) for fact in held[:_NAMED])  # a refusal adds their texts
    raise Refused(
        Code.BRIEF_FULL,
        f"{message} What takes most room: {longest}. Shorten some, or let them take their chance "
        "with `dent8 scope ID --everywhere`.",
    )


def _always(snapshot: Snapshot) -> list[Fact]:
    """A rival, a stale one or a planned one counts too: no later write is asked for its room."""
    timeline = Timeline(snapshot.trusted, snapshot.now)
    believed = snapshot.trusted.believed()
    facts = (each for fact in believed for each in (*timeline.stand_ins(fact), fact))
    return [fact for fact in facts if fact.scope.always]


def _overflow(snapshot: Snapshot) -> int:
    lines = GroupedLines(room_within(min(snapshot.trusted.policy.brief_budget, CAPPED_BUDGET)))
    passages = passages_in(AsOf(snapshot))
    for passage in passages.of([Candidate(fact, False) for fact in _always(snapshot)]):
        lines.add(passage.heading, passages.lines(passage))
    return -lines.room


def _bytes(snapshot: Snapshot, fact: Fact) -> int:
    return size(decision_line(fact, snapshot.value(fact)))
