"""What becomes of a signer's write when the branch has moved, or cannot take it."""

import os
from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.body import Body
from dent8.core.errors import Code, Refused
from dent8.core.fact import MEMO_PREDICATES, FactEvent, Kind, short
from dent8.core.notes.unpushed import target_mark
from dent8.core.state import slot_key
from dent8.log.commit import PlannedWrite
from dent8.log.snapshot import Snapshot
from dent8.proof.canonical import SALT_BYTES, commitment


def check_seen(snapshot: Snapshot, prepared: PlannedWrite, seen: int) -> None:
    """A write must not act on a decision that came in after `seen`, unknown to its signer."""
    if snapshot.head.seq == seen or not prepared.write.in_trusted_chain:
        return
    for subject, predicate in dict.fromkeys(_slots_acted_on(snapshot, prepared)):
        history = snapshot.trusted.history(slot_key(subject, predicate), newest_first=True)
        unseen = takewhile(lambda event: (event.origin.seq or 0) > seen, history)
        change = next((event for event in unseen if event.kind is not Kind.REINFORCED), None)
        if change:
            raise _changed_unseen(snapshot, change)


def _changed_unseen(snapshot: Snapshot, change: FactEvent) -> Refused:
    name = f"{change.subject} {change.predicate}"
    if change.predicate.startswith(MEMO_PREDICATES):
        name = short(change.fact)  # `memory/refusal_texts.py` puts its text beside that
    holder = next(snapshot.trusted.live(change.subject, change.predicate), None)
    return Refused(
        Code.WRITE_CONFLICT,
        f"{change.origin.source} has changed {name} since your last sync, so nothing was written. "
        f"Read it with `dent8 explain {name}`, and write again if you still mean to.",
        holder.id if holder else None,
    )


def _slots_acted_on(snapshot: Snapshot, prepared: PlannedWrite) -> Iterator[tuple[str, str]]:
    for index, event in enumerate(prepared.write.events):
        named: tuple[str, ...] = ()
        if isinstance(event, ev.Asserted):
            named = event.basis
            if not snapshot.trusted.policy.rule(event.subject, event.predicate).many_valued:
                yield event.subject, event.predicate
        elif isinstance(event, ev.Reinforced):
            # A signer who states the very value that a teammate has signed knows what they back.
            states_it = index in prepared.bodies and Body.parse(prepared.bodies[index]).value
            named = () if states_it else (event.fact,)
        elif isinstance(event, ev.Statement | ev.Scoped | ev.Quarantined | ev.Erased):
            named = (event.fact,)
        yield from ((f.subject, f.predicate) for f in map(snapshot.trusted.own, named) if f)


def as_proposal(snapshot: Snapshot, prepared: PlannedWrite, why: Refused) -> PlannedWrite:
    """The same wish, asking for review.

    What it replaces is worked out when it is approved. A many-valued slot does not tell that, so
    there the assertion's evidence names its target.
    """
    events, texts = list(prepared.write.events), dict(prepared.bodies)
    kept = [i for i, e in enumerate(events) if not isinstance(e, ev.Superseded | ev.Contradicted)]
    if prepared.write.request:
        raise _cannot_wait(why, "An approval needs the remote")
    if any(isinstance(event, ev.Scoped) for event in events):
        raise _cannot_wait(why, "A change of scope needs the remote, and cannot wait in review")
    for event in (events[index] for index in kept):
        if not isinstance(event, ev.Asserted | ev.Closing):
            raise _cannot_wait(why, f"A write of {ev.kind_of(event)} cannot wait in review")
    for index, event in enumerate(prepared.write.events):
        if not isinstance(event, ev.Asserted):
            continue
        targets = _targets_among_many(snapshot, prepared.write, event)
        if len(targets) > 1:
            several = "A write that replaces several values, with no --replaces ID to pick one,"
            raise _cannot_wait(why, f"{several} cannot wait in review")
        if targets:
            events[index], texts[index] = _marked(event, texts[index], targets[0])
    # A nonce of its own, or it would share its facts' ids with a push that may yet arrive.
    write = replace(prepared.write, nonce=os.urandom(16).hex(), prev=None, proposed=True)
    write = replace(write, events=tuple(events[index] for index in kept))
    # The project may have been upgraded since the push was tried.
    write = replace(write, v=snapshot.head.format)
    bodies = {new: texts[old] for new, old in enumerate(kept) if old in texts}
    return PlannedWrite(write, bodies)


def _cannot_wait(why: Refused, reason: str) -> Refused:
    if why.code is Code.PUSH_UNCONFIRMED:
        return Refused(why.code, why.message)
    return Refused(why.code, f"{why.message} {reason}, so nothing was done.")


def _targets_among_many(snapshot: Snapshot, write: ev.Write, new: ev.Asserted) -> list[str]:
    """The values of a many-valued slot that an assertion replaces or disputes."""
    if not snapshot.trusted.policy.rule(new.subject, new.predicate).many_valued:
        return []
    name = ev.fact_id(new, write.nonce, write.source, write.authority)
    links = [
        event
        for event in write.events
        if isinstance(event, ev.Superseded | ev.Contradicted) and event.by == name
    ]
    # Facts with the new value come first in a plan, and an approval finds those again.
    others = [link for link in links if not (isinstance(link, ev.Superseded) and link.same_value)]
    return [link.fact for link in others or links[-1:]]


def _marked(event: ev.Asserted, salted: bytes, target: str) -> tuple[ev.Asserted, bytes]:
    body, mark = Body.parse(salted), target_mark(target)
    salted = replace(body, evidence=(*body.evidence, mark)).salted(os.urandom(SALT_BYTES))
    return replace(event, body=commitment(salted), evidence=(*event.evidence, mark.kind)), salted
