"""The normal form of subjects, predicates and sources, in which look-alikes are one name.

`Test Command`, `test-command` and the same in full-width letters all become `test_command`:

1. A character that does not show is refused. The joiners of Persian and Indic spelling are dropped.
2. The text is put in NFKC, and its case is folded.
3. Each run of spaces, hyphens and underscores becomes one separator, with none at either end.
4. A word that mixes Latin with Cyrillic or Greek is refused.

Doors put what a user types in this form, and `check_normal` holds each new write to it. The form is
the same on every Python, since it asks `core/unicode14.py`. The fold does not use it: a name that
is already stored need only pass `core/name_form.py`.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from dent8.core import events as ev
from dent8.core import unicode14
from dent8.core.errors import NOT_NORMAL, Code, Refusal, Refused, invalid
from dent8.core.hidden import JOINERS, takes_joiners
from dent8.core.name_form import INVISIBLE, MAX_NAME
from dent8.core.policy import Rule
from dent8.core.quoting import quoted

# Unicode normalisation is quadratic in a run of accents, so far longer text is refused unread.
_MAX_TYPED = 8 * MAX_NAME
_ASCII_SEPARATORS = re.compile(r"[-_ ]+")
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


def normal_scope(patterns: Iterable[str]) -> tuple[str, ...]:
    """Subjects, and prefixes that end in `*`. A bare `*` gives the empty scope, which holds all."""
    patterns = list(patterns)
    subjects = {normal_subject(pattern) for pattern in patterns if pattern.strip() != "*"}
    if any("*" in subject[:-1] for subject in subjects):
        raise invalid("A scope is a subject, or a prefix that ends in `*`, such as repo:*.")
    if any(pattern.strip() == "*" for pattern in patterns):
        return ()
    return tuple(sorted(subjects))


def normal_name(text: str, what: str) -> str:
    """The rule that all names share. `what` names the field in a refusal."""
    if len(text) > _MAX_TYPED:
        raise _too_long(what)
    if text.isascii() and text.isprintable():
        name = _ASCII_SEPARATORS.sub("_", text.lower())
    else:
        name = re.sub(_SEPARATORS, "_", _folded(_seen_characters(text, what)))
        _check_scripts(name, text, what)
    name = name.strip("_")
    if not name:
        raise invalid(f"The {what} is blank. Give it a name with a letter or digit in it.")
    if len(name) > MAX_NAME:
        raise _too_long(what)
    return name


def check_normal(write: ev.Write) -> Refusal | None:
    """Every name that the write brings into the log is in its normal form already."""
    try:
        normal = write.source == normal_source(write.source)
        normal = normal and all(map(_has_normal_names, write.events))
    except Refused as error:
        return Refusal(Code.INVALID_EVENT, error.message)
    if not normal:
        return NOT_NORMAL
    return None


def _has_normal_names(event: ev.Event) -> bool:
    if isinstance(event, ev.Asserted):
        slot = normal_subject(event.subject), normal_predicate(event.predicate)
        return (event.subject, event.predicate) == slot
    if isinstance(event, ev.Granted):
        terms = normal_source(event.source), normal_scope(event.scope)
        return (event.source, event.scope) == terms
    if isinstance(event, ev.PolicySet):
        return all(map(_is_normal_rule, event.policy.rules))
    return True


def _is_normal_rule(rule: Rule) -> bool:
    if rule.predicate != normal_predicate(rule.predicate):
        return False
    if rule.kind is None:
        return True
    kind, _, _ = normal_subject(f"{rule.kind}:any").partition(":")
    return rule.kind == kind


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
        fault = _fault(char)
        if fault:
            raise invalid(
                f"The {what} {quoted(text)} holds {fault} (U+{ord(char):04X}). "
                "Type the name again without it."
            )
        kept.append(char)
    return "".join(kept)


def _fault(char: str) -> str | None:
    ends_a_plane = ord(char) & 0xFFFE == 0xFFFE
    if ends_a_plane or "\ufdd0" <= char <= "\ufdef":
        return "a Unicode noncharacter"
    if char == _BRAILLE_BLANK or re.match(f"[{INVISIBLE}]", char):
        return "an invisible character"
    return _UNFIT_CATEGORIES.get(unicode14.category(char))


def _folded(text: str) -> str:
    # Folding case can undo normalisation and the reverse, so both run until nothing changes.
    while True:
        folded = unicode14.casefold(unicode14.normalize("NFKC", text))
        # A Turkish dotted capital folds to an i with a second dot, which looks like a plain one.
        folded = unicode14.normalize("NFKC", folded.replace("i\u0307", "i"))
        if folded == text:
            return text
        text = folded


def _check_scripts(name: str, typed: str, what: str) -> None:
    in_this_word: set[str | None] = set()
    for char in name:
        category = unicode14.category(char)[0]
        if category == "L":
            in_this_word.add(unicode14.script(char))
        elif category not in "MN":  # a word goes on through marks and numbers
            in_this_word.clear()
        for other in ("Cyrillic", "Greek"):
            if "Latin" in in_this_word and other in in_this_word:
                raise invalid(
                    f"The {what} {quoted(typed)} mixes Latin and {other} letters in one word, "
                    "so it could pass for another name. Use one script in each word."
                )
