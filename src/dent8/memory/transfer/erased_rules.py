"""Which new rules of a file may be one that was erased.

Nothing is kept of an erased text, so it cannot be recognised. But the file's outline still has its
place. A rule that memory does not know, and that stands between the same neighbours, is taken for
it. If none stands there, any unknown rule may be it, moved. Once the file has no unknown rule, the
erased one is gone from it, and its place is dropped.
"""

from collections.abc import Collection, Sequence


def maybe_erased(
    before: Sequence[str], erased: Collection[str], now: Sequence[str | None]
) -> dict[int, str]:
    """By number in `now`, the erased rule that each may be.

    `before` are the ids that the outline had, in order. `now` has the id that each rule of the file
    had there, or None for an unknown one.
    """
    unknown = [number for number, name in enumerate(now) if name is None]
    places = {name: number for number, name in enumerate(now) if name}
    after_known: dict[int, list[int]] = {}  # the unknown rules, by the known one before them
    last = -1
    for number, name in enumerate(now):
        if name is None:
            after_known.setdefault(last, []).append(number)
        else:
            last = number
    held: dict[int, str] = {}
    placed = set()
    last = -1
    for name in before:
        if name in places:
            last = places[name]
        elif name in erased and last in after_known:
            held |= {number: held.get(number, name) for number in after_known[last]}
            placed.add(name)
    for name in erased:
        if name not in placed:
            held |= {number: held.get(number, name) for number in unknown}
    return held
