"""An item's namespace and key as a slot, and back.

LangGraph's names are exact, while dent8's fold case, `-`, `_` and space. So what would be folded is
percent-encoded: `("users", "Ada")` and `"tone"` are the slot `langgraph:users.%41da tone`.
Subjects of any other kind are people's too, so there a name is folded as theirs are.
"""

import re
from contextlib import suppress
from urllib.parse import unquote

from dent8.core.content import check_secret
from dent8.core.errors import Refused, invalid
from dent8.core.events import OWN_PREDICATES
from dent8.core.fact import MEMO_PREDICATES
from dent8.core.name_form import MAX_NAME
from dent8.core.names import normal_name

Namespace = tuple[str, ...]

OWN_KIND = "langgraph"
_EMPTY = "%"
_FOLDED = r"[\x00-\x20\x7fA-Z%:\-]|^_|_$|(?<=_)_"
_FOLDED_OR_NOT_ASCII = _FOLDED + r"|[^\x00-\x7f]"


def subject_of(kind: str, namespace: Namespace) -> str:
    return f"{kind}:" + ".".join(_name(kind, label, dots=True) for label in namespace)


def predicate_of(kind: str, key: str) -> str:
    name = _name(kind, key)
    reserved = name.startswith((OWN_PREDICATES, MEMO_PREDICATES))
    return _name(kind, key, dots=True) if reserved else name


def namespace_of(subject: str) -> Namespace | None:
    """None for any other spelling than ours, or a second slot could pose as a trusted item."""
    kind, _, path = subject.partition(":")
    namespace = tuple(_text(kind, name) for name in path.split("."))
    with suppress(Refused):  # a label that is only an underscore
        return namespace if all(namespace) and subject_of(kind, namespace) == subject else None
    return None


def key_of(kind: str, predicate: str) -> str | None:
    key = "" if (kind, predicate) == (OWN_KIND, _EMPTY) else _text(kind, predicate)
    return key if predicate_of(kind, key) == predicate else None


def slot_of(kind: str, namespace: Namespace, key: str) -> tuple[str, str]:
    return subject_of(kind, namespace), predicate_of(kind, key)


def as_listed(kind: str, namespace: Namespace) -> Namespace:
    return namespace if kind == OWN_KIND else tuple(_name(kind, label) for label in namespace)


def writable_slot(kind: str, namespace: Namespace, key: str) -> tuple[str, str]:
    # Checked as given: once encoded, a secret no longer looks like one, and names are permanent.
    if refusal := next(filter(None, map(check_secret, (*namespace, key))), None):
        raise Refused.of(refusal)
    slot = slot_of(kind, namespace, key)
    for what, name in zip(("namespace", "key"), slot, strict=True):
        if len(name) > MAX_NAME:
            raise invalid(
                f"The {what} takes {len(name):,} characters as a name; the limit is {MAX_NAME}. "
                "A capital, hyphen or space is percent-encoded, and with a capital of another "
                "script, all its letters are. Use a shorter one, or its hash."
            )
    return slot


def _name(kind: str, text: str, dots: bool = False) -> str:
    """With `dots`, those are encoded too."""
    if kind == OWN_KIND:
        return _escaped(text, r"|\." if dots else "")
    name = normal_name(text, "name")
    return name.replace(".", "%2e") if dots else name


def _text(kind: str, name: str) -> str:
    return unquote(name) if kind == OWN_KIND else name


def _escaped(text: str, also: str) -> str:
    """Text in other scripts stays readable, unless the rules for names would change it."""
    name = re.sub(_FOLDED + also, _percent, text) or _EMPTY
    if name.isascii():
        return name
    with suppress(Refused):
        if normal_name(name, "name") == name:
            return name
    return re.sub(_FOLDED_OR_NOT_ASCII + also, _percent, text)


def _percent(match: re.Match[str]) -> str:
    try:
        return "%" + match[0].encode().hex("%")
    except UnicodeEncodeError:
        raise invalid("A namespace or key is not valid Unicode. Give it as UTF-8.") from None
