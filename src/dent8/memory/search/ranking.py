"""Puts the candidates of a search in order, the same for every store.

A candidate's score is its cosine with the query, plus up to a half for the words that they share.
Words are weighed by BM25 among the candidates themselves, so no store has to give scores. A name
from code that few of them have outweighs both: a model cannot tell svc-41 from svc-14.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from dent8.core.body import Value
from dent8.core.fact import Fact
from dent8.delivery.stems import telling_stems
from dent8.log.indexes import search_words
from dent8.log.word_forms import is_english, is_form_of
from dent8.log.words import identifiers, query_words

if TYPE_CHECKING:
    from dent8.meaning.vectors import Nearness, Vectors

NEAR = 0.2  # a cosine below which a fact is found by its words or not at all
# The fewer words a query has, the nearer it comes to any short text by chance.
_NEAR_ONE_WORD = 0.3
_NEAR_A_SENTENCE = 0.15
_SENTENCE = 4  # words
_WORDS_AT_MOST = 0.5
_HALF_AT = 10  # the BM25 that earns half of that
_OTHER_FORM = 0.5  # what a word counts for if it only begins alike
_IDENTIFIER = 1.5  # what a name from code earns
_THE_ONE_WORD = 0.5  # whoever types a single word wants first the facts that have it
_FEW = 10  # candidates that may have an identifier, for it still to pick them out
# Stands in for the cosine of a fact with no vector yet, if it has every word of the query.
_ASSUMED = 0.7
# With no model: what the store's best match earns, and how far down its list that has halved.
_FIRST_PLACE = 0.4
_PLACES_TO_HALVE = 10
# BM25's constants.
_SATURATION = 1.2
_BY_LENGTH = 0.75


class Query(NamedTuple):
    words: Sequence[str]
    identifiers: Sequence[str]
    telling: frozenset[str]  # its words but for such as "use", unless it has no others
    english: bool
    nearness: "Nearness | None"

    @property
    def least_cosine(self) -> float:
        if len(self.words) >= _SENTENCE:
            return _NEAR_A_SENTENCE
        return _NEAR_ONE_WORD if len(self.words) == 1 else NEAR

    @classmethod
    def of(cls, text: str, vectors: "Vectors | None", fact_id: str | None = None) -> "Query":
        """If the text is a fact's, `fact_id` lets its stored vector serve."""
        nearness = None if vectors is None else vectors.nearness(text, fact_id)
        words = query_words(text)
        telling = frozenset(telling_stems(text)) or frozenset(words)
        return cls(words, identifiers(text), telling, is_english(text), nearness)


class Scored(NamedTuple):
    fact: Fact
    score: float


class _Candidate:
    def __init__(self, query: Query, fact: Fact, value: Value) -> None:
        self.fact = fact
        self.cosine = query.nearness.of(fact.id) if query.nearness else None
        self._is_near = (self.cosine or 0) >= query.least_cosine
        words = Counter(search_words(fact, value))
        self.length = words.total()
        self.identifiers = [name for name in query.identifiers if name in words]
        english = query.english or is_english(value.text)
        initials = {word[:2] for word in words}
        self.counts: dict[str, float] = {}  # by the query's word
        for asked in query.words:
            if asked in words:
                self.counts[asked] = words[asked]
            elif asked[:2] in initials and any(is_form_of(asked, word, english) for word in words):
                self.counts[asked] = _OTHER_FORM
        self._shares_a_topic = not query.telling.isdisjoint(self.counts)

    @property
    def matches(self) -> bool:
        if self.cosine is None:
            return bool(self.counts or self.identifiers)
        return self._is_near or bool(self.identifiers) or self._shares_a_topic


def ranked(
    query: Query, facts: Sequence[tuple[Fact, Value]], by_store: Sequence[str] = ()
) -> list[Scored]:
    """Those that match, best first. Equals keep the order that they were given in.

    `by_store` are the ids that the store's index found, in its order. It knows how rare a word is
    in all of memory, so with no model that order counts for most.
    """
    places = {fact_id: place for place, fact_id in enumerate(by_store)}
    candidates = [_Candidate(query, fact, value) for fact, value in facts]
    if not candidates:
        return []
    having = Counter(word for one in candidates for word in one.counts)
    named = Counter(name for one in candidates for name in one.identifiers)
    rarity = {word: math.log(1 + len(candidates) / count) for word, count in having.items()}
    usual_length = sum(one.length for one in candidates) / len(candidates) or 1

    def score(one: _Candidate) -> float:
        total = _for_words(one, rarity, usual_length)
        total += _for_meaning(one, query, places.get(one.fact.id))
        if len(query.words) == 1 and one.counts:
            total += _THE_ONE_WORD
        return total + _IDENTIFIER * sum(named[name] <= _FEW for name in one.identifiers)

    scored = [Scored(one.fact, score(one)) for one in candidates if one.matches]
    return sorted(scored, key=lambda one: -one.score)


def _for_words(one: _Candidate, rarity: dict[str, float], usual_length: float) -> float:
    damping = _SATURATION * (1 - _BY_LENGTH + _BY_LENGTH * one.length / usual_length)
    bm25 = sum(
        rarity[word] * count * (1 + _SATURATION) / (count + damping)
        for word, count in one.counts.items()
    )
    return _WORDS_AT_MOST * bm25 / (bm25 + _HALF_AT)


def _for_meaning(one: _Candidate, query: Query, place: int | None) -> float:
    """Its cosine, or what stands in for one. `place` is where the store's index put it."""
    if one.cosine is not None:
        return one.cosine
    if query.nearness and one.counts:
        return NEAR + (_ASSUMED - NEAR) * len(one.counts) / len(query.words)
    if place is not None:
        return _FIRST_PLACE * _PLACES_TO_HALVE / (_PLACES_TO_HALVE + place)
    return 0
