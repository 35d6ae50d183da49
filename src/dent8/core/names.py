"""Subjects, predicates and sources, normalised so that names that look alike are one name."""

import re
import unicodedata
from functools import lru_cache

from dent8.core.errors import Refused, invalid
from dent8.core.hidden import INVISIBLE, JOINERS, takes_joiners
from dent8.core.quoting import quoted

MAX_NAME = 256
# Unicode normalisation is quadratic in a run of accents, so far longer text is refused unread.
_MAX_TYPED = 8 * MAX_NAME
_ASCII_SEPARATORS = r"[-_ ]+"
_SEPARATORS = r"[-_ \u1680\u2010-\u2015\u2212]+"
_BRAILLE_BLANK = "\u2800"
_UNFIT_CATEGORIES = {
    "Cc": "a control character",
    "Cf": "an invisible character",
    "Cs": "invalid Unicode",
    "Zl": "a line separator",
    "Zp": "a line separator",
}


@lru_cache(maxsize=256)
def normal_subject(text: str) -> str:
    """`kind:key`, split at the first colon."""
    kind, _, key = _halves(normal_name(text, "subject"), "_")
    if not kind or not key:
        raise invalid(f"The subject {quoted(text)} is not kind:key. Write it like repo:shop.")
    return f"{kind}:{key}"


@lru_cache(maxsize=256)
def normal_predicate(text: str) -> str:
    return normal_name(text, "predicate")


@lru_cache(maxsize=256)
def normal_source(text: str) -> str:
    """`kind:name` or a bare name, with hyphens where the other names have underscores."""
    kind, colon, name = _halves(normal_name(text, "source").replace("_", "-"), "-")
    if colon and not (kind and name):
        raise invalid(f"The source {quoted(text)} has a blank half. Write it like user:ada.")
    return kind + colon + name


def normal_name(text: str, what: str) -> str:
    """The rule that all names share. `what` names the field in a refusal."""
    if len(text) > _MAX_TYPED:
        raise _too_long(what)
    if text.isascii() and text.isprintable():
        name = re.sub(_ASCII_SEPARATORS, "_", text.lower())
    else:
        name = re.sub(_SEPARATORS, "_", _folded(_seen_characters(text, what)))
        _check_scripts(name, text, what)
    name = name.strip("_")
    if not name:
        raise invalid(f"The {what} is blank. Give it a name with a letter or digit in it.")
    if len(name) > MAX_NAME:
        raise _too_long(what)
    return name


def _halves(name: str, separator: str) -> tuple[str, str, str]:
    kind, colon, key = name.partition(":")
    return kind.rstrip(separator), colon, key.lstrip(separator)


def _too_long(what: str) -> Refused:
    return invalid(f"The {what} is longer than {MAX_NAME} characters. Use a shorter name.")


def _seen_characters(text: str, what: str) -> str:
    """Drop the joiners of Persian and Indic spelling, and refuse all else that does not show."""
    kept: list[str] = []
    for position, char in enumerate(text):
        neighbours = [*kept[-1:], *text[position + 1 : position + 2]]
        if char in JOINERS and any(map(takes_joiners, neighbours)):
            continue
        if fault := _fault(char):
            raise invalid(
                f"The {what} {quoted(text)} holds {fault} (U+{ord(char):04X}). "
                "Type the name again without it."
            )
        kept.append(char)
    return "".join(kept)


def _fault(char: str) -> str | None:
    if ord(char) & 0xFFFE == 0xFFFE or "\ufdd0" <= char <= "\ufdef":
        return "a Unicode noncharacter"
    if char == _BRAILLE_BLANK or re.match(f"[{INVISIBLE}]", char):
        return "an invisible character"
    return _UNFIT_CATEGORIES.get(unicodedata.category(char))


def _folded(text: str) -> str:
    # Folding case can undo normalisation and the reverse, so both run until nothing changes.
    # A Turkish dotted capital folds to an i with a second dot, which looks like a plain one.
    while True:
        folded = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
        folded = unicodedata.normalize("NFKC", folded)
        if folded == text:
            return text
        text = folded


def _check_scripts(name: str, typed: str, what: str) -> None:
    scripts: set[str] = set()
    for char in name:
        category = unicodedata.category(char)[0]
        if category == "L":
            scripts.add(unicodedata.name(char, "").partition(" ")[0])
        elif category not in "MN":
            scripts.clear()
        if "LATIN" in scripts and (others := scripts & {"CYRILLIC", "GREEK"}):
            raise invalid(
                f"The {what} {quoted(typed)} mixes Latin and {min(others).title()} letters in one "
                "word, so it could pass for another name. Use one script in each word."
            )
