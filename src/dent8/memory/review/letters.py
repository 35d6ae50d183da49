"""A person's verdicts on what teammates have sent, and sending a note of their own.

To approve a request is to put that very write in the chain. A proposal or a note is signed anew by
its approver, as any proposal is. Then a signed verdict goes back to the sender.
"""

from typing import Literal

from msgspec.structs import replace

from dent8.core import approvals, letters
from dent8.core import events as ev
from dent8.core.admission import needs_signature
from dent8.core.body import Body, Evidence, Value
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import short
from dent8.core.fact_text import show_value
from dent8.core.grants import Grant
from dent8.core.letters import Slip
from dent8.core.scope import EVERYWHERE, as_written
from dent8.core.times import show_duration
from dent8.keys import Signer
from dent8.log.commit import PlannedWrite, awaited_by
from dent8.log.snapshot import Snapshot
from dent8.memory import citations
from dent8.memory.batches import write_or_nothing
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.details import Details
from dent8.memory.govern import identity
from dent8.memory.post import box, items, sending
from dent8.memory.post.box import Box, Kept
from dent8.memory.post.items import LetterItem
from dent8.memory.post.person import keys_at, person_at
from dent8.memory.results import Result
from dent8.memory.scoping import NOTHING, Named, naming
from dent8.memory.shown import Shown, id_in
from dent8.memory.write import Statement, add_statement

_PASSED_ON = "It now waits for a second person's approval."


class LetterDecision(Result, frozen=True, kw_only=True):
    item: LetterItem
    action: Literal["approved", "agreed to", "rejected", "withdrew"]
    remarks: tuple[str, ...] = ()


class Sent(Result, frozen=True, kw_only=True):
    status: Literal["accepted"] = "accepted"
    accepted: bool = True
    item: LetterItem
    remarks: tuple[str, ...] = ()


def listed(caller: Caller) -> tuple[tuple[LetterItem, ...], tuple[LetterItem, ...]]:
    """Those that wait for this person, and their own that wait for others. An agent gets none."""
    with caller.log.snapshot() as snapshot:
        if not box.has_letters(snapshot) or caller.is_agent(snapshot):
            return (), ()
        me, letterbox = person_at(snapshot, caller.signer), Box(snapshot)
        keys = keys_at(caller.project_id, caller.signer)
        theirs = items.waiting_for(snapshot, me) if me or not keys else []
        own = (one for one in letterbox.open() if items.is_from(one.letter, me, keys))
        return (
            tuple(items.item_of(snapshot, letterbox, one, me) for one in theirs),
            tuple(items.item_of(snapshot, letterbox, one, me) for one in own if one not in theirs),
        )


def item(caller: Caller, record_id: str) -> LetterItem:
    with caller.log.snapshot() as snapshot:
        if caller.is_agent(snapshot):
            raise Refused(Code.AWAITING_REVIEW, f"{short(record_id)} waits for a person.")
        letterbox = Box(snapshot)
        kept = _open(letterbox, record_id)
        return items.item_of(snapshot, letterbox, kept, person_at(snapshot, caller.signer))


def told_of(caller: Caller, record_id: str) -> LetterItem | items.Answer:
    """A letter, with the verdict on it if it has one."""
    with caller.log.snapshot() as snapshot:
        letterbox = Box(snapshot)
        kept = next((one for one in letterbox.kept if one.id == record_id), None)
        answer = kept and items.answer_to(snapshot, letterbox, kept)
        if answer and not caller.is_agent(snapshot):
            return answer
    return item(caller, record_id)


def approve(
    caller: Caller,
    given: str | Shown,
    authority: str | None,
    edit: Value | None = None,
    named: Named = NOTHING,
    reason: str | None = None,
) -> LetterDecision:
    kept, shown, signer = _to_judge(caller, given, "Approving")
    if shown.is_own:
        raise Refused(Code.APPROVAL_REQUIRED, "That is your own, so somebody else must approve it.")
    if (edit or named != NOTHING) and (shown.kind in ("request", "join") or len(shown.acts) > 1):
        raise invalid("That is approved as it stands or not at all. Reject it, with a reason.")
    if shown.cannot_approve:
        raise Refused(Code.WRITE_CONFLICT, f"It cannot be approved. {shown.cannot_approve}")
    if shown.kind == "request":
        return _approve_request(caller, signer, kept, shown)
    remarks = []
    if edit:
        remarks.append(f"It is signed as {show_value(edit)}.")
        reason = reason or "It is signed in other words."
    try:
        if kept.letter.slip:
            identity.grant(caller, kept.letter.source, kept.letter.slip.key)
        else:
            _sign_anew(caller, kept, shown, authority, edit, named)
    except Refused as error:
        if error.code is not Code.AWAITING_REVIEW or error.proposal is None:
            raise
        remarks.append(error.message)
        reason = f"{reason or ''} {_PASSED_ON}".strip()
    sending.send_verdict(caller.log, signer, kept, "approved", reason)
    return LetterDecision(item=shown, action="approved", remarks=tuple(remarks))


def reject(caller: Caller, given: str | Shown, reason: str | None) -> LetterDecision:
    kept, shown, signer = _to_judge(caller, given, "Rejecting what a teammate has sent")
    sending.send_verdict(caller.log, signer, kept, "rejected", reason)
    return LetterDecision(item=shown, action="withdrew" if shown.is_own else "rejected")


def share(caller: Caller, note_id: str) -> Sent:
    """Sends a note's text, scope, dates and citations to the teammates who could approve it."""
    with caller.view() as view:
        builder = caller.builder(view.snapshot)
        builder.signed("Sharing a note")
        _require_teammates(caller, builder)
        note = view.snapshot.resolve(note_id)
        body = view.snapshot.body(note)
        if note.trusted or note.internal or not note.open or note.quarantined or not body.value:
            raise invalid(f"{short(note.id)} is no open note. `dent8 review --list` has those.")
        own = Evidence(ev.EvidenceKind.USER_STATEMENT, f"share:{builder.source}")
        evidence = (own, *citations.cited(body.evidence))
        builder.proposed = True
        committed = builder.commit(Body(body.value, evidence))
        kinds, scope = tuple(piece.kind for piece in evidence), as_written(note.scope)
        builder.events.append(
            ev.Asserted(*note.slot, committed, note.confidence, kinds, note.term, scope=scope)
        )
        planned = builder.prepared()
        name = sending.sent_already(view.snapshot, planned)
    name = name or box.keep(caller.log, sending.signed_write(_signer(caller, "Sharing"), planned))
    return Sent(item=item(caller, name), remarks=tuple(sending.post(caller.log)))


def ask_to_join(caller: Caller, source: str) -> Sent:
    signer = _signer(caller, "Asking to join")
    with caller.log.snapshot() as snapshot:
        if snapshot.trusted.grant(source):
            raise invalid(f"The name {source} is taken. Choose another with --source.")
        slip = Slip("join", snapshot.head.project, source, snapshot.now, signer.public_key)
        asked = (one for one in Box(snapshot).open() if one.letter.slip and one.letter.slip.key)
        name = next((one.id for one in asked if one.letter.slip == _at(slip, one)), None)
    name = name or sending.send_slip(caller.log, signer, slip)
    with caller.log.snapshot() as snapshot:
        letterbox = Box(snapshot)
        shown = items.item_of(snapshot, letterbox, _open(letterbox, name), None)
    return Sent(item=shown, remarks=tuple(sending.post(caller.log)))


def _at(slip: Slip, other: Kept) -> Slip:
    return replace(slip, at=other.letter.at)


def _require_teammates(caller: Caller, builder: WriteBuilder) -> None:
    if not builder.authority.trusted:
        raise Refused(Code.AUTHORITY_CEILING, "Sharing a note takes a key above low.")
    if not approvals.people(builder.snapshot.trusted, builder.at) - {builder.source}:
        raise invalid("Nobody else can sign in this project. To sign it yourself, approve it.")


def _signer(caller: Caller, what: str) -> Signer:
    if caller.signer is None:
        raise Refused.of(needs_signature(what))
    return caller.signer


def _open(letterbox: Box, record_id: str) -> Kept:
    kept = next((one for one in letterbox.kept if one.id == record_id), None)
    if kept is None or kept.letter.is_verdict:
        message = f"{short(record_id)} no longer waits: it is old, erased, or its key has ended."
        raise Refused(Code.WRITE_CONFLICT, message)
    standing = letterbox.standing(kept.letter)
    if standing != "open":
        verdicts = letterbox.verdicts(kept.letter)
        who = letterbox.approver_in_chain(kept.letter) or (verdicts and verdicts[-1].letter.source)
        by = f" by {who}" if who else ""
        said = f"{short(record_id)} has been {standing}{by} already."
        reasons = (one.letter.slip.reason for one in verdicts if one.letter.slip)
        said += "".join(
            f" Reason: {show_value(Value('text', reason))}" for reason in reasons if reason
        )
        raise Refused(Code.WRITE_CONFLICT, said)
    return kept


def _to_judge(caller: Caller, given: str | Shown, what: str) -> tuple[Kept, LetterItem, Signer]:
    with caller.log.snapshot() as snapshot:
        me, letterbox = caller.builder(snapshot).signed(what), Box(snapshot)
        kept = _open(letterbox, id_in(given))
        shown = items.item_of(snapshot, letterbox, kept, me)
        if not shown.is_own and not letters.may_judge(
            snapshot.trusted, me, kept.letter, snapshot.now
        ):
            raise Refused(Code.APPROVAL_REQUIRED, _why_no_say(me, shown))
    if isinstance(given, Shown) and given != shown.shown:
        raise _moved(shown)
    return kept, shown, _signer(caller, what)


def _why_no_say(me: Grant, shown: LetterItem) -> str:
    if shown.kind == "join":
        return "Only an owner answers a request to join. `dent8 identity list` names the owners."
    return (
        f"{me.source} cannot answer that: it takes a person other than {shown.source}. CI is no "
        "person, and a key that a member has handed on counts as that member."
    )


def _moved(shown: LetterItem) -> Refused:
    message = f"What {short(shown.id)} would replace has changed since it was shown. Look again."
    return Refused(Code.WRITE_CONFLICT, message)


def _approve_request(
    caller: Caller, signer: Signer, kept: Kept, shown: LetterItem
) -> LetterDecision:
    def plan(snapshot: Snapshot) -> tuple[PlannedWrite | None, str | None]:
        me, letterbox = caller.builder(snapshot).source, Box(snapshot)
        consents = items.consents_to(letterbox, _open(letterbox, kept.id).letter)
        planned = items.as_approved(snapshot, kept.letter, consents, approver=me)
        lacking = awaited_by(snapshot, planned, caller.door)
        if lacking is None:
            return planned, None
        if not approvals.adds_recovery_key(planned.write):
            raise Refused(lacking.code, f"The grant of {me} does not cover all that this changes.")
        return None, lacking.message

    with caller.naming_facts():
        still_lacking, appended = caller.log.write(plan, signer, caller.door)
    if appended and appended.refusal:
        raise Refused.of(appended.refusal)
    if still_lacking is None:
        return LetterDecision(item=shown, action="approved")
    consent = signer.sign(kept.letter.signed_bytes)
    sending.send_verdict(caller.log, signer, kept, "approved", None, consent)
    return LetterDecision(item=shown, action="agreed to", remarks=(still_lacking,))


def _sign_anew(
    caller: Caller,
    kept: Kept,
    shown: LetterItem,
    authority: str | None,
    edit: Value | None,
    named: Named,
) -> None:
    salted = kept.letter.envelope.bodies if kept.letter.envelope else {}
    bodies = {index: Body.parse(one) for index, one in salted.items()}
    cites = Evidence(ev.EvidenceKind.DERIVED_FROM, kept.id)

    def build(builder: WriteBuilder) -> None:
        snapshot = builder.snapshot
        if items.item_of(snapshot, Box(snapshot), kept, None).shown != shown.shown:
            raise _moved(shown)
        write = items.as_it_stands(snapshot, kept.letter)
        holders = {e.by: e.fact for e in write.events if isinstance(e, ev.Superseded)}
        for index, event in enumerate(write.events):
            body = bodies.get(index, Body())
            if isinstance(event, ev.Asserted) and body.value:
                holder = holders.get(ev.fact_id(event, write.nonce, write.source, write.authority))
                details = _details(event, body, named, cites)
                slot, value = (event.subject, event.predicate), edit or body.value
                verb: Literal["supersede", "assert"] = "supersede" if holder else "assert"
                add_statement(caller, builder, Statement(verb, *slot, value, details, (), holder))
            elif isinstance(event, ev.Closing | ev.Reinforced):
                committed = builder.commit(Body(evidence=(cites,), reason=body.reason))
                builder.events.append(replace(event, body=committed))

    write_or_nothing(caller, build, authority)


def _details(event: ev.Asserted, body: Body, named: Named, cites: Evidence) -> Details:
    """What the card shows, and no more."""
    term, parts = event.term, (event.scope or EVERYWHERE).overlaid(named.parts)
    if named.afresh or named.no_patterns:
        parts = named.over(event.scope or EVERYWHERE)
    return naming(named._replace(parts=parts)) | Details(
        ttl=show_duration(term.ttl) if term.ttl else None,
        expires_at=term.expires_at,
        valid_from=term.valid_from,
        valid_to=term.valid_to,
        reason=body.reason,
        evidence=(cites, *citations.cited(body.evidence)),
    )
