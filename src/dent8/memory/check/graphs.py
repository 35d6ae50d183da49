"""Walks over edges that anyone may have written. None recurses, and all take linear time."""

from collections.abc import Iterator, Mapping, Sequence

Edges = Mapping[str, Sequence[str]]


def reversed_edges(edges: Edges) -> dict[str, list[str]]:
    back: dict[str, list[str]] = {}
    for node, targets in edges.items():
        for target in targets:
            back.setdefault(target, []).append(node)
    return back


def reach(edges: Edges, start: str, seen: set[str]) -> list[str]:
    """What lies beyond `start` and is not in `seen`, nearest first. Adds it all to `seen`."""
    seen.add(start)
    order = [start]
    for node in order:
        for target in edges.get(node, ()):
            if target not in seen:
                seen.add(target)
                order.append(target)
    return order[1:]


def components(edges: Edges, back: Edges) -> Iterator[list[str]]:
    """The strongly connected components, each before those that it points to (Kosaraju)."""
    placed: set[str] = set()
    for node in reversed(_finishing_order(edges)):
        if node not in placed:
            yield [node, *reach(back, node, placed)]


def _finishing_order(edges: Edges) -> list[str]:
    order: list[str] = []
    seen: set[str] = set()
    stack: list[tuple[str | None, Iterator[str]]] = [(None, iter(edges))]
    while stack:
        target = next((t for t in stack[-1][1] if t not in seen), None)
        if target is not None:
            seen.add(target)
            stack.append((target, iter(edges.get(target, ()))))
        elif (finished := stack.pop()[0]) is not None:
            order.append(finished)
    return order
