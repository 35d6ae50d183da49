"""What rests on a fact: seeing it, retracting it all, and putting it all in quarantine."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Literal

from dent8.core import custody, plan
from dent8.core import events as ev
from dent8.core.authority import Authority
from dent8.core.body import Body
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, Origin, short
from dent8.core.grants import could_retract
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments, twins
from dent8.memory.as_of import AsOf
from dent8.memory.batches import close_all, require_reach, writer
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.describe import SHOWN, names_of, outline
from dent8.memory.refusal_texts import waits
from dent8.memory.reschedule import keep_stand_ins
from dent8.memory.results import NAMED, NO_NAMES, FactNames, Result, Summary
from dent8.memory.tracing import decisions_from

Fate = Literal["retracted", "flagged", "unchanged"]


class Node(Result, frozen=True, kw_only=True):
    fact: Summary
    parents: tuple[str, ...]  # the nodes that it rests on
    fate: Fate  # under a cascade. A plain retraction only flags what rests on the fact.


class Graph(Result, frozen=True, kw_only=True):
    count: int
    nodes: tuple[Node, ...]  # the fact itself, and then the nearest first
    authority: Authority  # the level that the fates are judged at
    truncated: bool


class Cascade(Result, frozen=True, kw_only=True):
    status: Literal["ok", "accepted"]  # ok is a preview
    fact_id: str
    retracted: tuple[str, ...]
    flagged: tuple[str, ...]  # they outrank the writer, and stay
    graph: Graph
    remarks: tuple[str, ...] = ()


class Isolated(Result, frozen=True, kw_only=True):
    status: Literal["accepted"] = "accepted"
    accepted: bool = True
    fact_id: str
    fact: Summary
    quarantined: tuple[str, ...]
    flagged: tuple[str, ...]  # they outrank the writer, and stay
    decisions: tuple[Summary, ...] = ()  # that were approved or derived from it, and still stand
    remarks: tuple[str, ...] = ()
    fact_names: FactNames = NO_NAMES


def dependants(
    caller: Caller,
    subject: str,
    predicate: str | None = None,
    *,
    authority: str | None = None,
    limit: int = SHOWN,
) -> Graph:
    """What rests on a fact, and what a retraction would do to each. With no key, as if at high."""
    arguments.number(limit, "limit", 1, 10_000)
    with caller.view() as view:
        roots = _roots(view, subject, predicate)
        return _graph(view, roots, _onlooker(caller, view.snapshot, authority), limit)


def retract_cascade(
    caller: Caller,
    subject: str,
    predicate: str | None = None,
    *,
    dry_run: bool = False,
    previewed: Collection[str] | None = None,
    reason: str | None = None,
    authority: str | None = None,
    source: str | None = None,
) -> Cascade:
    """Retracts a fact and all that rests on it. What outranks the writer is flagged instead.

    With `previewed`, the `retracted` of a dry run, it refuses to retract anything else.
    """
    with caller.view() as view:
        snapshot, roots = view.snapshot, _roots(view, subject, predicate)
        origin = (
            _onlooker(caller, snapshot, authority)
            if dry_run
            else writer(caller, snapshot, authority)
        )
        if roots[0].withheld:
            raise Refused(Code.AWAITING_REVIEW, waits(roots[0]), roots[0].id)
        require_reach(origin, roots)
        roots = _with_twins(snapshot, origin, roots)
        fates: dict[Fate, list[Fact]] = {"retracted": [], "flagged": [], "unchanged": []}
        for fact in _reach(snapshot, roots):
            fates[_fate(snapshot, fact, origin)].append(fact)
        graph = _graph(view, roots, origin, SHOWN)
    doomed, named = fates["retracted"], {root.id for root in roots}
    _check_cascade(roots, fates, previewed)

    def retraction(builder: WriteBuilder, fact: Fact) -> ev.Event | None:
        if not fact.open:
            return None
        if fact.id not in named:
            return ev.Retracted(fact.id, "source_invalidated")
        body = None if reason is None else builder.commit(Body(reason=reason))
        return ev.Retracted(fact.id, "user_deleted", body)

    remarks: tuple[str, ...] = ()
    if not dry_run:
        close_all(caller, doomed, retraction, authority, source)
        remarks = twins.remarks_on(caller, (fact.id for fact in doomed))
    return Cascade(
        status="ok" if dry_run else "accepted",
        fact_id=roots[0].id,
        retracted=tuple(fact.id for fact in doomed),
        flagged=tuple(fact.id for fact in fates["flagged"]),
        graph=graph,
        remarks=remarks,
    )


def quarantine(
    caller: Caller,
    subject: str,
    predicate: str | None = None,
    *,
    reason: str | None = None,
    authority: str | None = None,
) -> Isolated:
    """Takes a fact and its whole subtree out of use. What outranks the signer is flagged."""

    def build(builder: WriteBuilder) -> str:
        builder.signed("Quarantine")
        fact = AsOf(builder.snapshot).target(subject, predicate)
        builder.notes_only = not fact.trusted
        body = None if reason is None or fact.erased else builder.commit(Body(reason=reason))
        builder.events.append(ev.Quarantined(fact.id, body))
        keep_stand_ins(builder, fact, builder.events[-1])
        twins.close_twins(builder)
        return fact.id

    fact_id, appended = caller.write(build, authority)
    taken, remarks = set(appended.quarantined), twins.remarks_on(caller, appended.quarantined)
    with caller.view() as view:
        standing = _decisions_from(view, fact_id)
        flagged = tuple(name for name in appended.flagged if name not in taken)
        return Isolated(
            decisions=tuple(outline(view, fact) for fact in standing),
            fact_id=fact_id,
            fact=outline(view, view.snapshot.require_fact(fact_id)),
            quarantined=appended.quarantined,
            flagged=flagged,
            fact_names=names_of(view, (*appended.quarantined[: NAMED + 1], *flagged[:NAMED])),
            remarks=remarks,
        )


def decisions_made_from(caller: Caller, fact_id: str) -> tuple[Summary, ...]:
    """The decisions in force that were approved or derived from a fact, or from its dependants."""
    with caller.view() as view:
        return tuple(outline(view, fact) for fact in _decisions_from(view, fact_id))


def root_out(
    caller: Caller, fact_id: str, *, reason: str | None = None, authority: str | None = None
) -> tuple[str, ...]:
    """Quarantines a fact and the notes that rest on it, and retracts the decisions made from them.

    A signer vouched for those, so a quarantine alone leaves them standing. Returns remarks.
    """
    with caller.view() as view:
        root, standing = view.snapshot.resolve(fact_id), _decisions_from(view, fact_id)
        require_reach(writer(caller, view.snapshot, authority, "Quarantine"), [root, *standing])
        notes = (fact for fact in _reach(view.snapshot, [root]) if not fact.trusted)
        is_in_use = root.open or any(note.open and not note.quarantined for note in notes)

    def withdrawal(builder: WriteBuilder, fact: Fact) -> ev.Event | None:
        if fact.quarantined or not (fact.open or fact.id == root.id):
            return None
        body = None if reason is None or fact.erased else builder.commit(Body(reason=reason))
        if fact.id == root.id:
            return ev.Quarantined(fact.id, body)
        return ev.Retracted(fact.id, "source_invalidated", body)

    # The root goes first: a note's quarantine needs nobody's approval, while a retraction may.
    if is_in_use:
        close_all(caller, [root], withdrawal, authority)
    close_all(caller, standing, withdrawal, authority)
    return twins.remarks_on(caller, (fact.id for fact in standing))


def _decisions_from(view: AsOf, fact_id: str) -> list[Fact]:
    root = view.snapshot.resolve(fact_id)
    suspect = {fact.id for fact in _reach(view.snapshot, [root])}
    found = decisions_from(view, lambda fact: fact.id in suspect)
    return sorted((fact for fact in found if fact.id != root.id), key=view.snapshot.log_order)


def _roots(view: AsOf, subject: str, predicate: str | None) -> list[Fact]:
    """A closed fact will do, so that a cascade can follow a plain retraction."""
    fact = view.target(subject, predicate)
    if predicate is None or not fact.believed or fact.withheld:
        return [fact]
    return plan.closed_with_slot(view.snapshot.notes, fact.subject, fact.predicate)[::-1]


def _with_twins(snapshot: Snapshot, origin: Origin, roots: list[Fact]) -> list[Fact]:
    """What rests on a rule's twin rests on the same words."""
    rules, found = twins.Rules(snapshot), {root.id: root for root in roots}
    for root in roots:
        for twin in rules.twins_of(root):
            if twins.can_close(snapshot, origin, twin):
                found.setdefault(twin.id, twin)
    return list(found.values())


def _onlooker(caller: Caller, snapshot: Snapshot, authority: str | None) -> Origin:
    if caller.signer:
        return writer(caller, snapshot, authority)
    return Origin("", arguments.level(authority) or Authority.HIGH, snapshot.now, 0)


def _reach(snapshot: Snapshot, roots: Sequence[Fact]) -> Iterator[Fact]:
    yield from roots
    yield from map(
        snapshot.require_fact, custody.subtree(snapshot.notes, *(root.id for root in roots))
    )


def _fate(snapshot: Snapshot, fact: Fact, origin: Origin) -> Fate:
    if not fact.open or fact.quarantined:
        return "unchanged"
    if fact.proposed:
        notes_only = origin.authority.trusted and could_retract(origin, fact)
        return "retracted" if notes_only else "unchanged"
    return "retracted" if twins.can_close(snapshot, origin, fact) else "flagged"


def _check_cascade(
    roots: Sequence[Fact], fates: dict[Fate, list[Fact]], previewed: Collection[str] | None
) -> None:
    name, doomed = short(roots[0].id), {fact.id for fact in fates["retracted"]}
    if any(root.believed and root.id not in doomed for root in roots):
        message = f"{name} has several signers. One of them, or a stronger source, can retract it."
        raise Refused(Code.WEAKER_ENTRENCHMENT, message, roots[0].id)
    if not doomed:
        raise Refused(Code.TERMINAL_FACT, f"Nothing is left to retract of {name} or under it.")
    if previewed is not None and not doomed <= set(previewed):
        message = f"More has come to rest on {name} since the preview. Look again."
        raise Refused(Code.WRITE_CONFLICT, message)


def _graph(view: AsOf, roots: Sequence[Fact], origin: Origin, limit: int) -> Graph:
    found = list(islice(_reach(view.snapshot, roots), limit + 1))
    shown = {fact.id: fact for fact in found[:limit]}
    nodes = tuple(
        Node(
            fact=outline(view, fact),
            parents=tuple(name for name in _rests_on(fact) if name in shown),
            fate=_fate(view.snapshot, fact, origin),
        )
        for fact in shown.values()
    )
    more = len(found) > limit
    return Graph(count=len(nodes), nodes=nodes, authority=origin.authority, truncated=more)


def _rests_on(fact: Fact) -> tuple[str, ...]:
    """A fact that was restated falls with its successor, and takes its own dependants along."""
    successor = fact.superseded_by if fact.value_kept else None
    return (*fact.basis, successor) if successor else fact.basis
