"""What a write does to what agents are told, as plain text."""

from collections.abc import Iterator, Sequence

from dent8.core.fact import FILES, short
from dent8.core.fact_text import show_patterns, show_place
from dent8.memory.results import Effects, Summary
from dent8.render.facts import counted, named, statement

_SPELT_OUT = 20


def effects(foreseen: Effects) -> list[str]:
    lines = [
        f"Promotes {named(fact)}, which disputed it. Agents will be told that instead."
        for fact in foreseen.promoted
    ]
    for one in foreseen.narrowed:
        if one.scope.tells_fewer(one.fact.scope):
            was, now = show_place(one.fact.scope), show_place(one.scope)
            lines.append(f"Narrows {named(one.fact)}: it applied {was}, and will apply {now}.")
        if one.scope.stops_less(one.fact.scope):
            was, now = show_patterns(one.fact.scope), show_patterns(one.scope)
            lines.append(f"Narrows {named(one.fact)}: today it {was}. After this it {now}.")
    for fact in foreseen.pushed_out[:_SPELT_OUT]:
        keep = f"To keep it there: dent8 scope {short(fact.fact_id)} --always"
        if fact.subject.startswith(FILES):
            keep = "It was imported, and still comes when the work is related."
        lines.append(f"No longer fits the brief: {named(fact)}. {keep}")
    if foreseen.pushed_out[_SPELT_OUT:]:
        more = counted(len(foreseen.pushed_out) - _SPELT_OUT, "more decision")
        lines.append(f"{more} no longer fit. `dent8 facts --left-out` lists them.")
    return [*lines, *_unfitting(foreseen.unfitting)]


def _unfitting(facts: Sequence[Summary]) -> Iterator[str]:
    """These have no id until they are signed."""
    later = "Agents are told what does not fit when their work is related to it."
    if len(facts) == 1:
        said = statement(facts[0].subject, facts[0].predicate, facts[0].stored)
        yield f"The brief has no room for {said}. {later} --always or --path is surer."
    elif facts:
        yield f"The brief has no room for {len(facts):,} of these. {later}"
