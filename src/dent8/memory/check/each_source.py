"""What rests on each single source: the facts that distrusting it alone would take away."""

from collections import Counter
from collections.abc import Iterator

from dent8.core.fact import Fact
from dent8.core.state import Table
from dent8.log.snapshot import View
from dent8.memory import arguments
from dent8.memory.caller import Caller
from dent8.memory.describe import summary
from dent8.memory.results import Result, Summary

_SOURCES = 200  # a note's writer chooses its name, so there may be any number


class Reliance(Result, frozen=True, kw_only=True):
    source: str
    enrolled: bool
    trusted: int  # believed facts that it wrote, or that are derived from what it wrote
    notes: int
    derived: int  # how many of those another source wrote
    facts: tuple[Summary, ...]  # the first of them, trusted before notes


class Reliances(Result, frozen=True, kw_only=True):
    count: int
    sources: tuple[Reliance, ...]  # the most relied on first
    truncated: bool


def each_source(self: Caller, *, limit: int = 5) -> Reliances:
    """For every source, how much rests on it, with up to `limit` of the facts.

    It follows the derivation edges once for all sources, where `whatif` would fold once for each.
    """
    arguments.number(limit, "limit", 1, 100_000)
    with self.looking() as lens:
        view = lens.view
        enrolled = {grant.source for grant in view.trusted.grants()}
        written = Counter(fact.origin.source for fact in _admitted(view))
        names = sorted(written, key=lambda name: (name not in enrolled, -written[name], name))
        chosen = names[:_SOURCES]
        bits = {name: 1 << number for number, name in enumerate(chosen)}
        inherited = _inherited(view, bits)
        counts = {name: Counter[str]() for name in chosen}
        shown: dict[str, list[Fact]] = {name: [] for name in chosen}
        for fact in (fact for fact in _admitted(view) if fact.believed):
            mask = inherited.get(fact.id, 0) | bits.get(fact.origin.source, 0)
            while mask:
                name = chosen[number := mask.bit_length() - 1]
                mask ^= 1 << number
                counts[name]["trusted" if fact.trusted else "notes"] += 1
                counts[name]["derived"] += name != fact.origin.source
                if len(shown[name]) < limit:
                    shown[name].append(fact)
        found = [
            Reliance(
                source=name,
                enrolled=name in enrolled,
                trusted=counts[name]["trusted"],
                notes=counts[name]["notes"],
                derived=counts[name]["derived"],
                facts=tuple(summary(lens, fact) for fact in shown[name]),
            )
            for name in chosen
            if shown[name]
        ]
    found.sort(key=lambda one: (-one.trusted, -one.notes, one.source))
    return Reliances(count=len(found), sources=tuple(found), truncated=len(names) > _SOURCES)


def _admitted(view: View) -> Iterator[Fact]:
    facts = (fact for layer in view.notes.layers for fact in layer.each(Table.FACT, Fact))
    return (fact for fact in facts if not fact.hold and not fact.internal)


def _inherited(view: View, bits: dict[str, int]) -> dict[str, int]:
    """For each derived fact, the sources of all its ancestors. A parent is always the older."""
    derived = sorted((f.origin.position, f.index, f.id) for f in _admitted(view) if f.basis)
    masks: dict[str, int] = {}
    for *_, name in derived:
        mask = 0
        for parent in filter(None, map(view.notes.fact, view.need(name).basis)):
            mask |= masks.get(parent.id, 0) | bits.get(parent.origin.source, 0)
        masks[name] = mask
    return masks
