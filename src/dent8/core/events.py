"""The events that a writer can sign, and the write that carries them.

These types are the log's format: a write's canonical JSON is what is signed and hashed. A released
type never changes, and anything new is listed in `formats.py`.

No event holds a value or other free text. That sits in a body (`body.py`), and the event's `body`
field is a hash of it. So whatever a rule must know about values, such as that two are the same, is
written into the event, and the log checks that word when the write arrives.
"""

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta

from dent8.core import limits
from dent8.core.authority import Authority, WritePath
from dent8.core.policy import Policy
from dent8.core.scope import Scope
from dent8.core.wire import Count, Duration, Hash, Signature, Time, Wire, Word
from dent8.proof.canonical import FACT_TAG, canonical, digest

OWN_PREDICATES = "dent8."  # dent8's own records, such as seals: in no brief, list or search
EDIT = "dent8.edit"  # an agent's proposal to change an instruction file
TOKEN = "dent8.token"  # lets its holder use a server
LETTER = "dent8.letter"  # what a teammate has sent for review: see `letters.py`
LETTER_SLOT = ("dent8:post", LETTER)


class EvidenceKind(StrEnum):
    DIRECT_OBSERVATION = "direct_observation"
    TOOL_OUTPUT = "tool_output"
    FILE_SPAN = "file_span"
    USER_STATEMENT = "user_statement"
    DERIVED_SUMMARY = "derived_summary"
    EXTERNAL_DOCUMENT = "external_document"
    DERIVED_FROM = "derived_from"


class Role(StrEnum):
    MEMBER = "member"
    OWNER = "owner"
    RECOVERY = "recovery"


class Term(Wire, frozen=True):
    """When a fact is fresh. With no field set, always."""

    ttl: Duration | None = None
    expires_at: Time | None = None
    observed_at: Time | None = None
    valid_from: Time | None = None
    valid_to: Time | None = None

    def anchor(self, written: int) -> int:
        """When the TTL starts to run."""
        if self.valid_from is not None:
            return self.valid_from
        if self.observed_at is not None:
            return self.observed_at
        return written

    def end(self, written: int) -> int | None:
        """When the fact goes stale: at the earliest of its ends, if it has any."""
        ends = [end for end in (self.expires_at, self.valid_to) if end is not None]
        if self.ttl is not None:
            ends.append(self.anchor(written) + self.ttl)
        return min(ends, default=None)


FOREVER = Term()
Ids = Annotated[tuple[Hash, ...], Meta(max_length=limits.PARENTS_PER_FACT)]
EvidenceKinds = Annotated[
    tuple[EvidenceKind, ...], Meta(min_length=1, max_length=limits.EVIDENCE_PER_EVENT)
]
Subjects = Annotated[tuple[str, ...], Meta(max_length=100)]


class _Event(Wire, frozen=True, tag_field="kind"):
    pass


class Asserted(_Event, frozen=True, tag="fact.asserted"):
    subject: str
    predicate: str
    body: Hash
    confidence: Annotated[int, Meta(ge=0, le=1000)]
    evidence: EvidenceKinds
    term: Term
    basis: Ids = ()  # the facts that it was derived from
    returns: Ids = ()  # withdrawn facts that had this very value
    scope: Scope | None = None  # None for one that applies everywhere


class Reinforced(_Event, frozen=True, tag="fact.reinforced"):
    fact: Hash
    body: Hash | None = None
    term: Term | None = None  # renews the fact, if the writer is at least its equal


class Scoped(_Event, frozen=True, tag="fact.scoped"):
    """Changes where a decision applies."""

    fact: Hash
    scope: Scope


class Contradicted(_Event, frozen=True, tag="fact.contradicted"):
    fact: Hash
    by: Hash
    reason: Literal[
        "same_predicate_different_value",
        "mutually_exclusive_predicate",
        "authority_challenge",
        "freshness_challenge",
    ]


class Superseded(_Event, frozen=True, tag="fact.superseded"):
    fact: Hash
    by: Hash
    reason: Literal["newer_observation", "higher_authority", "user_correction", "schema_migration"]
    same_value: bool = False  # so what rests on the old fact is not flagged


class Expired(_Event, frozen=True, tag="fact.expired"):
    fact: Hash
    reason: Literal["ttl_elapsed", "policy_retention"]
    body: Hash | None = None


class Retracted(_Event, frozen=True, tag="fact.retracted"):
    fact: Hash
    reason: Literal["source_invalidated", "poisoning_detected", "user_deleted", "policy_violation"]
    body: Hash | None = None


class Retrieved(_Event, frozen=True, tag="fact.retrieved"):
    fact: Hash
    body: Hash


class UsedInDecision(_Event, frozen=True, tag="fact.used_in_decision"):
    fact: Hash
    body: Hash


class Quarantined(_Event, frozen=True, tag="fact.quarantined"):
    fact: Hash
    body: Hash | None = None


class Erased(_Event, frozen=True, tag="fact.erased"):
    fact: Hash


class Dismissed(_Event, frozen=True, tag="review.dismissed"):
    """A person has seen an alarm, or accepts that a fact stays closed."""

    item: Hash


class Kept(_Event, frozen=True, tag="review.kept"):
    """A person has seen a note, and lets it through to agents. It is still no decision."""

    fact: Hash


class Restored(_Event, frozen=True, tag="review.restored"):
    """A person takes back a verdict on a note or a proposal."""

    fact: Hash
    against: Hash | None = None  # the fact that now stands where its target did


class Alarmed(_Event, frozen=True, tag="review.alarmed"):
    """A door met something hostile that it did not store, such as a forged commit."""

    cause: Word
    about: Word


class Founded(_Event, frozen=True, tag="project.founded"):
    roots: tuple[WritePath, ...]  # the write paths that need no parents, for the project's life
    personal: bool = False  # it is one person's own memory, and holds no notes


class PolicySet(_Event, frozen=True, tag="project.policy_set"):
    policy: Policy


class Recovered(_Event, frozen=True, tag="project.recovered"):
    """The store was restored to before this trusted write, and an owner accepts the loss."""

    lost_seq: Count
    lost_head: Hash


class Upgraded(_Event, frozen=True, tag="project.upgraded"):
    """An owner moves the project to the format of this write."""


class ClockSet(_Event, frozen=True, tag="project.clock_set"):
    """An owner sets the chain's time back to that of this write."""


class Granted(_Event, frozen=True, tag="identity.granted"):
    source: str
    key: str
    role: Role
    ceiling: Authority
    paths: Annotated[tuple[WritePath, ...], Meta(min_length=1, max_length=len(WritePath))]
    scope: Subjects = ()  # empty is every subject
    expires_at: Time | None = None


class Rotated(_Event, frozen=True, tag="identity.rotated"):
    source: str
    key: str


class Revoked(_Event, frozen=True, tag="identity.revoked"):
    source: str
    last_good: Count | None = None  # if the key is compromised: its last good place in the chain


# Which groups a write may hold depends on its authority: see `admission.py`.
Closing = Expired | Retracted
Audit = Retrieved | UsedInDecision
Statement = Asserted | Reinforced | Contradicted | Superseded | Closing
Ruling = Quarantined | Erased | Dismissed
Governance = Founded | PolicySet | Recovered | Upgraded | ClockSet | Granted | Rotated | Revoked
Event = Statement | Scoped | Audit | Ruling | Kept | Restored | Alarmed | Governance


class Consent(Wire, frozen=True):
    source: str
    signature: Signature  # of the request


class Request(Wire, frozen=True):
    """Of a write that needs more than one signature: see `approvals.py`."""

    at: Time  # when its source asked
    standing: Hash  # of what it would overwrite, as that stood then
    # Once it has a place in the chain: who signs that, and who has agreed, its source first.
    approver: str | None = None
    consents: Annotated[tuple[Consent, ...], Meta(max_length=100)] = ()


class Write(Wire, frozen=True):
    """Events that apply together or not at all. Its canonical bytes are what a writer signs."""

    v: int  # the format: see `core/formats.py`
    nonce: Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
    at: Time
    source: str
    authority: Authority
    path: Word  # the write path that the writer claims
    events: Annotated[tuple[Event, ...], Meta(min_length=1, max_length=limits.EVENTS_PER_WRITE)]
    project: Hash | None = None  # None in the first write, whose id is the project id
    prev: Hash | None = None  # the id of the trusted write before this one
    proposed: bool = False  # asks for review, and for no effect
    tainted: tuple[Count, ...] = ()  # the events that the writer's scanner let in with a warning
    request: Request | None = None

    @property
    def signers(self) -> tuple[str, ...]:
        """Its source first. The last signs its place in the chain."""
        if self.request is None or self.request.approver is None:
            return (self.source,)
        return (*(consent.source for consent in self.request.consents), self.request.approver)

    @property
    def in_trusted_chain(self) -> bool:
        """Whether it asks for a place in the trusted chain."""
        return self.prev is not None or self.project is None


def fact_id(event: Event, nonce: str, source: str, authority: Authority) -> str:
    """A hash of the assertion, so that no writer picks an id or builds a cycle of parents."""
    named = {"authority": authority, "event": event, "nonce": nonce, "source": source}
    return digest(FACT_TAG, canonical(named))


def body_of(event: Event) -> str | None:
    """The commitment to an event's body, if it has one."""
    return getattr(event, "body", None)


def is_internal(event: Event) -> bool:
    return isinstance(event, Asserted) and event.predicate.startswith(OWN_PREDICATES)


def is_unscanned(event: Event) -> bool:
    """A seal records a file as it stands. A proposed edit is new text, like any other value."""
    return isinstance(event, Asserted) and is_internal(event) and event.predicate != EDIT


def kind_of(event: Event) -> str:
    return str(event.__struct_config__.tag)
