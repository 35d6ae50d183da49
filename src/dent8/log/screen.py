"""The checks of a write that need no state: its form and its content. They come before any lock.

A write is parsed again from the very bytes that were signed, even one that this process planned. So
what the log judges is what it stores.
"""

from typing import TYPE_CHECKING

from msgspec import Struct

from dent8.core import content, limits
from dent8.core import events as ev
from dent8.core.body import Body, check_body
from dent8.core.entry import Envelope, Message
from dent8.core.errors import NOT_NORMAL, Code, Refused
from dent8.core.hidden import find_hidden
from dent8.core.names import check_normal, normal_source
from dent8.log.scanner import Scanner
from dent8.proof.canonical import commitment

if TYPE_CHECKING:
    from dent8.core.letters import Letter, Slip


class Screened(Struct, frozen=True):
    message: Message
    salted: dict[int, bytes]  # the bodies as they are stored, by the index of their event
    bodies: dict[int, Body]
    hidden_text: bool
    tainted: tuple[int, ...] = ()  # the events that only this log's scanner has warned of
    scanned: bool = False


def screen(envelope: Envelope) -> Screened:
    message = Message.parse(envelope.write, envelope.signature)
    committed = _check_commitments(message.write, envelope)
    if len(envelope.bodies) < committed:
        raise Refused(Code.INVALID_EVENT, "An event comes without its body.")
    bodies = _parse_bodies(message.write, envelope)
    refusal = content.check_secrets(message.write, bodies)
    if refusal:
        raise Refused.of(refusal)
    for index, body in bodies.items():
        event = message.write.events[index]
        if isinstance(event, ev.Asserted) and event.predicate == ev.LETTER and body.value:
            from dent8.core.letters import parse  # few writes hold one

            if not message.write.proposed or message.write.authority.trusted:
                raise Refused(Code.INVALID_EVENT, f"{ev.LETTER} is for what teammates send.")
            screen_letter(parse(f"{body.value.text}\n".encode()))
    return _screen_text(message, envelope, bodies)


def screen_letter(letter: "Letter") -> Screened | None:
    """Refuses a secret or hidden text in it. Returns the write that it holds, if any."""
    if letter.slip:
        screen_slip(letter.slip)
    return screen(letter.envelope) if letter.envelope else None


def screen_slip(slip: "Slip") -> None:
    for text in (slip.source, slip.reason or ""):
        hidden = find_hidden(text)
        refusal = content.check_secret(text) or (content.refuse_hidden(hidden) if hidden else None)
        if refusal:
            raise Refused.of(refusal)
    if normal_source(slip.source) != slip.source:
        raise Refused.of(NOT_NORMAL)


def screen_relayed(envelope: Envelope) -> Screened:
    """For a write that a teammate's log has accepted.

    A body may be missing, and the caller must see it erased. Nor is it checked for secrets:
    releases differ in what they detect, and the whole team must accept the same chain.
    """
    message = Message.parse(envelope.write, envelope.signature)
    _check_commitments(message.write, envelope)
    return _screen_text(message, envelope, _parse_bodies(message.write, envelope))


def _check_commitments(write: ev.Write, envelope: Envelope) -> int:
    """Returns how many events commit to a body."""
    committed = dict(enumerate(map(ev.body_of, write.events)))
    for index, salted in envelope.bodies.items():
        if commitment(salted) != committed.get(index):
            raise Refused(Code.INVALID_EVENT, "A body is not the one that its event commits to.")
    return sum(1 for named in committed.values() if named)


def _parse_bodies(write: ev.Write, envelope: Envelope) -> dict[int, Body]:
    bodies = {index: Body.parse(salted, write.v) for index, salted in envelope.bodies.items()}
    for index, body in bodies.items():
        event = write.events[index]
        check_body(body, limits.value_bytes(internal=ev.is_internal(event)))
        if not isinstance(event, ev.Asserted):
            continue
        evidence = tuple(item.kind for item in body.evidence)
        if body.value is None or evidence != event.evidence:
            raise Refused(Code.INVALID_EVENT, "An assertion needs a value, and its evidence.")
    return bodies


def _screen_text(message: Message, envelope: Envelope, bodies: dict[int, Body]) -> Screened:
    write = message.write
    # The fold's own rule for names is looser, so this is the one place that stops a look-alike.
    refusal = check_normal(write)
    if refusal:
        raise Refused.of(refusal)
    hidden = content.hidden_text(write, bodies)
    if hidden and not content.can_quarantine(write):
        raise Refused.of(content.refuse_hidden(hidden))
    return Screened(message, envelope.bodies, bodies, hidden_text=hidden is not None)


def scan(scanner: Scanner, screened: Screened) -> dict[int, str]:
    """Runs the user's scanner on each new value, and returns its warnings by event."""
    write, warnings = screened.message.write, {}
    for index, event in enumerate(write.events):
        body = screened.bodies.get(index)
        if not isinstance(event, ev.Asserted) or ev.is_unscanned(event):
            continue
        if body is None or body.value is None:
            continue
        kind, _, key = event.subject.partition(":")
        request: dict[str, object] = {
            "event_id": f"event:{write.nonce}:{index}",
            "fact_id": ev.fact_id(event, write.nonce, write.source, write.authority),
            "event_type": ev.kind_of(event),
            "subject": {"kind": kind, "key": key},
            "predicate": event.predicate,
            "value": {"kind": body.value.kind, body.value.kind: body.value.text},
            "source": write.source,
            "authority": write.authority,
            "evidence": [
                {"kind": item.kind, "locator": item.locator, "summary": item.summary}
                for item in body.evidence
            ],
        }
        warning = scanner.scan(request)
        if warning is not None:
            warnings[index] = warning
    return warnings
