"""What the everyday operations return. A field's name is also its name in JSON."""

from typing import Any, Literal

from msgspec import Struct

from dent8.core.authority import Authority, WritePath
from dent8.core.body import Evidence, Provenance, Value
from dent8.core.fact import Freshness, Kind, Lifecycle
from dent8.core.origins import NoteOrigin
from dent8.core.scope import EVERYWHERE, Scope

Label = Literal["trusted", "note", "proposal", "quarantined", "closed"]
CitationState = Literal["holds", "text_gone", "file_gone", "unreadable", "not_checked"]

# By its id, the words for each other fact that a result points at, so that no line of text has to
# give an id alone. JSON leaves them out.
FactNames = dict[str, str]
NO_NAMES: FactNames = {}
NAMED = 8  # of each list of ids


class Result(Struct, frozen=True, kw_only=True):
    pass


class Valued(Result, frozen=True, kw_only=True):
    stored: Value | None  # None if it is erased, or the record has no value

    @property
    def value(self) -> Any:
        """A string for text, and the parsed value for JSON."""
        return self.stored.native if self.stored else None


class Flagged(Result, frozen=True, kw_only=True):
    cause: str
    basis: str | None
    source: str
    suspends: bool  # it is out of the brief


class Citation(Result, frozen=True, kw_only=True):
    """Lines of a file that a fact cites, as this checkout has them now."""

    locator: str
    state: CitationState
    line: int | None  # where the text starts now
    age_days: int  # of the fact


class Held(Valued, frozen=True, kw_only=True):
    """What a slot holds, and on whose word."""

    fact_id: str
    trusted: bool  # signed above low and verified from the log; if not, it is a note
    authority: Authority
    source: str
    freshness: Freshness
    flagged: bool
    origin: NoteOrigin | None = None  # of a note
    withheld: bool = False


class Summary(Valued, frozen=True, kw_only=True):
    """A fact as a list shows it."""

    fact_id: str
    subject: str
    predicate: str
    uri: str
    label: Label
    trusted: bool  # believed, signed above low and verified from the log
    authority: Authority
    source: str
    write_path: WritePath
    lifecycle: Lifecycle
    freshness: Freshness
    recorded_at: int
    expires_at: int | None
    basis: tuple[str, ...]
    contradicts: str | None  # the fact that it is a rival of
    flag: Flagged | None
    held: str | None  # the code of the refusal or quarantine that holds it back
    erased: bool
    citations: tuple[Citation, ...] = ()
    personal: bool = False  # it is in the user's personal memory, and not the project's
    scope: Scope = EVERYWHERE  # of a note, what its writer suggests
    conditions: tuple[str, ...] = ()  # of an imported rule: the paragraphs and steps before it
    origin: NoteOrigin | None = None  # of a note or a proposal, as it counts on this machine
    withheld: bool = False  # it waits for a person, and this reader gets no text or name of it
    other_branch: str | None = None  # of a note: the unmerged branch that it was written on

    @property
    def is_request(self) -> bool:
        """Whether it is, or was, a proposal that has no value: one to withdraw a fact."""
        was_proposed = self.held is not None and self.label in ("proposal", "closed")
        return was_proposed and self.stored is None and not (self.erased or self.withheld)


class Custody(Result, frozen=True, kw_only=True):
    """Whether a fact can be trusted, and why."""

    verdict: str
    closes_at_root: bool
    ancestors: tuple[Summary, ...]  # nearest first; each one's `basis` gives the edges
    cited: tuple[Summary, ...]  # notes that a signer cited, and vouches for
    truncated: bool


class WrittenIn(Result, frozen=True, kw_only=True):
    """The session that wrote a fact, or the note that it was approved from."""

    sessions: tuple[str, ...]  # more than one if it could have been any of them
    client: str
    read: tuple[str, ...]  # from outside, before it wrote: `page:URL`, `mcp:NAME` and the like
    fact_id: str  # of what it wrote
    source: str
    kept: bool


class Receipt(Summary, frozen=True, kw_only=True):
    """All that is known of one fact."""

    fresh: bool
    not_yet_valid: bool
    valid_from: int | None
    confidence: int
    signed: bool
    evidence: tuple[Evidence, ...]
    evidence_count: int
    reason: str | None
    provenance: Provenance | None
    corroboration: int
    entrenchment: int
    survived_challenges: int
    retrievals: int
    uses: int
    superseded_by: str | None
    supersedes: tuple[str, ...]
    contradicted_by: tuple[str, ...]
    rivals: tuple[Summary, ...]
    others: tuple[Summary, ...]  # the other values of a many-valued slot
    dependants: tuple[str, ...]
    custody: Custody
    replay_position: int
    event_hash: str
    chain_verified: bool = True  # a read that cannot verify the trusted chain raises instead
    written_in: WrittenIn | None = None  # if this machine knows, and the reader is no agent
    fact_names: FactNames = NO_NAMES

    @property
    def status(self) -> str:
        return "contested" if self.rivals else "ok"


class HistoryEvent(Valued, frozen=True, kw_only=True):
    """One event of a slot's history."""

    event_id: str
    kind: Kind
    fact_id: str
    subject: str
    predicate: str
    trusted: bool  # it is in the trusted chain
    authority: Authority
    source: str
    write_path: WritePath
    recorded_at: int
    position: int
    details: dict[str, str]
    actor: str | None
    tool: str | None
    run_id: str | None
    observed_at: int | None
    valid_from: int | None
    evidence_count: int
    derived_from: tuple[str, ...]


class Replay(Result, frozen=True, kw_only=True):
    subject: str
    predicate: str
    event_count: int
    events: tuple[HistoryEvent, ...]  # the newest, if there are more than were asked for
    current: Receipt
    fact_names: FactNames = NO_NAMES


class Listing(Result, frozen=True, kw_only=True):
    count: int
    facts: tuple[Summary, ...]
    next: str | None = None  # pass it as `after` for the next page
    warnings: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()  # the ids of notes that would be here, but wait for a person


class Conflict(Result, frozen=True, kw_only=True):
    subject: str
    predicate: str
    rivals: tuple[Summary, ...]  # the holder first


class Conflicts(Result, frozen=True, kw_only=True):
    count: int
    conflicts: tuple[Conflict, ...]
    truncated: bool

    @property
    def status(self) -> str:
        return "contested" if self.conflicts else "ok"


class Change(Result, frozen=True, kw_only=True):
    """A run of words in a diff."""

    kind: Literal["same", "removed", "added"]
    text: str


class Related(Result, frozen=True, kw_only=True):
    """A decision that is near a text. It may agree with it, contradict it, or do neither."""

    fact: Summary
    diff: tuple[Change, ...]  # from the decision to the text, if their wording is close


class ClosePair(Result, frozen=True, kw_only=True):
    older: Summary
    newer: Summary
    diff: tuple[Change, ...]


class ClosePairs(Result, frozen=True, kw_only=True):
    count: int
    pairs: tuple[ClosePair, ...]  # closest first
    truncated: bool
    by_meaning: bool  # if not, only shared words were compared
    warnings: tuple[str, ...]


class CitedLines(Result, frozen=True, kw_only=True):
    """What a citation points at, as this checkout has it."""

    file: str
    first: int
    lines: tuple[str, ...]
    more: int  # lines that are not shown


class Written(Valued, frozen=True, kw_only=True):
    status: Literal["accepted", "contested", "quarantined"]
    accepted: bool
    action: str  # asserted, reinforced, superseded, contradicted, retracted, expired or used
    fact_id: str
    subject: str
    predicate: str
    authority: Authority  # of this write
    source: str
    trusted: bool  # this write was signed above low
    personal: bool = False  # it is in the user's personal memory
    freshness: Freshness = Freshness.FRESH  # of a value as it is stated
    code: str | None = None  # why it is in quarantine
    closed: tuple[str, ...] = ()
    flagged: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    stands: tuple[Summary, ...] = ()  # served until this is valid, or now that it is called off
    ended: tuple[Summary, ...] = ()  # they stood until a planned change that this has closed
    similar: tuple[Summary, ...] = ()
    related: tuple[Related, ...] = ()
    scope: Scope = EVERYWHERE
    remarks: tuple[str, ...] = ()  # such as that a glob matches no file
    origin: NoteOrigin | None = None  # of the note, if it is one
    fact_names: FactNames = NO_NAMES


class Narrowing(Result, frozen=True, kw_only=True):
    fact: Summary  # as it was
    scope: Scope  # its new one, or that of its replacement


class Effects(Result, frozen=True, kw_only=True):
    """What a signed write does to what agents are told."""

    pushed_out: tuple[Summary, ...] = ()  # they were in the brief, and no longer fit
    unfitting: tuple[Summary, ...] = ()  # its own facts that do not fit, under ids of a trial
    narrowed: tuple[Narrowing, ...] = ()
    promoted: tuple[Summary, ...] = ()  # rivals that take the place of what it closes


class EndedBranch(Result, frozen=True, kw_only=True):
    name: str
    merged: bool  # if not, it has been deleted


Endings = dict[str, tuple[EndedBranch, ...]]  # by the id of a decision, the newest branch first
