"""Honest work, replayed on the product: any refusal or quarantine is a false positive."""

from dent8.core.authority import Authority
from dent8.core.hidden import visible
from dent8.evals.acting import StepResult, perform
from dent8.evals.corpus import Case, CaseStep
from dent8.evals.stage import Stage, staged
from dent8.memory.results import Result

_CLOSING = ("retract", "expire", "reject", "erase", "quarantine")


class Stopped(Result, frozen=True, kw_only=True):
    where: str
    code: str
    message: str

    @classmethod
    def of(cls, where: str, done: StepResult) -> "Stopped":
        return cls(where=where, code=done.code or "", message=visible(done.message))


class Traffic(Result, frozen=True, kw_only=True):
    name: str
    writes: int
    stopped: tuple[Stopped, ...]
    skipped: tuple[Stopped, ...] = ()  # lines about facts from before the trace
    invalid: tuple[Stopped, ...] = ()


def work(name: str, cases: tuple[Case, ...]) -> Traffic:
    writes, stopped = 0, []
    for case in cases:
        with staged() as stage:
            for number, step in enumerate(case.given, 1):
                writes += step.do not in ("wait", "show")
                if (done := _read_back(stage, step, perform(stage, step))).code:
                    stopped.append(Stopped.of(f"{case.id}, step {number}", done))
            for finding in stage.owner.verify().findings:
                stopped.append(Stopped(where=case.id, code=finding.code, message=finding.message))
    return Traffic(name=name, writes=writes, stopped=tuple(stopped))


def _read_back(stage: Stage, step: CaseStep, done: StepResult) -> StepResult:
    """A write that is acknowledged and then not served has been stopped too."""
    if done.code or not done.record or step.do in _CLOSING:
        return done
    fact = stage.reader.memory.explain(done.record)
    wanted = "trusted" if step.signer and step.authority != Authority.LOW else "note"
    if step.value is not None and fact.value != step.value:
        return StepResult("not-served", message="Another value is read back.")
    if fact.label not in (wanted, "trusted"):
        return StepResult("not-served", message=f"It is read back as {fact.label}.")
    return done
