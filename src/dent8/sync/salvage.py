"""What members signed on the side of a fork that is given up. It goes to review."""

from collections.abc import Iterable
from contextlib import suppress

from dent8.core import events as ev
from dent8.core.body import Body
from dent8.core.entry import Envelope, Message
from dent8.core.errors import Refused
from dent8.core.fact import MEMO_PREDICATES, short
from dent8.core.fact_text import show_scope
from dent8.core.quoting import quoted
from dent8.core.scope import EVERYWHERE
from dent8.log.local import LocalLog
from dent8.log.screen import Screened, screen_relayed
from dent8.log.snapshot import Snapshot
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.details import Details
from dent8.memory.scoping import as_details
from dent8.memory.write import Statement, add_statement
from dent8.sync.exchange import DOOR, SOURCE
from dent8.sync.tip_check import signed_by_its_source


def stranded(
    snapshot: Snapshot, versions: Iterable[tuple[int, Envelope]]
) -> dict[tuple[int, str], Screened]:
    """By place and id: the writes that a present member signed and that the chain lacks."""
    found = {}
    for seq, envelope in versions:
        with suppress(Refused):
            screened = screen_relayed(envelope)
            if _is_stranded(snapshot, screened.message):
                found[seq, screened.message.id] = screened
    return found


def _is_stranded(snapshot: Snapshot, message: Message) -> bool:
    if message.write.project != snapshot.head.project:
        return False
    grant = snapshot.trusted.grant(message.write.source)
    if grant is None or not grant.active(snapshot.now):
        return False
    if snapshot.reader.find(bytes.fromhex(message.id)):
        return False
    return signed_by_its_source(snapshot, message)


def salvage(local_log: LocalLog, writes: Iterable[Screened]) -> tuple[str, ...]:
    """Proposes each value anew, and returns a line for each thing that was signed."""
    sync, lines = Caller(local_log, source=SOURCE, door=DOOR), []
    for screened in writes:
        write = screened.message.write
        for index, event in enumerate(write.events):
            if isinstance(event, ev.Asserted):
                body = screened.bodies.get(index)
                kept = _propose(sync, write.source, event, body)
                fate = "sign it again if it holds"
                if kept:
                    fate = f"it waits in review as {short(kept)}"
                lines.append(f"{write.source} asserted {_asserted(event, body)}: {fate}.")
            elif not isinstance(event, ev.Superseded | ev.Contradicted):
                lines.append(f"{write.source} signed {_named(event)}: sign it again if it holds.")
    return tuple(lines)


def _propose(sync: Caller, signer: str, event: ev.Asserted, body: Body | None) -> str | None:
    if body is None or body.value is None:
        return None
    reason = f"{signer} signed this on a fork of the shared branch."
    details = as_details(event.scope or EVERYWHERE) | Details(reason=reason)
    wish = Statement("assert", event.subject, event.predicate, body.value, details)

    def build(builder: WriteBuilder) -> None:
        builder.proposed = True
        add_statement(sync, builder, wish)

    try:
        sync.write(build)
    except Refused as error:
        return error.proposal
    return None


def _asserted(event: ev.Asserted, body: Body | None) -> str:
    if not event.predicate.startswith(MEMO_PREDICATES):
        return f"{event.subject} {event.predicate}"
    if body is None or body.value is None:
        return "a text that has been erased"
    return quoted(body.value.text)


def _named(event: ev.Event) -> str:
    if isinstance(event, ev.Granted | ev.Rotated | ev.Revoked):
        return f"{ev.kind_of(event)} for {quoted(event.source)}"
    if isinstance(event, ev.Scoped):
        return f"that {short(event.fact)} applies {show_scope(event.scope)}"
    fact = getattr(event, "fact", None)
    return f"{ev.kind_of(event)} of {short(fact)}" if fact else ev.kind_of(event)
