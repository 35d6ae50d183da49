"""Held notes as a person is shown them inside their agent's client, and what keeping did."""

from collections.abc import Sequence

from dent8.core.fact import short
from dent8.memory.review.inbox import Item
from dent8.memory.review.keeping import Kept
from dent8.render import review
from dent8.render.facts import counted, named, quoted_text, statement


def note(item: Item) -> str:
    """Every word of it that an agent would get, so that none is let through unseen."""
    fact = item.fact
    if fact is None:
        return ""
    lines = [statement(fact.subject, fact.predicate, item.stored, whole=True)]
    if item.holder:
        held = item.holder
        lines.append(f"In place of: {statement(held.subject, held.predicate, held.stored)}")
    if item.reason:
        lines.append(f"Reason: {quoted_text(item.reason)}")
    lines += (f"{name}: {text}" for name, text in review.terms(item) if text)
    branch = f" on {quoted_text(item.branch)}" if item.branch else ""
    lines.append(f"By {fact.source}{branch}, {review.written_after(item)} ({short(item.id)})")
    return "\n   ".join(lines)


def offer(notes: Sequence[str], unshown: int) -> str:
    """`unshown` more are held, which are too many or too long for here."""
    lines = [f"{number}. {text}" for number, text in enumerate(notes, 1)]
    if len(notes) == 1:
        lines.insert(0, "dent8 holds this note back from later sessions:")
        lines.append("To keep it, type: dent8 keep")
    elif notes:
        lines.insert(0, "dent8 holds these notes back from later sessions:")
        lines.append("To keep them all, type: dent8 keep. Or only some: dent8 keep 2")
    if unshown:
        many = counted(unshown, "more item" if notes else "item")
        lines.append(f"dent8 holds {many} for `dent8 review`, at a terminal.")
    return "\n".join(lines)


def kept(result: Kept) -> str:
    lines = [f"Kept {named(fact)}" for fact in result.notes]
    lines += (f"Closed {review.named_with_source(fact)}" for fact in result.closed)
    if result.notes and not result.remarks:
        lines.append("Later sessions here are given what you keep, as a note and no decision.")
    return "\n".join([*lines, *result.remarks])
