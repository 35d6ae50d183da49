"""The records of the log that wait for a person, most pressing first, a page at a time.

Each kind has its own rows in the fold, in order of age, so a page reads only what it shows. A
cursor is the number of a kind and a place within it. Records that read alike make one item. Edits
of instruction files are counted here as proposals, and listed with the files.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from heapq import merge
from itertools import islice
from typing import TYPE_CHECKING

from dent8.core.authority import default_authority
from dent8.core.body import Body, Evidence, Provenance, Value
from dent8.core.entry import Entry
from dent8.core.errors import invalid
from dent8.core.events import Role
from dent8.core.fact import Fact, Origin
from dent8.core.governance import grant_for_key
from dent8.core.hidden import find_hidden
from dent8.core.notes import alarms
from dent8.core.notes.alarms import Alarm
from dent8.core.notes.keeping import check_can_be_kept
from dent8.core.quoting import quoted
from dent8.core.rows import END, walk
from dent8.core.scope import EVERYWHERE, Scope
from dent8.core.state import SEP, Table, Waiting, decode, order_key, waits_as
from dent8.core.times import show_time
from dent8.memory import arguments, local_notes
from dent8.memory.as_of import AsOf
from dent8.memory.brief import count_waiting
from dent8.memory.budget import BriefBudget
from dent8.memory.caller import Caller
from dent8.memory.describe import names_of, outline
from dent8.memory.post.box import Box, has_letters
from dent8.memory.post.items import Answer, LetterItem, answer_to
from dent8.memory.post.sending import is_shared_as, letter_of_proposal
from dent8.memory.read import MOST
from dent8.memory.results import (
    NAMED,
    NO_NAMES,
    Change,
    CitedLines,
    EndedBranch,
    FactNames,
    Related,
    Result,
    Summary,
    Valued,
)
from dent8.memory.review.branch_alarms import BRANCH_ALARMS
from dent8.memory.review.files import FileItem
from dent8.memory.review.items import id_of, pending_in, requested_action
from dent8.memory.scoping import NOTHING, Named
from dent8.memory.search.catch_up import ready_vectors
from dent8.memory.search.related import related, side_by_side, similar, word_diff
from dent8.memory.shown import Shown
from dent8.memory.tracing import written_in
from dent8.store.protocol import Reader
from dent8.trusted.decisions import trusted_holders, waits_as_stale

if TYPE_CHECKING:
    from dent8.meaning.vectors import Vectors


class AlarmInfo(Result, frozen=True, kw_only=True):
    cause: str
    about: str
    count: int
    since: int
    at: int
    writes: int | None  # of a custody alarm: all the writes in its window
    per_thousand: int | None


class Item(Valued, frozen=True, kw_only=True):
    """Its value is the text that an approval signs or acts on, or what an alarm says."""

    id: str
    kind: Waiting
    fact: Summary | None = None  # None for an alarm
    wants: str | None = None  # retract, expire or reinforce: what it asks to do to `holder`
    holder: Summary | None = None
    fallen: Summary | None = None  # the basis that a flagged fact has lost
    closed_by: str | None = None  # the compromised source that closed a reopened fact
    duplicates: tuple[str, ...] = ()  # they are approved or rejected with it
    similar: tuple[Summary, ...] = ()
    related: tuple[Related, ...] = ()  # the nearest decisions
    diff: tuple[Change, ...] = ()  # from `holder`, if their wording is close
    cited: tuple[CitedLines, ...] = ()
    pushes_out: tuple[Summary, ...] = ()
    fits: bool = True  # it would be in the brief itself
    scope: Scope = EVERYWHERE  # that an approval signs
    narrows: bool = False  # it would then apply in fewer places than `in_force` does
    ended: tuple[EndedBranch, ...] = ()  # of a decision whose branches have ended
    ttl: int | None = None
    valid_from: int | None = None
    evidence: tuple[Evidence, ...] = ()
    reason: str | None = None
    branch: str | None = None
    hidden: str | None = None  # what hides text in the value. Only an edit can be signed.
    damaged: bool = False  # its stored text is not what was written
    alarm: AlarmInfo | None = None
    read: tuple[str, ...] = ()  # from outside, by its session, before it was written
    sessions: tuple[str, ...] = ()  # that wrote it: more than one if it could have been any
    can_keep: bool = False  # as a `local` note
    answer: Answer | None = None  # that a teammate has given to this person's own proposal
    used_on_days: int = 0  # of a `local` note that keeps being useful
    details: tuple[str, ...] = ()  # what a program said of the actor, the tool and the run
    fact_names: FactNames = NO_NAMES

    @property
    def shown(self) -> Shown:
        holder = self.holder.fact_id if self.holder else None
        return Shown(self.id, self.stored, holder, scope=self.scope)

    @property
    def can_replace_related(self) -> bool:
        """Whether it is a note that could take the place of one of its `related`."""
        return bool(self.related and self.fact and self.fact.label == "note" and not self.holder)

    @property
    def in_force(self) -> Summary | None:
        """What an approval would replace, or else renew."""
        return self.holder or self.fact


class Inbox(Result, frozen=True, kw_only=True):
    count: int
    items: tuple[Item, ...]
    waiting: dict[str, int]  # in the whole inbox, duplicates too, as in the brief's last line
    next: str | None = None  # pass it as `after` for the next page
    files: tuple[FileItem, ...] = ()  # all on the first page, and counted in `count`
    team: tuple[LetterItem, ...] = ()  # what teammates have sent, likewise
    sent: tuple[LetterItem, ...] = ()  # this person's own, which wait for others


def page_of_records(
    caller: Caller, kind: str | None, limit: int, after: str | None, grouped: bool = False
) -> Inbox:
    """Within a kind, signed items come first, and then the oldest."""
    arguments.number(limit, "limit", 1, MOST)
    kinds, (start, cursor) = _kinds(kind), _cursor(after)
    vectors = _vectors_for_review(caller)
    with caller.view() as view:
        inbox_builder = _InboxBuilder(caller, view, vectors)
        found = (
            (f"{number}{mark}", record)
            for number, each in enumerate(Waiting)
            if each in kinds and number >= start
            for mark, record in inbox_builder.records(
                each, cursor if number == start else "", all_notes=kind is not None
            )
        )
        page = list(islice(found, limit + 1))
        records = [record for _, record in page[:limit]]
        if grouped:
            records = inbox_builder.related_together(records)
        items = tuple(inbox_builder.item(record, similar_notes=False) for record in records)
        more = page[limit - 1][0].encode().hex() if len(page) > limit else None
        stale, ended = inbox_builder.brief_budget.stale, inbox_builder.pending.endings
        counts = count_waiting(view, stale, len(ended))
        return Inbox(count=len(items), items=items, waiting=counts, next=more)


def record_item(caller: Caller, item_id: str, named: Named = NOTHING) -> Item:
    """One item as it stands now. Its `similar` lists notes too, which a page leaves out."""
    vectors = _vectors_for_review(caller)
    with caller.view() as view:
        inbox_builder = _InboxBuilder(caller, view, vectors, named)
        return inbox_builder.item(inbox_builder.pending.find(item_id), similar_notes=True)


def count_records(caller: Caller) -> dict[str, int]:
    """How many items of each kind wait, as in the brief's last line."""
    with caller.view() as view:
        holders = [fact for fact, _ in trusted_holders(view)]
        stale = sum(waits_as_stale(fact, view.snapshot.now) for fact in holders)
        return count_waiting(view, stale, len(view.endings(holders)))


def _vectors_for_review(caller: Caller) -> "Vectors | None":
    """Only the decisions' are waited for. A note's is made when the note is shown."""
    return ready_vectors(caller, with_notes=False)


def _stale(view: AsOf) -> list[Fact]:
    holders = (fact for fact, _ in trusted_holders(view))
    return [fact for fact in holders if waits_as_stale(fact, view.snapshot.now)]


class _InboxBuilder:
    def __init__(
        self, caller: Caller, view: AsOf, vectors: "Vectors | None", named: Named = NOTHING
    ) -> None:
        """`named` is what an approver says of the scope."""
        self._scope = named
        self._vectors = vectors
        self.view, self.snapshot = view, view.snapshot
        self._for_agents = view.for_agents
        self.pending, self.brief_budget = pending_in(view), BriefBudget(view)
        own = caller.signer and grant_for_key(self.snapshot.trusted, caller.signer.public_key)
        grant = own or next(g for g in self.snapshot.trusted.grants() if g.role is Role.OWNER)
        self._signer = Origin(grant.source, default_authority(grant.ceiling), 0, 0, seq=0)

    @cached_property
    def _useful(self) -> dict[str, int]:
        return local_notes.useful(self.view)

    def records(
        self, kind: Waiting, after: str, all_notes: bool
    ) -> Iterator[tuple[str, Fact | Alarm]]:
        """Each with a mark that sorts as it does. A group stands where its first member does."""
        if kind is Waiting.ALARM:
            rows = walk(self.snapshot.notes.rows, Table.ALARM + after + "\1", Table.ALARM + END)
            yield from ((key[1:], decode(data, Alarm)) for key, data in rows)
        elif kind is Waiting.STALE:
            yield from _in_order(_stale(self.view), after)
        elif kind is Waiting.BRANCH:
            yield from _in_order(map(self.snapshot.require_fact, self.pending.endings), after)
        elif kind is Waiting.NOTE:
            both = self._listed(kind, after), self._local(after, all_notes)
            yield from merge(*both, key=lambda pair: pair[0])
        else:
            yield from self._listed(kind, after)

    def _listed(self, kind: Waiting, after: str) -> Iterator[tuple[str, Fact]]:
        prefix = f"{Table.INBOX}{kind}{SEP}"
        for side, layer in zip("01", self.snapshot.notes.layers, strict=True):
            start = prefix + (after[1:] + "\1" if side == after[:1] else "")
            for fact in layer.listed(start, prefix + END) if side >= after[:1] else ():
                is_first = next(self.pending.group(fact)).id == fact.id
                if is_first and not self.pending.is_edit(fact):
                    yield _mark(fact), fact

    def _local(self, after: str, every: bool) -> Iterator[tuple[str, Fact]]:
        """They wait for nobody. Unless notes are asked for, only the useful ones are listed."""
        if not every:
            return _in_order(map(self.snapshot.require_fact, self._useful), after)
        start = Table.LOCAL + (after[1:] + "\1" if after[:1] == "1" else "")
        notes = self.snapshot.notes.listed(start, Table.LOCAL + END)
        listed = (note for note in notes if waits_as(note) is None)
        return ((_mark(note), note) for note in listed)

    def related_together(self, records: list[Fact | Alarm]) -> list[Fact | Alarm]:
        """The same page, with each note followed by those that are close to it."""
        places, notes = [], []
        for place, record in enumerate(records):
            if isinstance(record, Fact) and self.pending.kind(record) is Waiting.NOTE:
                value = self.snapshot.value(record)
                if value:
                    places.append(place)
                    notes.append((record, value))
        in_order = list(records)
        for place, number in zip(places, side_by_side(self._vectors, notes), strict=True):
            in_order[place] = notes[number][0]
        return in_order

    def item(self, record: Fact | Alarm, similar_notes: bool) -> Item:
        """Searching the notes costs more as they grow, so a page goes without `similar_notes`."""
        if isinstance(record, Alarm):
            return self._alarm(record)
        return self._fact(record, similar_notes)

    def _fact(self, fact: Fact, similar_notes: bool) -> Item:
        snapshot, holder, wants = self.snapshot, self.pending.holder(fact), requested_action(fact)
        intact = snapshot.verified_body(fact)
        body, value = intact or Body(), self.pending.value(fact)
        if fact.quarantined and self._for_agents:
            body, value = Body(), None
        stated = None if wants or fact.internal else value
        scope, lost = self._scope.over(self.pending.scope(fact)), []
        in_force = holder or fact
        is_decision = in_force.trusted and in_force.believed
        if stated:
            lost = self.brief_budget.pushed_out(fact, stated, scope, self._signer, holder)
        group = [other.id for other in self.pending.group(fact)]
        near: tuple[Summary, ...] = ()
        nearest: tuple[Related, ...] = ()
        itself = {*group, id_of(holder)}
        if stated:
            near = similar(self.view, stated.text, itself, similar_notes)
        if value and not fact.internal:
            nearest = related(self.view, self._vectors, (wants and holder) or fact, value, itself)
        known = written_in(self.view, fact)
        about = body.provenance or Provenance()
        details = about.actor, about.tool, about.run_id, about.input_digest
        return Item(
            read=known.read if known else (),
            sessions=known.sessions if known else (),
            can_keep=check_can_be_kept(fact) is None,
            answer=self._answer_to(fact),
            used_on_days=self._useful.get(fact.id, 0),
            details=tuple(filter(None, details)),
            fact_names=names_of(self.view, fact.basis[:NAMED]),
            stored=value,
            id=fact.id,
            kind=self.pending.kind(fact) or Waiting.NOTE,
            fact=outline(self.view, self.view.as_read(fact)),
            wants=wants,
            holder=self._named(id_of(holder)),
            fallen=self._named(fact.flag.basis) if fact.flag and fact.believed else None,
            closed_by=fact.closed_by.source if fact.closed_by else None,
            duplicates=tuple(name for name in group if name != fact.id),
            similar=near,
            related=nearest,
            diff=word_diff(snapshot.value(holder), stated) if holder else (),
            cited=self.view.cited_lines(body),
            pushes_out=tuple(outline(self.view, other) for other in lost if other is not fact),
            fits=fact not in lost,
            scope=scope,
            narrows=bool(stated and is_decision and scope.narrows(in_force.scope)),
            ended=self.pending.endings.get(fact.id, ()),
            ttl=fact.term.ttl,
            valid_from=fact.term.valid_from,
            evidence=body.evidence,
            reason=body.reason,
            branch=body.provenance.branch if body.provenance else None,
            hidden=next(filter(None, map(find_hidden, value.strings() if value else ())), None),
            damaged=bool(fact.body) and intact is None and not fact.erased,
        )

    def _answer_to(self, fact: Fact) -> Answer | None:
        """A teammate's verdict on a proposal that was sent, or on a note that was shared."""
        if self._for_agents or fact.trusted or self._box is None:
            return None
        proposal = letter_of_proposal(self.snapshot, fact)
        for sent in reversed(self._box.kept):
            if sent.letter == proposal or is_shared_as(self.snapshot, fact, sent.letter):
                return answer_to(self.snapshot, self._box, sent)
        return None

    @cached_property
    def _box(self) -> Box | None:
        return Box(self.snapshot) if has_letters(self.snapshot) else None

    def _named(self, fact_id: str | None) -> Summary | None:
        fact = self.snapshot.notes.fact(fact_id) if fact_id else None
        return outline(self.view, self.view.as_read(fact)) if fact else None

    def _alarm(self, alarm: Alarm) -> Item:
        writes = _writes_in_window(self.snapshot.reader, alarm)
        sounded = AlarmInfo(
            cause=alarm.cause,
            about=alarm.about,
            count=alarm.count,
            since=alarm.since,
            at=alarm.at,
            writes=writes,
            per_thousand=writes and round(1000 * alarm.count / writes),
        )
        return Item(
            stored=Value("text", _says(sounded)),
            id=alarm.id,
            kind=Waiting.ALARM,
            holder=self._named(alarm.about),
            alarm=sounded,
        )


def _writes_in_window(reader: Reader, alarm: Alarm) -> int | None:
    def recorded_at(position: int) -> int:
        return sum(Entry.parse(one.data).stamp.recorded_at for one in reader.entries(position, 1))

    if alarm.cause != alarms.CUSTODY:
        return None
    opened = min(alarm.since, alarm.at - alarms.WINDOW + 1)
    return alarm.position + 1 - bisect_left(range(alarm.position), opened, key=recorded_at)


def _says(alarm: AlarmInfo) -> str:
    since = f"since {show_time(alarm.since)}"
    times = "once" if alarm.count == 1 else f"{alarm.count:,} times {since}"
    if alarm.writes:
        return (
            f"{alarm.count:,} forged, broken or orphaned records {since}, in {alarm.writes:,} "
            f"writes: {alarm.per_thousand:,} per 1,000. Suspect an attack or a faulty write path."
        )
    if alarm.cause == alarms.DISSENT:
        return f"A fact that may not be disputed was contradicted {times}."
    if alarm.cause == alarms.CONTENT:
        return "This log's scanner warned of a signed fact."
    if alarm.cause in BRANCH_ALARMS:
        return BRANCH_ALARMS[alarm.cause]
    return f"A door met {alarm.cause} ({alarm.about}) {times}, and did not store it."


def _in_order(facts: Iterable[Fact], after: str) -> Iterator[tuple[str, Fact]]:
    marked = {_mark(fact): fact for fact in facts}
    return ((mark, marked[mark]) for mark in sorted(marked) if mark > after)


def _mark(fact: Fact) -> str:
    return ("0" if fact.trusted else "1") + order_key(fact.origin.order, fact.index)


def _kinds(kind: str | None) -> list[Waiting]:
    try:
        return list(Waiting) if kind is None else [Waiting(str(kind).strip().lower())]
    except ValueError:
        known = ", ".join(Waiting)
        raise invalid(f"{quoted(str(kind))} is not a kind of item. Give one of {known}.") from None


def _cursor(after: str | None) -> tuple[int, str]:
    try:
        text = arguments.cursor(after) if after else "0"
        return int(text[:1]), text[1:]
    except ValueError:
        raise arguments.bad_cursor() from None
