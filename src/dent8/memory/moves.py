"""Carries a text between a project's memory and the user's personal memory.

Each move is two writes, since no write spans two logs. The text is signed in its new place first,
and only then closed in the old one, so a failure in between loses nothing and the move can be run
again. What crosses is the value, its slot, its dates and its scope. Evidence, reasons, the branch
and the old id stay behind, and the write that closes it does not say where it went.
"""

from collections.abc import Iterable
from typing import Unpack

from dent8.core.body import Value
from dent8.core.content import NOT_A_SECRET
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import MEMO_PREDICATES, MEMO_SUBJECT, Fact, short
from dent8.core.hidden import find_hidden
from dent8.core.times import show_duration
from dent8.log.snapshot import Snapshot
from dent8.memory import write
from dent8.memory.batches import close_all, expiry, require_reach, write_or_nothing, writer
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.details import Details, ScopeDetails
from dent8.memory.results import Result, Written
from dent8.memory.review.approvals import check_against_log
from dent8.memory.review.items import PendingItems
from dent8.memory.review.verdicts import Verdict, note_verdict
from dent8.memory.scoping import Named, as_details, named_scope
from dent8.memory.shown import Shown, id_in


class Move(Result, frozen=True, kw_only=True):
    old_id: str  # now closed, in the log that it left
    was_note: bool
    written: Written  # in the log that it has joined


class Moved(Result, frozen=True, kw_only=True):
    status: str = "accepted"
    accepted: bool = True
    fact_id: str  # of the first fact, in its new log
    personal: bool  # whether that log is the personal one
    moves: tuple[Move, ...]


def notes_to_keep(project: Caller, ids: Iterable[str | Shown]) -> list[Fact]:
    """The waiting notes with these ids. Anything else is about the team's memory, and refused."""
    notes: dict[str, Fact] = {}
    with project.view() as view:
        pending = PendingItems(view.snapshot)
        for given in ids:
            note = pending.find(id_in(given))
            if not isinstance(note, Fact) or note.trusted or not note.believed:
                raise invalid(
                    f"{short(note.id)} is no note, and only a note can be approved as personal. "
                    "Decide it without --me."
                )
            check_against_log(view.snapshot, note, {})
            if isinstance(given, Shown) and given.value != view.snapshot.value(note):
                message = f"The text of {short(note.id)} is not the one that was shown. Look again."
                raise Refused(Code.WRITE_CONFLICT, message)
            notes[note.id] = note
    return list(notes.values())


def approve_as_personal(
    project: Caller,
    personal: Caller,
    ids: Iterable[str | Shown],
    edit: Value | None = None,
    authority: str | None = None,
    **where: Unpack[ScopeDetails],
) -> Moved:
    """Signs a project's notes into personal memory, and closes them. `project` needs no key."""
    named = named_scope(where, project.root)
    notes = notes_to_keep(project, ids)
    if edit and len(notes) != 1:
        raise invalid("An edit takes one item, and one that states a value.")
    with project.view() as view:
        pending = PendingItems(view.snapshot)
        stated = [_statement(view.snapshot, note, edit, authority, named) for note in notes]
        repeats = [list(pending.group(note)) for note in notes]
    moves = []
    for note, statement, alike in zip(notes, stated, repeats, strict=True):
        written = _sign(personal, statement)
        _close(project, alike, written)
        moves.append(Move(old_id=note.id, was_note=True, written=written))
    closed = tuple(dict.fromkeys(fact.id for alike in repeats for fact in alike))
    signed = tuple(move.written.fact_id for move in moves if move.written.action == "asserted")
    note_verdict(project, Verdict(tuple(note.id for note in notes), closed=closed, personal=signed))
    return _moved(moves)


def decisions_to_move(source: Caller, ids: Iterable[str]) -> list[Fact]:
    """The decisions in force with these ids."""
    with source.view() as view:
        facts = {fact.id: fact for fact in map(view.snapshot.resolve, ids)}
        for fact in facts.values():
            name = short(fact.id)
            if fact.believed and not fact.trusted:
                raise invalid(f"{name} is a note. `dent8 approve {name} --me` makes it personal.")
            if not fact.believed or fact.rival or fact.internal:
                raise Refused(Code.TERMINAL_FACT, f"{name} is no decision in force, so it stays.")
    return list(facts.values())


def move_decisions(
    source: Caller,
    target: Caller,
    ids: Iterable[str],
    authority: str | None = None,
    **where: Unpack[ScopeDetails],
) -> Moved:
    """Moves decisions from the team's memory to the personal one, or back. Both need a key.

    Each keeps the parts of its scope that `where` does not name.
    """
    named = named_scope(where, source.root or target.root)
    facts = decisions_to_move(source, ids)
    with source.view() as view:
        # Asked first, so that whoever cannot close a decision does not get a copy of it either.
        require_reach(writer(source, view.snapshot, authority, "Moving a decision"), facts)
        stated = [_statement(view.snapshot, fact, None, authority, named) for fact in facts]
    moves = []
    for fact, statement in zip(facts, stated, strict=True):
        written = _sign(target, statement)
        _close(source, [fact], written, authority)
        moves.append(Move(old_id=fact.id, was_note=False, written=written))
    return _moved(moves)


def _statement(
    snapshot: Snapshot, fact: Fact, edit: Value | None, authority: str | None, named: Named
) -> write.Statement:
    body = snapshot.body(fact)
    value = edit or body.value
    if value is None:
        raise Refused(Code.TERMINAL_FACT, f"The text of {short(fact.id)} has been erased.")
    hidden = next(filter(None, map(find_hidden, value.strings())), None)
    if hidden and not fact.trusted:
        message = f"The text of {short(fact.id)} hides {hidden}. Reject it, or approve an edit."
        raise Refused(Code.CONTENT_REJECTED, message)
    details = _dates(fact, snapshot.now) | as_details(named.over(fact.scope))
    details["authority"] = authority
    details["not_a_secret"] = fact.trusted and NOT_A_SECRET in body.evidence
    # A sentence's opaque name would tie the two logs together, so it gets a new one.
    predicate = None if fact.predicate.startswith(MEMO_PREDICATES) else fact.predicate
    subject = MEMO_SUBJECT if predicate is None else fact.subject
    return write.Statement("assert", subject, predicate, value, details)


def _dates(fact: Fact, now: int) -> Details:
    """A TTL starts again, as at any approval. Fixed dates stay."""
    term = fact.term
    if any(end is not None and end <= now for end in (term.expires_at, term.valid_to)):
        raise invalid(
            f"The time of {short(fact.id)} has run out. State it afresh where it belongs."
        )
    details = Details(expires_at=term.expires_at, valid_to=term.valid_to)
    if term.ttl is not None:
        details["ttl"] = show_duration(term.ttl)
    if term.valid_from is not None and term.valid_from > now:
        details["valid_from"] = term.valid_from
    return details


def _sign(target: Caller, statement: write.Statement) -> Written:
    """A refused move leaves no proposal, which would put a personal text in the team's store."""
    planned: list[Written] = []

    def build(builder: WriteBuilder) -> None:
        builder.signed("Moving a fact")
        if not builder.authority.trusted:
            raise Refused(Code.AUTHORITY_CEILING, "A move takes an authority above low.")
        planned.append(write.add_statement(target, builder, statement))

    (appended,) = write_or_nothing(target, build, statement.details.get("authority"))
    return write.completed(planned[-1], appended)


def _close(
    source: Caller, facts: list[Fact], written: Written, authority: str | None = None
) -> None:
    """It expires: a retraction would call the text wrong, and bar it from coming back."""
    try:
        close_all(source, facts, expiry, authority)
    except Refused as error:
        message = (
            f"It is signed in its new place, as {short(written.fact_id)}, but is still in the old "
            f"one too, and has to be closed there. {error.message}"
        )
        if error.proposal is None:
            message += f" Then close it with `dent8 expire {short(facts[0].id)}`."
        raise Refused(error.code, message, error.holder, error.proposal) from None


def _moved(moves: list[Move]) -> Moved:
    if not moves:
        raise invalid("Give the id of at least one fact.")
    first = moves[0].written
    return Moved(fact_id=first.fact_id, personal=first.personal, moves=tuple(moves))
