"""The log's codes and kinds, in the words that a page uses for them."""

from dent8.console.text import words
from dent8.core.custody import Cause
from dent8.core.errors import Code

_REASONS: dict[str, str] = {
    Code.ACCESS_DENIED: "its token does not allow that",
    Code.AUTHORITY_CEILING: "above what its signer was granted",
    Code.AWAITING_REVIEW: "waits for a person",
    Code.BELOW_AUTHORITY_FLOOR: "policy asks for more authority",
    Code.BRIEF_FULL: "no room in the brief",
    Code.CANONICAL_CONTRADICTION: "disputes a canonical decision",
    Code.CONTENT_REJECTED: "held a secret, or failed another check of its content",
    Code.IDENTITY_REJECTED: "its key has no grant in force",
    Code.INSUFFICIENT_AUTHORITY: "weaker than the fact that it challenges",
    Code.LAUNDERED_AUTHORITY: "claims more authority than its basis has",
    Code.OUTSIDE_ORIGIN: "written after reading outside content",
    Code.PERSONAL_TEXT: "holds text from personal memory",
    Code.REINFORCEMENT_VALUE_MISMATCH: "backs another value than the fact has",
    Code.SCOPE_VIOLATION: "outside the subjects that its signer was granted",
    Code.TERMINAL_FACT: "its fact was already closed",
    Code.TTL_CEILING_EXCEEDED: "would last longer than policy allows",
    Code.UNAUTHENTICATED_WRITE: "needed a signature, and had none",
    Code.UNBACKED_SUPERSESSION: "names no sound replacement",
    Code.UNIQUENESS_VIOLATION: "its subject and predicate have another value already",
    Code.WEAKER_ENTRENCHMENT: "has fewer signers than the fact that it challenges",
    Code.WITHDRAWN_VALUE: "brings back a value that was withdrawn",
    Cause.FORGED_PATH: "claimed to be written in a way that its writer may not use",
    Cause.ORPHAN: "derived from nothing that it names",
    Cause.BROKEN_CHAIN: "rests on an unknown or held record",
    Cause.UNTRUSTED_ROOT: "came by a path that is not trusted",
    Cause.HIDDEN_TEXT: "holds hidden text",
    Cause.ORDERED: "put in quarantine by a signer",
    Cause.COMPROMISED_KEY: "signed by a stolen key",
    Cause.ANCESTOR: "rests on a quarantined record",
    "basis_withdrawn": "what it rests on was withdrawn",
    "basis_quarantined": "what it rests on is in quarantine",
    "source_invalidated": "what it came from was withdrawn",
    "ttl_elapsed": "its time had run out",
}
_VERBS = {
    "fact.asserted": "Wrote",
    "fact.superseded": "Replaced",
    "fact.contradicted": "Disputed",
    "fact.reinforced": "Backed",
    "fact.scoped": "Changed the scope of",
    "fact.retrieved": "Was given",
    "fact.used_in_decision": "Relied on",
    "review.dismissed": "Dismissed an item in review",
    "review.alarmed": "Raised an alarm",
    "project.founded": "Founded the project",
    "project.policy_set": "Changed the policy",
    "project.recovered": "Accepted a loss of history",
    "project.upgraded": "Upgraded the log's format",
    "project.clock_set": "Set the log's clock",
    "identity.granted": "Let sign:",
    "identity.rotated": "Changed the key of",
    "identity.revoked": "Revoked the key of",
}


def reason(code: str) -> str:
    """Why a write was refused or set aside. Any other text is left as it is."""
    return _REASONS.get(code, code)


def verb(kind: str) -> str:
    return _VERBS.get(kind) or words(kind).capitalize()
