"""The inbox and its decisions as plain text. Stored text never starts a line."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from dent8.core.body import Evidence, Value
from dent8.core.errors import Code
from dent8.core.events import EDIT
from dent8.core.fact import MEMO_PREDICATES, MEMO_SUBJECT, Lifecycle, short
from dent8.core.fact_text import clipped, show_patterns, show_place, show_value
from dent8.core.hidden import find_hidden, visible, without_invisible
from dent8.core.origins import NoteOrigin
from dent8.core.outside_reads import in_words
from dent8.core.scope import EVERYWHERE
from dent8.core.state import Waiting
from dent8.core.times import show_duration, show_time
from dent8.memory.brief import show_waiting
from dent8.memory.results import CitedLines, EndedBranch, Summary
from dent8.memory.review.decide import Decision, Judged
from dent8.memory.review.inbox import Inbox, Item
from dent8.memory.review.undo import Undone
from dent8.render import history, review_files
from dent8.render.facts import (
    CAUSES,
    counted,
    diff,
    doubts,
    ids,
    in_passing,
    line,
    marks,
    named,
    not_among,
    quoted_text,
    statement,
)

_ROW = 400  # characters of an item that a list of many may show
_SPELT_OUT = 5
_CAUSES = 3
_BRIEF = 60  # characters of a text that is named in passing
_REPLACING = (Waiting.PROPOSAL, Waiting.DISPUTE, Waiting.NOTE)
_CHOICES = {
    Waiting.ALARM: "Either answer dismisses it.",
    Waiting.REOPENED: "Approve restores it; reject leaves it closed.",
    Waiting.PROPOSAL: "It has no effect yet. Approving signs it as a decision.",
    Waiting.DISPUTE: "Approve lets it win; reject keeps what stands.",
    Waiting.FLAGGED: "Approve keeps it; reject retracts it.",
    Waiting.STALE: "Approve renews it; reject expires it.",
    Waiting.BRANCH: "Its branch has ended. Approve keeps it for all branches; reject expires it.",
    Waiting.NOTE: "Approve signs it into the brief.",
    Waiting.QUARANTINE: "No agent can read it. Approve makes it a decision; reject closes it.",
}


def cards(found: Inbox) -> str:
    files = (f"{review_files.item(item)}\n\n" for item in found.files)
    sent = (f"{history.card(item)}\n\n" for item in found.team)
    return "".join([*files, *sent, *(f"{heading(item)}\n{card(item)}\n\n" for item in found.items)])


def inbox(found: Inbox) -> str:
    lines = [f"{cards(found)}Waiting for review: {show_waiting(found.waiting)}."]
    lines += history.own(found.sent)
    if found.next:
        lines.append(f"There are more: --after {found.next}")
    if any(item.ended for item in found.items):
        lines.append("`dent8 leave ID` leaves a branch decision as it is, for branches to come.")
    if found.count:
        lines.append(
            "A person decides with `dent8 review` at a terminal, or approve, keep and reject."
        )
    return "\n".join(lines)


def heading(item: Item) -> str:
    return f"{item.kind.capitalize()} {short(item.id)}. {choices(item)}"


def choices(item: Item) -> str:
    if item.answer:
        return f"{history.answered(item.answer)} Reject closes your copy."
    if item.fact and item.fact.erased:
        return "Its text is erased, so it cannot come back. Reject takes it off this list."
    if item.wants and item.holder and item.holder.lifecycle is Lifecycle.SUPERSEDED:
        return f"The fact that it would {item.wants} has been replaced since. Reject closes it."
    fact = item.fact
    unpushed = fact and fact.held == Code.AWAITING_REVIEW and fact.authority.trusted
    if unpushed and item.holder and not item.wants:
        return "It was signed and not pushed. Approve replaces what stands; reject keeps that."
    if fact and fact.held == Code.OUTSIDE_ORIGIN:
        signs = "" if item.wants else " Approve signs it as a decision."
        does = item.wants or "replace"
        return f"It asks to {does} a local note, and keep does that.{signs}"
    if item.used_on_days:
        used = f"Agents have used it on {item.used_on_days} days."
        return f"{used} Approve makes it a decision; keep leaves it a note."
    if item.can_keep and fact and fact.origin is not NoteOrigin.LOCAL and not item.holder:
        return "Keep gives it to later sessions as a note; approve signs it into the brief."
    if item.wants:
        return f"Approve will {item.wants} {_briefly(item.stored) if item.stored else 'the fact'}."
    if fact and item.holder and item.holder.stored != item.stored and item.kind in _REPLACING:
        old, new = _briefly(item.holder.stored), _briefly(item.stored)
        return f"Approving replaces {old} with {new}; rejecting keeps what stands."
    return _CHOICES[item.kind]


def _briefly(value: Value | None) -> str:
    return show_value(value and clipped(value, _BRIEF))


def draft(item: Item) -> str | None:
    """The text to edit, with nothing in it that the person cannot see. Not every item has one."""
    if item.fact is None or item.wants:
        return None
    text = item.stored.text if item.stored else ""
    if item.hidden:
        text = without_invisible(text)
    return visible(text) if find_hidden(text) else text


def card(item: Item) -> str:
    """All that an approval signs, whole, and all that bears on it."""
    if item.fact is None:
        lead = f"[alarm] {item.value}"
    elif item.wants:
        lead = f"[{item.fact.label}] asks to {item.wants} a fact {_writer(item.fact)}"
    else:
        lead = line(item.fact, whole=True)
    return "\n".join([lead, *(f"  {name:<11} {text}" for name, text in _rows(item) if text)])


def row(item: Item) -> str | None:
    """An item as one of many, or None if it needs a look of its own."""
    fact = item.fact
    plain = item.kind in (Waiting.NOTE, Waiting.STALE, Waiting.FLAGGED, Waiting.BRANCH)
    plain = plain and not (item.holder or item.scope.has_patterns)
    plain = plain and not any(other.diff for other in item.related)
    if not (fact and plain) or item.hidden or item.damaged or (fact.flag and not item.fallen):
        return None
    details = [fact.source, item.branch and f"on {quoted_text(item.branch)}", *doubts(fact)]
    details.append(written_after(item))
    details += (f"{name.lower()}: {text}" for name, text in terms(item) if text)
    details += (f"near {_briefly(other.fact.stored)}" for other in item.related[:1])
    said = statement(fact.subject, fact.predicate, fact.stored, whole=True)
    text = f"{said} ({', '.join(filter(None, details))})"
    return text if len(text) <= _ROW else None


def _rows(item: Item) -> Iterator[tuple[str, str | None]]:
    fact = item.fact
    if item.holder:
        yield "Stands now" if fact and not item.wants else "About", line(item.holder)
    if fact is None:
        return
    yield "Differs", diff(item.diff) if item.diff else None
    yield "Damaged", "Its stored text is not what was written." if item.damaged else None
    yield "Hides", item.hidden and f"{item.hidden}, shown as escapes. Only an edit can be signed."
    yield "Held", CAUSES.get(fact.held)
    yield "Scanner", "It warned of this text." if fact.flag and not fact.flag.basis else None
    yield "Rested on", line(item.fallen) if item.fallen else None
    yield "Closed by", item.closed_by and f"{item.closed_by}, whose key is compromised"
    branch = f", on branch {quoted_text(item.branch)}" if item.branch else ""
    yield "Written", f"{show_time(fact.recorded_at)} as {fact.write_path}{branch}"
    yield "Origin", written_after(item)
    yield "Reason", item.reason and quoted_text(item.reason)
    yield from terms(item)
    yield "Rests on", in_passing(fact.basis, item.fact_names)
    if item.duplicates:
        yield "Duplicates", f"The same words ({ids(item.duplicates)}); decided with it"
    for piece in item.cited:
        yield from _cited(piece)
    for number, other in enumerate(item.related, 1):
        yield f"Related {number}", line(other.fact)
        yield "Differs", diff(other.diff) if other.diff else None
    yield from (("Similar", line(other)) for other in not_among(item.similar, item.related))
    yield from (("Pushes out", line(other)) for other in item.pushes_out[:_SPELT_OUT])
    if item.pushes_out[_SPELT_OUT:]:
        yield "Pushes out", f"and {len(item.pushes_out) - _SPELT_OUT:,} more"
    yield "Brief", None if item.fits else "It will not fit. `search` will find it."


def _cited(piece: CitedLines) -> Iterator[tuple[str, str]]:
    yield "Cites", quoted_text(piece.file)
    for number, text in enumerate(piece.lines, piece.first):
        yield "", f"{number:>4} > {visible(text)}"
    if piece.more:
        yield "", f"and {counted(piece.more, 'more line')}"


def written_after(item: Item) -> str | None:
    """Why a note is held, such as "written after reading blog.example"."""
    if item.fact is None or item.fact.origin is not NoteOrigin.OUTSIDE:
        return None
    causes = list(dict.fromkeys(map(in_words, item.read)))
    if not causes:
        return "written from a queue, from a held note, or after reading outside on another machine"
    more = f", and {len(causes) - _CAUSES:,} more" if causes[_CAUSES:] else ""
    return visible(f"written {', '.join(causes[:_CAUSES])}{more}")


def terms(item: Item) -> Iterator[tuple[str, str | None]]:
    """What an approval signs besides the value."""
    fact = item.fact
    if fact and fact.predicate.startswith(MEMO_PREDICATES) and not fact.trusted:
        yield "Filed under", _chosen_names(fact)
    yield "Details", " ".join(map(quoted_text, item.details))
    yield "Ended", _ended(item.ended)
    old = item.in_force.scope if item.in_force else EVERYWHERE
    if item.narrows and item.scope.tells_fewer(old):
        yield "Narrows", f"from {show_place(old)} to {show_place(item.scope)}"
    elif _changes_place(item):
        yield "Will apply", show_place(item.scope)
    elif item.scope.place != EVERYWHERE and not item.wants:
        yield "Applies", show_place(item.scope)
    if old.has_patterns and (item.wants or (item.narrows and item.scope.stops_less(old))):
        yield "Enforced now", f"it {show_patterns(old)}"
    if not item.wants and (item.scope.has_patterns or (item.narrows and old.has_patterns)):
        yield "Will be enforced", f"it {show_patterns(item.scope)}"
    yield "TTL", show_duration(item.ttl) if item.ttl else None
    yield "Valid from", show_time(item.valid_from) if item.valid_from else None
    yield "Ends", show_time(fact.expires_at) if fact and fact.expires_at and not item.ttl else None
    for piece in item.evidence:
        if fact and not _names_the_door(piece, fact):
            parts = filter(None, (piece.locator, piece.summary, _odd_digest(piece)))
            yield "Evidence", " ".join(map(quoted_text, parts))


def _chosen_names(fact: Summary) -> str | None:
    """A sentence is shown without its names, so any that a writer chose must be said."""
    is_generated = re.fullmatch("[0-9a-f]{12}", fact.predicate.removeprefix(MEMO_PREDICATES))
    if not is_generated:
        return visible(f"{fact.subject} {fact.predicate}")
    return None if fact.subject == MEMO_SUBJECT else visible(fact.subject)


def _changes_place(item: Item) -> bool:
    """Even "everywhere" is worth saying, where the card shows another scope."""
    if item.wants or item.fact is None or item.in_force is None:
        return False
    if item.fact.scope.place not in (EVERYWHERE, item.scope.place):
        return True
    return item.scope.place == EVERYWHERE and item.in_force.scope.place != EVERYWHERE


def _ended(branches: Sequence[EndedBranch]) -> str:
    said = [
        f"{quoted_text(branch.name)} {'is merged' if branch.merged else 'is gone'}"
        for branch in branches[:_SPELT_OUT]
    ]
    if branches[_SPELT_OUT:]:
        said.append(f"and {len(branches) - _SPELT_OUT:,} more")
    return ", ".join(said)


def _names_the_door(piece: Evidence, fact: Summary) -> bool:
    bare = piece.summary is None and piece.digest is None
    return bare and bool(re.fullmatch(f"[a-z]{{1,12}}:{re.escape(fact.source)}", piece.locator))


def _odd_digest(piece: Evidence) -> str | None:
    """A hash says nothing to a reader, but the field could carry words."""
    return None if re.fullmatch("([a-z0-9]{1,8}:)?[0-9a-f:]+", piece.digest or "") else piece.digest


def _writer(fact: Summary) -> str:
    return f"({', '.join((fact.authority, fact.source, short(fact.fact_id), *marks(fact)))})"


def judged(result: Judged) -> str:
    lines = [*map(review_files.decided, result.files), *_decisions(result.decisions)]
    for one in result.team:
        whose = "your" if one.item.is_own else f"{one.item.source}'s"
        lines += (f"{one.action.capitalize()} {whose} {history.briefly(one.item)}.", *one.remarks)
    for other in result.passed_over[:_SPELT_OUT]:
        lines.append(f"Also closed, as it was about the same fact: {_as_waiting(other)}")
    if len(result.passed_over) > _SPELT_OUT:
        lines.append(f"And {counted(len(result.passed_over) - _SPELT_OUT, 'more proposal')}.")
    if result.flagged:
        flagged = [named(fact) for fact in result.now_flagged]
        if result.flagged[len(flagged) :]:
            flagged.append(f"{len(result.flagged) - len(flagged):,} more")
        lines.append(f"Flagged for review: {', '.join(flagged)}")
    if any(one.action == "left" for one in result.decisions):
        lines.append("Review asks again once another matching branch has come and ended.")
    lines += result.remarks
    lines += (f"The scanner warns: {warning}" for warning in result.warnings)
    return "\n".join(lines)


def undone(result: Undone) -> str:
    lines = [f"Undid the verdict on {counted(result.count, 'item')}."]
    for lead, facts in (
        ("Withdrawn", result.withdrawn),
        ("Stands again", result.signed_again),
        ("Back as it was", result.restored),
    ):
        lines += (f"{lead}: {_as_waiting(fact)}" for fact in facts[:_SPELT_OUT])
        if facts[_SPELT_OUT:]:
            lines.append("And more.")
    return "\n".join(lines)


def _as_waiting(fact: Summary) -> str:
    if fact.predicate == EDIT:
        return f"{proposed_edit(fact.stored)} ({fact.source}, {short(fact.fact_id)})"
    if fact.stored is None and not fact.erased:
        return f"the request {short(fact.fact_id)} ({fact.source})"
    return named_with_source(fact)


def _decisions(decisions: Sequence[Decision]) -> list[str]:
    if len(decisions) > _SPELT_OUT:
        tally = Counter(decision.action for decision in decisions)
        return [f"{action.capitalize()} {counted(n, 'item')}." for action, n in tally.items()]
    return [f"{one.action.capitalize()} {_decided(one)}" for one in decisions]


def _decided(one: Decision) -> str:
    if one.subject is None or one.predicate is None:
        return f"the alarm ({short(one.id)})"
    if one.predicate == EDIT:
        return f"{proposed_edit(one.stored)} ({short(one.id)})"
    what = statement(one.subject, one.predicate, one.stored)
    if one.wants and one.action == "rejected":
        what = f"the proposal to {one.wants} {what}"
    said = f"{what} ({short(one.fact_id or one.id)})"
    if one.scope.place != EVERYWHERE or one.action == "kept":
        said += f", to apply {show_place(one.scope)}"
    if one.scope.has_patterns:
        said += f", which {show_patterns(one.scope)}"
    if one.replaced:
        said += f", in place of {named_with_source(one.replaced)}"
    return said


def proposed_edit(stored: Value | None) -> str:
    """Its value is JSON that is not for reading. That of a personal file holds no path."""
    fields = stored.plain if stored else None
    path = fields.get("path") if isinstance(fields, dict) else None
    return f"the proposed edit of {visible(str(path or 'an instruction file'))}"


def named_with_source(fact: Summary) -> str:
    said = statement(fact.subject, fact.predicate, fact.stored)
    return f"{said} ({fact.source}, {short(fact.fact_id)})"
