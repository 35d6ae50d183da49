"""One fact: its receipt, where it came from, what is near it, its slot's timeline and its graph."""

from collections import Counter
from collections.abc import Iterator, Sequence

from starlette.responses import Response

from dent8.console import acting, graph, story
from dent8.console.activity import timeline
from dent8.console.visit import Visit
from dent8.core.outside_reads import PAGE, host_of, in_words, spelt
from dent8.memory import read
from dent8.memory.api import caller_of
from dent8.memory.as_of import AsOf
from dent8.memory.describe import outline
from dent8.memory.refusal_texts import with_texts
from dent8.memory.results import Receipt, Summary
from dent8.memory.review.cascade import decisions_made_from
from dent8.memory.search.related import beside

LISTED = 100  # on one page of a fact's dependants
_MOST_DEPENDANTS = 10_000


def fact(visit: Visit) -> Response:
    caller, is_today = caller_of(visit.memory), visit.as_of is None
    receipt = read.explain(caller, visit.path["id"], as_of=visit.as_of)
    name, level = receipt.fact_id, acting.usual_level(visit, [receipt])
    # What a retraction would reach is a question about today.
    below = visit.memory.dependants(name, authority=level) if is_today else None
    in_use = receipt.label in ("trusted", "note")
    history = timeline(caller, name, as_of=visit.as_of, before=visit.asked("before"))
    with caller.view(visit.as_of) as view:
        approved = story.approved_as(view, name) if receipt.label == "closed" else None
        others = _others(view, receipt, approved)
        verdict = _verdict(view, receipt, approved)
        rows = story.rows(view, history.moments)
    came_from_it = is_today and not receipt.authority.trusted
    named = {one.fact_id for facts in others.values() for one in facts}
    return visit.page(
        "fact.html",
        fact=receipt,
        verdict=verdict,
        others=others,
        origins=list(_origins(receipt)),
        related=beside(caller, name, named) if is_today and in_use else (),
        decisions=decisions_made_from(caller, name) if came_from_it else (),
        below=below,
        in_use=in_use,
        fates=Counter(node.fate for node in below.nodes[1:]) if below else {},
        drawing=graph.draw(receipt, below),
        box=(graph.WIDTH, graph.HEIGHT),
        rows=rows,
        earlier=history.next,
    )


def family(visit: Visit) -> Response:
    """As lists, all that the graph folds."""
    receipt = read.explain(caller_of(visit.memory), visit.path["id"], as_of=visit.as_of)
    start = min(visit.number("start") or 0, _MOST_DEPENDANTS - LISTED)
    below = None
    if visit.as_of is None:
        limit = min(1 + start + LISTED, _MOST_DEPENDANTS)
        below = visit.memory.dependants(receipt.fact_id, limit=limit)
    has_more = below and below.truncated and start + LISTED < _MOST_DEPENDANTS
    return visit.page(
        "family.html",
        fact=receipt,
        above=() if start else (*receipt.custody.cited, *receipt.custody.ancestors),
        below=[node.fact for node in below.nodes[1 + start :]] if below else [],
        start=start,
        further=start + LISTED if has_more else None,
    )


def _others(view: AsOf, fact: Receipt, approved: str | None) -> dict[str, list[Summary]]:
    """The facts that its receipt names, by what they are to it."""
    made_from = {one.fact_id for one in fact.custody.cited}
    successor = None if approved else fact.superseded_by
    ids: dict[str, Sequence[str | None]] = {
        "Approved as": [approved],
        "Made from": sorted(made_from),
        "Replaces": [name for name in fact.supersedes if name not in made_from],
        "Replaced by": [successor],
        "Disputes": [fact.contradicts],
        "Disputed by": [one.fact_id for one in fact.rivals],
        "Other values": [one.fact_id for one in fact.others],
        "Lost its basis": [fact.flag.basis if fact.flag else None],
    }
    found = {}
    for role, names in ids.items():
        facts = filter(None, (view.snapshot.notes.fact(name) for name in names if name))
        found[role] = [outline(view, view.then(one) or one) for one in facts]
    return found


def _verdict(view: AsOf, fact: Receipt, approved: str | None) -> str:
    closed_by = view.snapshot.require_fact(fact.fact_id).closed_by
    if approved and closed_by and not fact.erased:
        return f"Only as the decision that it became: {closed_by.source} approved it."
    verdict, why = fact.custody.verdict, story.why(fact.held)
    if why:
        verdict = verdict.replace(f"({fact.held})", f"({why})")
    return with_texts(view.snapshot, verdict)


def _origins(fact: Receipt) -> Iterator[tuple[str, str]]:
    """What its writer had read or has cited, in words, each with its host if it has one."""
    reads = fact.written_in.read if fact.written_in else ()
    for one in reads:
        yield in_words(one, whole=True), host_of(one)
    for piece in fact.evidence:
        host = host_of(spelt(PAGE, piece.locator)) if "://" in piece.locator else ""
        if host and host not in map(host_of, reads):
            yield f"citing {piece.locator}", host
