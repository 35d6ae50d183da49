"""Moves a machine that took the other side of a fork over to the chain that an owner chose."""

from contextlib import closing, suppress

from msgspec.structs import replace

from dent8.core import formats
from dent8.core.entry import Entry, Envelope, Message
from dent8.core.errors import Code, Refused, invalid
from dent8.log.append import Door
from dent8.log.local import LocalLog
from dent8.project.restore import install
from dent8.proof.canonical import canonical
from dent8.store.protocol import entries_with_bodies
from dent8.store.sqlite import SqliteStore
from dent8.sync.exchange import Exchange
from dent8.sync.layout import held
from dent8.sync.log import SyncedLog
from dent8.sync.marks import marks
from dent8.sync.refill import fill
from dent8.sync.salvage import salvage, stranded
from dent8.sync.tip_check import BranchDamage
from dent8.trusted.pin import HeldPin, Pin


def rejoin(log: SyncedLog, url: str) -> tuple[tuple[str, ...], str | None]:
    """A log cannot be cut back, so a new store takes the old one's place. `log` ends up closed.

    Returns what was signed on this side of the fork, and where the old store now is.
    """
    project, pins = log.record.project, log.chain.pins
    start = Pin.of_founding(project)
    scratch = _scratch_log(project)
    with closing(scratch), log.exchange() as exchange:
        branch_state = exchange.catch_up()
        if branch_state.damage is not BranchDamage.FORKED or not branch_state.tip:
            raise invalid(
                "There is nothing to rejoin: this machine's history has not split from the "
                "team's. Run `dent8 sync`."
            )
        dropped = _move_over(exchange, branch_state.tip, scratch)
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
    with closing(_scratch_log(new.chain.pins.read().project)) as theirs:
        fill(theirs, exchange.branch, tip, ours[0])
        with theirs.snapshot() as snapshot:
            if not any(map(snapshot.reader.find, chosen)):
                message = (
                    "No owner has chosen the branch's side. Ask one to run `dent8 sync --repair`."
                )
                raise Refused(Code.BRANCH_DAMAGED, message)
            lost = stranded(snapshot, enumerate(ours))
            chain = [held(snapshot, seq) for seq in range(snapshot.head.seq + 1)]
    _rebuild(exchange.local_log, new, chain)
    return salvage(new, lost.values())


def _scratch_log(project: str) -> LocalLog:
    return LocalLog(SqliteStore("", create=True), HeldPin(Pin.of_founding(project)))


def _rebuild(old: LocalLog, new: LocalLog, chain: list[Envelope]) -> None:
    """A note can only be stored while the project is in its format, so it goes in at that point."""
    founding, *later = chain
    new.found_relayed(founding)
    current = _format_of(founding)
    with new.writing():
        for envelope in later:
            if _format_of(envelope) > current:
                _carry_notes(old, new, range(current, current + 1))
                current = _format_of(envelope)
            new.append_relayed([envelope])
        # This side may have had an upgrade that the other lacks.
        _carry_notes(old, new, range(current, formats.LATEST + 1))


def _format_of(envelope: Envelope) -> int:
    return Message.parse(envelope.write, envelope.signature).write.v


def _carry_notes(old: LocalLog, new: LocalLog, written_in: range) -> None:
    """Each is judged again, in the first of these formats.

    One that rested on the fork stays behind, in the old store. So does one that was signed in a
    format which the new chain has not reached.
    """
    with old.snapshot() as snapshot:
        for stored, bodies in entries_with_bodies(snapshot.reader):
            entry = Entry.parse(stored.data)
            write = entry.message.write
            if write.in_trusted_chain or write.v not in written_in:
                continue
            data = canonical(replace(write, v=written_in.start))
            door = Door(entry.stamp.door_name, (entry.stamp.path,), origin=entry.stamp.had_read)
            with suppress(Refused):
                new.submit(Envelope(data, entry.message.signature, bodies), door)
