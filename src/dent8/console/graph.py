"""Lays out a fact's roots above it and its dependants below. What does not fit is folded."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from dent8.memory.results import Receipt, Summary
from dent8.memory.review.cascade import Graph

WIDTH, HEIGHT = 228, 76  # of a box
_ACROSS, _DOWN, _MARGIN = 16, 40, 6
_ROWS = 3  # on each side of the fact
_IN_A_ROW = 4


class Box(NamedTuple):
    x: int
    y: int
    level: int  # below zero for what the fact rests on
    fact: Summary | None  # None for a fold
    folded: int
    fate: str | None


class Edge(NamedTuple):
    path: str
    kind: str  # basis, cited, or reach: a retraction would travel along it


class Drawing(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    edges: list[Edge]


def draw(receipt: Receipt, below: Graph | None) -> Drawing:
    custody, nodes = receipt.custody, below.nodes[1:] if below else ()
    above = {fact.fact_id: fact for fact in (*custody.cited, *custody.ancestors)}
    facts = {**above, **{node.fact.fact_id: node.fact for node in nodes}, receipt.fact_id: receipt}
    fates = {node.fact.fact_id: node.fate for node in nodes}
    cited = [fact.fact_id for fact in custody.cited]
    parents = {name: [p for p in fact.basis if p in above] for name, fact in above.items()}
    parents[receipt.fact_id] = [*(p for p in receipt.basis if p in above), *cited]
    children = defaultdict(list)
    for name, its in parents.items():
        for parent in its:
            children[parent].append(name)
    levels = {name: -depth for name, depth in _depths(children, list(above)).items()}
    under = {node.fact.fact_id: node.parents for node in nodes}
    levels |= _depths(under, list(under)) | {receipt.fact_id: 0}

    rows = dict(_rows(levels))
    span = max(map(len, rows.values()))
    boxes, box_of = list[Box](), dict[str, Box]()
    for number, (level, row) in enumerate(rows.items()):
        left = _MARGIN + (span - len(row)) * (WIDTH + _ACROSS) // 2
        for place, names in enumerate(row):
            x, y = left + place * (WIDTH + _ACROSS), _MARGIN + number * (HEIGHT + _DOWN)
            one = names[0] if len(names) == 1 else ""
            boxes.append(Box(x, y, level, facts.get(one), len(names), fates.get(one)))
            box_of |= dict.fromkeys(names, boxes[-1])

    def kind_of(parent: str, name: str) -> str:
        if name in under:
            return "reach"
        return "cited" if parent in cited else "basis"

    edges = {
        _path(box_of[parent], box_of[name]): kind_of(parent, name)
        for name, its in {**parents, **under}.items()
        for parent in its
        if box_of[parent].y < box_of[name].y
    }
    return Drawing(
        2 * _MARGIN + span * (WIDTH + _ACROSS) - _ACROSS,
        2 * _MARGIN + len(rows) * (HEIGHT + _DOWN) - _DOWN,
        boxes,
        [Edge(*edge) for edge in edges.items()],
    )


def _depths(nearer: Mapping[str, Sequence[str]], names: list[str]) -> dict[str, int]:
    """By the longest way to the fact, so that every edge points down."""
    depths: dict[str, int] = {}
    for name in TopologicalSorter(nearer).static_order():
        depths[name] = max((depths[other] + 1 for other in nearer.get(name, ())), default=0)
    return {name: max(depths.get(name, 1), 1) for name in names}


def _rows(levels: Mapping[str, int]) -> Iterator[tuple[int, list[list[str]]]]:
    """Each row's boxes, and the facts in each box. All that lies too far off shares one."""
    rows = defaultdict(list)
    for name, level in levels.items():
        rows[max(-_ROWS - 1, min(level, _ROWS + 1))].append(name)
    for level, names in sorted(rows.items()):
        alone = 0 if abs(level) > _ROWS else _IN_A_ROW - 1
        yield level, [box for box in (*([n] for n in names[:alone]), names[alone:]) if box]


def _path(upper: Box, lower: Box) -> str:
    x1, y1, x2, y2 = upper.x + WIDTH // 2, upper.y + HEIGHT, lower.x + WIDTH // 2, lower.y
    if y2 - y1 > _DOWN and x1 == x2:
        # Straight down, it would run behind the box between and seem to start there.
        side = x1 + WIDTH // 2 + _ACROSS // 2
        return f"M{x1} {y1}Q{side} {y1} {side} {y1 + _DOWN}V{y2 - _DOWN}Q{side} {y2 - 8} {x2} {y2}"
    return f"M{x1} {y1}C{x1} {y1 + _DOWN * 2 // 3} {x2} {y2 - _DOWN * 2 // 3} {x2} {y2}"
