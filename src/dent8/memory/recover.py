"""`recover`: an owner accepts that history was lost, and the pin moves back."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from dent8.core import events as ev
from dent8.core.admission import needs_signature
from dent8.core.errors import Code, Refused, invalid
from dent8.core.governance import grant_for_key
from dent8.core.grants import Grant
from dent8.core.rows import SortedRows
from dent8.core.state import TrustedState
from dent8.log.base import Log
from dent8.log.clocks import ClockFault
from dent8.log.snapshot import Snapshot
from dent8.log.walk import walk_chain
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.govern.revoke import revoke
from dent8.memory.govern.set_clock import set_clock_back
from dent8.memory.govern.upgrade import Notify
from dent8.memory.results import Result
from dent8.memory.witnessed.report import was_witnessed, witness_report
from dent8.store.protocol import Reader
from dent8.trusted import cache
from dent8.trusted.pin import Pin, Pins, require_movable


class Recovery(Result, frozen=True, kw_only=True):
    accepted_by: str | None  # the owner who signed for the loss; None if the branch had it all
    lost_seq: int  # the newest trusted write that this machine had seen
    seq: int  # where the pin is now
    erased: tuple[str, ...]  # facts that the backup held, and that are erased again
    unerased: tuple[str, ...]  # those that this key may not erase; their text stays out
    revoked: tuple[str, ...] = ()  # sources whose grants the lost writes had ended or narrowed
    unrevoked: tuple[str, ...] = ()  # those that this key may not revoke
    log_key: str | None = None  # if the log has witnesses: what they must now follow
    clock: ClockFault | None = None  # if nothing was lost, and the log's time was set back
    refilled: int = 0  # trusted writes that came back from the team's branch
    upgraded: bool = False  # the project was moved to the newest format, to set its time back
    format: int | None = None  # after a loss: the restored log's, which may predate an upgrade


def recover(caller: Caller, *, notify: Notify | None = None) -> Recovery:
    """Signs for the loss, or follows the owner who has. The pin moves only after that.

    In a log that is dated over a day ahead, it sets the time back instead, and for that upgrades a
    project in format 1. `notify` is first told of both, and may raise to stop it.
    """
    if caller.signer is None:
        raise Refused.of(needs_signature("Accepting a loss of history"))
    chain = caller.log.chain
    if caller.log.surroundings.move:
        raise invalid(f"This store is no longer the project's. {chain.remedy}")
    require_movable(chain.pins)
    seen = chain.pins.read().seq
    refilled = caller.log.refill()  # what a team's branch still has is not lost
    if refilled is not None and _is_whole(caller.log):
        seq = chain.pins.read().seq
        return Recovery(
            accepted_by=None, lost_seq=seen, seq=seq, erased=(), unerased=(), refilled=refilled
        )
    mended = set_clock_back(caller, notify)
    if mended:
        seq = chain.pins.read().seq
        return Recovery(
            accepted_by=mended.by,
            lost_seq=seq,
            seq=seq,
            erased=(),
            unerased=(),
            clock=mended.fault,
            upgraded=mended.upgraded,
        )
    pin, erased = chain.pins.read(), caller.log.erasures.read()
    writes_seen, grants_seen = _grants_seen(chain.pins)
    # Under its old origin, a witness would take the shorter log for a fork.
    with chain.unpinned() as held, caller.log.unobserved():
        with caller.log.snapshot() as snapshot:
            grant = grant_for_key(snapshot.trusted, caller.signer.public_key)
            revived = _revived(snapshot, grants_seen) if writes_seen > snapshot.head.seq + 1 else []
            restored_format = snapshot.head.format
            parted = not holds(snapshot.reader, pin)
            owner = _accepted_by(snapshot.reader, pin) if parted else None
        if grant is None or not grant.active(snapshot.now):
            message = "This key has no grant in the restored log. An owner must run this first."
            raise Refused(Code.IDENTITY_REJECTED, message)
        if _nothing_is_lost(caller.log, pin, parted):
            raise invalid("Nothing is lost: the log holds all that this machine has seen of it.")
        if owner is None:
            caller.write(lambda builder: builder.events.append(ev.Recovered(pin.seq, pin.head)))
        # An owner who recovered first may since have granted on purpose.
        revoked, unrevoked = _revoke_again(caller, [] if owner else revived, grant.source)
        again, left = _erase_again(caller, dict.fromkeys(erased.values()), grant.ceiling)
    log_key = _new_origin(pin.project) if was_witnessed(pin.project) else None
    chain.pins.move(held.read(), back=True)
    return Recovery(
        accepted_by=owner or grant.source,
        lost_seq=pin.seq,
        seq=held.read().seq,
        erased=again,
        unerased=left,
        revoked=revoked,
        unrevoked=unrevoked,
        log_key=log_key,
        refilled=refilled or 0,
        format=restored_format,
    )


def _is_whole(log: Log) -> bool:
    """Whether the log holds all that this machine and its witnesses have seen of it."""
    pin = log.chain.pins.read()
    with log.chain.unpinned(), log.unobserved():
        with log.snapshot() as snapshot:
            parted = not holds(snapshot.reader, pin)
        return _nothing_is_lost(log, pin, parted)


def _nothing_is_lost(log: Log, pin: Pin, parted: bool) -> bool:
    return not (parted or pin.restored) and witness_report(log, True, sound=False).status == "ok"


def holds(reader: Reader, pin: Pin) -> bool:
    """Whether a log runs through the pinned write, with the entries before it that were pinned."""
    return any(
        link.write_id.hex() == pin.head and pin.entry in (None, link.hash.hex())
        for link in reader.chain(pin.seq, 1)
    )


def _new_origin(project: str) -> str | None:
    from dent8.witness.own_log import OwnLog

    own = OwnLog(project)
    key = own.start_anew()
    return str(key) if own.accepted() else None


def _accepted_by(reader: Reader, pin: Pin) -> str | None:
    """Who has already signed for a loss that takes in the pinned write."""
    for link, entry in walk_chain(reader):
        write = entry.message.write
        for event in write.events:
            if isinstance(event, ev.Recovered) and (link.seq or 0) <= pin.seq <= event.lost_seq:
                return write.source
    return None


def _grants_seen(pins: Pins) -> tuple[int, list[Grant]]:
    """How many trusted writes this machine last cached, and the grants that they left."""
    saved = cache.load(pins)
    if saved is None:
        return 0, []
    return saved.links, list(TrustedState(SortedRows(saved.rows)).grants())


def _revived(snapshot: Snapshot, seen: Iterable[Grant]) -> list[str]:
    """The sources to which the restored log gives a key or a power that they had lost."""
    found = []
    for last in seen:
        restored = snapshot.trusted.grant(last.source)
        if restored is None or not restored.active(snapshot.now):
            continue
        if last.revoked or last.key != restored.key or not last.covers(restored):
            found.append(last.source)
    return found


def _revoke_again(
    caller: Caller, sources: list[str], own: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that are revoked, and those that are left. The signer must not lock themselves out."""
    revoked: list[str] = []
    for source in sources:
        if source != own and source not in revoked:
            with suppress(Refused):
                revoked += revoke(caller, source).revoked
    return tuple(revoked), tuple(source for source in sources if source not in revoked)


def _erase_again(
    caller: Caller, ids: Iterable[str], authority: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    def erase(fact_id: str, trusted: bool, builder: WriteBuilder) -> None:
        builder.notes_only = not trusted
        builder.events.append(ev.Erased(fact_id))

    again, left = [], []
    for fact_id in ids:
        with caller.log.snapshot() as snapshot:
            fact = snapshot.notes.fact(fact_id)
        if fact and not fact.erased:
            try:
                caller.write(partial(erase, fact_id, fact.trusted), authority)
                again.append(fact_id)
            except Refused:
                left.append(fact_id)
    return tuple(again), tuple(left)
