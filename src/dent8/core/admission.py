"""Authority is proved, never claimed: what a write must show before any fact is looked at.

`admit_trusted` is the whole test for a link of the trusted chain, but for its signature, which
`check_signed` tests. They are apart so that a write can be tried out before anyone signs it. Both
look only at the signed bytes and at trusted state. `core/notes/admission.py` has the test for all
other writes.
"""

from dent8.core import approvals
from dent8.core import events as ev
from dent8.core.authority import Authority
from dent8.core.clock import check_date
from dent8.core.custody import true_path
from dent8.core.entry import Message
from dent8.core.errors import NOT_NORMAL, Code, Refusal
from dent8.core.fact import Origin
from dent8.core.governance import grant_of
from dent8.core.grants import Grant
from dent8.core.name_form import is_predicate, is_source, is_subject
from dent8.core.scope import EVERYWHERE, check_parts
from dent8.core.state import Table, TrustedState
from dent8.proof.canonical import WRITE_TAG, frame
from dent8.proof.signatures import BadKey, BadSignature, check_signature
from dent8.proof.sshkeys import material

# The events that each sort of write may hold.
_IN_THE_CHAIN = (*ev.Statement.__args__, ev.Scoped, *ev.Ruling.__args__, *ev.Governance.__args__)
_IN_A_PROPOSAL = (ev.Asserted, ev.Expired, ev.Retracted)
# Above low, but outside the chain.
_ABOUT_NOTES = (*ev.Closing.__args__, *ev.Ruling.__args__, ev.Restored)
_AT_LOW = (*ev.Statement.__args__, *ev.Audit.__args__, ev.Erased, ev.Kept, ev.Alarmed)
_OF_A_RECOVERY_KEY = ev.Granted | ev.Rotated | ev.Revoked | ev.Recovered

# Every project's agents are given personal memory, so a note there would cross between projects.
NO_PERSONAL_NOTES = Refusal(
    Code.UNAUTHENTICATED_WRITE,
    "Nothing was stored: personal memory holds only what its owner signs above low, and no notes.",
)


def admit_trusted(state: TrustedState, write: ev.Write, signed: bool) -> Origin | Refusal:
    """Who makes a write that asks for the next place in the chain, if they may."""
    # 1. It follows the chain's last write, and holds only what such a write may hold.
    refusal = check_form(state, write, signed)
    if refusal:
        return refusal
    # 2. Its source holds a grant that is in force and reaches this far.
    grant = signers_grant(state, write, write.at)
    if isinstance(grant, Refusal):
        return grant
    # 3. So does each of the others who have signed it.
    for other in write.signers[1:]:
        refusal = _check_other_signer(state, other, write.at)
        if refusal:
            return refusal
    head = state.head
    seq = 0
    if head:
        seq = head.seq + 1
    return Origin(
        write.source,
        write.authority,
        write.at,
        position=None,
        path=true_path(write.path, grant.paths),
        signed=True,
        seq=seq,
        scope=grant.scope,
    )


def check_signed(state: TrustedState, message: Message) -> Refusal | None:
    """The key that the source's grant names has signed these very bytes.

    In an approved request that key has signed the request, and the approver's these bytes.
    """
    write, request = message.write, message.write.request
    if request is None:
        return _check_signed_under(_grant_behind(state, write), message)
    asked = approvals.requested_bytes(write, request)
    signed = [(consent.source, asked, consent.signature) for consent in request.consents]
    for source, data, signature in (*signed, (write.signers[-1], message.data, message.signature)):
        refusal = _check_signature(source, state.grant(source), data, signature)
        if refusal:
            return refusal
    return None


def _check_other_signer(state: TrustedState, source: str, at: int) -> Refusal | None:
    grant = state.grant(source)
    if grant is None or not approvals.is_person(grant, at):
        return Refusal(
            Code.IDENTITY_REJECTED, "An approver must be a person with a grant in force."
        )
    return None


def was_signed(state: TrustedState, message: Message, at: int) -> bool:
    """Whether a write that the log took at that time was signed under a grant that allowed it.

    The key may since have been rotated or revoked. It counts unless it was declared stolen.
    """
    write = message.write
    if state.head is None or write.project != state.head.project:
        return False
    for grant in state.issued():
        # A stolen key speaks for no source any more.
        speaks_for = state.read(Table.KEY + material(grant.key).hex(), str)
        if speaks_for != write.source or _check_allows(grant, write, at):
            continue
        if _check_signed_under(grant, message) is None:
            return True
    return False


def _check_signed_under(grant: Grant | None, message: Message) -> Refusal | None:
    return _check_signature(message.write.source, grant, message.data, message.signature)


def _check_signature(
    source: str, grant: Grant | None, data: bytes, signature: str | None
) -> Refusal | None:
    if grant is None or signature is None:
        return needs_signature(f"Writing as {source}")
    try:
        check_signature(grant.key, frame(WRITE_TAG, data), signature)
    except (BadKey, BadSignature) as error:
        return Refusal(Code.IDENTITY_REJECTED, f"The signature of {source} fails: {error}")
    return None


def check_form(state: TrustedState, write: ev.Write, signed: bool) -> Refusal | None:
    """What every write must pass, signed or not. The first of these to refuse gives the reason."""
    return (
        _check_place(state, write)
        or _check_events(write, signed)
        or _check_names(write)
        or _check_signers(write)
    )


def _check_signers(write: ev.Write) -> Refusal | None:
    """A request is no write until it is approved. Then it has its source's signature inside."""
    if write.request is None:
        return None
    signers = write.signers
    is_approved = write.prev is not None and len(signers) > 1 and signers[0] == write.source
    if is_approved and len(set(signers)) == len(signers):
        return None
    return Refusal(Code.INVALID_EVENT, "A request needs its source's signature, and another's.")


def signers_grant(state: TrustedState, write: ev.Write, at: int) -> Grant | Refusal:
    """The grant under which a write is signed, if it allows that write at that time."""
    grant = _grant_behind(state, write)
    if grant is None:
        return Refusal(Code.IDENTITY_REJECTED, f"{write.source} is not enrolled in this project.")
    return _check_allows(grant, write, at) or grant


def _check_allows(grant: Grant, write: ev.Write, at: int) -> Refusal | None:
    refusal = check_grant(grant, write.authority, at)
    if refusal:
        return refusal
    only_recovers = all(isinstance(event, _OF_A_RECOVERY_KEY) for event in write.events)
    if grant.role is ev.Role.RECOVERY and not only_recovers:
        return Refusal(Code.IDENTITY_REJECTED, "The recovery key only grants and revokes.")
    return None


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


def _grant_behind(state: TrustedState, write: ev.Write) -> Grant | None:
    if write.project:
        return state.grant(write.source)
    # The first write vouches for itself. The pin, which holds its id, vouches for it.
    for event in write.events:
        if not isinstance(event, ev.Granted):
            continue
        if event.source == write.source and event.role is ev.Role.OWNER:
            return grant_of(event, write.source, 0)
    return None


def _check_place(state: TrustedState, write: ev.Write) -> Refusal | None:
    """It was made for this project, and for this very place in the chain if it asks for one."""
    head = state.head
    if head is None:
        follows_nothing = write.project is None and write.prev is None
        if follows_nothing and isinstance(write.events[0], ev.Founded):
            return None
        return Refusal(Code.INVALID_EVENT, "A log starts with its founding.")
    if write.project != head.project:
        return Refusal(Code.INVALID_EVENT, "The write was made for another project.")
    if head.personal and not write.authority.trusted:
        return NO_PERSONAL_NOTES
    if not write.in_trusted_chain:
        return _check_format(write, head.format)
    if write.prev != head.id:
        return Refusal(Code.WRITE_CONFLICT, "Another signed write came first. Sign again.")
    return _check_format(write, head.format) or check_date(write, head.at)


def _check_format(write: ev.Write, current: int) -> Refusal | None:
    """A writer cannot choose its format, or it could choose the rules that it is judged by."""
    if any(isinstance(event, ev.Upgraded) for event in write.events):
        if [type(event) for event in write.events[1:]] not in ([], [ev.PolicySet]):
            return Refusal(Code.INVALID_EVENT, "A write that upgrades may only set policy too.")
        if write.v <= current:
            return Refusal(Code.INVALID_EVENT, f"The project is in format {current} already.")
        return None
    if write.v < current:
        # It was made before the upgrade arrived. As after any lost race, its writer starts again.
        message = f"The project has moved to format {current} since this write was made."
        return Refusal(Code.WRITE_CONFLICT, f"{message} Make it again.")
    if write.v > current:
        message = f"The write is in format {write.v}, and the project in format {current}."
        return Refusal(Code.INVALID_EVENT, f"{message} An owner can run `dent8 upgrade`.")
    return None


def _check_events(write: ev.Write, signed: bool) -> Refusal | None:
    if write.authority.trusted and not signed:
        return needs_signature(f"A write at {write.authority}")
    allowed = _events_allowed(write)
    for event in write.events:
        if not isinstance(event, allowed):
            return _not_allowed(write, event)
        if isinstance(event, ev.Erased) and not signed:
            return needs_signature("Erasing")
        refusal = _check_scope(event)
        if refusal:
            return refusal
    return None


def _check_scope(event: ev.Event) -> Refusal | None:
    if not isinstance(event, ev.Asserted | ev.Scoped) or event.scope is None:
        return None
    if isinstance(event, ev.Asserted) and event.scope == EVERYWHERE:
        return Refusal(Code.INVALID_EVENT, "An assertion that applies everywhere has no scope.")
    return check_parts(event.scope)


def _events_allowed(write: ev.Write) -> tuple[type, ...]:
    if write.in_trusted_chain:
        if write.proposed or not write.authority.trusted:
            return ()
        return _IN_THE_CHAIN
    if write.proposed:
        return _IN_A_PROPOSAL
    if write.authority.trusted:
        return _ABOUT_NOTES
    return _AT_LOW


def _not_allowed(write: ev.Write, event: ev.Event) -> Refusal:
    kind = ev.kind_of(event)
    too_low = not write.authority.trusted and isinstance(event, _IN_THE_CHAIN)
    if too_low and not write.proposed:
        return Refusal(Code.AUTHORITY_CEILING, f"{kind} needs more than low.")
    return Refusal(Code.INVALID_EVENT, f"Such a write cannot hold {kind}.")


def _check_names(write: ev.Write) -> Refusal | None:
    """Each name has one spelling, so that look-alikes cannot have two slots or two grants."""
    if not is_source(write.source):
        return NOT_NORMAL
    for event in write.events:
        if not isinstance(event, ev.Asserted):
            continue
        if not is_subject(event.subject) or not is_predicate(event.predicate):
            return NOT_NORMAL
    return None
