"""The words by which text is indexed and searched, the same for every store and every Python.

A text becomes words in four steps:

1. It is folded: Latin letters lose their accents, other letters their case, and symbols go.
2. It is cut at spaces and punctuation. A script with no spaces is cut into overlapping pairs.
3. A name from code gives its parts as well as the whole: `getUser` gives getuser, get and user.
4. An English word is cut down to its stem.

A word's only ASCII characters are lower-case letters and digits, so no store can take one for query
syntax. Words are stored in the search index, so a change to any step must raise `ROWS_VERSION`.
Only `core/unicode14.py` is asked about other characters: `lower` and `isalpha` vary with Python.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from dent8.core import unicode14
from dent8.core.hidden import without_invisible
from dent8.core.topics import STOP_WORDS
from dent8.log.stems import english_stem

MAX_QUERY_WORDS = 32
_LONGEST_WORD = 64

_HAN = r"\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Thai, Lao, Myanmar, Khmer, kana, Hangul and Han: no space tells where their words end.
_UNSPACED = rf"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7a3{_HAN}]+)"
_LETTER = r"[^\x00-/:-@\[-`{-\x7f]"  # after folding, all that is not ASCII is part of a word
_DOTTED_NAME = rf"{_LETTER}+(?:(?:[-.]|_+){_LETTER}+)*"
# C++, C# and F#.
_LANGUAGE = r"(?<![A-Za-z0-9])([A-Za-z])(\+\+|#(?![A-Za-z0-9]))"
# Where getUser and HTTPServer divide, and URLs does not.
_CAMEL_JOINT = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s(?![a-z]))[a-z])"
_SIGN_OF_CODE = r"[0-9_]|\w\w\.\w|[a-z][A-Z]|^[A-Z]{4,}$|-.*-"
_PLAIN_WORD = r"([A-Z]?[a-z]+)[0-9]*"
_SHORTEST_UNNUMBERED = 3
_NUMBERED = rf"([^0-9]{{{_SHORTEST_UNNUMBERED},}})[0-9]+"
# Normalising is quadratic in a run of accents, so it is given short stretches.
_SHORT_STRETCH = r"[\x00-\x7f]?[^\x00-\x7f]{1,128}"
# Letters that have no accent to take off.
_PLAIN_LATIN = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "æ": "ae", "œ": "oe", "\u0131": "i"}


def index_words(text: str) -> list[str]:
    """Every word that should find the text, repeated as often as it occurs."""
    if not text.isascii():
        return list(map(_stem, _words(text, single_han=True)))
    found: list[str] = []
    for name in _names(text):
        if name.isdigit():
            found.append(name[:_LONGEST_WORD])  # most are seen once, and would crowd the cache
        elif len(name) <= _LONGEST_WORD:
            found += _cached_stems_of_name(name)
        else:
            found += _stems_of_name(name)
    return found


def query_words(text: str) -> list[str]:
    """The distinct words to look for. A text matches if it has any of them."""
    return _telling_words(text)[:MAX_QUERY_WORDS]


def identifiers(text: str) -> list[str]:
    """The names from code in a query, as the index has them whole: getUser, db.py, svc-41."""
    names = re.findall(_DOTTED_NAME, text if text.isascii() else _folded(text))
    wholes = (index_words(name)[:1] for name in names if re.search(_SIGN_OF_CODE, name))
    found = (word for whole in wholes for word in whole if len(word) > 2)
    return list(dict.fromkeys(found))[:MAX_QUERY_WORDS]


def similarity(a: str, b: str) -> float:
    """From 0 to 1: above 0.7 when one text repeats the other, or a good half of it."""
    fewer, more = sorted((set(_telling_words(a)), set(_telling_words(b))), key=len)
    if not fewer:
        return float(a.split() == b.split())
    # Mostly the share of the shorter text that the longer one holds. The longer one weighs a
    # little, so that a word or two are not similar to every paragraph that has them.
    return 5 * len(fewer & more) / (4 * len(fewer) + len(more))


def _stems_of_name(name: str) -> tuple[str, ...]:
    return tuple(map(_stem, _words_of_name(name)))


_cached_stems_of_name = lru_cache(maxsize=8192)(_stems_of_name)


def _telling_words(text: str) -> list[str]:
    """The distinct stems, without words such as "the", unless the text has no others."""
    words = dict.fromkeys(_words(text, single_han=False))
    telling = [word for word in words if word not in STOP_WORDS]
    return list(dict.fromkeys(map(_stem, telling or words)))


def _words(text: str, single_han: bool) -> Iterator[str]:
    if text.isascii():
        yield from _spaced_words(text)
        return
    # The pattern has a group, so the split gives spaced and unspaced pieces in turn.
    for position, piece in enumerate(re.split(_UNSPACED, _folded(text))):
        if position % 2 == 0:
            yield from _spaced_words(piece)
        else:
            yield from _unspaced_words(piece, single_han)


def _folded(text: str) -> str:
    """Keeps only the case of ASCII letters, which shows the joints of an identifier."""
    text = without_invisible(text.replace("\u200b", " "))
    text = re.sub(_SHORT_STRETCH, lambda match: unicode14.normalize("NFKC", match[0]), text)
    # What Unicode 14 lacks may be letters or emoji. As a word of its own, it spoils no other.
    text = " ".join(unicode14.stretches(text))
    return text.translate({ord(char): _folded_character(char) for char in set(text)})


@lru_cache(maxsize=8192)
def _folded_character(char: str) -> str:
    if char.isascii() or unicode14.is_opaque(char):
        return char
    category = unicode14.category(char)
    if category[0] not in "LMN":  # no letter, mark or number
        return " "
    if "\u0300" <= char <= "\u036f":  # an accent
        return ""
    if unicode14.script(char) != "Latin":
        return unicode14.casefold(char)
    unaccented = unicode14.casefold(unicode14.normalize("NFD", char)[0])
    plain = _PLAIN_LATIN.get(unaccented, unaccented)
    if category == "Lu" and plain.isascii():
        return plain.upper()
    return plain


def _unspaced_words(piece: str, single_han: bool) -> Iterator[str]:
    """An index also takes each Han character alone, since one can be a whole query."""
    if len(piece) == 1:
        yield piece
        return
    for start in range(len(piece) - 1):
        yield piece[start : start + 2]
    if single_han:
        yield from re.findall(f"[{_HAN}]", piece)


def _spaced_words(text: str) -> Iterator[str]:
    for name in _names(text):
        yield from _words_of_name(name)


def _names(text: str) -> list[str]:
    if "++" in text or "#" in text:
        text = re.sub(_LANGUAGE, _spelt_language, text)
    return re.findall(_DOTTED_NAME, text)


def _words_of_name(name: str) -> Iterable[str]:
    """A plain word needs no cutting up, and at most the number at its end is taken off."""
    plain = re.fullmatch(_PLAIN_WORD, name)
    if plain is None:
        return dict.fromkeys(map(_lower_ascii, _name_and_parts(name)))
    letters = plain[1]
    if letters != name and len(letters) >= _SHORTEST_UNNUMBERED:
        return name.lower(), letters.lower()
    return (name.lower(),)


def _spelt_language(match: re.Match[str]) -> str:
    letter, sign = match.groups()
    if sign == "#":
        return f"{letter.lower()}sharp "
    return f"{letter.lower()}plusplus "


def _name_and_parts(name: str) -> Iterator[str]:
    """`db.getUser_v2` gives dbgetUserv2, db, getUserv2, getUser, get, User and v2, some twice."""
    yield re.sub(r"[-._]", "", name)
    for identifier in name.split("."):
        chunks = re.split(r"[-_]+", identifier)
        yield "".join(chunks)
        for chunk in chunks:
            yield chunk
            for part in re.split(_CAMEL_JOINT, chunk):
                yield part
                numbered = re.fullmatch(_NUMBERED, part)
                if numbered:
                    yield numbered[1]  # `oauth2` gives oauth too


def _lower_ascii(word: str) -> str:
    return word.encode().lower().decode()


def _stem(word: str) -> str:
    word = word[:_LONGEST_WORD]
    if word.isascii() and word.isalpha():
        return english_stem(word)
    return word
