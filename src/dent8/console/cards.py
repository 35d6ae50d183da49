"""An item as the inbox shows it, and the ticket by which a form names exactly that."""

import base64
from typing import NamedTuple

import msgspec
from markupsafe import Markup, escape

from dent8.core.errors import invalid
from dent8.memory.review.inbox import Item
from dent8.memory.shown import Shown
from dent8.render import review


class InboxCard(NamedTuple):
    item: Item
    ticket: str
    choices: str
    cause: str | None
    terms: list[tuple[str, str]]  # what an approval signs besides the value
    origin: str | None  # why it is held
    plain: bool  # it may be decided as one of many
    draft: Markup | None  # what an edit starts from, if it may be edited


def card(item: Item, typed: str | None = None) -> InboxCard:
    draft = review.draft(item)
    return InboxCard(
        item,
        ticket(item.shown),
        review.choices(item),
        review.CAUSES.get(item.fact.held) if item.fact else None,
        [(name, text) for name, text in review.terms(item) if text],
        review.written_after(item),
        review.row(item) is not None,
        None if draft is None else escape(draft if typed is None else typed),
    )


def ticket(shown: Shown) -> str:
    """The form carries the very text that was on the screen, and `approve` is held to it."""
    return base64.urlsafe_b64encode(msgspec.json.encode(shown)).decode()


def redeemed(given: str) -> Shown:
    try:
        shown = msgspec.json.decode(base64.urlsafe_b64decode(given), type=Shown)
    except (ValueError, RecursionError):
        raise invalid("The form does not name an item. Load the page again.") from None
    return shown
