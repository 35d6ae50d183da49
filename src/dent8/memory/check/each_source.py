"""What rests on each single source: the facts that distrusting it alone would take away."""

from collections import Counter
from collections.abc import Iterator

from dent8.core.fact import Fact
from dent8.log.snapshot import Snapshot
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


def each_source(caller: Caller, *, limit: int = 5) -> Reliances:
    """For every source, how much rests on it, with up to `limit` of the facts.

    It follows the derivation edges once for all sources, where `whatif` would fold once for each.
    """
    arguments.number(limit, "limit", 1, 100_000)
    with caller.view() as view:
        snapshot = view.snapshot
        enrolled = {grant.source for grant in snapshot.trusted.grants()}
        written = Counter(fact.origin.source for fact in _admitted(snapshot))
        names = sorted(written, key=lambda name: (name not in enrolled, -written[name], name))
        chosen = names[:_SOURCES]
        bits = {name: 1 << number for number, name in enumerate(chosen)}
        inherited = _inherited(snapshot, bits)
        counts = {name: Counter[str]() for name in chosen}
        shown: dict[str, list[Fact]] = {name: [] for name in chosen}
        for fact in (fact for fact in _admitted(snapshot) if fact.believed):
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
                facts=tuple(summary(view, fact) for fact in shown[name]),
            )
            for name in chosen
            if shown[name]
        ]
    found.sort(key=lambda one: (-one.trusted, -one.notes, one.source))
    return Reliances(count=len(found), sources=tuple(found), truncated=len(names) > _SOURCES)


def _admitted(snapshot: Snapshot) -> Iterator[Fact]:
    facts = (fact for layer in snapshot.notes.layers for fact in layer.facts())
    return (fact for fact in facts if not fact.set_aside and not fact.internal)


def _inherited(snapshot: Snapshot, bits: dict[str, int]) -> dict[str, int]:
    """For each derived fact, the sources of all its ancestors. A parent is always the older."""
    derived = sorted((snapshot.log_order(f), f.id) for f in _admitted(snapshot) if f.basis)
    masks: dict[str, int] = {}
    for *_, name in derived:
        mask = 0
        for parent in filter(None, map(snapshot.notes.fact, snapshot.require_fact(name).basis)):
            mask |= masks.get(parent.id, 0) | bits.get(parent.origin.source, 0)
        masks[name] = mask
    return masks
