"""Authority is proved, never claimed: what a write must show before any fact is looked at."""

from collections.abc import Callable

from dent8.core import events as ev
from dent8.core.authority import UNSIGNED_PATHS, Authority
from dent8.core.clock import check_date
from dent8.core.custody import true_path
from dent8.core.entry import Message, Stamp
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.fact import Origin
from dent8.core.governance import grant_of
from dent8.core.grants import Grant
from dent8.core.names import normal_predicate, normal_source, normal_subject
from dent8.core.state import State
from dent8.proof.canonical import WRITE_TAG, frame
from dent8.proof.signatures import BadKey, BadSignature, check_signature

SignatureCheck = Callable[[str, bytes, str], None]


def admit(
    state: State, message: Message, stamp: Stamp, check: SignatureCheck = check_signature
) -> Origin | Refusal:
    write = message.write
    # 1. It belongs to this project and, if trusted, to the end of its chain.
    # 2. Its events are ones that a write of its sort may carry, under normal names.
    if refusal := _check_place(state, write) or _check_shape(message) or _check_names(write):
        return refusal
    grant = state.grant(write.source) if write.project else _founder(write)
    # 3. With no signature it is a note, and cannot borrow an enrolled name.
    if message.signature is None:
        return _check_unsigned(write, grant, stamp) or origin_of(state, message, stamp, None)
    # 4. Its source holds a grant that is in force and reaches this far.
    if grant is None:
        return Refusal(Code.IDENTITY_REJECTED, f"{write.source} is not enrolled in this project.")
    origin = origin_of(state, message, stamp, grant)
    if refusal := check_grant(grant, origin.authority, origin.at):
        return refusal
    if grant.role is ev.Role.RECOVERY and not all(
        isinstance(event, ev.Granted | ev.Rotated | ev.Revoked | ev.Recovered)
        for event in write.events
    ):
        return Refusal(Code.IDENTITY_REJECTED, "The recovery key only grants and revokes.")
    # 5. The grant's key signed these very bytes.
    try:
        check(grant.key, frame(WRITE_TAG, message.data), message.signature)
    except (BadKey, BadSignature) as error:
        return Refusal(Code.IDENTITY_REJECTED, f"The signature of {write.source} fails: {error}")
    return origin


def origin_of(state: State, message: Message, stamp: Stamp, grant: Grant | None) -> Origin:
    """A trusted write takes nothing from its stamp but the position, which only finds its body."""
    write, head = message.write, state.head
    return Origin(
        write.source,
        write.authority,
        write.at if write.in_trusted_chain else stamp.recorded_at,
        stamp.position,
        true_path(write.path, grant.paths) if grant else stamp.path,
        signed=message.signature is not None,
        seq=(head.seq + 1 if head else 0) if write.in_trusted_chain else None,
        scope=grant.scope if grant else (),
    )


def check_grant(grant: Grant, authority: Authority, at: int) -> Refusal | None:
    if not grant.active(at):
        ended = "was revoked" if grant.revoked else "has expired"
        message = f"The grant of {grant.source} {ended}. An owner can issue a new one."
        return Refusal(Code.IDENTITY_REJECTED, message)
    if authority > grant.ceiling:
        message = f"The grant of {grant.source} goes up to {grant.ceiling}, not {authority}."
        return Refusal(Code.AUTHORITY_CEILING, message)
    return None


def needs_signature(what: str) -> Refusal:
    return Refusal(
        Code.UNAUTHENTICATED_WRITE,
        f"{what} needs a signature. A person can run this at their terminal, or with --key.",
    )


def _founder(write: ev.Write) -> Grant | None:
    """The first write vouches for itself; the pin, which holds its id, vouches for it."""
    grants = (grant_of(e, write.source, 0) for e in write.events if isinstance(e, ev.Granted))
    return next((g for g in grants if g.source == write.source and g.role is ev.Role.OWNER), None)


def _check_place(state: State, write: ev.Write) -> Refusal | None:
    head = state.head
    if head is None:
        founds = not (write.project or write.prev) and isinstance(write.events[0], ev.Founded)
        return None if founds else Refusal(Code.INVALID_EVENT, "A log starts with its founding.")
    if write.project != head.project:
        return Refusal(Code.INVALID_EVENT, "The write was made for another project.")
    if write.in_trusted_chain and write.prev != head.id:
        return Refusal(Code.WRITE_CONFLICT, "Another trusted write came first. Sign again.")
    if write.in_trusted_chain:
        return check_date(write, head.at)
    return None


def _check_shape(message: Message) -> Refusal | None:
    write = message.write
    trusted = write.authority.trusted
    if trusted and message.signature is None:
        return needs_signature(f"A write at {write.authority}")
    allowed: tuple[type, ...]
    if write.proposed:
        allowed = () if write.in_trusted_chain else (ev.Asserted, ev.Expired, ev.Retracted)
    elif write.in_trusted_chain:
        allowed = _CHAINED if trusted else ()
    else:
        allowed = _SETTLING if trusted else _LOW
    for event in write.events:
        if not isinstance(event, allowed):
            if not trusted and isinstance(event, _CHAINED) and not write.proposed:
                return Refusal(Code.AUTHORITY_CEILING, f"{ev.kind_of(event)} needs more than low.")
            return Refusal(Code.INVALID_EVENT, f"Such a write cannot hold {ev.kind_of(event)}.")
        if message.signature is None and isinstance(event, ev.Erased):
            return needs_signature("Erasing")
    return None


_CHAINED = (*ev.Statement.__args__, *ev.Ruling.__args__, *ev.Governance.__args__)
_SETTLING = (*ev.Closing.__args__, *ev.Ruling.__args__)
_LOW = (*ev.Statement.__args__, *ev.Audit.__args__, ev.Erased, ev.Alarmed)


def _check_names(write: ev.Write) -> Refusal | None:
    try:
        normal = write.source == normal_source(write.source) and all(
            (event.subject, event.predicate)
            == (normal_subject(event.subject), normal_predicate(event.predicate))
            for event in write.events
            if isinstance(event, ev.Asserted)
        )
    except Refused as error:
        return Refusal(Code.INVALID_EVENT, error.message)
    return None if normal else Refusal(Code.INVALID_EVENT, "A name is not in its normal form.")


def _check_unsigned(write: ev.Write, grant: Grant | None, stamp: Stamp) -> Refusal | None:
    if grant is not None:
        return needs_signature(f"Writing as {write.source}, an enrolled source,")
    if stamp.path not in UNSIGNED_PATHS:
        return Refusal(Code.INVALID_EVENT, f"Only a grant gives the path {stamp.path}.")
    if not write.proposed and any(map(ev.is_internal, write.events)):
        return needs_signature(f"A predicate that starts with {ev.OWN_PREDICATES}")
    return None
