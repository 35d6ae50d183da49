"""Compares what a file says with what memory has from it, and plans the least change."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dent8.core import slots
from dent8.core.authority import Authority, WritePath
from dent8.core.body import Body, Evidence, Value, check_body
from dent8.core.content import readings
from dent8.core.custody import Cause
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.events import EvidenceKind
from dent8.core.fact import FILES, MEMO_PREDICATES, Fact, Kind, Lifecycle, short
from dent8.core.hidden import find_hidden
from dent8.core.outline import Outline
from dent8.core.scope import EVERYWHERE, Scope
from dent8.core.secrets import find_secret
from dent8.core.state import SEP, Table, slot_key
from dent8.log.snapshot import Snapshot
from dent8.memory.citations import imported_files, locator
from dent8.memory.scoping import NOTHING, Named
from dent8.memory.transfer.erased_rules import maybe_erased
from dent8.memory.transfer.import_history import Earlier
from dent8.memory.transfer.import_source import REMOVED, OfferedFact, Skipped, Slot, Source
from dent8.memory.transfer.rule_matching import edits, key_of, own_words, stand_alike

_MAY_BE_ERASED = (
    "A rule of this file was erased ({}), and this may be its text. "
    "Delete it from the file, or sign it with --restore."
)


class ImportRequest(Struct, frozen=True):
    name: str
    source: Source
    keep_removed: bool = False
    restore: bool = False
    scope: Named = NOTHING  # of every rule
    # Whether the file of an earlier import has left the checkout, perhaps to become this one.
    is_gone: Callable[[str], bool] = lambda name: False
    forget: bool = False  # the file is to count as never imported

    def evidence(self, item: OfferedFact) -> Evidence:
        """With no digest, so that the fact stands when its text leaves the file."""
        where = locator(self.name, item.first, item.last)
        return Evidence(EvidenceKind.FILE_SPAN, where, summary=item.context or None)


class ImportStep(Struct, frozen=True):
    action: Literal["added", "changed", "removed", "unchanged"]
    slot: Slot
    level: Authority
    value: Value
    item: OfferedFact | None = None
    old: Fact | None = None
    scope: Scope = EVERYWHERE
    only_scope: bool = False  # the rule is as it was, but for where it applies

    @property
    def outranked(self) -> bool:
        return self.old is not None and self.old.authority > self.level


class _Known(Struct, frozen=True):
    fact: Fact
    value: Value
    context: str
    imported: bool  # it says what the file once said; a person's edit of that does not

    @property
    def slot(self) -> Slot:
        return self.fact.subject, self.fact.predicate

    @property
    def holds(self) -> bool:
        return self.fact.believed and not self.fact.rival


Key = tuple[Slot | None, bytes]
Unplaced = tuple[OfferedFact, _Known | None]  # with the closed record of its text, if there is one


class Plan:
    def __init__(
        self, snapshot: Snapshot, wanted: ImportRequest, earlier: Earlier, level: Authority
    ) -> None:
        self.wanted, self.earlier = wanted, earlier
        self.steps: list[ImportStep] = []
        self.skipped = list(wanted.source.skipped)
        self._snapshot, self._level = snapshot, level
        self._facts = self._read()
        described = (self._describe(fact, earlier.names) for fact in self._facts)
        self._known = {known.fact.id: known for known in described if known}
        self._holders = {k.slot: k for k in self._known.values() if k.holds}
        self._taken: set[Slot] = set()
        self._was: dict[Key, str] = {}  # the short id that each rule has had, believed or not
        self._scope = self._scope_of_file()
        items: dict[Key, OfferedFact] = {}
        left_out = set()
        for item in wanted.source.items:
            if self._is_clean(item):
                items.setdefault(_key(item), item)
            else:
                left_out.add(key_of(item.value))
        # A rule that an earlier check let in is still in the file, so its fact is not removed.
        for slot, known in self._holders.items():
            if key_of(known.value) in left_out:
                self._taken.add(slot)
                self._was[None, key_of(known.value)] = short(known.fact.id)
        self._place_new(self._place(items))
        self._remove_the_rest()

    def outline(self, made: Mapping[Slot, str]) -> Outline | None:
        """What the file's outline is to be, given the ids that its write has made."""
        source, old = self.wanted.source, self.earlier.outline
        if source.outline is None:
            return None
        if old and not (source.items or source.withdrawn):
            # Its rules have been moved into dent8, and stay as they are.
            return replace(old, includes=source.outline.includes)
        now = {_key(step.item): made.get(step.slot) for step in self.steps if step.item}
        rows = []
        for item, row in zip(source.items, source.outline.rows, strict=True):
            name = now.get(_key(item)) or self._was.get(_key(item), "")
            rows.append(replace(row, fact=short(name)))
        return replace(
            source.outline,
            rows=tuple(rows),
            scope=self._scope,
            keeps_removed=self.wanted.keep_removed,
            former_names=self.earlier.names[:-1],
        )

    # What memory has

    def _read(self) -> list[Fact]:
        """Every record that an import of this file can meet, oldest first."""
        names = [slot_key(*slot) for slot in self.wanted.source.slots]
        facts = {}
        for prefix in names or [self.earlier.subject + SEP + MEMO_PREDICATES]:
            for layer in self._snapshot.notes.layers:
                for event in layer.history(prefix):
                    if event.fact not in facts and (fact := layer.own(event.fact)):
                        facts[fact.id] = fact
        return sorted(facts.values(), key=self._snapshot.log_order)

    def _describe(self, fact: Fact, names: tuple[str, ...] | None) -> _Known | None:
        """`names` are those of the file that it must be from, if it must be from any one."""
        snapshot = self._snapshot
        body = snapshot.verified_body(fact)
        if not (body and body.value):
            return None
        spans = imported_files(body)
        span = next((spans[name] for name in spans if names is None or name in names), None)
        approved = (e.locator for e in body.evidence if e.kind is EvidenceKind.DERIVED_FROM)
        notes = filter(None, map(snapshot.notes.fact, approved))
        edited = any(snapshot.value(note) not in (None, body.value) for note in notes)
        return _Known(fact, body.value, (span and span.summary) or "", bool(span) and not edited)

    @cached_property
    def _retracted_elsewhere(self) -> dict[str, list[_Known]]:
        """Copying a file is no way to bring back a rule."""
        found: dict[str, list[_Known]] = {}
        for fact in self._snapshot.trusted.listed(Table.BARRED + FILES):
            known = self._describe(fact, None) if fact.subject != self.earlier.subject else None
            if known and known.imported:
                found.setdefault(own_words(known), []).append(known)
        return found

    def _is_clean(self, item: OfferedFact) -> bool:
        predicate = item.slot[1] if item.slot else None
        refusal = _fault(Body(item.value, (self.wanted.evidence(item),)), predicate)
        if not (self._level_of(item).trusted or WritePath.AGENT_NOTE in self._snapshot.head.roots):
            refusal = Refusal(Code.UNAUTHENTICATED_WRITE, "This project takes no unsigned note.")
        if refusal:
            self.skipped.append(Skipped(item.first, item.last, refusal.message, refusal.code))
        return refusal is None

    # Scopes

    def _scope_of_file(self) -> Scope:
        """What an earlier import was told stays, until the file itself names other paths."""
        own, old = self.wanted.source.outline, self.earlier.outline
        scope = Scope(paths=own.paths) if own else EVERYWHERE
        if own and old and own.paths == old.paths:
            scope = old.scope
        elif own and old and not (old.scope.always and own.paths):
            scope = replace(old.scope, paths=own.paths)
        return self.wanted.scope.over(scope)

    def _scope_of(self, old: Fact | None) -> Scope:
        """A scope that a person gave to one rule stays that rule's. Nobody has seen a note's."""
        if old is None or (self._level.trusted and not old.trusted):
            return self._scope
        outline = self.earlier.outline
        if old.scope.place == (outline.scope if outline else EVERYWHERE):
            return self._scope.with_patterns_of(old.scope)
        return self.wanted.scope.over(old.scope)

    # Each rule of the file

    def _place(self, items: dict[Key, OfferedFact]) -> list[Unplaced]:
        """Deals with the rules that memory has, or has withdrawn. Returns the rest."""
        by_slot = bool(self.wanted.source.slots)
        same: dict[Key, _Known] = {}
        moved: dict[str, _Known] = {}
        for known in sorted(self._known.values(), key=self._weight):
            name = known.slot if by_slot else None, key_of(known.value)
            if known.holds or known.imported or known.fact.trusted:
                same[name] = known
            if known.imported and not (known.holds or by_slot or name in items):
                moved[own_words(known)] = known
        new = []
        for key, item in items.items():
            same_value = same.get(key)
            records = filter(None, (same_value, moved.get(own_words(item))))
            past = max(records, key=self._weight, default=None) or self._retracted_twin(item)
            reason = self._why_not(past, item) if past and not past.holds else None
            if past and reason:
                self.skipped.append(Skipped(item.first, item.last, reason))
                self._was[key] = short(past.fact.id)
                if past.fact.set_aside:
                    self._taken.add(past.slot)
            elif same_value and same_value.holds:
                self._place_held(item, same_value)
            else:
                new.append((item, same_value))
        return new

    def _retracted_twin(self, item: OfferedFact) -> _Known | None:
        if self.wanted.source.outline is None:
            return None
        for known in self._retracted_elsewhere.get(own_words(item), ()):
            if stand_alike(item, known):
                return known
        return None

    def _place_held(self, item: OfferedFact, held: _Known) -> None:
        fact = held.fact
        if fact.authority < self._level_of(item):
            self._add("added", held.slot, item, fact)
        elif held.imported and not held.value.text.startswith(item.context):
            self._add("changed", held.slot, item, fact)  # the outline counts on that start
        elif self._scope_of(fact) == fact.scope:
            self._add("unchanged", held.slot, item, fact)
        else:
            self._add("changed", held.slot, item, fact)
            self.steps[-1] = replace(self.steps[-1], only_scope=True)

    def _weight(self, known: _Known) -> tuple[bool, bool]:
        """Which record of a text decides. To a signer, no note outweighs what a person did."""
        fact = known.fact
        rejected = fact.barred and fact.closed_by is not None and fact.closed_by.authority.trusted
        by_person = fact.trusted or rejected or _is_ordered(fact)
        return (by_person, known.holds) if self._level.trusted else (known.holds, by_person)

    def _place_new(self, new: list[Unplaced]) -> None:
        gone = self._gone()
        pairs = edits([item for item, _ in new if item.slot is None], gone)
        unknown = []
        for index, (item, same_value) in enumerate(new):
            old = self._holders.get(item.slot) if item.slot else None
            if item.slot is None and index in pairs:
                old = gone[pairs[index]]
            if old and not old.imported and old.fact.authority >= self._level_of(item):
                reason = f"There is a value already: {old.fact.describe_with_names()}."
                self.skipped.append(Skipped(item.first, item.last, reason))
            elif old:
                self._add("changed", old.slot, item, old.fact)
            elif same_value and same_value.slot not in self._holders.keys() | self._taken:
                self._add("added", same_value.slot, item)
                self._was[_key(item)] = short(same_value.fact.id)
            else:
                unknown.append(item)
        held = self._maybe_erased(unknown)
        for item in unknown:
            if _key(item) in held:
                self._was[_key(item)] = held[_key(item)]
                reason = _MAY_BE_ERASED.format(held[_key(item)])
                self.skipped.append(Skipped(item.first, item.last, reason))
            else:
                fresh = self.earlier.subject, MEMO_PREDICATES + os.urandom(6).hex()
                self._add("added", item.slot or fresh, item)

    def _maybe_erased(self, unknown: list[OfferedFact]) -> dict[Key, str]:
        source, outline = self.wanted.source, self.earlier.outline
        if self.wanted.restore or source.outline is None or not unknown:
            return {}
        erased = {short(fact.id) for fact in self._facts if fact.erased and not fact.superseded_by}
        before = [row.fact for row in outline.rows] if outline else []
        if outline:
            erased &= set(before)
        keys, unknown_keys = list(map(_key, source.items)), set(map(_key, unknown))
        now = [None if key in unknown_keys else self._was.get(key, "") for key in keys]
        return {keys[at]: name for at, name in maybe_erased(before, erased, now).items()}

    def _gone(self) -> list[_Known]:
        holders = self._holders.values()
        return [known for known in holders if known.imported and known.slot not in self._taken]

    def _remove_the_rest(self) -> None:
        source = self.wanted.source
        # A file with no rule left has been moved into dent8, which is no wish to lose them all.
        says_what_stays = source.complete and (source.items or source.slots or source.withdrawn)
        if self.wanted.keep_removed or not says_what_stays:
            return
        declined = {
            fact.set_aside.against
            for fact in self._facts
            if fact.set_aside and fact.set_aside.action is Kind.EXPIRED and fact.barred
        }
        for known in self._gone():
            if known.fact.id in declined and known.fact.authority > self._level:
                continue
            level = self._level if known.fact.trusted else min(self._level, Authority.LOW)
            self.steps.append(ImportStep("removed", known.slot, level, known.value, old=known.fact))

    def _add(
        self,
        action: Literal["added", "changed", "unchanged"],
        slot: Slot,
        item: OfferedFact,
        old: Fact | None = None,
    ) -> None:
        self._taken.add(slot)
        if old:
            self._was[_key(item)] = short(old.id)
        level, scope = self._level_of(item), self._scope_of(old)
        self.steps.append(ImportStep(action, slot, level, item.value, item, old, scope))

    def _level_of(self, item: OfferedFact) -> Authority:
        return min(self._level, item.ceiling)

    def _why_not(self, past: _Known, item: OfferedFact) -> str | None:
        """Why a text that was in memory before stays out now."""
        fact, level = past.fact, self._level_of(item)
        refusal = slots.check_return(fact, level)
        if refusal:
            return refusal.message
        if fact.open and fact.quarantined:
            stays = not level.trusted or (_is_ordered(fact) and not self.wanted.restore)
            return f"It is in quarantine as {short(fact.id)}." if stays else None
        closer = fact.closed_by
        if closer is None or self.wanted.restore or (level.trusted > closer.authority.trusted):
            return None
        if fact.lifecycle is not Lifecycle.RETRACTED and self._closed_by_import(fact):
            return None
        what = f"{closer.source} {fact.lifecycle.lower()} it ({short(fact.id)})"
        return f"{what}. --restore brings it back."

    def _closed_by_import(self, fact: Fact) -> bool:
        if fact.superseded_by:
            successor = self._known.get(fact.superseded_by)
            return fact.value_kept or successor is None or successor.imported
        layer = self._snapshot.trusted if fact.trusted else self._snapshot.notes
        for event in layer.stream(fact):
            if event.kind is Kind.EXPIRED:
                body = self._snapshot.verified_body(event)
                return event.reason == "slot_moved_on" or bool(body and body.reason == REMOVED)
        return False


def _key(item: OfferedFact) -> Key:
    return item.slot, key_of(item.value)


def _is_ordered(fact: Fact) -> bool:
    """Whether a person put it in quarantine."""
    return fact.set_aside is not None and fact.set_aside.cause in (
        Cause.ORDERED,
        Cause.COMPROMISED_KEY,
    )


def _fault(body: Body, predicate: str | None) -> Refusal | None:
    try:
        check_body(body)
    except Refused as error:
        return Refusal(error.code, error.message)
    for text in readings(body, predicate):
        if secret := find_secret(text):
            return Refusal(Code.CONTENT_REJECTED, f"It holds what looks like {secret}.")
        if hidden := find_hidden(text):
            return Refusal(Code.CONTENT_REJECTED, f"It hides {hidden}.")
    return None
