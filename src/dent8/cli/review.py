"""The person's daily commands: review, approve, keep, reject and leave."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import click
from msgspec.structs import replace

from dent8.cli import options
from dent8.cli.keyboard import ask, choose
from dent8.cli.me_option import means_personal
from dent8.cli.mine import NoteKeeper
from dent8.cli.output import answer, command, remark, settings
from dent8.cli.review_loop import Card, Loop
from dent8.cli.signing import (
    announcing,
    at_terminal,
    confirm,
    find_signer,
    key_option,
    named_key,
    opened,
    signed,
    why_no_person,
)
from dent8.core.body import Value
from dent8.core.errors import Code, Refused, invalid
from dent8.core.hidden import visible
from dent8.core.state import Waiting
from dent8.memory.api import Memory, caller_of
from dent8.memory.brief import show_waiting
from dent8.memory.details import ScopeDetails
from dent8.memory.post.items import TEAM, LetterItem
from dent8.memory.review.files import FILES, FileItem
from dent8.memory.review.inbox import Item
from dent8.memory.review.undo import can_undo, undo
from dent8.memory.scoping import named_scope, unmatched
from dent8.memory.shown import Shown
from dent8.render import held, history, review_files
from dent8.render import review as render
from dent8.render.facts import line as fact_line
from dent8.render.moves import moved

_IN_A_LIST, _IN_JSON = 50, 1000  # items, unless --limit is given
_AT_A_TERMINAL = 10
_ids = click.argument("ids", metavar="ID...", nargs=-1, required=True)
_reason = click.option("--reason", metavar="TEXT", help="Why, for the teammate who sent it.")
# The key is lost, has no grant in force, or has one that is too low or too narrow for review.
_CANNOT_SIGN = (
    Code.KEY_UNUSABLE,
    Code.IDENTITY_REJECTED,
    Code.AUTHORITY_CEILING,
    Code.SCOPE_VIOLATION,
)


class InboxTray:
    def __init__(
        self, memory: Memory, kind: str | None, authority: str | None, key: str | None = None
    ) -> None:
        self._memory, self._kind, self._authority = memory, kind, authority
        self._keeper = NoteKeeper(memory, key, authority)
        self._scopes: dict[str, ScopeDetails] = {}  # that the person has set, by card

    def count(self) -> int:
        if self._kind == FILES:
            return self._memory.inbox(kind=FILES, limit=1).count
        waiting = self._memory.waiting()
        return waiting.get(self._kind, 0) if self._kind else sum(waiting.values())

    def cards(self) -> Iterator[Card]:
        read_page = partial(self._memory.inbox, kind=self._kind, limit=_IN_A_LIST, grouped=True)
        page = read_page()
        if page.files or page.team:
            yield from map(_card, page.files)
            yield from map(_card, page.team)
            # Deciding those took time, and may have closed proposals.
            page = read_page()
        yield from map(_card, page.items)
        while page.next:
            page = read_page(after=page.next)
            yield from map(_card, page.items)

    def refreshed(self, card: Card) -> Card | None:
        if card.path:
            # A file that has changed again comes back under a new id.
            files = map(_card, self._memory.inbox(kind=FILES, limit=1).files)
            return next((now for now in files if now.path == card.path), None)
        where = self._where([card])
        try:
            now = _card(self._memory.inbox_item(card.id, **where))
        except Refused as error:
            if error.code not in (Code.NOT_FOUND, Code.WRITE_CONFLICT):
                raise
            return None
        # One write takes one named scope, so this card cannot be one of many.
        return now._replace(row=None) if where else now

    def set_scope(self, card: Card, typed: str) -> None:
        where = options.scope_from_typed(typed)
        for line in unmatched(caller_of(self._memory), named_scope(where, self._memory.root).parts):
            remark(line)
        self._scopes[card.id] = where

    def _where(self, cards: Sequence[Card]) -> ScopeDetails:
        return self._scopes.get(cards[0].id, {})

    def approve_within(self, card: Card, part: str, glob: str) -> str:
        """Like `set_scope` and then `approve`, but it changes one part of the scope."""
        named = options.scope_from_typed(f"--{part} {shlex.quote(glob)}")
        where: dict[str, Any] = {**self._where([card]), part: dict(named)[part]}
        shown = replace(card.shown, scope=None)
        memory = announcing(self._memory, agreed=set())
        return render.judged(memory.approve(shown, authority=self._authority, **where))

    def replace(self, card: Card, decision: str) -> str:
        memory, where = announcing(self._memory, agreed=set()), self._where([card])
        done = memory.approve(card.shown, authority=self._authority, replaces=decision, **where)
        return render.judged(done)

    def can_undo(self, cards: Sequence[Card]) -> bool:
        return can_undo(caller_of(self._memory), [card.id for card in cards])

    def undo(self, cards: Sequence[Card]) -> str:
        items = [card.id for card in cards]
        return render.undone(undo(caller_of(self._memory), items, self._keeper.personal))

    def approve(self, cards: Sequence[Card], edit: str | None = None) -> str:
        shown = [card.shown for card in cards]
        if cards[0].fingerprint and not confirm(f"Have they told you {cards[0].fingerprint}?"):
            raise Refused(Code.SIGNING_CANCELLED, "Nothing was signed. Ask them for it first.")
        value = _edited(shown[0].value, edit)
        memory = announcing(self._memory, agreed={c.narrowing for c in cards if c.narrowing})
        where = self._where(cards)
        return render.judged(memory.approve(shown, value, authority=self._authority, **where))

    def make_personal(self, cards: Sequence[Card]) -> str:
        return moved(self._keeper.keep([card.shown for card in cards], **self._where(cards)))

    def keep(self, cards: Sequence[Card]) -> str:
        return held.kept(self._memory.keep([card.shown for card in cards]))

    def leave(self, cards: Sequence[Card]) -> str:
        return render.judged(self._memory.leave([card.shown for card in cards]))

    def reject(self, cards: Sequence[Card]) -> str:
        shown = [card.shown for card in cards]
        reason = None
        if cards[0].kind == TEAM:
            reason = ask("Why? They will be told. ")
            if reason is None:
                raise Refused(Code.SIGNING_CANCELLED, "Nothing was signed.")
        return render.judged(self._memory.reject(shown, authority=self._authority, reason=reason))


def _card(item: Item | FileItem | LetterItem) -> Card:
    if isinstance(item, LetterItem):
        stated = item.acts[0].stored if len(item.acts) == 1 and item.kind != "request" else None
        draft = stated.text if stated and item.acts[0].fact_id is None else None
        text = history.card(item)
        return Card(item.id, TEAM, text, item.shown, draft=draft, fingerprint=item.fingerprint)
    if isinstance(item, FileItem):
        path = None if item.kind == "edit" else item.path
        return Card(item.id, FILES, review_files.item(item), item.shown, path=path)
    fact = item.fact
    unsigned = fact.source if fact and not fact.authority.trusted else None
    draft, narrowing = render.draft(item), None
    if item.narrows and item.in_force:
        narrowing = item.in_force.fact_id, item.scope
    return Card(
        item.id,
        item.kind,
        f"{render.heading(item)}\n{render.card(item)}",
        item.shown,
        render.row(item),
        draft,
        unsigned,
        1 + len(item.duplicates),
        is_note=fact is not None and fact.label == "note",
        can_keep=item.can_keep,
        scope=None if draft is None else options.scope_as_typed(item.scope),
        narrowing=narrowing,
        replaceable=tuple(
            (o.fact.fact_id, fact_line(o.fact)) for o in item.related if item.can_replace_related
        ),
    )


def _whole(item: Item | FileItem | LetterItem) -> str:
    if isinstance(item, LetterItem):
        return history.card(item)
    if isinstance(item, FileItem):
        return review_files.item(item)
    return render.card(item)


def _edited(original: Value | None, edit: str | None) -> Value | None:
    return None if edit is None else Value(original.kind if original else "text", edit)


@command("review", example="dent8 review\ndent8 review --kind proposal --output json")
@click.option(
    "--kind",
    type=click.Choice([FILES, TEAM, *(kind.value for kind in Waiting)], case_sensitive=False),
    help="Only items of this kind.",
)
@click.option("--list", "only_list", is_flag=True, help="List them, even at a terminal.")
@click.option("--undo", "undoes", is_flag=True, help="Take back the last verdict on this machine.")
@click.option("--limit", type=int, help="How many to list. By default 50, or 1,000 in JSON.")
@click.option("--after", metavar="CURSOR", help="Go on from an earlier list.")
@options.signer
def review(
    kind: str | None,
    only_list: bool,
    undoes: bool,
    limit: int | None,
    after: str | None,
    key: str | None,
    authority: str | None,
) -> None:
    """Approve or reject what agents wrote, and what went stale."""
    memory = opened()
    if undoes:
        memory = signed(key, memory)
        result = undo(caller_of(memory), personal=NoteKeeper(memory, key, authority).personal)
        answer(result, render.undone(result))
        return
    lists = only_list or after or settings().json or why_no_person() or not sys.stdout.isatty()
    if not lists and (first := memory.inbox(kind=kind, limit=1)).count:
        remark(f"Waiting for review: {show_waiting(first.waiting)}.")
        if not isinstance(signer := find_signer(memory, key), str):
            loop = Loop(InboxTray(memory.signing_with(signer), kind, authority, key))
            loop.run()
            done = ", ".join(f"{n:,} {outcome}" for outcome, n in loop.tally.items() if n)
            left = show_waiting(memory.waiting())
            remark(f"\n{done or 'Nothing decided'}. Waiting for review: {left}.")
            if loop.can_undo():
                remark("To take back the last verdict: dent8 review --undo")
            return
        remark(signer)
    _list(memory, kind, limit, after)


def _list(memory: Memory, kind: str | None, limit: int | None, after: str | None) -> None:
    """A person at a terminal is given one page after another."""
    pages = limit is None and not (settings().json or why_no_person()) and sys.stdout.isatty()
    if limit is None:
        limit = _IN_JSON if settings().json else _IN_A_LIST
    while True:
        size = _AT_A_TERMINAL if pages else limit
        found = memory.inbox(kind=kind, limit=size, after=after, grouped=True)
        if not (pages and found.next):
            answer(found, render.inbox(found))
            return
        answer(found, render.cards(found))
        if choose({"m": "more", "q": "quit"}) == "q":
            answer(found, render.inbox(replace(found, items=(), files=(), team=())))
            return
        after = found.next


@command("approve", example='dent8 approve 3f9a1c07b2de\ndent8 approve 3f9a1c07b2de --value "pnpm"')
@_ids
@click.option("--value", metavar="TEXT", help="Sign this edit of the one item instead.")
@click.option("--replaces", metavar="ID", help="The decision that the one note is to replace.")
@click.option(
    "--me", is_flag=True, help="Sign notes into your personal memory, and close them here."
)
@_reason
@options.scope
@options.signer
def approve(
    ids: Sequence[str],
    value: str | None,
    replaces: str | None,
    me: bool,
    reason: str | None,
    key: str | None,
    authority: str | None,
    **where: Any,
) -> None:
    """Make waiting notes decisions, or accept proposals."""
    memory = opened()
    given: Sequence[str | Shown] = ids
    if at_terminal():
        items = [memory.inbox_item(name, **where) for name in ids]
        remark("\n".join(map(_whole, items)))
        given = [item.shown for item in items]
    edit = None
    if value is not None:
        edit = _edited(memory.inbox_item(ids[0]).shown.value, value)
    if me and not means_personal():
        if replaces is not None:
            raise invalid("A personal fact replaces no team decision. Give --me or --replaces.")
        kept = NoteKeeper(memory, key, authority).keep(given, edit, **where)
        answer(kept, moved(kept))
        return
    result = signed(key, memory).approve(
        given, edit, authority=authority, replaces=replaces, reason=reason, **where
    )
    answer(result, render.judged(result))


@command("keep", example="dent8 keep 3f9a1c07b2de")
@click.argument("ids", metavar="ID...", nargs=-1)
@key_option
def keep(ids: Sequence[str], key: str | None) -> None:
    """Let later sessions read held notes. They stay notes."""
    if not ids:
        raise invalid(
            "Name the notes to keep, or go through them with `dent8 review`. "
            "`dent8 keep` alone is for the prompt of your agent, once it has shown you a note."
        )
    memory = opened()
    items = [memory.inbox_item(name) for name in ids]
    for name, item in zip(ids, items, strict=True):
        if not (isinstance(item, Item) and item.can_keep):
            what = fact_line(item.fact) if isinstance(item, Item) and item.fact else visible(name)
            raise invalid(f"{what} is no note to keep. Approve or reject it.")
    if not settings().json:
        cards = (item for item in items if isinstance(item, Item))
        remark("\n".join(f"{render.heading(item)}\n{render.card(item)}" for item in cards))
    result = signed(key, memory).keep(ids)
    answer(result, held.kept(result))


@command("reject", example="dent8 reject 3f9a1c07b2de 81c44e09aa31")
@_ids
@_reason
@options.signer
def reject(ids: Sequence[str], reason: str | None, key: str | None, authority: str | None) -> None:
    """Turn down waiting items for good, or restore changed files."""
    memory = opened()
    try:
        signer = find_signer(memory, key)
        if not isinstance(signer, str):
            result = memory.signing_with(signer).reject(ids, authority=authority, reason=reason)
            answer(result, render.judged(result))
            return
        why, code = signer, Code.UNAUTHENTICATED_WRITE
    except Refused as error:
        # Whoever names a key or a level wants that signature, and is told that it failed.
        if named_key(key) or authority or error.code not in _CANNOT_SIGN:
            raise
        why, code = f"Your key cannot sign: {error.message}", error.code
    try:
        result = memory.reject(ids, authority=authority, reason=reason)
    except Refused as error:
        if error.code is Code.UNAUTHENTICATED_WRITE:
            raise Refused(code, f"Only a note can be rejected unsigned. {why}") from None
        raise
    remark(f"Not signed, so an agent can write it again. {why}")
    answer(result, render.judged(result))


@command("leave", example="dent8 leave 3f9a1c07b2de")
@_ids
def leave(ids: Sequence[str]) -> None:
    """Leave a decision as it is, though its branches have ended."""
    result = opened().leave(ids)
    answer(result, render.judged(result))
