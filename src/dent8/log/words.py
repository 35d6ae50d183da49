"""The words by which text is indexed and searched, the same for every store.

A word is lower-case, and its only ASCII characters are letters and digits, so no store can take
one for query syntax.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from dent8.core.hidden import without_invisible

MAX_QUERY_WORDS = 32
_LONGEST_WORD = 64

_HAN = r"\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Thai, Lao, Myanmar, Khmer, kana, Hangul and Han: no space tells where their words end.
_UNSPACED = rf"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7a3{_HAN}]+)"
_LETTER = r"[^\x00-/:-@\[-`{-\x7f]"  # after folding, all that is not ASCII is part of a word
_DOTTED_NAME = rf"{_LETTER}+(?:(?:[-.]|_+){_LETTER}+)*"
_LANGUAGE = r"(?<![A-Za-z0-9])([A-Za-z])(\+\+|#(?![A-Za-z0-9]))"
_CAMEL_JOINT = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s(?![a-z]))[a-z])"
_SHORT_STEM = r"[^aeiouy]*[aeiouy][^aeiouwxy]"
_SYLLABLE = r"[aeiouy].|.[aeiouy]"
_SHORT_PLURALS = ("dbs", "ids", "ips", "prs", "uis", "vms")
_PLAIN_LATIN = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "æ": "ae", "œ": "oe", "\u0131": "i"}
_STOP_WORD_LIST = """
    a about an and any are as at be been but by can could did do does for from had has have how i
    if in into is it its me my of on or our please s should so t tell than that the their them then
    there these they this those to us was we were what when where which who whom whose why will
    with would you your
"""
_STOP_WORDS = frozenset(_STOP_WORD_LIST.split())


def index_words(text: str) -> list[str]:
    """Every word that should find the text, repeated as often as it occurs."""
    found: list[str] = []
    for piece in text.split() if text.isascii() else (text,):
        found += (_stems if len(piece) > _LONGEST_WORD else _familiar_stems)(piece)
    return found


def query_words(text: str) -> list[str]:
    """The distinct words to look for. A text matches if it has any of them."""
    return _telling_words(text)[:MAX_QUERY_WORDS]


def similarity(a: str, b: str) -> float:
    """From 0 to 1: above 0.7 when one text repeats the other, or a good half of it."""
    fewer, more = sorted((set(_telling_words(a)), set(_telling_words(b))), key=len)
    if not fewer:
        return float(a.split() == b.split())
    # Mostly the share of the shorter text that the longer one holds. The longer one weighs a
    # little, so that a word or two are not similar to every paragraph that has them.
    return 5 * len(fewer & more) / (4 * len(fewer) + len(more))


def _stems(text: str) -> tuple[str, ...]:
    return tuple(map(_stem, _words(text, single_han=True)))


_familiar_stems = lru_cache(maxsize=8192)(_stems)


def _telling_words(text: str) -> list[str]:
    words = dict.fromkeys(_words(text, single_han=False))
    telling = [word for word in words if word not in _STOP_WORDS]
    return list(dict.fromkeys(map(_stem, telling or words)))


def _words(text: str, single_han: bool) -> Iterator[str]:
    if text.isascii():
        yield from _spaced_words(text)
        return
    for position, piece in enumerate(re.split(_UNSPACED, _folded(text))):
        if position % 2 == 0:
            yield from _spaced_words(piece)
        elif len(piece) == 1:
            yield piece
        else:
            yield from (piece[start : start + 2] for start in range(len(piece) - 1))
            if single_han:
                yield from re.findall(f"[{_HAN}]", piece)


def _folded(text: str) -> str:
    """Keep only the case of ASCII letters, which shows the joints of an identifier."""
    # Normalising is quadratic in a run of accents, so it is given short stretches.
    text = re.sub(
        r"[\x00-\x7f]?[^\x00-\x7f]{1,128}",
        lambda match: unicodedata.normalize("NFKC", match[0]),
        without_invisible(text.replace("\u200b", " ")),
    )
    return text.translate({ord(char): _folded_character(char) for char in set(text)})


@lru_cache(maxsize=8192)
def _folded_character(char: str) -> str:
    if char.isascii():
        return char
    if unicodedata.category(char)[0] not in "LMN":
        return " "
    if "\u0300" <= char <= "\u036f":
        return ""
    if not unicodedata.name(char, "").startswith("LATIN"):
        return char.casefold()
    base = unicodedata.normalize("NFD", char)[0].casefold()
    plain = _PLAIN_LATIN.get(base, base)
    return plain.upper() if char.isupper() and plain.isascii() else plain


def _spaced_words(text: str) -> Iterator[str]:
    if "++" in text or "#" in text:
        text = re.sub(_LANGUAGE, _spelt_language, text)
    for name in re.findall(_DOTTED_NAME, text):
        if name.isalpha() and (name.islower() or name.istitle()):
            yield name.lower()
        elif name.isalnum() and name == name.lower():
            yield from dict.fromkeys(_numbered(name))
        else:
            yield from dict.fromkeys(_name_and_parts(name))


def _spelt_language(match: re.Match[str]) -> str:
    return match[1].lower() + ("sharp " if match[2] == "#" else "plusplus ")


def _name_and_parts(name: str) -> Iterator[str]:
    """`db.getUser_v2` gives dbgetuserv2, db, getuserv2, getuser, get, user and v2."""
    yield re.sub(r"[-._]", "", name).lower()
    for identifier in name.split("."):
        chunks = identifier.replace("-", " ").replace("_", " ").split()
        yield "".join(chunks).lower()
        for chunk in chunks:
            yield chunk.lower()
            for part in re.split(_CAMEL_JOINT, chunk):
                yield from _numbered(part)


def _numbered(part: str) -> tuple[str, ...]:
    """`oauth2` gives oauth too."""
    unnumbered = part.rstrip("0123456789")
    if len(unnumbered) > 2 and unnumbered.isalpha():
        return part.lower(), unnumbered.lower()
    return (part.lower(),)


def _stem(word: str) -> str:
    word = word[:_LONGEST_WORD]
    return _english_stem(word) if word.isascii() and word.isalpha() else word


@lru_cache(maxsize=8192)
def _english_stem(word: str) -> str:
    """Bring a word's plural, -ed and -ing forms together. The result need not be a word."""
    word = _without_tense(_without_plural(word))
    if len(word) > 3 and word.endswith("e") and not re.fullmatch(_SHORT_STEM, word[:-1]):
        word = _without_plural(word[:-1])  # so that "aliases" meets "alias"
    if len(word) > 2 and word.endswith("y") and word[-2] not in "aeiou":
        return word[:-1] + "i"
    return word


def _without_plural(word: str) -> str:
    is_plural = len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us"))
    return word[:-1] if is_plural or word in _SHORT_PLURALS else word


def _without_tense(word: str) -> str:
    stem = word.removesuffix("ing") if word.endswith("ing") else word.removesuffix("ed")
    if stem == word or word.endswith(("eed", "embed")) or not re.search(_SYLLABLE, stem):
        return word
    if len(stem) > 3 and stem[-1] == stem[-2] and stem[-1] in "bdgmnprt":
        return stem[:-1]
    return stem + "e" if re.fullmatch(_SHORT_STEM, stem) else _without_plural(stem)
