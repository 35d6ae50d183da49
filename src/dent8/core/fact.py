"""A fact as the fold knows it, and the events of its stream. Neither holds a value.

A `Fact` is one assertion and all that has become of it. Its *stream* is the list of `FactEvent`s
that made it so: those that writers signed, and those that followed from them, such as a flag.
`lifecycle.py` says what each does. Proposals and quarantined writes are kept as `Fact`s too, with
`set_aside` filled in.

These types are folded state. They are never signed or hashed, and can be rebuilt from the log.
"""

from enum import StrEnum

from msgspec import Struct

from dent8.core import limits
from dent8.core.authority import Authority, WritePath
from dent8.core.events import FOREVER, OWN_PREDICATES, Term
from dent8.core.origins import NoteOrigin
from dent8.core.scope import EVERYWHERE, Scope

MEMO_PREDICATES = "memo."  # the opaque names that `remember` gives
MEMO_SUBJECT = "project:general"
FILES = "file:"  # how the subjects of imported rules begin
WITHHELD = "(withheld)"  # stands for a name that an agent may not see. No name has this form.


class Kind(StrEnum):
    ASSERTED = "fact.asserted"
    REINFORCED = "fact.reinforced"
    CONTRADICTED = "fact.contradicted"
    SUPERSEDED = "fact.superseded"
    EXPIRED = "fact.expired"
    RETRACTED = "fact.retracted"
    RETRIEVED = "fact.retrieved"
    USED_IN_DECISION = "fact.used_in_decision"
    CHALLENGE_REJECTED = "fact.challenge_rejected"
    SCOPED = "fact.scoped"
    # Custody adds these. They stand outside the lifecycle table.
    PROPOSED = "fact.proposed"
    FLAGGED = "fact.flagged"
    QUARANTINED = "fact.quarantined"
    ERASED = "fact.erased"
    KEPT = "fact.kept"
    RESTORED = "fact.restored"


class Lifecycle(StrEnum):
    ACTIVE = "Active"
    CONTESTED = "Contested"
    SUPERSEDED = "Superseded"
    EXPIRED = "Expired"
    RETRACTED = "Retracted"


class Freshness(StrEnum):
    FRESH = "fresh"
    STALE = "stale"
    NOT_YET_VALID = "not_yet_valid"
    NO_LONGER_BELIEVED = "no_longer_believed"


class Record(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A row of folded state. It is stored by position: after any change, raise `ROWS_VERSION`."""


class Origin(Record, frozen=True):
    """Who made a write, as the log established it."""

    source: str
    authority: Authority
    time: int
    # Its place in this machine's log. Nobody signs that, so in trusted state it is None.
    position: int | None
    path: WritePath = WritePath.AGENT_NOTE
    signed: bool = False
    seq: int | None = None  # its place in the trusted chain
    scope: tuple[str, ...] = ()  # the subjects that its grant covers; empty is all
    had_read: NoteOrigin = NoteOrigin.UNKNOWN  # by its stamp, so trusted state never knows

    @property
    def order(self) -> int:
        """Sorts the writes of one layer. To compare across layers, ask a snapshot's `position`."""
        if self.position is None:
            return self.seq or 0
        return self.position


class Flag(Record, frozen=True):
    """A reason to look at a believed fact again."""

    cause: str  # basis_withdrawn, basis_quarantined or content
    by: Origin
    basis: str | None = None  # the fact that fell; None for a scanner's flag
    suspends: bool = False  # it leaves the brief


class SetAside(Record, frozen=True):
    """Keeps a record out of every slot: it is a proposal, or it is in quarantine."""

    quarantined: bool
    cause: str
    action: Kind = Kind.ASSERTED  # what it asks for
    against: str | None = None  # the fact that it would change, or whose quarantine took it


class Fact(Record, frozen=True):
    id: str
    subject: str
    predicate: str
    origin: Origin
    index: int = 0  # of its event in the write: with its origin, where its body is
    body: str | None = None  # the hash that its body must match
    confidence: int = 0  # in thousandths; no rule consults it
    evidence: int = 0  # how many pieces
    basis: tuple[str, ...] = ()
    disputes: str | None = None  # the fact that it was asserted against
    # Events change the fields from here on.
    term: Term = FOREVER
    changed_at: int = 0
    lifecycle: Lifecycle = Lifecycle.ACTIVE
    renewed_at: int | None = None
    cosigners: tuple[Origin, ...] = ()  # other sources that signed it, at its authority or above
    flag: Flag | None = None
    set_aside: SetAside | None = None
    closed_by: Origin | None = None
    superseded_by: str | None = None
    value_kept: bool = False  # its successor has the same value
    unearned: bool = False  # it was superseded by a less entrenched equal
    barred: bool = False  # its value may not return below the authority that closed it
    promoted_at: int | None = None  # it was a rival, and has held its slot since
    reopened: bool = False  # a compromised key closed it, and nobody has looked since
    erased: bool = False
    warning: Flag | None = None  # the scanner's flag, which only a trusted write clears
    scope: Scope = EVERYWHERE
    rescoped: bool = False  # its scope is not the one that it was asserted with
    imported: bool = False  # its first evidence is a span of a file. No event changes this.
    kept: bool = False  # a person has seen the note, and let it through

    @property
    def slot(self) -> tuple[str, str]:
        return self.subject, self.predicate

    @property
    def authority(self) -> Authority:
        return self.origin.authority

    @property
    def trusted(self) -> bool:
        """Whether a write of the trusted chain made it. A proposal is not, whatever it claims."""
        return self.origin.seq is not None

    @property
    def local(self) -> bool:
        """Whether the log has it as a `local` note. To count as one here it also needs a link."""
        return self.kept or self.origin.had_read is NoteOrigin.LOCAL

    @property
    def withheld(self) -> bool:
        """Whether it has been blanked for an agent (`log/withheld.py`)."""
        return self.predicate == WITHHELD

    @property
    def open(self) -> bool:
        return self.closed_by is None

    @property
    def believed(self) -> bool:
        return self.closed_by is None and self.set_aside is None

    @property
    def quarantined(self) -> bool:
        return self.set_aside is not None and self.set_aside.quarantined

    @property
    def proposed(self) -> bool:
        return self.set_aside is not None and not self.set_aside.quarantined

    @property
    def rival(self) -> bool:
        """Whether it was asserted against a holder, and has not taken that holder's place."""
        return self.disputes is not None and self.promoted_at is None

    @property
    def holds_slot(self) -> bool:
        return self.believed and not self.rival

    @property
    def internal(self) -> bool:
        """Whether it is one of dent8's own records, such as a file's seal."""
        return self.predicate.startswith(OWN_PREDICATES)

    @property
    def memo(self) -> bool:
        return self.predicate.startswith(MEMO_PREDICATES)

    @property
    def has_start(self) -> bool:
        return self.term.valid_from is not None

    @property
    def expires_at(self) -> int | None:
        return self.term.end(self.renewed_at or self.origin.time)

    def freshness(self, now: int) -> Freshness:
        if not self.believed:
            return Freshness.NO_LONGER_BELIEVED
        return freshness_of(self.term, self.renewed_at or self.origin.time, now)

    def in_doubt(self, now: int) -> bool:
        """Stale or flagged: an equal may renew or replace it with a plain assertion."""
        return self.flag is not None or self.freshness(now) is Freshness.STALE

    def describe(self) -> str:
        """For a refusal. `memory/refusal_texts.py` puts the text before the id."""
        return f"{short(self.id)} ({self.authority}, {self.origin.source})"

    def describe_with_names(self) -> str:
        """With its subject and predicate, unless those were generated."""
        if self.memo:
            return self.describe()
        return f"{self.subject} {self.predicate} = {self.describe()}"


def freshness_of(term: Term, written: int, now: int) -> Freshness:
    if term == FOREVER:
        return Freshness.FRESH
    end = term.end(written)
    if end is not None and now >= end:
        return Freshness.STALE
    if term.valid_from is not None and now < term.valid_from:
        return Freshness.NOT_YET_VALID
    return Freshness.FRESH


class FactEvent(Record, frozen=True):
    """One thing that happened to one fact: a signed event resolved, or a consequence of one."""

    kind: Kind
    fact: str
    subject: str
    predicate: str
    origin: Origin
    index: int = 0
    body: str | None = None
    term: Term | None = None
    by: str | None = None  # the other fact: a successor, a rival or a proposal
    reason: str | None = None
    same_value: bool = True
    repeat: bool = False  # a reinforcement from a source that already backs the fact
    flag: Flag | None = None
    set_aside: SetAside | None = None
    asserted: Fact | None = None  # what an assertion opens; stored history leaves it out
    scope: Scope | None = None


class Tally(Record, frozen=True):
    """What a fact's stream adds up to. It informs readers and decides nothing."""

    backers: int = 0
    challenges: int = 0
    retrievals: int = 0
    uses: int = 0
    last: int = 0  # the order of its last write, within one layer

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.backers + other.backers,
            self.challenges + other.challenges,
            self.retrievals + other.retrievals,
            self.uses + other.uses,
            max(self.last, other.last),
        )

    @classmethod
    def of(cls, event: FactEvent) -> "Tally":
        """What one event adds."""
        order = event.origin.order
        match event.kind:
            case Kind.REINFORCED if not event.repeat:
                return cls(backers=1, last=order)
            case Kind.CHALLENGE_REJECTED:
                return cls(challenges=1, last=order)
            case Kind.RETRIEVED:
                return cls(retrievals=1, last=order)
            case Kind.USED_IN_DECISION:
                return cls(uses=1, last=order)
        return cls(last=order)


def short(full_id: str) -> str:
    return full_id[: limits.SHORT_ID]
