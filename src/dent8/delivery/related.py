"""Which decisions share enough words with a prompt or a tool call to be worth telling.

Each shared word counts up to 1, and less the more decisions have it. The sum is divided by the
geometric mean of the two texts' lengths. So one rare word joins two short texts, and longer ones
need more. Silence is the usual answer.

For a prompt, a running MCP server may add how near each decision is in meaning (`nearby.py`). The
more decisions there are, the nearer one comes by chance, so the bar rises with their number.
"""

from dent8.core.topics import plain_words
from dent8.delivery.catalog import Catalog

FOR_A_PROMPT = 0.15
FOR_A_CALL = 0.2
_NEAR = 0.33  # the cosine that is enough by itself, among a few decisions
_NEAR_RISES = 0.03  # each time that they double
_FEW = 64
LONGEST_TEXT = 4000  # characters that are looked at
_RARE = 3  # a word that this many decisions have still counts in full
_SHORT = 8  # past this many words, a text's length counts for less

# What a shell command or a path is made of, whatever it is about.
_PLUMBING_LIST = """
    app apps awk bash cat cd com cp css dev dir echo env find git grep head html http https index js
    json jsx lib ls md mkdir mv null package packages printf pwd py rg rs sed sh sort src tail tmp
    toml ts tsx txt wc xargs yaml yml
"""
_PLUMBING = frozenset(_PLUMBING_LIST.split())
# An ending, and what Snowball leaves in its place.
_ENDINGS = (
    *((ending, "") for ending in ("", "s", "e", "es", "ed", "ing", "ion", "ions", "ment", "ments")),
    *((ending, "") for ending in ("ate", "ation", "ations", "er", "ers", "ency", "encies")),
    *(("y", "i"), ("ies", "i"), ("ing", "e"), ("ed", "e")),
)


def ranked(
    catalog: Catalog, stems: list[str], least: float, near: dict[str, float] | None = None
) -> list[tuple[int, str]]:
    """The related entries by number, best first, each with the reason. `near` is by short id."""
    shared: dict[int, list[str]] = {}
    sums: dict[int, float] = {}
    for stem in stems:
        numbers = catalog.contents.having(stem)
        weight = (_RARE / max(len(numbers), _RARE)) ** 0.3
        for number in numbers:
            shared.setdefault(number, []).append(stem)
            sums[number] = sums.get(number, 0) + weight
    cosines = _cosines(catalog, near) if near else {}
    enough = _NEAR + _NEAR_RISES * (len(catalog.contents) // _FEW // 2).bit_length()
    scores, reasons = {}, {}
    for number in sums.keys() | cosines.keys():
        lengths = _length(len(stems)) * _length(catalog.contents.word_count(number))
        by_words = sums[number] / lengths**0.5 if number in sums else 0
        cosine = cosines.get(number, 0)
        if by_words >= least:
            reasons[number] = f"shares the words: {', '.join(shared[number])}"
        elif cosine >= enough:
            reasons[number] = "is near the prompt in meaning"
        scores[number] = cosine + by_words / 2
    entries: dict[int, str] = {}
    for number in sorted(reasons, key=lambda number: (-scores[number], number)):
        entries.setdefault(catalog.contents.entry_number(number), reasons[number])
    return list(entries.items())


def _cosines(catalog: Catalog, near: dict[str, float]) -> dict[int, float]:
    names = enumerate(catalog.contents.decision_ids())
    return {number: near[name] for number, name in names if name in near}


def stems_of_call(text: str, catalog: Catalog) -> list[str]:
    """A tool call has no time to load the stemmer, so each word's stem is sought in the index."""
    stems = []
    for word in plain_words(text[:LONGEST_TEXT]):
        if word not in _PLUMBING and not word.isdigit():
            stems.append(_known_stem(word, catalog))
    return list(dict.fromkeys(stems))


def _known_stem(word: str, catalog: Catalog) -> str:
    for ending, instead in _ENDINGS:
        stem = word.removesuffix(ending) + instead
        if (
            word.endswith(ending)
            and (len(stem) > 2 or not ending)
            and catalog.contents.having(stem)
        ):
            return stem
    return word


def _length(words: int) -> float:
    if words <= _SHORT:
        return words
    return float((words * _SHORT) ** 0.5)
