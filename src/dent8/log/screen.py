"""The first step of the write path: a write's form and content, checked before any lock."""

from msgspec import Struct

from dent8.core import content, limits
from dent8.core import events as ev
from dent8.core.body import Body, check_body
from dent8.core.entry import Envelope, Message
from dent8.core.errors import Code, Refused
from dent8.core.names import check_normal
from dent8.log.scanner import Scanner
from dent8.proof.canonical import commitment


class Screened(Struct, frozen=True):
    message: Message
    salted: dict[int, bytes]
    bodies: dict[int, Body]
    hidden_text: bool
    tainted: tuple[int, ...] = ()
    scanned: bool = False


def screen(envelope: Envelope, erased_later: bool = False) -> Screened:
    """`erased_later` is for a write that a teammate's log has accepted and this one relays.

    A body may then be missing, and the caller must see it erased. Nor is it checked for secrets:
    releases differ in what they detect, and the whole team must accept the same chain.
    """
    message = Message.parse(envelope.write, envelope.signature)
    write = message.write
    committed = {i: named for i, event in enumerate(write.events) if (named := ev.body_of(event))}
    if any(commitment(data) != committed.get(index) for index, data in envelope.bodies.items()):
        raise Refused(Code.INVALID_EVENT, "A body is not the one that its event commits to.")
    if len(envelope.bodies) < len(committed) and not erased_later:
        raise Refused(Code.INVALID_EVENT, "An event comes without its body.")
    bodies = {index: Body.parse(data) for index, data in envelope.bodies.items()}
    for index, body in bodies.items():
        event = write.events[index]
        check_body(body, limits.FILE_BYTES if ev.is_internal(event) else limits.VALUE_BYTES)
        if isinstance(event, ev.Asserted) and (
            body.value is None or tuple(item.kind for item in body.evidence) != event.evidence
        ):
            raise Refused(Code.INVALID_EVENT, "An assertion needs a value, and its evidence.")
    if not erased_later and (refusal := content.check_secrets(write, bodies)):
        raise Refused.of(refusal)
    # The fold's own rule for names is looser, so this is the one place that stops a look-alike.
    refusal = check_normal(write)
    if refusal:
        raise Refused.of(refusal)
    hidden = content.hidden_text(write, bodies)
    if hidden and not content.can_quarantine(write):
        raise Refused.of(content.refuse_hidden(hidden))
    return Screened(message, envelope.bodies, bodies, hidden is not None)


def scan(scanner: Scanner, screened: Screened) -> dict[int, str]:
    """Runs the user's scanner on each new value, and returns its warnings by event."""
    write, warnings = screened.message.write, {}
    for index, event in enumerate(write.events):
        body = screened.bodies.get(index)
        if not (isinstance(event, ev.Asserted) and body and body.value) or ev.is_unscanned(event):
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
        if (warning := scanner.scan(request)) is not None:
            warnings[index] = warning
    return warnings
