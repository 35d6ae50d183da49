"""What a write outside the trusted chain must show: a note, a proposal, or a verdict on those.

Such a write takes its time and its origin from what the log stamped on it, and with no grant its
write path too.
"""

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.admission import check_form, needs_signature, signers_grant
from dent8.core.authority import UNSIGNED_PATHS
from dent8.core.custody import true_path
from dent8.core.entry import Stamp
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Origin
from dent8.core.notes.state import Notes
from dent8.core.origins import NoteOrigin, worst
from dent8.core.state import TrustedState


def admit_note(notes: Notes, write: ev.Write, signed: bool, stamp: Stamp) -> Origin | Refusal:
    origin = _admit(notes.trusted, write, signed, stamp)
    if isinstance(origin, Refusal):
        return origin
    return replace(origin, had_read=_with_basis(notes, write, stamp.had_read))


def _with_basis(notes: Notes, write: ev.Write, had_read: NoteOrigin) -> NoteOrigin:
    """A write is no better than the notes that it rests on."""
    origins = [had_read]
    for event in write.events:
        for parent in map(notes.own, event.basis if isinstance(event, ev.Asserted) else ()):
            if parent and not parent.kept:
                origins.append(parent.origin.had_read)
    return worst(origins)


def _admit(state: TrustedState, write: ev.Write, signed: bool, stamp: Stamp) -> Origin | Refusal:
    refusal = check_form(state, write, signed)
    if refusal:
        return refusal
    when = stamp.recorded_at
    where = stamp.position
    if not signed:
        refusal = _check_unsigned(state, write, stamp)
        if refusal:
            return refusal
        return Origin(write.source, write.authority, when, where, stamp.path)
    grant = signers_grant(state, write, when)
    if isinstance(grant, Refusal):
        return grant
    path = true_path(write.path, grant.paths)
    return Origin(write.source, write.authority, when, where, path, signed=True, scope=grant.scope)


def _check_unsigned(state: TrustedState, write: ev.Write, stamp: Stamp) -> Refusal | None:
    if state.grant(write.source):
        return needs_signature(f"Writing as {write.source}, an enrolled source,")
    if stamp.path not in UNSIGNED_PATHS:
        return Refusal(Code.INVALID_EVENT, f"Only a grant gives the path {stamp.path}.")
    if not write.proposed and any(map(ev.is_internal, write.events)):
        return needs_signature(f"A predicate that starts with {ev.OWN_PREDICATES}")
    return None
