"""What is reported of a log's witnesses."""

from collections.abc import Iterable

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
