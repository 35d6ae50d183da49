"""Refusals: the stable codes, the value that rules return and the exception that callers see.

A rule returns a `Refusal` and does not raise, since the fold may store a refused write and go on.
Where an operation has to stop, that becomes `Refused`, with the same code and message. Programs
test the code and logs store it, so its spelling never changes. The manual explains each one.
"""

from enum import StrEnum

from msgspec import Struct


class Code(StrEnum):
    INVALID_ARGUMENT = "invalid-argument"
    NO_PROJECT = "no-project"
    MISSING_EXTRA = "missing-extra"
    UNKNOWN_TOOL = "unknown-tool"
    # The original dent8 has no code for a missing fact, and its users' scripts test for this one.
    NOT_FOUND = "rejected"
    AMBIGUOUS_ID = "ambiguous-id"
    OPERATION_FAILED = "operation-failed"
    INVALID_CONFIG = "invalid-config"

    INVALID_EVENT = "invalid-event"
    MISSING_INITIAL_ASSERTION = "missing-initial-assertion"
    DUPLICATE_ASSERTION = "duplicate-assertion"
    FACT_ID_MISMATCH = "fact-id-mismatch"
    FACT_SHAPE_MISMATCH = "fact-shape-mismatch"
    REINFORCEMENT_VALUE_MISMATCH = "reinforcement-value-mismatch"
    TERMINAL_FACT = "terminal-fact"
    INSUFFICIENT_AUTHORITY = "insufficient-authority"
    CANONICAL_CONTRADICTION = "canonical-contradiction"
    LAUNDERED_AUTHORITY = "laundered-authority"
    UNBACKED_SUPERSESSION = "unbacked-supersession"

    UNIQUENESS_VIOLATION = "uniqueness-violation"
    WITHDRAWN_VALUE = "withdrawn-value"
    WEAKER_ENTRENCHMENT = "weaker-entrenchment"
    BELOW_AUTHORITY_FLOOR = "below-authority-floor"
    TTL_CEILING_EXCEEDED = "ttl-ceiling-exceeded"
    BRIEF_FULL = "brief-full"
    WRITE_CONFLICT = "write-conflict"
    OUTSIDE_ORIGIN = "outside-origin"
    AWAITING_REVIEW = "awaiting-review"
    APPROVAL_REQUIRED = "approval-required"
    CONTENT_REJECTED = "content-rejected"

    UNAUTHENTICATED_WRITE = "unauthenticated-write"
    IDENTITY_REJECTED = "identity-rejected"
    AUTHORITY_CEILING = "authority-ceiling"
    SCOPE_VIOLATION = "scope-violation"
    KEY_UNUSABLE = "key-unusable"
    WRONG_PASSPHRASE = "wrong-passphrase"
    SIGNING_CANCELLED = "signing-cancelled"

    STORE_UNAVAILABLE = "store-unavailable"
    STORE_UNREACHABLE = "store-unreachable"
    STORE_LOCKED = "store-locked"
    COMMIT_FAILED = "commit-failed"
    CORRUPT_EVENT = "corrupt-event"
    CORRUPT_INDEX = "corrupt-index"
    CHAIN_BROKEN = "chain-broken"
    BAD_BACKUP = "bad-backup"
    PERSONAL_TEXT = "personal-text"
    BAD_PROOF = "bad-proof"
    CANNOT_VERIFY = "cannot-verify"
    UPGRADE_REQUIRED = "upgrade-required"

    TOKEN_REJECTED = "token-rejected"
    ACCESS_DENIED = "access-denied"
    TOO_LARGE = "too-large"
    TOO_SLOW = "too-slow"
    RATE_LIMITED = "rate-limited"
    SERVER_BUSY = "server-busy"

    REMOTE_UNAVAILABLE = "remote-unavailable"
    PUSH_UNCONFIRMED = "push-unconfirmed"
    BRANCH_DAMAGED = "branch-damaged"


BAD_USAGE = frozenset(
    {Code.INVALID_ARGUMENT, Code.NO_PROJECT, Code.MISSING_EXTRA, Code.UNKNOWN_TOOL}
)


class Refusal(Struct, frozen=True):
    """Why a rule said no. The message says what stands in the way and what to do next."""

    code: Code
    message: str
    holder: str | None = None  # the id of the fact that stands in the way
    proposal: str | None = None  # the id under which the refused write waits for review


class Refused(Exception):
    """An operation did not happen. `code` is stable; `message` is for people."""

    def __init__(
        self, code: Code, message: str, holder: str | None = None, proposal: str | None = None
    ) -> None:
        super().__init__(code, message, holder, proposal)
        self.code = code
        self.message = message
        self.holder = holder
        self.proposal = proposal

    @classmethod
    def of(cls, refusal: Refusal) -> "Refused":
        return cls(refusal.code, refusal.message, refusal.holder, refusal.proposal)

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def invalid(message: str) -> Refused:
    return Refused(Code.INVALID_ARGUMENT, message)


NOT_NORMAL = Refusal(Code.INVALID_EVENT, "A name is not in its normal form.")
