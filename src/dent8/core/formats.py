"""The log's formats, and what each of them holds.

Every write names its format in `v`, and is parsed and judged by that format's rules for ever. A
released format never changes, because a teammate's older dent8 must reach the same verdicts. So a
new kind of event, field or fixed word goes into the newest format, by one line in `ADDED`, and a
write in an earlier format that uses it is refused. A new field needs a default, which keeps it out
of the bytes of earlier writes. A rule that is stricter in a later format asks `write.v`.

A project has one format at a time: that of its newest trusted write. It starts in the format of
its founding, and only an owner's `project.upgraded` moves it on (`core/admission.py`).

Backups, the branch's files, receipts and the server's protocol carry entries of any format. Each
has a version of its own, beside its code.
"""

import re
from collections.abc import Iterator
from functools import cache

import msgspec
from msgspec import Struct

from dent8.core.errors import Code, Refused

FIRST = 1
LATEST = 2
KNOWN = range(FIRST, LATEST + 1)

# What each format holds beyond the one before it. A line is one of these:
#
#     "fact.erased"               a kind of event, with the fields that it had at first
#     "Policy.quorum"             a field that a type has gained
#     "Policy.guard=watch"        a word that a field has gained
#
# The fields and words of format 1 are listed in `tests/golden/format_1.txt`.
ADDED: dict[int, tuple[str, ...]] = {
    1: (
        "fact.asserted",
        "fact.reinforced",
        "fact.contradicted",
        "fact.superseded",
        "fact.expired",
        "fact.retracted",
        "fact.retrieved",
        "fact.used_in_decision",
        "fact.quarantined",
        "fact.erased",
        "review.dismissed",
        "review.alarmed",
        "project.founded",
        "project.policy_set",
        "project.recovered",
        "identity.granted",
        "identity.rotated",
        "identity.revoked",
    ),
    2: (
        "project.upgraded",
        "project.clock_set",
        "fact.scoped",
        "Asserted.scope",
        "Scope.always",
        "Scope.paths",
        "Scope.branches",
        "Scope.deny",
        "Scope.ask",
        "Scope.when",
        "Founded.personal",
        "review.kept",
        "review.restored",
        "Stamp.origin",
        "Policy.brief_notes=local",
        "Policy.origin_allow",
        "Policy.approvals",
        "Policy.approvals_subjects",
        "Policy.approvals_paths",
        "Write.request",
        "Request.approver",
        "Request.at",
        "Request.consents",
        "Request.standing",
        "Consent.signature",
        "Consent.source",
    ),
}

ORIGINS = "Stamp.origin"  # a format with this line has `local` notes

# How msgspec reports a field, and a kind or a word, that no type of this release has.
_UNKNOWN_FIELD = r"(?s)Object contains unknown field `(.*?)`"
_UNKNOWN_WORD = r"(?s)Invalid (?:enum )?value '(.*?)'"


@cache
def holds(version: int, name: str) -> bool:
    """Whether a format has a line of the table. An operation asks this before it uses one."""
    return any(name in ADDED[earlier] for earlier in range(FIRST, version + 1))


def check_known(version: int) -> None:
    if version > LATEST:
        raise upgrade_required(f"log format {version}")
    if version < FIRST:
        raise Refused(Code.INVALID_EVENT, f"There is no log format {version}.")


def check_holds(version: int, part: Struct, data: bytes) -> None:
    """Refuses a write, stamp or body that uses what came after its format. `data` is its bytes."""
    for later in range(version + 1, LATEST + 1):
        for name in ADDED[later]:
            # Every entry that is read comes this way, so look in the bytes before walking types.
            if _spelling(name) in data and name in _names_in(part):
                raise Refused(
                    Code.INVALID_EVENT,
                    f"{name} needs log format {later}, and this write is in format {version}. "
                    "An owner can move the project on with `dent8 upgrade`.",
                )


def check_not_later(version: int, error: msgspec.ValidationError) -> None:
    """Raises `upgrade-required` if bytes failed to parse for what a later release could write."""
    check_known(version)
    field = re.match(_UNKNOWN_FIELD, str(error))
    word = re.match(_UNKNOWN_WORD, str(error))
    if word and str(error).endswith("].kind`") and "$.events[" in str(error):
        raise upgrade_required(f"the event kind {word[1]!a:.60}")
    if version == FIRST:
        return  # no release adds to it, so anything else is damage
    if field:
        raise upgrade_required(f"the field {field[1]!a:.60}")
    if word:
        raise upgrade_required(f"the value {word[1]!a:.60}")


def upgrade_required(what: str) -> Refused:
    return Refused(Code.UPGRADE_REQUIRED, f"This dent8 does not know {what}. Upgrade dent8.")


@cache
def _spelling(name: str) -> bytes:
    """What canonical bytes must contain if they use a line of the table."""
    last_word = re.split("[.=]", name)[-1]
    return f'{last_word}"'.encode()


def _names_in(value: object, place: str = "") -> Iterator[str]:
    """Each kind, field and word that a value uses, as the table would name it."""
    if isinstance(value, str):
        yield f"{place}={value}"
    elif isinstance(value, tuple):
        for item in value:
            yield from _names_in(item, place)
    elif isinstance(value, Struct):
        yield str(value.__struct_config__.tag)
        for field in msgspec.structs.fields(value):
            inner = getattr(value, field.name)
            if inner != field.default:
                name = f"{type(value).__name__}.{field.name}"
                yield name
                yield from _names_in(inner, name)
