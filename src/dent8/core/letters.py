"""Letters: what teammates send one another apart from the trusted chain. None has any effect.

    request    a write that waits for a second person (`approvals.py`)
    proposal   a member's signed write that was too weak for its slot
    note       a note that a member has chosen to share
    join       a newcomer's name and key
    approved, rejected    a verdict on one of those

The first three are signed writes, and the others are short signed *slips*. A letter is named by the
hash of its bytes. This file parses one and checks who signed it. What it asks for happens only if a
person signs that into the chain.
"""

import hashlib
from contextlib import suppress
from itertools import chain
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from dent8.core import approvals, envelopes, limits
from dent8.core import events as ev
from dent8.core.entry import Envelope, Message
from dent8.core.errors import Code, Refused
from dent8.core.grants import AGENT, Grant
from dent8.core.name_form import is_source
from dent8.core.state import State
from dent8.core.times import DAY
from dent8.core.wire import Hash, Signature, Time, Wire
from dent8.proof.canonical import WRITE_TAG, canonical, frame
from dent8.proof.signatures import BadKey, BadSignature, check_signature, parse_public_key

Kind = Literal["request", "proposal", "note", "join", "approved", "rejected"]
MOST_BYTES = limits.FILE_BYTES
LIFETIME = approvals.LIFETIME
REASON_CHARACTERS = 1000
_SLIP_TAG = b"dent8.slip.v1"


class Slip(Wire, frozen=True):
    kind: Literal["join", "approved", "rejected"]
    project: Hash
    source: str
    at: Time
    key: Annotated[str, Meta(max_length=2048)] | None = None  # of a newcomer
    about: Hash | None = None  # the letter that a verdict is on
    reason: Annotated[str, Meta(max_length=REASON_CHARACTERS)] | None = None
    consent: Signature | None = None  # to a request that needs yet another signature

    @property
    def signed_bytes(self) -> bytes:
        return frame(_SLIP_TAG, canonical(self))


class _SignedSlip(Wire, frozen=True):
    slip: Slip
    signature: Signature


class Letter(Struct, frozen=True):
    data: bytes
    name: str
    kind: Kind
    project: str | None
    source: str
    at: int
    signature: str
    signed_bytes: bytes
    envelope: Envelope | None = None
    message: Message | None = None
    slip: Slip | None = None

    @property
    def is_verdict(self) -> bool:
        return self.kind in ("approved", "rejected")


def of_slip(slip: Slip, signature: str) -> bytes:
    return canonical(_SignedSlip(slip, signature)) + b"\n"


def name_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def parse(data: bytes) -> Letter:
    """Only canonical bytes pass. The signature and the texts are not yet checked."""
    if len(data) > MOST_BYTES:
        message = f"What goes to teammates for review is {MOST_BYTES:,} bytes at most. Split it."
        raise Refused(Code.TOO_LARGE, message)
    envelope = envelopes.decode(data)
    if envelope and envelope.signature:
        return _of_write(data, envelope, envelope.signature)
    try:
        signed = msgspec.json.decode(data, type=_SignedSlip)
    except (ValueError, RecursionError):
        raise _malformed() from None
    slip = signed.slip
    is_join = slip.kind == "join"
    has_its_fields = (bool(slip.key), bool(slip.about)) == (is_join, not is_join)
    if not (has_its_fields and is_source(slip.source) and of_slip(slip, signed.signature) == data):
        raise _malformed()
    heading = slip.kind, slip.project, slip.source, slip.at
    return Letter(data, name_of(data), *heading, signed.signature, slip.signed_bytes, slip=slip)


def _of_write(data: bytes, envelope: Envelope, signature: str) -> Letter:
    message = Message.parse(envelope.write, signature)
    write = message.write
    kind: Kind = "note" if write.proposed else "proposal"
    if write.request:
        kind = "request"
        if approvals.requested_bytes(write, write.request) != message.data or write.proposed:
            raise _malformed()
    elif not all(isinstance(event, ev.Statement) for event in write.events):
        raise _malformed()
    if not write.authority.trusted:
        raise _malformed()
    heading = kind, write.project, write.source, write.at
    signed_bytes = frame(WRITE_TAG, message.data)
    return Letter(data, name_of(data), *heading, signature, signed_bytes, envelope, message)


def is_genuine(state: State, letter: Letter, now: int) -> bool:
    """Whether it is for this project, and signed by the key that its source has now."""
    head = state.head
    if head is None or letter.project != head.project or letter.at > now + DAY:
        return False
    grant = state.grant(letter.source)
    try:
        if letter.slip and letter.slip.key:
            key = letter.slip.key
            if key != parse_public_key(key) or letter.source == AGENT:
                return False
        elif grant and grant.active(now) and grant.ceiling.trusted:
            key = grant.key
        else:
            return False
        check_signature(key, letter.signed_bytes, letter.signature)
    except (BadKey, BadSignature):
        return False
    return True


def judge_behind(state: State, verdict: Letter) -> Grant | None:
    """The grant that a verdict was signed under, though it may have ended or changed key since.

    It is for verdicts that were genuine when they arrived. Else to revoke whoever had rejected a
    request would bring the request back.
    """
    if state.head is None or verdict.project != state.head.project:
        return None
    earlier = (one for one in state.issued(newest_first=True) if one.source == verdict.source)
    for grant in chain(filter(None, [state.grant(verdict.source)]), earlier):
        with suppress(BadKey, BadSignature):
            check_signature(grant.key, verdict.signed_bytes, verdict.signature)
            return replace(grant, revoked=False)
    return None


def may_judge(state: State, grant: Grant, letter: Letter, now: int) -> bool:
    """Whether a grant's holder has a say over somebody else's letter."""
    if not approvals.is_person(grant, now):
        return False
    if letter.kind == "join":
        return grant.role is ev.Role.OWNER
    if letter.kind == "request":
        theirs = approvals.person_behind(state, letter.source)
        return approvals.person_behind(state, grant.source) != theirs
    return grant.source != letter.source


def _malformed() -> Refused:
    return Refused(Code.INVALID_EVENT, "What a teammate sent is malformed.")
