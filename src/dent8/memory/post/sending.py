"""Makes and signs letters. Each is kept in the log first, so that being offline loses none."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal

from msgspec.structs import replace

from dent8.core import approvals, envelopes, letters
from dent8.core import events as ev
from dent8.core.body import Body
from dent8.core.entry import Entry, Envelope
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact, short
from dent8.core.governance import has_recovery_key
from dent8.core.letters import Letter, Slip
from dent8.core.notes.unpushed import waits_to_be_pushed
from dent8.core.state import Waiting
from dent8.keys import Signer
from dent8.log.base import Log
from dent8.log.commit import PlannedWrite
from dent8.log.screen import screen, screen_slip
from dent8.log.snapshot import Snapshot
from dent8.memory.acts import Acts
from dent8.memory.post import box
from dent8.memory.post.person import person_at

_NOT_SENT = "It could not be sent yet, and goes with your next `dent8 sync`."


def send_request(log: Log, signer: Signer, planned: PlannedWrite, why: str) -> Refused:
    """Returns the refusal that tells its signer where it waits."""
    screen(planned.sealed(None))  # nobody should sign what cannot be kept
    with log.snapshot() as snapshot:
        name = sent_already(snapshot, planned)
        others = approvals.people(snapshot.trusted, snapshot.now) - {planned.write.source}
        can_recover = has_recovery_key(snapshot.trusted)
    name = name or box.keep(log, signed_write(signer, planned))
    step = f"A teammate approves it with `dent8 review`, or `dent8 approve {short(name)}`."
    if not others and can_recover:
        step = "Nobody else can sign now. Enrol somebody with the recovery key."
    elif not others:
        step = (
            "Nobody else can sign, and there is no recovery key. See docs/reference/approvals.md."
        )
    said = [
        f"{why} So this waits, as request {short(name)}, and has no effect yet.",
        step,
        *post(log),
    ]
    return Refused(Code.AWAITING_REVIEW, " ".join(said), proposal=name)


def signed_write(signer: Signer, planned: PlannedWrite) -> Letter:
    letters.parse(envelopes.encode(Envelope(planned.sealed(None).write, "-", planned.bodies)))
    return letters.parse(envelopes.encode(planned.sealed(signer)))


def send_slip(log: Log, signer: Signer, slip: Slip) -> str:
    """Returns the id of its record. The caller posts it."""
    if len(slip.reason or "") > letters.REASON_CHARACTERS:
        raise invalid(f"A reason has {letters.REASON_CHARACTERS:,} characters at most.")
    screen_slip(slip)
    return box.keep(log, letters.parse(letters.of_slip(slip, signer.sign(slip.signed_bytes))))


def send_verdict(
    log: Log,
    signer: Signer,
    kept: box.Kept,
    verdict: Literal["approved", "rejected"],
    reason: str | None,
    consent: str | None = None,
) -> None:
    with log.snapshot() as snapshot:
        me = person_at(snapshot, signer)
        if me is None:
            raise Refused(Code.IDENTITY_REJECTED, "That key is not enrolled in this project.")
        slip = Slip(verdict, snapshot.head.project, me.source, snapshot.now, about=kept.letter.name)
    send_slip(log, signer, replace(slip, reason=reason or None, consent=consent))


def withdraw_copies(
    log: Log, signer: Signer | None, records: Iterable[Fact], reason: str | None
) -> bool:
    """For letters or proposals that are closed or erased here. Says whether any had been sent."""
    with log.snapshot() as snapshot:
        if not (signer and box.has_letters(snapshot)):
            return False
        sent = (
            box.letter_in(snapshot, one) or letter_of_proposal(snapshot, one) for one in records
        )
        names = {letter.name for letter in sent if letter}
        still_open = [one for one in box.Box(snapshot).open() if one.letter.name in names]
    for kept in still_open:
        send_verdict(log, signer, kept, "rejected", reason)
    return bool(names)


def post(log: Log) -> list[str]:
    """Sends all that is kept, and says so if it could not."""
    try:
        log.exchange_letters()
    except (Refused, OSError) as error:
        return [f"{_NOT_SENT} {error.message if isinstance(error, Refused) else error}"]
    return []


def own_proposals(snapshot: Snapshot) -> Iterator[tuple[Fact, Letter]]:
    """The signed writes that were too weak and still wait here, each as it was signed."""
    for record in snapshot.notes.waiting_as(Waiting.PROPOSAL):
        letter = letter_of_proposal(snapshot, record)
        if letter and not box.is_expired(letter, snapshot.now):
            yield record, letter


def is_shared_as(snapshot: Snapshot, note: Fact, letter: Letter) -> bool:
    if letter.kind != "note" or not (letter.message and letter.envelope):
        return False
    event = letter.message.write.events[0]
    if not isinstance(event, ev.Asserted) or (event.subject, event.predicate) != note.slot:
        return False
    return Body.parse(letter.envelope.bodies[0]).value == snapshot.value(note)


def letter_of_proposal(snapshot: Snapshot, record: Fact) -> Letter | None:
    is_a_members = record.proposed and record.authority.trusted and not record.internal
    if not is_a_members or waits_to_be_pushed(record):
        return None
    position = snapshot.position(record.origin)
    (stored,) = snapshot.reader.entries(position, 1)
    message = Entry.parse(stored.data).message
    indexes = (index for index, event in enumerate(message.write.events) if ev.body_of(event))
    bodies = {index: snapshot.reader.body(position, index) or b"" for index in indexes}
    with suppress(Refused):
        if all(bodies.values()):
            return letters.parse(
                envelopes.encode(Envelope(message.data, message.signature, bodies))
            )
    return None


def sent_already(snapshot: Snapshot, planned: PlannedWrite) -> str | None:
    """The open letter in which the same source has asked for the same, as things stand."""

    def gist(write: ev.Write, bodies: dict[int, bytes]) -> object:
        acts = [
            (a.verb, a.says, a.reason, a.details) for a in Acts.asked_for(snapshot, write, bodies)
        ]
        return write.source, write.authority, write.request and write.request.standing, acts

    wanted = gist(planned.write, planned.bodies)
    for name, _, letter in box.Box(snapshot).open():
        message, envelope = letter.message, letter.envelope
        if message and envelope and gist(message.write, envelope.bodies) == wanted:
            return name
    return None
