"""Describes facts for a reader: a few words in passing, a line for a list, or a receipt."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import asdict, replace

from dent8.core.arbitration import entrenchment
from dent8.core.body import Body
from dent8.core.events import EvidenceKind
from dent8.core.fact import Fact, Flag, Freshness, Kind, Lifecycle, Tally, short
from dent8.core.fact_text import clipped, show_value, statement
from dent8.memory.as_of import AsOf
from dent8.memory.citations import doubt
from dent8.memory.results import Custody, FactNames, Flagged, Label, Receipt, Summary
from dent8.memory.tracing import written_in

SHOWN = 100  # of each list on a receipt
_IN_PASSING = 80  # characters of a text


def uri(subject: str, predicate: str) -> str:
    kind, _, key = subject.partition(":")
    return "dent8://" + "/".join(map(_segment, (kind, key, predicate)))


def _segment(name: str) -> str:
    if name.isascii() and name.replace("_", "").replace(".", "").isalnum():
        return name
    from urllib.parse import quote  # slow to import, and most names need no quoting

    return quote(name, safe="")


def names_of(view: AsOf, ids: Iterable[str], beside: tuple[str, str] | None = None) -> FactNames:
    """Facts with the subject and predicate `beside` go by their text alone."""
    facts = filter(None, map(view.snapshot.notes.fact, dict.fromkeys(ids)))
    return {fact.id: _in_words(view, fact, beside) for fact in facts}


def _in_words(view: AsOf, fact: Fact, beside: tuple[str, str] | None) -> str:
    """Its text, or why this reader gets none."""
    if fact.withheld:
        return "a note that is held from agents"
    if fact.erased:
        return "an erased fact"
    if fact.internal:
        return "one of dent8's own records"
    if fact.quarantined and view.for_agents:
        return "a fact in quarantine"
    if fact.set_aside and fact.set_aside.action is not Kind.ASSERTED:
        target = view.snapshot.notes.fact(fact.set_aside.against or "")
        wish = "confirm" if fact.set_aside.action is Kind.REINFORCED else "withdraw"
        return f"a proposal to {wish} {_in_words(view, target, beside) if target else 'a fact'}"
    value = view.snapshot.value(fact)
    if value is None:
        return "a fact whose text is damaged"
    value = clipped(value, _IN_PASSING)
    return show_value(value) if fact.slot == beside else statement(fact, value)


def _named(view: AsOf, fact_id: str) -> str:
    return f"{names_of(view, [fact_id]).get(fact_id, 'a fact')} ({short(fact_id)})"


def label(fact: Fact) -> Label:
    if fact.quarantined:
        return "quarantined"
    if not fact.believed:
        return "proposal" if fact.open else "closed"
    return "trusted" if fact.trusted else "note"


def lifecycle_of(view: AsOf, fact: Fact) -> Lifecycle:
    """A note's dissent is not in trusted state, and a dispute ends with its last rival."""
    if not fact.believed:
        return fact.lifecycle
    return Lifecycle.CONTESTED if rivals(view, fact, 1) else Lifecycle.ACTIVE


def summary(view: AsOf, fact: Fact, body: Body | None = None) -> Summary:
    """`body` is the fact's own, if the caller has read it already."""
    body = body or view.body(fact)
    return Summary(
        stored=body.value,
        fact_id=fact.id,
        subject=fact.subject,
        predicate=fact.predicate,
        uri=uri(fact.subject, fact.predicate),
        label=label(fact),
        trusted=fact.trusted and fact.believed,
        authority=fact.authority,
        source=fact.origin.source,
        write_path=fact.origin.path,
        lifecycle=lifecycle_of(view, fact),
        freshness=fact.freshness(view.valid_at),
        recorded_at=fact.origin.time,
        expires_at=fact.expires_at,
        basis=fact.basis,
        contradicts=fact.disputes if fact.rival else None,
        flag=_flagged(fact.flag) if fact.flag and fact.believed else None,
        held=fact.set_aside.cause if fact.set_aside else None,
        erased=fact.erased,
        citations=view.citations(fact, body),
        personal=view.snapshot.head.personal,
        scope=fact.scope,
        origin=view.origin_of(fact),
        withheld=fact.withheld,
        other_branch=view.other_branch(fact, body),
    )


def outline(view: AsOf, fact: Fact) -> Summary:
    """A summary for whoever must deal with damage: a tampered value is left out, not refused."""
    return summary(view, fact if view.snapshot.value(fact) else replace(fact, body=None))


def _flagged(flag: Flag) -> Flagged:
    return Flagged(
        cause=flag.cause, basis=flag.basis, source=flag.by.source, suspends=flag.suspends
    )


def rivals(view: AsOf, fact: Fact, limit: int) -> list[Fact]:
    """The believed facts that dispute a holder."""
    if not fact.believed or (fact.rival and view.as_of is None):
        return []
    live = view.live(fact.subject, fact.predicate)
    if view.snapshot.trusted.policy.rule(fact.subject, fact.predicate).many_valued:
        named = (
            view.then(view.snapshot.require_fact(name)) for name in _contradicted_by(view, fact)
        )
        return list(islice((rival for rival in named if rival and rival.believed), limit))
    holder = next(live, None)
    return list(islice(live, limit)) if holder and holder.id == fact.id else []


def receipt(view: AsOf, fact: Fact) -> Receipt:
    snapshot, brief = view.snapshot, summary(view, fact)
    body = view.body(fact)
    tally, position = _tally(view, fact)
    holders = view.holders(fact.subject, fact.predicate) if fact.believed else []
    others = [other for other in holders if other.id != fact.id] if len(holders) > 1 else []
    children = (c for layer in snapshot.notes.layers for c in layer.dependants(fact.id))
    return Receipt(
        **asdict(brief),
        fresh=brief.freshness is Freshness.FRESH,
        not_yet_valid=brief.freshness is Freshness.NOT_YET_VALID,
        valid_from=fact.term.valid_from,
        confidence=fact.confidence,
        signed=fact.origin.signed,
        evidence=body.evidence,
        evidence_count=fact.evidence,
        reason=body.reason,
        provenance=body.provenance,
        corroboration=1 + tally.backers,
        entrenchment=entrenchment(fact),
        survived_challenges=tally.challenges,
        retrievals=tally.retrievals,
        uses=tally.uses,
        superseded_by=fact.superseded_by,
        supersedes=tuple(islice(_supersedes(view, fact), SHOWN)),
        contradicted_by=tuple(islice(_contradicted_by(view, fact), SHOWN)),
        rivals=tuple(summary(view, rival) for rival in rivals(view, fact, SHOWN)),
        others=tuple(summary(view, other) for other in others[:SHOWN]),
        dependants=tuple(
            islice((c.id for c in children if fact.id in c.basis and view.then(c)), SHOWN)
        ),
        custody=_custody(view, fact, brief),
        replay_position=position,
        event_hash="".join(entry.hash.hex() for entry in snapshot.reader.entries(position, 1)),
        written_in=written_in(view, fact),
    )


def _tally(view: AsOf, fact: Fact) -> tuple[Tally, int]:
    """What a fact's events in both layers add up to, and the position of the last."""
    snapshot = view.snapshot
    total, position = Tally(), snapshot.position(fact.origin)
    for layer in snapshot.notes.layers:
        if view.as_of is None:
            tally = layer.tally(fact.id)
        else:
            tally = sum(map(Tally.of, filter(view.saw, layer.stream(fact))), Tally())
        total += tally
        position = max(position, snapshot.position_in(layer, tally.last))
    return total, position


def _contradicted_by(view: AsOf, fact: Fact) -> Iterator[str]:
    for layer in view.snapshot.notes.layers:
        for name in layer.rival_ids(fact.id):
            if view.as_of is None or view.then(view.snapshot.require_fact(name)):
                yield name


def _supersedes(view: AsOf, fact: Fact) -> Iterator[str]:
    snapshot = view.snapshot
    for layer in snapshot.notes.layers:
        if layer.is_trusted and not fact.trusted:
            continue
        for event in layer.written_with(fact, snapshot.order_in(layer, fact.origin)):
            if event.kind is Kind.SUPERSEDED and event.by == fact.id:
                yield event.fact


def _custody(view: AsOf, fact: Fact, brief: Summary) -> Custody:
    """Custody was proved when the fact was written. This only shows the nearest of the chain."""
    notes = view.snapshot.notes
    ancestors, seen = [fact], {fact.id}
    for child in ancestors:
        if len(ancestors) > SHOWN + 1:
            break
        for name in child.basis:
            if name not in seen and (parent := notes.fact(name)):
                seen.add(name)
                ancestors.append(view.then(parent) or parent)
    evidence = view.body(fact).evidence
    cited = (e.locator for e in evidence if e.kind is EvidenceKind.DERIVED_FROM)
    vouched = filter(None, (notes.fact(name) for name in cited if name not in fact.basis))
    return Custody(
        verdict=_verdict(view, fact, brief),
        closes_at_root=not fact.quarantined,
        ancestors=tuple(summary(view, parent) for parent in ancestors[1 : SHOWN + 1]),
        cited=tuple(summary(view, note) for note in vouched),
        truncated=len(ancestors) > SHOWN + 1,
    )


def _verdict(view: AsOf, fact: Fact, brief: Summary) -> str:
    who = fact.origin.source
    if fact.erased:
        return "No: it has been erased."
    if fact.withheld and fact.open:
        return "No: it may rest on outside content, and no person has seen it yet."
    if fact.quarantined:
        return f"No: it is in quarantine ({brief.held})."
    if fact.proposed:
        return f"No: it is a proposal by {who} that was not admitted ({brief.held})."
    if fact.closed_by:
        return f"No longer: {fact.closed_by.source} {fact.lifecycle.lower()} it."
    doubts = [] if brief.freshness is Freshness.FRESH else [brief.freshness.replace("_", " ")]
    if brief.flag:
        cause = brief.flag.cause.replace("_", " ")
        basis = f": {_named(view, brief.flag.basis)}" if brief.flag.basis else ""
        doubts.append(f"flagged ({cause}{basis})")
    lost = doubt(brief.citations)
    if lost:
        doubts.append(lost)
    if brief.contradicts:
        doubts.append(f"in dispute with {_named(view, brief.contradicts)}")
    also = f" It is {' and '.join(doubts)}." if doubts else ""
    if not fact.trusted:
        return f"Not on its own: it is a note by {who}, and no person has approved it.{also}"
    proof = f"signed by {who} at {fact.authority}, under a grant that verifies from the log."
    return f"With care: it is {proof}{also}" if doubts else f"Yes: it is {proof}"
