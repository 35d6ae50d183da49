"""Erasing: a text leaves every file of the store, and the log still verifies.

An erasure first works out what goes: the named value, its copies, and its lineage. It signs the
erasure of those, and the store is scrubbed. Then it deals with what lies outside the store. Its own
blocks in instruction files are written anew. Every other copy is listed, with the command that
removes it, because it is a live fact, someone's file, or on another machine. Only when it is
asked to does it delete an imported rule from its files, and erase the seals that held it.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Literal

from msgspec.structs import replace

from dent8.core import custody, json_text, slots
from dent8.core import events as ev
from dent8.core.admission import needs_signature
from dent8.core.authority import Authority
from dent8.core.body import Body, Value
from dent8.core.copies import Copy, Deleted, RuleLines, RulesInFiles, Sought, Swept, Texts
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, FactEvent, Origin, short
from dent8.core.lifecycle import check_rank
from dent8.core.scope import Scope
from dent8.core.state import SEP, Table
from dent8.core.statements import check_subject
from dent8.core.wording import loosely
from dent8.log.personal import PERSONAL, SEAL
from dent8.log.same_value import facts_ever_in
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments
from dent8.memory.as_of import nothing_known
from dent8.memory.batches import close_all, require_reach, writer
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.citations import imported_files
from dent8.memory.describe import SHOWN, outline
from dent8.memory.erasure.headings import SharedWords, shared_words
from dent8.memory.erasure.lineage import Lineage
from dent8.memory.erasure.mentions import facts_holding
from dent8.memory.post.sending import post, withdraw_copies
from dent8.memory.results import Result, Summary
from dent8.memory.twins import Rules, is_rule
from dent8.proof.canonical import SALT_BYTES
from dent8.store.residue import copies_in

# Commands that give line numbers come before those that may move lines. History is purged last.
_ORDER = ("file", "backup", "fact", "seal", "git", "teammates", "database")
_WAS_SENT = (
    "It had been sent to teammates. Unless it became a decision, each who has it must erase it too."
)


class Erasure(Result, frozen=True, kw_only=True):
    status: Literal["ok", "accepted"]  # ok is a preview
    fact_id: str
    erased: tuple[str, ...]  # empty if all of it was erased before
    facts: tuple[Summary, ...]  # the first of those
    dependants: tuple[Summary, ...]  # open facts that rest on one of them, and may restate it
    mentions: tuple[Summary, ...]  # other facts whose value, evidence or reasons hold the text
    versions: tuple[Summary, ...]  # other wordings and values of it that stay
    imported_from: tuple[str, ...]  # files that it was read from
    truncated: bool  # one of the four lists of facts is longer
    damaged: bool  # a value could not be read, so its copies could not be looked for
    erased_before: bool  # a text was gone already, so what quotes it could not be looked for
    in_git_history: bool  # the team's branch has carried the text
    cleared: tuple[str, ...]  # files outside the store that the text is taken out of
    copies: tuple[Copy, ...]  # all that is left, in the order in which to remove it
    scopes: tuple[Scope, ...] = ()  # the paths and branches that it ever had, which are permanent
    from_file: bool = False  # it was asked to delete a rule from its files
    in_files: tuple[RuleLines, ...] = ()  # where an imported rule stood before this erasure
    deleted_from: tuple[str, ...] = ()  # those files that it has left, or in a preview would
    shared_words: tuple[SharedWords, ...] = ()  # its headings and lead-ins that other rules have
    remarks: tuple[str, ...] = ()


def erase(
    caller: Caller,
    subject: str,
    predicate: str | None = None,
    *,
    dry_run: bool = False,
    authority: str | None = None,
    previewed: Collection[str] | None = None,
    from_file: bool = False,
) -> Erasure:
    """Destroys a value with its copies and earlier wordings, or every value that a slot held.

    Given `previewed`, the `erased` of a dry run, it refuses to reach further.
    For what is erased already, it clears this machine's files, which takes no signature.
    With `from_file`, an imported rule is also deleted from the files that hold it.
    """
    with caller.view() as view:
        origin = None
        if caller.signer or not dry_run:
            origin = _eraser(caller, view.snapshot, subject, predicate, authority)
        only_clears = origin is None and not dry_run
        if only_clears and from_file:
            raise Refused.of(needs_signature("Deleting a rule from its file"))
        reach = _Reach(view.snapshot, subject, predicate, origin, only_clears)
        if origin and not dry_run:
            require_reach(origin, reach.doomed)
    if previewed is not None and not {fact.id for fact in reach.doomed} <= set(previewed):
        message = (
            "The erasure would now reach more than was shown. Nothing has changed. Look again."
        )
        raise Refused(Code.WRITE_CONFLICT, message)
    files = _rule_files(caller, reach)
    in_files = tuple(files.found()) if files else ()
    deleted = Deleted(tuple(one.path for one in in_files if from_file and one.can_go))
    remarks = []
    if not dry_run:
        was_sent = withdraw_copies(caller.log, caller.signer, reach.doomed, "It has been erased.")
        written = close_all(caller, reach.first, _erasure, authority)
        written += close_all(caller, reach.doomed, _erasure, authority)
        if not written:
            caller.log.scrub()
        if files and from_file:
            deleted = files.delete()
            _erase_old_seals(caller, reach, deleted, authority)
        if was_sent:
            remarks = [_WAS_SENT, *post(caller.log)]
    report = _report(caller, reach, dry_run)
    if dry_run and deleted.paths:
        report = _without_copies_in(report, [one for one in in_files if one.can_go])
    return replace(
        report,
        from_file=from_file,
        in_files=in_files,
        deleted_from=deleted.paths,
        remarks=(*deleted.remarks, *remarks),
    )


def _rule_files(caller: Caller, reach: "_Reach") -> RulesInFiles | None:
    rule_files = caller.log.surroundings.rule_files
    if not (rule_files and caller.location and any(map(is_rule, reach.taken))):
        return None
    return rule_files(caller, reach.rules, reach.taken)


def _erase_old_seals(
    caller: Caller, reach: "_Reach", deleted: Deleted, authority: str | None
) -> None:
    with caller.view() as view:
        seals = reach.take_old_seals(view.snapshot, deleted.seals)
    close_all(caller, seals, _erasure, authority)


def _without_copies_in(preview: Erasure, files: list[RuleLines]) -> Erasure:
    """These files and their seals are to lose the text, so a preview does not list them as left."""
    paths = {one.path for one in files}
    seals = tuple(f"A seal of {one.name} (" for one in files)
    copies = (
        copy
        for copy in preview.copies
        if not (copy.kind == "file" and copy.place in paths) and not copy.detail.startswith(seals)
    )
    return replace(preview, copies=tuple(copies))


def _eraser(
    caller: Caller, snapshot: Snapshot, subject: str, predicate: str | None, authority: str | None
) -> Origin | None:
    """Who would sign. None for a reader who names what is erased already."""
    try:
        return writer(caller, snapshot, authority, "Erasing")
    except Refused as error:
        is_reader = error.code in (Code.UNAUTHENTICATED_WRITE, Code.IDENTITY_REJECTED)
        if is_reader and all(fact.erased for fact in _named(snapshot, subject, predicate)):
            return None
        raise


def _erasure(builder: WriteBuilder, fact: Fact) -> ev.Event | None:
    return None if fact.erased else ev.Erased(fact.id)


class _Reach:
    """What an erasure takes and leaves, worked out while the texts can still be read."""

    def __init__(
        self,
        snapshot: Snapshot,
        subject: str,
        predicate: str | None,
        origin: Origin | None,
        only_clears: bool,
    ):
        """With `only_clears`, records that are not erased yet are listed, and none is taken."""
        self._snapshot, self._origin, self._only_clears = snapshot, origin, only_clears
        self._rules = Rules(snapshot)
        self.named = _named(snapshot, subject, predicate)
        lineage = Lineage(snapshot, self._may_erase)
        holding = self._gather(lineage)
        self.taken = taken = list(lineage.taken.values())
        self.rules = list(filter(None, map(self._rules.text_of, taken)))
        self.shared_words = shared_words(snapshot, self._rules, taken)
        self.doomed = [fact for fact in taken if not fact.erased]
        # While the named fact is there, a run that was cut short can still find the others.
        self.first = [fact for fact in self.doomed if not self._goes_with_named(fact)]
        self.mentions = [fact for fact in holding if fact.id not in lineage.taken]
        mentioned = {fact.id for fact in self.mentions}
        self.versions = [fact for fact in lineage.spared if fact.id not in mentioned]
        below = map(snapshot.require_fact, custody.subtree(snapshot.notes, *lineage.taken))
        resting = (fact for fact in below if fact.open and fact.id not in lineage.taken)
        self.dependants = list(islice(resting, SHOWN + 1))
        self.damaged = any(fact.body and not _is_intact(snapshot, fact) for fact in self.doomed)
        self.erased_before = any(fact.erased for fact in self.named)
        self.trusted = any(fact.trusted for fact in taken)
        self.sought = _sought(snapshot, taken)
        self.copies = self._copies()

    def take_old_seals(self, snapshot: Snapshot, known: Iterable[str]) -> list[Fact]:
        """Once the files are sealed without the rule. Returns the seals that are to go too."""
        self._snapshot, taken = snapshot, {fact.id for fact in self.taken}
        holding = [f for f in facts_holding(snapshot, self.sought.texts) if f.id not in taken]
        found = [*map(snapshot.require_fact, known), *(f for f in holding if f.predicate == SEAL)]
        seals = {f.id: f for f in found if not f.open and self._may_erase(f)}
        self.mentions = [fact for fact in holding if fact.id not in seals]
        self.doomed += seals.values()
        self.copies = self._copies()
        theirs = _sought(snapshot, [*self.taken, *seals.values()])
        self.sought = replace(
            self.sought,
            salts=self.sought.salts | theirs.salts,
            written_at=theirs.written_at,
            personal=theirs.personal,
            in_chain=theirs.in_chain,
        )
        return list(seals.values())

    def _copies(self) -> list[Copy]:
        return [
            *(self._copy(fact, "holds the text too") for fact in self.mentions),
            *(self._copy(fact, "is another version of it") for fact in self.versions),
        ]

    def _gather(self, lineage: Lineage) -> list[Fact]:
        """A copy has a lineage, whose wordings have copies. Returns all that hold those texts."""
        snapshot, named = self._snapshot, self.named
        asked = _identities(snapshot, named)
        lineage.add(named)
        holding: dict[str, Fact] = {}
        searched: set[str] = set()
        while fresh := [fact for fact in lineage.taken.values() if fact.id not in searched]:
            searched |= {fact.id for fact in fresh}
            holding |= {f.id: f for f in facts_holding(snapshot, _searched_by(snapshot, fresh))}
            for copy in self._with_same_value(fresh, holding.values()):
                is_asked = self._is_at_home(copy) and _identities(snapshot, [copy]) <= asked
                if is_asked or lineage.can_take(copy) or self._is_swept_along(copy, fresh):
                    lineage.add([copy])
            lineage.add([fact for fact in holding.values() if self._is_same_rule(fact)])
        sent = (fact for fact in holding.values() if fact.predicate == ev.LETTER)
        lineage.add(list(filter(self._may_erase, sent)))
        return list(holding.values())

    def _with_same_value(self, facts: list[Fact], holding: Iterable[Fact]) -> Iterator[Fact]:
        """The same values, whatever the case or spacing, in their slots or under other names."""
        snapshot = self._snapshot
        wordings = {loosely(value) for value in map(snapshot.value, facts) if value}
        names = {(fact.subject, fact.predicate) for fact in facts}
        candidates = [other for slot in names for other in facts_ever_in(snapshot, *slot)]
        if any(fact.memo for fact in facts):
            candidates += (other for other in holding if other.memo)
        for other in candidates:
            value = snapshot.value(other)
            if value and loosely(value) in wordings:
                yield other

    def _is_same_rule(self, other: Fact) -> bool:
        """The named rule as another file has it, under that file's title or as another step."""
        theirs = self._rules.text_of(other)
        if theirs is None or not self._may_erase(other):
            return False
        named = filter(None, map(self._rules.text_of, self.named))
        return any(rule.wordings & theirs.wordings for rule in named)

    def _is_at_home(self, fact: Fact) -> bool:
        return fact.memo or fact.predicate == self.named[0].predicate

    def _is_swept_along(self, copy: Fact, facts: list[Fact]) -> bool:
        """The log erases a note with the trusted fact of its slot whose value it repeats."""
        slot = (copy.subject, copy.predicate)
        beside = [f for f in facts if f.trusted and (f.subject, f.predicate) == slot]
        same = _identities(self._snapshot, [copy]) <= _identities(self._snapshot, beside)
        return same and not copy.trusted

    def _goes_with_named(self, fact: Fact) -> bool:
        """Records of one slot and one layer share a write."""
        head = self.named[0]
        if fact.predicate != head.predicate:
            return False
        same = _identities(self._snapshot, [fact]) <= _identities(self._snapshot, self.named[:1])
        return same or fact.trusted == head.trusted or len(self.named) > 1

    def _may_erase(self, fact: Fact) -> bool:
        if self._only_clears:
            return fact.erased
        origin = self._origin
        if origin is None:
            return True
        return not (
            check_subject(origin, fact.subject)
            or check_rank(fact, origin.authority)
            or slots.check_erasure(fact, origin.authority)
        )

    def _copy(self, fact: Fact, what: str) -> Copy:
        name = short(fact.id)
        command = f"dent8 erase {name}"
        barred_by = fact.closed_by.authority if fact.barred and fact.closed_by else None
        # A signature is at high unless more is asked for.
        if Authority.CANONICAL in (fact.authority, barred_by):
            command += " --authority canonical"
        remark = ""
        if self._only_clears:
            remark = " Erasing it needs a signature."
        elif not self._may_erase(fact):
            remark = " This key may not erase it, so ask someone whose key may."
        if not fact.internal:
            return Copy("fact", fact.id, f"{name} {what}.{remark}", command)
        path = _path_in(self._snapshot.value(fact))
        record = "A proposed edit" if fact.predicate == ev.EDIT else "A seal"
        detail = f"{record} of {path} ({name}) {what}.{remark}"
        if fact.believed:
            detail += " Without it, the file waits in `dent8 review` to be sealed again."
        return Copy("seal", fact.id, detail, command)


def _report(caller: Caller, reach: _Reach, dry_run: bool) -> Erasure:
    swept = Swept()
    sweep_files = caller.log.surroundings.sweep
    if sweep_files:
        swept = sweep_files(caller, reach.sought, dry_run)
    copies = [*swept.copies, *reach.copies, *_in_database(caller)]
    lists = (reach.doomed, reach.dependants, reach.mentions, reach.versions)
    with caller.view() as view:
        facts, dependants, mentions, versions = (
            tuple(outline(view, view.snapshot.require_fact(fact.id)) for fact in one[:SHOWN])
            for one in lists
        )
        scopes = tuple(dict.fromkeys(_scopes(view.snapshot, [*reach.named, *reach.doomed])))
    return Erasure(
        status="ok" if dry_run else "accepted",
        fact_id=reach.named[0].id,
        erased=tuple(fact.id for fact in reach.doomed),
        facts=facts,
        dependants=dependants,
        mentions=mentions,
        versions=versions,
        imported_from=reach.sought.imported_from,
        truncated=any(len(one) > SHOWN for one in lists),
        damaged=reach.damaged,
        erased_before=reach.erased_before,
        in_git_history=caller.log.in_git and reach.trusted,
        cleared=swept.cleared,
        copies=tuple(sorted(copies, key=lambda copy: _ORDER.index(copy.kind))),
        scopes=scopes,
        shared_words=reach.shared_words,
    )


def _scopes(snapshot: Snapshot, facts: list[Fact]) -> Iterator[Scope]:
    for fact in facts:
        earlier = snapshot.trusted.stream(fact) if fact.rescoped else ()
        for scope in (*(event.scope for event in earlier), fact.scope):
            if scope and scope.limited:
                yield scope


def _in_database(caller: Caller) -> list[Copy]:
    try:
        residue = caller.log.residue()
    except Refused:
        # An older server, or an outage. Either way the erasure stands, and must be reported.
        detail = "The store did not say what its files still hold. Ask whoever runs it."
        return [Copy("database", "", detail)]
    return copies_in(residue) if residue else []


def _named(snapshot: Snapshot, subject: str, predicate: str | None) -> list[Fact]:
    if predicate is None:
        return [snapshot.resolve(subject)]
    slot = arguments.slot(subject, predicate)
    facts = list(facts_ever_in(snapshot, *slot))
    if not facts:
        raise nothing_known(*slot)
    return facts


def _sought(snapshot: Snapshot, facts: list[Fact]) -> Sought:
    places = (place for fact in facts for place in snapshot.bodies_of(fact))
    stored = filter(None, (snapshot.reader.body(position, index) for position, index, _ in places))
    bodies = filter(None, (snapshot.verified_body(f) for f in facts))
    taken = {fact.id for fact in facts}
    records = {(fact.subject, fact.predicate) for fact in facts if fact.internal}
    return Sought(
        named=short(facts[0].id),
        texts=_searched_by(snapshot, facts),
        ids=frozenset(map(short, taken)),
        salts=frozenset(data[:SALT_BYTES] for data in stored),
        written_at=min(fact.origin.time for fact in facts),
        erased_at=max((fact.changed_at for fact in facts if fact.erased), default=None),
        trusted=any(fact.trusted for fact in facts),
        in_chain=frozenset((f.origin.seq, f.index) for f in facts if f.origin.seq is not None),
        imported_from=tuple(sorted({file for body in bodies for file in imported_files(body)})),
        emptied=frozenset(
            subject for subject, _ in records if _nothing_stays(snapshot, subject, taken)
        ),
        personal=tuple(
            (
                fact.subject,
                snapshot.verified_body(fact) or Body(),
            )
            for fact in facts
            if fact.subject.startswith(PERSONAL)
        ),
    )


def _nothing_stays(snapshot: Snapshot, subject: str, taken: set[str]) -> bool:
    """Whether a subject has no record left, under any predicate."""
    events = (
        event
        for layer in snapshot.notes.layers
        for event in layer.each(Table.HISTORY + subject + SEP, FactEvent)
    )
    return all(event.fact in taken or snapshot.require_fact(event.fact).erased for event in events)


def _searched_by(snapshot: Snapshot, facts: list[Fact]) -> Texts:
    """A text that an earlier run erased is known by its label, in seals and copies of a block."""
    labels = (f"{fact.origin.source}, {short(fact.id)}" for fact in facts if fact.erased)
    return Texts(_texts(snapshot, facts), labels)


def _texts(snapshot: Snapshot, facts: Iterable[Fact]) -> Iterator[str]:
    for fact in facts:
        body = snapshot.verified_body(fact)
        if body is None or body.value is None:
            continue
        yield body.value.text.rstrip().removesuffix(".")
        if body.value.kind == "json":
            yield json_text.normal_form(body.value.text).decode()  # as a brief spells it
        # An import puts the headings before a rule, and the file has them elsewhere.
        for span in imported_files(body).values():
            yield body.value.text.removeprefix(span.summary or "")


def _identities(snapshot: Snapshot, facts: Iterable[Fact]) -> set[bytes]:
    return {value.exact for value in map(snapshot.value, facts) if value}


def _is_intact(snapshot: Snapshot, fact: Fact) -> bool:
    return snapshot.verified_body(fact) is not None


def _path_in(value: Value | None) -> str:
    fields = value.native if value else None
    path = fields.get("path") if isinstance(fields, dict) else None
    return path if isinstance(path, str) else "a file"
