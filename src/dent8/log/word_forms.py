"""Which other words of the index a query's word should find, beside its own stem.

There are two kinds. A longer word that begins with it: `auth` finds "Authentication". And another
form of it in a language that changes endings: "миграции" finds "миграцию", and "Datenbanken" finds
"Datenbank". No language is named or detected, and nothing is stored: two words are forms of one if
they differ only near the end. English has its stemmer, so that rule is not used on English text.
"""

import re
from collections.abc import Sequence

from dent8.store.protocol import ANY_ENDING

_SHORTEST_PREFIX = 4
_SHORTEST_ROOT = 3
_SURE_ROOT = 5  # letters in common, after which an ending may start with any letter
_LONGEST_ENDING = 3  # of the shorter word. The other may have several in a row, as in Turkish.
_VOWELS = "aeiouy\u0430\u0435\u0438\u043e\u0443\u044b\u044c\u044d\u044e\u044f\u0451\u0456\u0457"
# Common in English, and no word of the languages that the rule is for.
_ENGLISH = re.compile(
    r"(?ai)\b(?:the|and|use|uses|with|for|never|always|of|is|are|not|must|should|that|this|from"
    r"|when|before|after|how|what|which|where|why|does|it|only|run|runs)\b"
)


def is_english(text: str) -> bool:
    return _ENGLISH.search(text) is not None


def beginnings(words: Sequence[str], english: bool) -> list[str]:
    """What to ask a store for, so that it gives every word that `is_form_of` may accept."""
    found: dict[str, None] = {}
    for word in filter(_is_letters, words):
        if not english and len(word) > _SHORTEST_ROOT:
            found[word[: max(_SHORTEST_ROOT, min(len(word) // 2, _SURE_ROOT))]] = None
        elif len(word) >= _SHORTEST_PREFIX:
            found[word] = None
    return [root + ANY_ENDING for root in found if not any(_extends(root, x) for x in found)]


def is_form_of(asked: str, word: str, english: bool) -> bool:
    """`english` says that the query or the word's text is."""
    if not word.startswith(asked[:_SHORTEST_ROOT]) or not _is_letters(asked):
        return False
    if len(asked) >= _SHORTEST_PREFIX and word.startswith(asked):
        return True
    if english or not _is_letters(word):
        return False
    pairs = enumerate(zip(asked, word, strict=False))
    root = next((at for at, (a, b) in pairs if a != b), min(len(asked), len(word)))
    ending = min(asked, word, key=len)[root:]
    if root >= _SURE_ROOT:
        return len(ending) <= _LONGEST_ENDING
    if not ending:
        return root >= _SHORTEST_PREFIX and 2 * root >= len(asked) - 1
    other_ending = max(word, asked, key=len)[root:]
    are_short = len(ending) < _LONGEST_ENDING and len(other_ending) <= _LONGEST_ENDING
    return root >= _SHORTEST_ROOT and are_short and ending[0] in _VOWELS


def _extends(longer: str, shorter: str) -> bool:
    return longer != shorter and longer.startswith(shorter)


def _is_letters(word: str) -> bool:
    return not any(map(str.isdigit, word))
