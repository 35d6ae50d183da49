"""Compares what a file says with what memory has from it, and plans the least change."""

import os
import re
from collections.abc import Iterator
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
from dent8.core.fact import MEMO_PREDICATES, Fact, Kind, Lifecycle, short
from dent8.core.hidden import find_hidden
from dent8.core.secrets import find_secret
from dent8.core.state import SEP, slot_key
from dent8.log.snapshot import Snapshot
from dent8.log.words import index_words
from dent8.memory import arguments
from dent8.memory.citations import imported_files, locator
from dent8.memory.scoping import NOTHING, Named
from dent8.memory.transfer.import_source import OfferedFact, Skipped, Slot, Source

REMOVED = "It is no longer in the file that it was imported from."
_ALIKE = 0.5
_PAIRS = 1_000_000  # past this, edits are not looked for: they count as removed and added


class ImportRequest(Struct, frozen=True):
    name: str
    source: Source
    keep_removed: bool = False
    restore: bool = False
    scope: Named = NOTHING  # of every rule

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


class Plan:
    def __init__(self, snapshot: Snapshot, wanted: ImportRequest, level: Authority) -> None:
        self.steps: list[ImportStep] = []
        self.skipped = list(wanted.source.skipped)
        self._view, self._wanted, self._level = snapshot, wanted, level
        self._subject = arguments.slot(f"file:{wanted.name}", MEMO_PREDICATES)[0]
        self._known = {known.fact.id: known for known in self._read()}
        self._holders = {k.slot: k for k in self._known.values() if k.holds}
        self._taken: set[Slot] = set()
        items: dict[object, OfferedFact] = {}
        left_out = set()
        for item in wanted.source.items:
            if self._is_clean(item):
                items.setdefault((item.slot, _key(item.value)), item)
            else:
                left_out.add(_key(item.value))
        # A rule that an earlier check let in is still in the file, so its fact is not removed.
        self._taken.update(slot for slot, k in self._holders.items() if _key(k.value) in left_out)
        self._place(items)

    def _read(self) -> list[_Known]:
        """Every record that an import of this file can meet, oldest first."""
        names = [slot_key(*slot) for slot in self._wanted.source.slots]
        facts = {}
        for prefix in names or [self._subject + SEP + MEMO_PREDICATES]:
            for layer in self._view.notes.layers:
                for event in layer.history(prefix):
                    if event.fact not in facts and (fact := layer.own(event.fact)):
                        facts[fact.id] = fact
        self._declined = {
            fact.set_aside.against
            for fact in facts.values()
            if fact.set_aside and fact.set_aside.action is Kind.EXPIRED and fact.barred
        }
        in_order = sorted(facts.values(), key=self._view.log_order)
        return [known for fact in in_order if (known := self._describe(fact))]

    def _describe(self, fact: Fact) -> _Known | None:
        snapshot = self._view
        body = snapshot.verified_body(fact)
        if not (body and body.value):
            return None
        span = imported_files(body).get(self._wanted.name)
        approved = (e.locator for e in body.evidence if e.kind is EvidenceKind.DERIVED_FROM)
        notes = filter(None, map(snapshot.notes.fact, approved))
        edited = any(snapshot.value(note) not in (None, body.value) for note in notes)
        return _Known(fact, body.value, (span and span.summary) or "", bool(span) and not edited)

    def _is_clean(self, item: OfferedFact) -> bool:
        predicate = item.slot[1] if item.slot else None
        refusal = _fault(Body(item.value, (self._wanted.evidence(item),)), predicate)
        if not (self._level_of(item).trusted or WritePath.AGENT_NOTE in self._view.head.roots):
            refusal = Refusal(Code.UNAUTHENTICATED_WRITE, "This project takes no unsigned note.")
        if refusal:
            self.skipped.append(Skipped(item.first, item.last, refusal.message, refusal.code))
        return refusal is None

    def _place(self, items: dict[object, OfferedFact]) -> None:
        by_slot = bool(self._wanted.source.slots)
        same: dict[object, _Known] = {}
        moved: dict[bytes, _Known] = {}
        for known in sorted(self._known.values(), key=self._weight):
            name = known.slot if by_slot else None, _key(known.value)
            if known.holds or known.imported or known.fact.trusted:
                same[name] = known
            if known.imported and not (known.holds or by_slot or name in items):
                moved[_key(known.value, known.context)] = known
        new = []
        for key, item in items.items():
            same_value = same.get(key)
            records = filter(None, (same_value, moved.get(_key(item.value, item.context))))
            past = max(records, key=self._weight, default=None)
            if past and not past.holds and (reason := self._why_not(past, item)):
                self.skipped.append(Skipped(item.first, item.last, reason))
                if past.fact.set_aside:
                    self._taken.add(past.slot)
            elif same_value and same_value.holds:
                self._place_held(item, same_value)
            else:
                new.append((item, same_value))
        self._place_new(new)

    def _place_held(self, item: OfferedFact, held: _Known) -> None:
        fact = held.fact
        if fact.authority < self._level_of(item):
            self._add("added", held.slot, item, fact)
        elif self._wanted.scope.over(fact.scope) == fact.scope:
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

    def _place_new(self, new: list[tuple[OfferedFact, _Known | None]]) -> None:
        holders = self._holders.values()
        gone = [known for known in holders if known.imported and known.slot not in self._taken]
        edits = _edits([item for item, _ in new if item.slot is None], gone)
        for index, (item, same_value) in enumerate(new):
            old = self._holders.get(item.slot) if item.slot else edits.get(index)
            if old and not old.imported and old.fact.authority >= self._level_of(item):
                reason = f"{' '.join(old.slot)} is held by {old.fact.describe()}."
                self.skipped.append(Skipped(item.first, item.last, reason))
            elif old:
                self._add("changed", old.slot, item, old.fact)
            elif (
                same_value
                and same_value.slot not in self._holders
                and same_value.slot not in self._taken
            ):
                self._add("added", same_value.slot, item)
            else:
                fresh = self._subject, MEMO_PREDICATES + os.urandom(6).hex()
                self._add("added", item.slot or fresh, item)
        source = self._wanted.source
        # A file with no rule left has been moved into dent8, which is no wish to lose them all.
        if self._wanted.keep_removed or not (source.complete and (source.items or source.slots)):
            return
        for known in gone:
            declined = known.fact.id in self._declined and known.fact.authority > self._level
            if known.slot not in self._taken and not declined:
                level = self._level if known.fact.trusted else min(self._level, Authority.LOW)
                self.steps.append(
                    ImportStep("removed", known.slot, level, known.value, old=known.fact)
                )

    def _add(
        self,
        action: Literal["added", "changed", "unchanged"],
        slot: Slot,
        item: OfferedFact,
        old: Fact | None = None,
    ) -> None:
        self._taken.add(slot)
        self.steps.append(ImportStep(action, slot, self._level_of(item), item.value, item, old))

    def _level_of(self, item: OfferedFact) -> Authority:
        return min(self._level, item.ceiling)

    def _why_not(self, past: _Known, item: OfferedFact) -> str | None:
        """Why a text that was in memory before stays out now."""
        fact, level = past.fact, self._level_of(item)
        if refusal := slots.check_return(fact, level):
            return refusal.message
        if fact.open and fact.quarantined:
            stays = not level.trusted or (_is_ordered(fact) and not self._wanted.restore)
            return f"It is in quarantine as {short(fact.id)}." if stays else None
        closer = fact.closed_by
        if closer is None or self._wanted.restore or (level.trusted > closer.authority.trusted):
            return None
        if fact.lifecycle is not Lifecycle.RETRACTED and self._closed_by_import(fact):
            return None
        what = f"{closer.source} {fact.lifecycle.lower()} it ({short(fact.id)})"
        return f"{what}. --restore brings it back."

    def _closed_by_import(self, fact: Fact) -> bool:
        if fact.superseded_by:
            successor = self._known.get(fact.superseded_by)
            return fact.value_kept or successor is None or successor.imported
        layer = self._view.trusted if fact.trusted else self._view.notes
        for event in layer.stream(fact):
            if event.kind is Kind.EXPIRED:
                body = self._view.verified_body(event)
                return event.reason == "slot_moved_on" or bool(body and body.reason == REMOVED)
        return False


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


def _key(value: Value, without: str = "") -> bytes:
    """Equal for a paragraph that was only wrapped anew. In code, every line end counts."""
    if value.kind == "json":
        return value.exact
    text = value.text.removeprefix(without)
    if "```" not in text and "~~~" not in text:
        text = re.sub(r"\n {0,3}(?![-*+|>]\s|\d+[.)]\s|\s)", " ", text)
    return Value("text", text).exact


def _edits(items: list[OfferedFact], gone: list[_Known]) -> dict[int, _Known]:
    """Pairs new rules with those that they are edits of, most alike first."""
    found: dict[int, _Known] = {}
    used = set()
    for _, new, old in sorted(_likeness(items, gone)):
        if new not in found and old not in used:
            found[new] = gone[old]
            used.add(old)
    return found


def _likeness(items: list[OfferedFact], gone: list[_Known]) -> Iterator[tuple[float, int, int]]:
    if not 0 < len(items) * len(gone) <= _PAIRS:
        return
    olds = [(known.context, _words(known.value, known.context)) for known in gone]
    for new, item in enumerate(items):
        words = _words(item.value, item.context)
        for old, (context, others) in enumerate(olds):
            score = 2 * len(words & others) / (len(words) + len(others) or 1)
            if score and (score := score + 0.2 * (context == item.context)) >= _ALIKE:
                yield -score, new, old


def _words(value: Value, context: str) -> set[str]:
    return set(index_words(value.text.removeprefix(context)))
