"""The keyboard loop of `dent8 review`. It holds no transaction while it waits for a key."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, Protocol

import click

from dent8.cli.keyboard import ask, ask_numbers, choose, show
from dent8.cli.output import error_text
from dent8.cli.signing import confirm
from dent8.core.errors import Code, Refused
from dent8.core.scope import Scope
from dent8.core.state import Waiting
from dent8.memory.shown import Shown
from dent8.render.facts import counted

PAGE = 20


class Card(NamedTuple):
    """One thing to decide, ready to be shown."""

    id: str
    kind: str
    text: str
    shown: Shown
    row: str | None = None  # its line in a list of many, if it may be decided in one
    draft: str | None = None  # what an edit starts from, if it may be edited
    source: str | None = None  # its writer, if all of that writer's may be rejected at once
    size: int = 1  # with its duplicates
    path: str | None = None  # of a changed file, whose id follows its contents
    is_note: bool = False  # so the person may take it into their personal memory
    can_keep: bool = False
    scope: str | None = None  # as options, if the person may set it
    narrowing: tuple[str, Scope] | None = None  # the fact and the new scope that it shows
    replaceable: tuple[tuple[str, str], ...] = ()  # the id and the line of each related decision
    fingerprint: str | None = None  # of a newcomer's key, which the person must have compared


class Tray(Protocol):
    """A source of things to decide. `approve` and `reject` return what to tell the person."""

    def count(self) -> int: ...

    def cards(self) -> Iterator[Card]: ...

    def refreshed(self, card: Card) -> Card | None:
        """The card as it stands now, or None if it has been settled."""
        ...

    def approve(self, cards: Sequence[Card], edit: str | None = None) -> str: ...

    def approve_within(self, card: Card, part: str, glob: str) -> str:
        """`part` is "path" or "branch"."""
        ...

    def replace(self, card: Card, decision: str) -> str: ...

    def can_undo(self, cards: Sequence[Card]) -> bool: ...

    def undo(self, cards: Sequence[Card]) -> str: ...

    def make_personal(self, cards: Sequence[Card]) -> str: ...

    def keep(self, cards: Sequence[Card]) -> str: ...

    def reject(self, cards: Sequence[Card]) -> str: ...

    def leave(self, cards: Sequence[Card]) -> str: ...

    def set_scope(self, card: Card, typed: str) -> None:
        """From now on the card shows this scope, and its approval signs it."""
        ...


def _each_once(cards: Iterable[Card]) -> Iterator[Card]:
    """A decision can move a later item to another kind, and so onto a second page."""
    met = set()
    for card in cards:
        if card.id not in met:
            met.add(card.id)
            yield card


class Loop:
    """Shows each card of a tray once, as it stands when its turn comes."""

    def __init__(self, tray: Tray) -> None:
        self.tally = Counter[str]()
        self._tray = tray
        self._cards = _each_once(tray.cards())
        self._skipped: set[str] = set()
        self._ahead = deque[Card]()
        self._edits: dict[str, str] = {}  # by card, so that a refused edit need not be typed again
        self._last: tuple[str, Sequence[Card]] | None = None  # the last verdict, and its cards

    def can_undo(self) -> bool:
        return self._last is not None and self._tray.can_undo(self._last[1])

    def run(self) -> None:
        while card := self._next():
            now = self._tray.refreshed(card)
            if now and not self._one(now):
                return

    def _next(self) -> Card | None:
        return self._ahead.popleft() if self._ahead else next(self._cards, None)

    def _one(self, card: Card) -> bool:
        """False if the person quits."""
        left = self._tray.count() - self.tally["skipped"]
        show(f"\n{max(left, 1):,} left. {card.text}")
        choices = {
            "a": "approve",
            "k": card.can_keep and "keep as a note",
            "e": card.draft is not None and "edit",
            "c": bool(card.replaceable) and "change a related decision to this",
            "p": card.is_note and "path only",
            "b": card.is_note and "branch only",
            "w": card.scope is not None and "where it applies",
            "m": card.is_note and "my personal memory",
            "r": "reject",
            "n": card.kind == Waiting.BRANCH and "no change",
            "s": "skip",
            "l": card.row and left > 1 and "list",
            "x": card.source and left > 1 and "reject many",
            "u": self.can_undo() and "undo",
            "q": "quit",
        }
        key = choose({key: label for key, label in choices.items() if isinstance(label, str)})
        if key == "l":
            return self._lists(card)
        if key == "s":
            self._skip([card])
        elif key == "u":
            self._ahead.appendleft(card)
            self._undo()
        elif key != "q":
            acts: dict[str, Callable[[Sequence[Card]], bool]] = {
                "a": self._approve,
                "k": self._keep,
                "e": self._edit,
                "c": self._replace,
                "p": partial(self._approve_within, "path"),
                "b": partial(self._approve_within, "branch"),
                "w": self._set_scope,
                "n": self._leave,
                "m": self._make_personal,
                "r": self._reject,
                "x": self._sweep,
            }
            if not acts[key]([card]):
                self._ahead.appendleft(card)
        return key != "q"

    def _lists(self, first: Card) -> bool:
        """Page after page of one kind. What needs a look of its own is kept for afterwards."""
        self._ahead.appendleft(first)
        aside: list[Card] = []
        key = ""
        while key not in ("o", "q") and (page := list(islice(self._listable(first, aside), PAGE))):
            show("\n" + "\n".join(f"{n:>3}  {card.row}" for n, card in enumerate(page, 1)))
            key = choose(
                {
                    "a": f"approve all {len(page)}",
                    "r": "reject all",
                    "p": "pick",
                    "s": "skip",
                    "o": "one by one",
                    **({"u": "undo"} if self.can_undo() else {}),
                    "q": "quit",
                }
            )
            if key == "s":
                self._skip(page)
            elif key == "u":
                self._ahead.extendleft(reversed(page))
                self._undo()
            elif key in ("o", "q"):
                self._ahead.extendleft(reversed(page))
            elif not {"a": self._approve, "r": self._reject, "p": self._pick}[key](page):
                self._ahead.extendleft(reversed(page))
                break
        self._ahead.extendleft(reversed(aside))
        return key != "q"

    def _listable(self, like: Card, aside: list[Card]) -> Iterator[Card]:
        while card := self._next():
            if card.kind != like.kind:
                self._ahead.appendleft(card)
                return
            if (now := self._tray.refreshed(card)) and now.row:
                yield now
            elif now:
                aside.append(now)

    def _pick(self, page: Sequence[Card]) -> bool:
        cards = dict(enumerate(page, 1))
        good = ask_numbers("Approve which (as in 1 3 5-9)? ", cards)
        if good is None:
            return False
        rest = cards.keys() - good
        bad = ask_numbers("Reject which (numbers, or rest)? ", rest) if rest else set()
        if bad is None:
            return False
        for numbers, act in ((good, self._approve), (bad, self._reject)):
            if numbers and not act([cards[number] for number in sorted(numbers)]):
                return False
        self._skip(cards[number] for number in rest - bad)
        return True

    def _sweep(self, cards: Sequence[Card]) -> bool:
        """Rejects unread all that is left of one kind from one writer: the answer to a flood."""
        kind, source = cards[0].kind, cards[0].source
        unread = (card for card in self._tray.cards() if card.id not in self._skipped)
        theirs = [card for card in unread if (card.kind, card.source) == (kind, source)]
        many = counted(sum(card.size for card in theirs), f"{kind} item")
        return confirm(f"Reject {many} from {source}?") and self._reject(theirs)

    def _skip(self, cards: Iterable[Card]) -> None:
        for card in cards:
            self._skipped.add(card.id)
            self.tally["skipped"] += card.size

    def _edit(self, cards: Sequence[Card]) -> bool:
        draft = self._edits.get(cards[0].id) or cards[0].draft or ""
        if "\n" in draft:
            edit = (click.edit(draft) or "").strip()
        else:
            show("Enter signs the text; Ctrl-C goes back.")
            edit = ask("> ", draft) or ""
        if not edit:
            return False
        self._edits[cards[0].id] = edit
        return self._decide("approved", cards, lambda: self._tray.approve(cards, edit))

    def _replace(self, cards: Sequence[Card]) -> bool:
        decisions = {str(number): one for number, one in enumerate(cards[0].replaceable, 1)}
        show("Sign this in place of which decision?")
        show("\n".join(f"{number:>3}  {text}" for number, (_, text) in decisions.items()))
        key = choose({**dict.fromkeys(decisions, "replace"), "q": "go back"})
        if key == "q":
            return False
        chosen = decisions[key][0]
        return self._decide("approved", cards, lambda: self._tray.replace(cards[0], chosen))

    def _approve_within(self, part: str, cards: Sequence[Card]) -> bool:
        card = cards[0]
        show("Enter signs it; Ctrl-C goes back.")
        glob = ask(f"Only for the {part}: ")
        if not glob:
            return False
        return self._decide("approved", cards, lambda: self._tray.approve_within(card, part, glob))

    def _undo(self) -> None:
        """Its cards come next."""
        if self._last is None:
            return
        outcome, cards = self._last
        try:
            show(self._tray.undo(cards))
        except Refused as error:
            show(error_text(error))
            return
        self._last = None
        self.tally[outcome] -= sum(card.size for card in cards)
        self._ahead.extendleft(reversed(cards))

    def _set_scope(self, cards: Sequence[Card]) -> bool:
        """It decides nothing, so the card comes again."""
        show("Give --always, --path GLOB or --branch GLOB. An empty line means everywhere.")
        typed = cards[0].scope
        while (typed := ask("Where? ", typed or "")) is not None:
            try:
                self._tray.set_scope(cards[0], typed)
                break
            except Refused as error:
                show(error_text(error))
        return False

    def _leave(self, cards: Sequence[Card]) -> bool:
        return self._decide("left unchanged", cards, lambda: self._tray.leave(cards))

    def _approve(self, cards: Sequence[Card]) -> bool:
        return self._decide("approved", cards, lambda: self._tray.approve(cards))

    def _keep(self, cards: Sequence[Card]) -> bool:
        return self._decide("kept", cards, lambda: self._tray.keep(cards))

    def _make_personal(self, cards: Sequence[Card]) -> bool:
        return self._decide("made personal", cards, lambda: self._tray.make_personal(cards))

    def _reject(self, cards: Sequence[Card]) -> bool:
        return self._decide("rejected", cards, lambda: self._tray.reject(cards))

    def _decide(self, outcome: str, cards: Sequence[Card], act: Callable[[], str]) -> bool:
        try:
            show(act())
        except Refused as error:
            show(error_text(error))
            is_passed_on = error.code is Code.AWAITING_REVIEW and error.proposal is not None
            if is_passed_on:
                self.tally["passed on"] += sum(card.size for card in cards)
            return is_passed_on
        self.tally[outcome] += sum(card.size for card in cards)
        self._last = outcome, cards
        return True
