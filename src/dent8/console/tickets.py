"""The ticket by which a form names an item exactly as it was shown."""

import base64
import hashlib

import msgspec

from dent8.core.errors import invalid
from dent8.memory.shown import Shown


def ticket(shown: Shown) -> str:
    """The form carries the very text that was on the screen, and `approve` is held to it."""
    return base64.urlsafe_b64encode(msgspec.json.encode(shown)).decode()


def redeemed(given: str) -> Shown:
    try:
        shown = msgspec.json.decode(base64.urlsafe_b64decode(given), type=Shown)
    except (ValueError, RecursionError):
        raise invalid("The form does not name an item. Load the page again.") from None
    return shown


def mark_of(text: str) -> str:
    """Stands for a ticket or a line, where the text itself is too long or must not be kept."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
