"""`dent8 sync`: bring in what others signed, and publish what the branch lacks."""

from typing import Literal

from dent8.core.errors import Code, Refused
from dent8.log.base import ATTEMPTS
from dent8.log.clocks import ClockFault, find_fault
from dent8.memory.news import News
from dent8.memory.post.items import LetterItem
from dent8.memory.results import Result
from dent8.sync.exchange import Exchange
from dent8.sync.log import SyncedLog
from dent8.sync.tip_check import BranchDamage
from dent8.sync.unpushed import Unpushed, describe, unpushed


class Synced(Result, frozen=True, kw_only=True):
    status: Literal["ok", "alarm"]
    project_id: str
    branch: str
    received: int
    published: int
    trusted_writes: int
    unpushed: int  # signed writes that wait in review because they could not be pushed
    waiting: tuple[Unpushed, ...] = ()  # each of them
    code: Code | None = None
    alarm: BranchDamage | None = None
    rewritten: bool = False  # a repair replaced the branch's history
    dropped: tuple[str, ...] = ()  # what was signed on the side of a fork that is given up
    clock: ClockFault | None = None  # the chain's time is ahead of this machine's
    news: News = News()
    sent: tuple[LetterItem, ...] = ()  # this person's letters that have no answer yet
    remarks: tuple[str, ...] = ()


def sync(log: SyncedLog) -> Synced:
    with log.exchange() as exchange:
        for _ in range(ATTEMPTS):
            if damage := exchange.catch_up().damage:
                return report(exchange, 0, damage)
            # The write lock waits out a write that began before the project was shared.
            with log.writing() as transaction:
                snapshot = transaction.snapshot
                changed, count = exchange.outgoing(snapshot), snapshot.head.seq + 1
                lacking = count - exchange.record.count
                title = exchange.title(snapshot) if lacking else ""
            if not lacking or exchange.publish(changed, count, title):
                return report(exchange, lacking)
    raise kept_moving()


def report(exchange: Exchange, published: int, damage: BranchDamage | None = None) -> Synced:
    with exchange.local_log.snapshot() as snapshot:
        waiting = tuple(describe(snapshot, proposal) for proposal in unpushed(snapshot))
        return Synced(
            status="alarm" if damage else "ok",
            project_id=snapshot.head.project,
            branch=exchange.branch.name,
            received=exchange.received,
            published=published,
            trusted_writes=snapshot.head.seq + 1,
            unpushed=len(waiting),
            waiting=waiting,
            code=Code.BRANCH_DAMAGED if damage else None,
            alarm=damage,
            clock=find_fault(snapshot.reader, snapshot.head.seq, snapshot.now),
        )


def kept_moving() -> Refused:
    return Refused(Code.WRITE_CONFLICT, f"The branch moved {ATTEMPTS} times running. Try again.")
