"""Search in PostgreSQL: the statements that keep the index of words, and the one that asks it.

`postings` has a row for each word of each document. To score every document that has a word would
take longer as a project grows, so a search ranks as SQLite's store does:

1. A word that more than `MOST_RANKED` documents have is *common*. The others are *rare*.
2. Documents with a rare word are scored by BM25, and gain a little for each common word.
3. If there are none, the newest with all the common words come first, and then those with any.

BM25 wants the number of documents and their mean length. Both are taken from the newest `SAMPLE`.
"""

from collections.abc import Sequence

from dent8.store.protocol import ANY_ENDING

MOST_RANKED = 500
SAMPLE = 2000
_COMMON_WEIGHT = 0.25
_LONGEST_WORD = 200  # an index cannot hold a word of any length
_AFTER_ALL_LETTERS = "\U0010ffff"

_OURS = "project = %(project)s"
_TIER = f"{_OURS} AND tier = %(tier)s"
_WORDS = f"""
SELECT left(word, {_LONGEST_WORD}) AS word, count(*)::integer AS count
FROM unnest(string_to_array(words, ' ')) AS word GROUP BY 1
"""
_POSTINGS = "SELECT project, tier, word, number, count, length"

ADD_DOCUMENT = f"""
WITH added AS (
    INSERT INTO dent8.documents
    VALUES (%(project)s, %(tier)s, %(number)s, %(fact_id)s, %(words)s, %(length)s) RETURNING *
)
INSERT INTO dent8.postings {_POSTINGS} FROM added, LATERAL ({_WORDS}) AS w
"""
# Each posting is looked up by its whole key. Given `word = ANY(...)`, a plan may read the tier.
DROP_DOCUMENT = f"""
WITH gone AS (DELETE FROM dent8.documents WHERE {_TIER} AND number = %(number)s RETURNING words)
DELETE FROM dent8.postings WHERE ctid = ANY(ARRAY(
    SELECT (SELECT ctid FROM dent8.postings WHERE {_TIER} AND word = w.word AND number = %(number)s)
    FROM gone, LATERAL ({_WORDS}) AS w
))
"""
DRIFT = f"""
WITH due AS ({_POSTINGS} FROM dent8.documents, LATERAL ({_WORDS}) AS w WHERE {_OURS}),
held AS ({_POSTINGS} FROM dent8.postings WHERE {_OURS})
(TABLE due EXCEPT TABLE held) UNION ALL (TABLE held EXCEPT TABLE due) LIMIT 1
"""

_WITH_THE_WORD = f'FROM dent8.postings WHERE {_TIER} AND word COLLATE "C" BETWEEN low AND high'
_NEWEST_FIRST = "ORDER BY word DESC, number DESC"
# Of the document `found.number`.
_COMMON_WORDS_HELD = f"""(
    SELECT count(*) FROM common WHERE strpos(
        (SELECT ' ' || words || ' ' FROM dent8.documents WHERE {_TIER} AND number = found.number),
        spaced) > 0
)"""
# The constants of BM25 are SQLite's. Rounding makes equal scores equal in any order of adding.
MATCH = f"""
WITH asked AS MATERIALIZED (
    SELECT *, (
        SELECT count(*) FROM (SELECT {_WITH_THE_WORD} {_NEWEST_FIRST} LIMIT %(depth)s + 1) AS first
    ) > %(depth)s AS is_common
    FROM unnest(%(lows)s::text[], %(highs)s::text[], %(spaced)s::text[]) AS a (low, high, spaced)
), common AS MATERIALIZED (
    SELECT * FROM asked WHERE is_common
), totals AS MATERIALIZED (
    SELECT count(*)::float8 AS size, avg(length)::float8 AS mean FROM (
        SELECT length FROM dent8.documents WHERE {_TIER} ORDER BY number DESC LIMIT %(sample)s
    ) AS sample
), hits AS (
    SELECT number, count, length, count(*) OVER (PARTITION BY low, high)::float8 AS spread
    FROM asked, LATERAL (
        SELECT number, sum(count) AS count, length {_WITH_THE_WORD} GROUP BY number, length
    ) AS postings
    WHERE NOT is_common
), by_rare_words AS MATERIALIZED (
    SELECT number, round(1e12 * ({_COMMON_WEIGHT} * {_COMMON_WORDS_HELD} + sum(
        greatest(ln(greatest(size - spread + 0.5, 0.5) / (spread + 0.5)), 1e-6)
        * count * 2.2::float8 / (count + 1.2 * (0.25 + 0.75 * length::float8
            / (SELECT mean FROM totals)))
    ))) AS score
    FROM (SELECT *, (SELECT size FROM totals) FROM hits) AS found GROUP BY number
), by_common_words AS (
    SELECT number, 1 AS score FROM (SELECT * FROM common ORDER BY low <> high, low LIMIT 1) AS one,
    LATERAL (
        SELECT number FROM (SELECT number {_WITH_THE_WORD} {_NEWEST_FIRST} OFFSET 0) AS found
        WHERE {_COMMON_WORDS_HELD} = (SELECT count(*) FROM common) LIMIT %(limit)s
    ) AS with_all
    UNION ALL
    SELECT number, 0 FROM common,
    LATERAL (SELECT number {_WITH_THE_WORD} {_NEWEST_FIRST} LIMIT %(depth)s) AS with_any
), best AS (
    TABLE by_rare_words
    UNION ALL
    SELECT number, max(score) FROM by_common_words
    WHERE NOT EXISTS (TABLE by_rare_words) GROUP BY number
    ORDER BY score DESC, number DESC LIMIT %(limit)s
)
SELECT number,
    coalesce((SELECT fact_id FROM dent8.documents WHERE {_TIER} AND number = best.number), '')
FROM best ORDER BY score DESC, number DESC
"""


def values_to_match(words: Sequence[str], limit: int) -> dict[str, object]:
    """What `MATCH` takes, besides the project and the tier."""
    cut = list(dict.fromkeys(word[:_LONGEST_WORD] for word in words))
    depth = max(limit, MOST_RANKED)
    return {
        "lows": [word.removesuffix(ANY_ENDING) for word in cut],
        "highs": [word.replace(ANY_ENDING, _AFTER_ALL_LETTERS) for word in cut],
        "spaced": list(map(_spaced, cut)),
        "limit": limit,
        "depth": depth,
        "sample": max(SAMPLE, 2 * depth),  # so that no rare word seems to be in most documents
    }


def _spaced(word: str) -> str:
    """As it is found among a document's words, when a space is put at each end of those."""
    if word.endswith(ANY_ENDING) or len(word) == _LONGEST_WORD:
        return f" {word.removesuffix(ANY_ENDING)}"
    return f" {word} "
