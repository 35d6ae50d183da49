"""Every limit on what a write may hold. Past one, a write is refused and never clipped."""

VALUE_BYTES = 64 * 1024
FILE_BYTES = 1024 * 1024  # a value under one of dent8's own predicates: a whole instruction file
DETAIL_BYTES = 8 * 1024  # each reason, locator, summary and provenance field
BODY_BYTES = 8 * 1024 * 1024
WRITE_BYTES = 32 * 1024 * 1024
JSON_DEPTH = 64
EVENTS_PER_WRITE = 50_000
EVIDENCE_PER_EVENT = 64
PARENTS_PER_FACT = 1_000
GLOBS_PER_SCOPE = 100
PATTERNS_PER_LIST = 200  # that one decision denies, and as many that it asks for
GLOB_CHARACTERS = 500
QUERY_CHARACTERS = 8 * 1024
CLOCK_SKEW = 5 * 60 * 1000
SHORT_ID = 12


def value_bytes(internal: bool) -> int:
    """The most that a value may hold. `internal` is for one under dent8's own predicates."""
    return FILE_BYTES if internal else VALUE_BYTES
