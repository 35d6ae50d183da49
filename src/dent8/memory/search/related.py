"""What a person should see beside a text before they judge it. Nothing here decides anything."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import combinations, groupby
from operator import ne
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dent8.core import limits
from dent8.core.body import Value
from dent8.core.fact import Fact, Freshness
from dent8.delivery.stems import telling_stems
from dent8.log.words import query_words, similarity
from dent8.memory import arguments
from dent8.memory.arguments import When
from dent8.memory.as_of import AsOf
from dent8.memory.caller import Caller
from dent8.memory.describe import summary
from dent8.memory.results import Change, ClosePair, ClosePairs, Related, Summary, Written
from dent8.memory.search.catch_up import notices, ready_vectors, text_of
from dent8.memory.search.finding import Finder
from dent8.memory.search.ranking import Query
from dent8.trusted.decisions import trusted_holders

if TYPE_CHECKING:
    from dent8.meaning.vectors import Vectors

NEAREST = 3
_SIMILAR = 0.7  # of their words
_SOUGHT = 5  # search results of each layer that are compared with a text
_CLOSE_IN_WORDING = 0.5  # for a diff to be easier to read than the two texts
_LONGEST_DIFF = 300  # words
_PAIR_BY_MEANING = 0.4
_PAIR_BY_WORDS = 0.25
_COMMON = 50  # texts that may have a word, for it still to pair them
_AFTER_A_WRITE = 200  # vectors that its answer may wait for
_MOST_NEW = 10_000  # vectors that are made to compare all decisions


def with_neighbours(caller: Caller, written: Written, value: Value, by_meaning: bool) -> Written:
    """For a sentence that has just been stored."""
    with caller.view() as view:
        written = replace(written, similar=similar(view, value.text, {written.fact_id}))
        fact = view.snapshot.notes.fact(written.fact_id)
        decisions = (one for one in view.listing(view.snapshot.trusted) if not one.internal)
        if not (by_meaning and fact and any(one.id != fact.id for one in decisions)):
            return written
    vectors = ready_vectors(caller, _AFTER_A_WRITE, with_notes=False)
    with caller.view() as view:
        return replace(written, related=related(view, vectors, fact, value, {fact.id}))


def beside(caller: Caller, fact_id: str, apart_from: Container[str] = ()) -> tuple[Related, ...]:
    """The decisions that are nearest to a stored fact."""
    vectors = ready_vectors(caller, _AFTER_A_WRITE, with_notes=False)
    with caller.view() as view:
        fact = view.snapshot.resolve(fact_id)
        value = view.snapshot.value(fact)
        if value is None or fact.internal:
            return ()
        nearest = related(view, vectors, fact, value, {fact.id})
    return tuple(one for one in nearest if one.fact.fact_id not in apart_from)


def beside_draft(
    caller: Caller, value: Value, replaced: str | None = None
) -> tuple[tuple[Related, ...], tuple[Summary, ...]]:
    """What `with_neighbours` gives, for a text that is not stored yet: related, and similar."""
    vectors = ready_vectors(caller, _AFTER_A_WRITE, with_notes=False)
    with caller.view() as view:
        old = view.snapshot.resolve(replaced) if replaced else None
        text = text_of(old, value) if old else value.text
        apart_from = {old.id if old else None}
        nearest = _nearest(view, vectors, text, None, value, apart_from)
        return nearest, similar(view, value.text, apart_from)


def related(
    view: AsOf,
    vectors: "Vectors | None",
    fact: Fact,
    value: Value,
    apart_from: Container[str | None],
) -> tuple[Related, ...]:
    """The decisions in force that are nearest to what a record says."""
    return _nearest(view, vectors, text_of(fact, value), fact.id, value, apart_from)


def _nearest(
    view: AsOf,
    vectors: "Vectors | None",
    text: str,
    fact_id: str | None,
    value: Value,
    apart_from: Container[str | None],
) -> tuple[Related, ...]:
    query = Query.of(text[: limits.QUERY_CHARACTERS], vectors, fact_id)
    # Nearly every rule has "use" or "never".
    query = query._replace(words=[word for word in query.words if word in query.telling])
    finder = Finder(view, lambda other: other.id not in apart_from)
    nearest = (
        summary(view, one.fact) for one in finder.best(view.snapshot.trusted, query, NEAREST)
    )
    return tuple(Related(fact=other, diff=word_diff(other.stored, value)) for other in nearest)


def similar(
    view: AsOf, text: str, apart_from: Container[str | None], with_notes: bool = True
) -> tuple[Summary, ...]:
    """Believed facts in nearly the words of a text. A damaged one says nothing."""
    text = text[: limits.QUERY_CHARACTERS]
    finder, words, found = Finder(view, lambda fact: True), query_words(text), []
    for layer in view.snapshot.notes.layers if with_notes else [view.snapshot.trusted]:
        for fact in finder.by_words(layer, words, _SOUGHT):
            value = view.snapshot.value(fact)
            if value is None or fact.id in apart_from:
                continue
            if similarity(text, value.text[: limits.QUERY_CHARACTERS]) >= _SIMILAR:
                found.append(summary(view, fact))
    return tuple(found)


def word_diff(old: Value | None, new: Value | None) -> tuple[Change, ...]:
    """How one text becomes the other. Empty unless they are close, and differ."""
    from difflib import SequenceMatcher

    if old is None or new is None:
        return ()
    before, after = old.text.split(), new.text.split()
    if before == after or max(len(before), len(after)) > _LONGEST_DIFF:
        return ()
    old_words, new_words = list(map(_bare, before)), list(map(_bare, after))
    matcher = SequenceMatcher(None, old_words, new_words, False)
    if matcher.ratio() < _CLOSE_IN_WORDING:
        return ()
    changes = []
    for step, old_start, old_end, new_start, new_end in (
        _word_for_word(old_words, new_words) or matcher.get_opcodes()
    ):
        removed, added = " ".join(before[old_start:old_end]), " ".join(after[new_start:new_end])
        if step == "equal":
            changes.append(Change(kind="same", text=added))
            continue
        if removed:
            changes.append(Change(kind="removed", text=removed))
        if added:
            changes.append(Change(kind="added", text=added))
    return tuple(changes) if len(changes) > 1 else ()


def _word_for_word(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    """Two words that have changed places read best as two replacements. Empty for other changes."""
    if sorted(old) != sorted(new) or sum(map(ne, old, new)) != 2:
        return []
    steps, start = [], 0
    for differs, run in groupby(map(ne, old, new)):
        end = start + len(list(run))
        steps.append(("replace" if differs else "equal", start, end, start, end))
        start = end
    return steps


def _bare(word: str) -> str:
    return word.rstrip(".,;")


def side_by_side(vectors: "Vectors | None", stated: Sequence[tuple[Fact, Value]]) -> list[int]:
    """Their places, in an order where each is followed by those that are close to it."""
    leader = list(range(len(stated)))

    def first_of_group(place: int) -> int:
        while leader[place] != place:
            place = leader[place]
        return place

    for pair in _closeness(vectors, stated):
        earlier, later = sorted(map(first_of_group, pair))
        leader[later] = earlier
    return sorted(range(len(stated)), key=first_of_group)


def close_pairs(
    caller: Caller, *, limit: int = 20, as_of: When | None = None, valid_at: When | None = None
) -> ClosePairs:
    """The closest pairs of decisions. Either may repeat the other, contradict it, or be fine."""
    arguments.number(limit, "limit", 1, 1000)
    vectors = ready_vectors(caller, _MOST_NEW, with_notes=False)
    with caller.view(as_of, valid_at) as view:
        stated = list(_decisions(view))
    closeness = _closeness(vectors, stated)
    closest = sorted(closeness, key=lambda pair: (-closeness[pair], pair))
    pairs = [(stated[one], stated[other]) for one, other in closest]
    pairs = [pair for pair in pairs if _can_be_at_odds(*pair)]
    with caller.view(as_of, valid_at) as view:
        shown = tuple(
            ClosePair(
                older=summary(view, older), newer=summary(view, newer), diff=word_diff(old, new)
            )
            for (older, old), (newer, new) in pairs[:limit]
        )
    return ClosePairs(
        count=len(shown),
        pairs=shown,
        truncated=len(pairs) > limit,
        by_meaning=vectors is not None,
        warnings=tuple(notices(caller)),
    )


def _decisions(view: AsOf) -> Iterator[tuple[Fact, Value]]:
    """Oldest first."""
    in_force = (fact for holder, _ in trusted_holders(view) for fact in view.in_force(holder))
    for fact in sorted(in_force, key=view.snapshot.log_order):
        value = view.snapshot.value(fact)
        if value and fact.freshness(view.valid_at) is not Freshness.STALE:
            yield fact, value


def _can_be_at_odds(one: tuple[Fact, Value], other: tuple[Fact, Value]) -> bool:
    """Rules of one file were written together, and share their headings. Named slots differ."""
    (first, first_value), (second, second_value) = one, other
    if first.imported and second.imported:
        return first.subject != second.subject and first_value != second_value
    return first.memo or second.memo


def _closeness(
    vectors: "Vectors | None", stated: Sequence[tuple[Fact, Value]]
) -> dict[tuple[int, int], float]:
    """By their places, the pairs that are close, and how close from 0 to 1."""
    texts = [text_of(fact, value) for fact, value in stated]
    if vectors is None:
        return _closeness_of_words(texts)
    from dent8.meaning import vectors as meaning

    each = [vectors.vector_of(text, fact.id) for text, (fact, _) in zip(texts, stated, strict=True)]
    unread = ["" if vector.any() else text for text, vector in zip(texts, each, strict=True)]
    return _closeness_of_words(unread) | meaning.close_pairs(each, _PAIR_BY_MEANING)


def _closeness_of_words(texts: Sequence[str]) -> dict[tuple[int, int], float]:
    stems = [telling_stems(text) for text in texts]
    having: dict[str, list[int]] = {}
    for place, own in enumerate(stems):
        for stem in own:
            having.setdefault(stem, []).append(place)
    rare = (places for places in having.values() if len(places) <= _COMMON)
    shared = Counter(pair for places in rare for pair in combinations(places, 2))
    scores = {(a, b): n / (len(stems[a]) * len(stems[b])) ** 0.5 for (a, b), n in shared.items()}
    return {pair: score for pair, score in scores.items() if score >= _PAIR_BY_WORDS}
