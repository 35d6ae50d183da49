"""An item as the inbox shows it: a record, a file, or what a teammate has sent."""

import re
from collections.abc import Iterator
from functools import cached_property

from markupsafe import Markup

from dent8.console import text
from dent8.console.foresight import Foreseen, foresee
from dent8.console.state import Console
from dent8.console.tickets import mark_of, ticket
from dent8.core.authority import Authority
from dent8.core.outside_reads import host_of
from dent8.core.state import Waiting
from dent8.memory.api import caller_of
from dent8.memory.describe import outline
from dent8.memory.post.items import LetterItem
from dent8.memory.results import Effects, Narrowing, Summary
from dent8.memory.review import letters
from dent8.memory.review.files import FileItem
from dent8.memory.review.inbox import Item
from dent8.render import history, review, review_files
from dent8.render.effects import effects
from dent8.render.facts import CAUSES

_GAP = re.compile(r"(\s{4,})")
_BLANK_LINES = 3
_SPACES = 80
_LINES_OF_A_PLAIN_ONE = 3
_HOSTS = 5
_PARENTS = 8


class Card:
    """What every kind has. `form` names the macro that draws it."""

    form: str
    size = 1  # with its duplicates
    plain = False  # it may be ticked without a look of its own
    authority: Authority | None = None  # that a verdict takes, if not the key's usual one
    approving = rejecting = Foreseen()

    def __init__(self, console: Console, item: Item | FileItem | LetterItem) -> None:
        self._console = console
        self.id, self.shown = item.id, item.shown
        self.ticket = ticket(item.shown)
        self.mark = mark_of(self.ticket)


class FileCard(Card):
    form = "file"

    def __init__(self, console: Console, item: FileItem) -> None:
        super().__init__(console, item)
        self.item = item
        self.title = "Proposed edit" if item.kind == "edit" else "Instruction file"
        self.choices = " ".join(review_files.effects(item))
        self.urgent = item.warning
        self.can_approve, self.can_reject = not item.cannot_approve, not item.cannot_reject


class LetterCard(Card):
    form = "letter"
    urgent = False
    can_reject = True

    def __init__(self, console: Console, item: LetterItem) -> None:
        super().__init__(console, item)
        self.item = item
        self.title = "Request to join" if item.kind == "join" else f"A teammate's {item.kind}"
        self.choices = history.heading(item)
        self.lines = [line.strip() for line in history.card_lines(item)]
        self.can_approve = not item.cannot_approve
        holder = console.key.holder
        if item.kind not in ("note", "proposal") or holder is None:
            return
        if holder.max_authority is Authority.CANONICAL and item.is_about_a_canonical:
            self.authority = Authority.CANONICAL
        self.approving = foresee(
            console.unsigned(),
            lambda memory: letters.approve(caller_of(memory), self.shown, self.authority),
        )


class RecordCard(Card):
    form = "record"
    can_reject = True

    def __init__(self, console: Console, item: Item) -> None:
        super().__init__(console, item)
        self.item, self.size = item, 1 + len(item.duplicates)
        self.title, self.choices = item.kind.capitalize(), review.choices(item)
        self.urgent = item.kind is Waiting.ALARM
        self.can_approve = not (item.hidden or item.damaged)
        self.cause = CAUSES.get(item.fact.held) if item.fact else None
        self.terms = [(name, said) for name, said in review.terms(item) if said]
        self.origin = review.written_after(item)  # why it is held
        self.hosts = list(dict.fromkeys(filter(None, map(host_of, item.read))))[:_HOSTS]
        self.draft = review.draft(item)  # what an edit starts from, if it may be edited
        self.plain = _is_plain(item)
        holder = console.key.holder
        may_be_canonical = bool(holder and holder.max_authority is Authority.CANONICAL)
        if may_be_canonical and _is_about_a_canonical(item):
            self.authority = Authority.CANONICAL
        states_a_value = self.can_approve and self.draft is not None
        self.can_be_canonical = may_be_canonical and states_a_value and not self.authority
        if holder and item.fact:
            self._foresee(item)

    def _foresee(self, item: Item) -> None:
        """Trying a verdict reads every decision. Most items say themselves what theirs would do."""
        memory, level = self._console.unsigned(), self.authority
        is_decision = bool(item.fact and item.fact.trusted)
        if self.can_approve and (is_decision or item.wants or level):
            self.approving = foresee(memory, lambda one: one.approve(self.shown, authority=level))
        elif self.can_approve:
            self.approving = Foreseen(tuple(effects(_as_listed(item))))
        if is_decision:
            self.rejecting = foresee(memory, lambda one: one.reject(self.shown, authority=level))

    @cached_property
    def basis(self) -> list[Summary]:
        """The first few. A quarantined record may name some that do not exist."""
        names = self.item.fact.basis[:_PARENTS] if self.item.fact else ()
        with caller_of(self._console.unsigned()).view() as view:
            known = filter(None, map(view.snapshot.notes.fact, names))
            return [outline(view, fact) for fact in known]

    @cached_property
    def value(self) -> Markup:
        """The whole text. A gap that could push the rest of it out of sight is named instead."""
        stored = self.item.stored
        return Markup().join(_with_gaps_named(stored.text if stored else ""))


AnyCard = FileCard | LetterCard | RecordCard


def card(console: Console, item: Item | FileItem | LetterItem) -> AnyCard:
    if isinstance(item, FileItem):
        return FileCard(console, item)
    if isinstance(item, LetterItem):
        return LetterCard(console, item)
    return RecordCard(console, item)


def _as_listed(item: Item) -> Effects:
    narrowed = [Narrowing(fact=item.holder, scope=item.scope)] if item.holder else []
    return Effects(
        pushed_out=item.pushes_out,
        unfitting=(item.fact,) if item.fact and not item.fits else (),
        narrowed=tuple(narrowed) if item.narrows else (),
    )


def _is_plain(item: Item) -> bool:
    """A short note that is near no decision, moves none, and rests on nothing from outside."""
    if item.kind is not Waiting.NOTE or review.row(item) is None or item.stored is None:
        return False
    if item.related or any(other.trusted for other in item.similar):
        return False
    if item.pushes_out or not item.fits or review.written_after(item):
        return False
    said = item.stored.text
    return len(said.splitlines()) <= _LINES_OF_A_PLAIN_ONE and not _GAP.search(said)


def _is_about_a_canonical(item: Item) -> bool:
    facts = filter(None, (item.fact, item.holder))
    return any(fact.trusted and fact.authority is Authority.CANONICAL for fact in facts)


def _with_gaps_named(whole: str) -> Iterator[Markup]:
    named = Markup('\n<span class="tag">{}</span>\n')
    for piece in _GAP.split(whole):
        blank_lines = piece.count("\n") - 1
        if piece.isspace() and blank_lines >= _BLANK_LINES:
            yield named.format(f"{blank_lines:,} blank lines")
        elif piece.isspace() and len(piece) >= _SPACES:
            yield named.format(f"{len(piece):,} spaces")
        else:
            yield text.marked(piece)
