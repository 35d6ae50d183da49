"""The form of a stored name, as the fold checks it.

A log must fold the same on every Python, and each Python has its own Unicode tables. So this rule
reads none of them. It says how ASCII is spelt in a name, and bars a fixed list of characters that
do not show. Any other character passes.

`core/names.py` has the stricter rule that makes look-alikes one name. A write must meet that one
too, but only once, when it is appended. Never make the rule here stricter: stored logs rely on it.
"""

import re
from functools import lru_cache

MAX_NAME = 256

# Unicode's default-ignorable code points, and the format characters that draw nothing.
INVISIBLE = (
    r"\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U00013430-\U0001343f"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
# Controls, line separators, the blank of Braille, and halves of UTF-16 pairs.
_UNSEEN = rf"[\x80-\x9f\u2028\u2029\u2800\ud800-\udfff{INVISIBLE}]"
# Controls, the space, capitals and both separators.
_UNFIT_ASCII = re.compile(r"[\x00-\x20\x7fA-Z_-]")


@lru_cache(maxsize=256)
def is_predicate(name: str) -> bool:
    """Such as `test_command`."""
    return len(name) <= MAX_NAME and _is_words(name, "_")


def is_subject(name: str) -> bool:
    """Such as `repo:my_shop`."""
    kind, _, key = name.partition(":")
    return len(name) <= MAX_NAME and _is_words(kind, "_") and _is_words(key, "_")


def is_kind(name: str) -> bool:
    """What a subject has before its first colon."""
    return ":" not in name and is_predicate(name)


@lru_cache(maxsize=256)
def is_source(name: str) -> bool:
    """Such as `agent:claude-code`, or `ada`."""
    halves = name.split(":", maxsplit=1)
    return len(name) <= MAX_NAME and all(_is_words(half, "-") for half in halves)


def is_scope(patterns: tuple[str, ...]) -> bool:
    """Subjects in order, each once. A `*` can only end one."""
    if list(patterns) != sorted(set(patterns)):
        return False
    return all(is_subject(pattern) and "*" not in pattern[:-1] for pattern in patterns)


def _is_words(text: str, separator: str) -> bool:
    """Whether it is one word or more, with a single separator between each two."""
    if not text.isascii() and re.search(_UNSEEN, text):
        return False
    words = text.split(separator)
    return all(words) and not _UNFIT_ASCII.search("".join(words))
