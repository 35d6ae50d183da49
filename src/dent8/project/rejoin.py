"""Moves a machine that took the other side of a fork over to the chain that an owner chose."""

from contextlib import closing, suppress

from msgspec.structs import replace

from dent8.core.entry import Entry, Envelope
from dent8.core.errors import Code, Refused, invalid
from dent8.log.append import Door
from dent8.log.local import LocalLog
from dent8.project.restore import install
from dent8.store.protocol import entries_with_bodies
from dent8.store.sqlite import SqliteStore
from dent8.sync.audit import Damage
from dent8.sync.exchange import Exchange
from dent8.sync.layout import held
from dent8.sync.log import SyncedLog
from dent8.sync.marks import marks
from dent8.sync.refill import fill
from dent8.sync.salvage import salvage, stranded
from dent8.trusted.pin import HeldPin, Pin


def rejoin(log: SyncedLog, url: str) -> tuple[tuple[str, ...], str | None]:
    """A log cannot be cut back, so a new store takes the old one's place. `log` ends up closed.

    Returns what was signed on this side of the fork, and where the old store now is.
    """
    project, pins = log.record.project, log.chain.pins
    start = Pin.of_founding(project)
    scratch = LocalLog(SqliteStore("", create=True), HeldPin(start))
    with closing(scratch), log.exchange() as exchange:
        if (standing := exchange.catch_up()).damage is not Damage.FORKED or not standing.tip:
            raise invalid("This machine is on no fork of the branch. Run `dent8 sync`.")
        dropped = _move_over(exchange, standing.tip, scratch)
        log.close()
        # The pin goes back first, so that whichever store is in place after a crash can be used.
        pins.move(start, back=True)
        log.record.write(replace(exchange.record, commit=None, count=0, published=1))
        with scratch.snapshot() as snapshot:
            aside = install(url, project, entries_with_bodies(snapshot.reader))
        pins.move(scratch.chain.pin())
    return dropped, aside


def _move_over(exchange: Exchange, tip: str, new: LocalLog) -> tuple[str, ...]:
    with exchange.local_log.snapshot() as old:
        ours = [held(old, seq) for seq in range(old.head.seq + 1)]
        # Who is an owner is judged on this side, so that a fork cannot bring back a revoked one.
        owners = [grant for grant in old.trusted.grants() if grant.active(old.now)]
        marked = (bytes.fromhex(mark.head) for mark in marks(exchange.branch, None, tip, owners))
        chosen = [head for head in marked if not old.reader.find(head)]
    fill(new, exchange.branch, tip, ours[0])
    with new.snapshot() as snapshot:
        if not any(map(snapshot.reader.find, chosen)):
            message = "No owner has chosen the branch's side. Ask one to run `dent8 sync --repair`."
            raise Refused(Code.BRANCH_DAMAGED, message)
        lost = stranded(snapshot, enumerate(ours))
    _carry_notes(exchange.local_log, new)
    return salvage(new, lost.values())


def _carry_notes(old: LocalLog, new: LocalLog) -> None:
    """Each is judged again. One that rested on the fork stays behind, in the old store."""
    with old.snapshot() as snapshot, new.writing():
        for stored, bodies in entries_with_bodies(snapshot.reader):
            entry = Entry.parse(stored.data)
            if not (message := entry.message).write.in_trusted_chain:
                door = Door(entry.stamp.door, (entry.stamp.path,))
                with suppress(Refused):
                    new.submit(Envelope(message.data, message.signature, bodies), door)
