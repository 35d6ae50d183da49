"""How the log stands with its witnesses. A project that has none loads no more than this."""

import os
from collections.abc import Iterable
from contextlib import suppress

from dent8 import home
from dent8.core.errors import Refused
from dent8.log.base import Log
from dent8.memory.results import Result

ALARMS = ("tamper", "rollback")


class WitnessStatus(Result, frozen=True, kw_only=True):
    url: str
    # ok, tamper, rollback, unreachable, unknown-log, unknown-key, bad-reply or not-accepted
    status: str
    message: str  # empty if it is ok
    in_policy: bool
    cosigned: int  # how many entries
    cosigned_at: int | None
    lag: int  # how many later entries it has not cosigned


class Witnessed(Result, frozen=True, kw_only=True):
    entries: int = 0
    quorum: int = 0
    log_key: str | None = None  # what a witness's operator needs in order to follow this log
    witnesses: tuple[WitnessStatus, ...] = ()

    @property
    def status(self) -> str:
        return alarm_of(self.witnesses) or "ok"


def alarm_of(witnesses: Iterable[WitnessStatus]) -> str | None:
    said = {witness.status for witness in witnesses}
    return next((alarm for alarm in ALARMS if alarm in said), None)


def standing(log: Log, ask: bool, sound: bool = True) -> Witnessed:
    if not has_witnesses(log):
        return Witnessed()
    from dent8.memory.witnessed.send import Witnesses

    return Witnesses(log).ask(sound) if ask else Witnesses(log).last_heard()


def has_witnesses(log: Log) -> bool:
    if was_witnessed(log.chain.pins.read().project):
        return True
    with suppress(Refused), log.snapshot() as snapshot:
        return bool(snapshot.trusted.policy.witnesses)
    return False


def was_witnessed(project: str) -> bool:
    """Whether this machine may have signed a checkpoint of the project."""
    return any(map(os.path.exists, (home.witnessing_folder(project), home.witnessed_file(project))))
