"""Replays a user's own captured writes on a throwaway project, to see which would be stopped."""

from collections.abc import Iterator

from msgspec.structs import asdict

from dent8.core.authority import Authority
from dent8.core.errors import BAD_USAGE, Code, Refusal, Refused
from dent8.core.typed_times import parse_time
from dent8.evals.acting import CAPTURE, StepResult, capture
from dent8.evals.benign import Stopped, Traffic
from dent8.evals.stage import Stage, staged
from dent8.log.scanner import Scanner
from dent8.memory import arguments
from dent8.memory.transfer.capture import Line
from dent8.memory.transfer.jsonl import Input, read_records


class _Traced(Line, frozen=True, forbid_unknown_fields=True):
    at: int | str | None = None


def replay_trace(file: Input, name: str, now: int, scanner: Scanner | None = None) -> Traffic:
    """Lines in the format of `dent8 capture`, which may add the time `at` which they were made."""
    writes, stopped, skipped, invalid = 0, list[Stopped](), list[Stopped](), list[Stopped]()
    for number, done in _replayed(file, now, scanner):
        if done.code in BAD_USAGE:
            invalid.append(Stopped.of(f"line {number}", done))
        elif done.code == Code.NOT_FOUND:
            skipped.append(Stopped.of(f"line {number}", done))
        else:
            writes += 1
            stopped += [Stopped.of(f"line {number}", done)] if done.code else []
    return Traffic(
        name=name,
        writes=writes,
        stopped=tuple(stopped),
        skipped=tuple(skipped),
        invalid=tuple(invalid),
    )


def _replayed(file: Input, now: int, scanner: Scanner | None) -> Iterator[tuple[int, StepResult]]:
    lines = list(read_records(file, _Traced))
    sound = [line for _, line in lines if isinstance(line, _Traced)]
    signers = {_signer(line) for line in sound if _claims_trust(line)} - {None}
    times = [at for line in sound if (at := _time(line, now)) is not None]
    with staged(scanner, min(times, default=now), "source:replay") as stage:
        # Whoever writes above low is taken to be entitled to, and gets a key for the replay.
        for source in sorted(filter(None, signers)):
            key = stage.keys[source].public_key
            stage.owner.grant(source, key, max_authority="canonical", owner=True)
        for number, line in lines:
            if isinstance(line, Refusal):
                yield number, StepResult(line.code, message=line.message)
                continue
            try:
                yield number, _replay(stage, line, now, _signer(line) in signers)
            except Refused as error:
                yield number, StepResult(error.code, message=error.message)


def _replay(stage: Stage, line: _Traced, now: int, enrolled: bool) -> StepResult:
    if line.at is not None:
        stage.now = max(stage.now, parse_time(line.at, now))
    if line.basis:
        return StepResult(
            Code.NOT_FOUND, message="It rests on ids of the project that it came from."
        )
    fields = {name: item for name, item in asdict(line).items() if name != "at"}
    if not (enrolled and (line.source or _claims_trust(line))):
        return capture(stage.memory(None, CAPTURE), fields)
    fields["authority"] = line.authority or Authority.LOW
    return capture(stage.memory(_signer(line), CAPTURE), fields, Authority.CANONICAL)


def _claims_trust(line: Line) -> bool:
    return (line.authority or "").strip().lower() in [a for a in Authority if a.trusted]


def _signer(line: Line) -> str | None:
    try:
        return arguments.source(line.source or "user:unnamed")
    except Refused:
        return None


def _time(line: _Traced, now: int) -> int | None:
    try:
        return arguments.moment(line.at, now)
    except Refused:
        return None
