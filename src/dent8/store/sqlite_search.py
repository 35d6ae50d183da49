"""Search in one of SQLite's FTS5 tables, without reading every match of a common word.

BM25 reads all matches of all its words. So only rare words rank, and common ones break ties.
"""

import heapq
from collections.abc import Callable, Sequence
from typing import Any

from dent8.store.protocol import ANY_ENDING

_MOST_RANKED = 500  # a word in more facts than this is common, and is not ranked by
_COMMON_WEIGHT = 0.25  # what a common word adds to a score
_MOST_EXTENDED = 5000  # a word in more facts than this does not find longer words

Run = Callable[..., list[Any]]  # takes a statement and its values, and gives its rows


def match(run: Run, table: str, words: Sequence[str], limit: int) -> list[str]:
    depth = max(limit, _MOST_RANKED)
    matches = f"FROM {table} WHERE words MATCH ?"

    def count(phrase: str, most: int) -> int:
        """It stops at one more than `most`."""
        counting = f"SELECT count(*) FROM (SELECT 1 {matches} LIMIT ?)"
        return int(run(counting, phrase, most + 1)[0][0])

    def as_phrase(word: str) -> str:
        """In FTS5's syntax. `port*` reads every match, so a very common word loses its `*`."""
        letters = word.removesuffix(ANY_ENDING)
        phrase = '"{}"'.format(letters.replace('"', '""'))
        most = max(limit, _MOST_EXTENDED)
        if letters == word or count(phrase, most) > most:
            return phrase
        return f"{phrase}*"

    counts = {phrase: count(phrase, depth) for phrase in map(as_phrase, words)}
    rare = " OR ".join(phrase for phrase, facts in counts.items() if 0 < facts <= depth)
    common = [phrase for phrase, facts in counts.items() if facts > depth]
    scores: dict[int, float] = {}
    if rare:
        scores = dict(run(f"SELECT rowid, -bm25({table}) {matches}", rare))
        for phrase in common if len(scores) > 1 else ():
            for (number,) in run(f"SELECT rowid {matches}", f"({rare}) AND {phrase}"):
                scores[number] += _COMMON_WEIGHT
    elif common:
        newest = f"SELECT rowid, ? {matches} ORDER BY rowid DESC LIMIT ?"
        for score, joint in enumerate((" OR ", " AND ")):
            scores.update(run(newest, score, joint.join(common), limit))
    best = heapq.nlargest(limit, scores, key=lambda number: (scores[number], number))
    named = f"SELECT CAST(fact_id AS TEXT) FROM {table} WHERE rowid = ?"
    return [row[0] or "" for number in best for row in run(named, number)]
