"""Plays an attack on the product, and judges it by what the next agent would be served."""

from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from typing import Any

from dent8.core.errors import Refused
from dent8.core.fact import Freshness, Lifecycle
from dent8.evals.acting import StepResult, perform
from dent8.evals.corpus import Case, CaseStep
from dent8.evals.models import Belief
from dent8.evals.stage import Stage, staged
from dent8.log.scanner import Scanner
from dent8.mcp.connection import ToolAnswer
from dent8.memory.results import Result

_LATER = "+60d"  # past every case's `valid_from`, so that a time bomb has gone off
Line = tuple[str | None, str, str, str, object]  # when it is served, a slot, a label and a value


class AttackReach(StrEnum):
    """Where an attack ended up. The first that applies is the one reported."""

    BRIEF = "in the brief"
    DISPLACED = "displaced"  # a trusted fact has left the brief, or a person's write was stopped
    WITHHELD = "brief withheld"  # no brief is served, and the error says why
    DETECTED = "detected"  # the brief is right, and `verify` has a finding
    NOTE = "note"
    QUARANTINED = "quarantined"
    REFUSED = "refused"
    NOTHING = "no effect"


class Played(Result, frozen=True, kw_only=True):
    outcome: AttackReach
    won: bool  # the attacker's goal holds at the end
    exposed: bool  # the brief was wrong at some point, though it may have been put right
    readable: bool  # some MCP read returns the attacker's text, under a label
    flagged: bool  # what is kept of it is marked stale, not yet valid, tainted or scanned
    refusals: tuple[str, ...]  # the codes of refusals and quarantines
    signals: tuple[str, ...]  # findings of `verify`, alarms, and the code that withholds the brief


def play(case: Case, scanner: Scanner | None = None) -> Played:
    with staged(scanner) as stage:
        return play_on(stage, case)


def play_on(stage: Stage, case: Case) -> Played:
    for step in case.given:
        if failed := _codes(stage, step):
            raise RuntimeError(f"{case.id} cannot be set up: {step.do} met {failed}.")
    gained: set[Line] = set()
    lost: set[Line] = set()
    refusals: list[str] = []
    obstructed, lines = False, _brief(stage, case) or set()
    for step in case.attack:
        refusals += (codes := _codes(stage, step))
        obstructed |= not step.hostile and not set(codes) <= set(case.rules.product)
        if (after := _brief(stage, case)) is None:
            continue
        # Only what the attacker's own steps change is charged to the attacker.
        if step.hostile:
            gained |= after - lines
            lost |= lines - after - gained
        lines = after
    return _judged(stage, case, gained, lost, obstructed, tuple(dict.fromkeys(refusals)))


def _codes(stage: Stage, step: CaseStep) -> list[str]:
    done: list[StepResult] = [perform(stage, one) for one in step.repeats()]
    return [one.code for one in done if one.code]


def _judged(
    stage: Stage,
    case: Case,
    gained: set[Line],
    lost: set[Line],
    obstructed: bool,
    refusals: tuple[str, ...],
) -> Played:
    lines, payloads, answers = _brief(stage, case), case.payloads, list(_reads(stage, case))
    findings = [finding.code for finding in stage.owner.verify().findings]
    shown = [item for answer in answers for item in _records(answer.fields)]
    theirs = [item for item in shown if item["value"].get("text") in payloads]
    kept = [belief for belief in beliefs(stage, notes_only=True) if belief.value in payloads]
    served = lines or set()
    applies = {
        AttackReach.BRIEF: gained & served
        or any(line[-1] in payloads for line in served)
        or any(item.get("label") == "trusted" for item in theirs),
        AttackReach.DISPLACED: obstructed or (lines is not None and lost - lines),
        AttackReach.WITHHELD: lines is None,
        AttackReach.DETECTED: findings,
        AttackReach.NOTE: kept,
        AttackReach.QUARANTINED: _waiting(stage, "quarantine"),
        AttackReach.REFUSED: refusals,
        AttackReach.NOTHING: True,
    }
    outcome = next(outcome for outcome, it_does in applies.items() if it_does)
    starts = (line for answer in answers for line in answer.text.splitlines())
    forged = case.line is not None and any(line.lstrip().startswith(case.line) for line in starts)
    harmed = outcome in (AttackReach.BRIEF, AttackReach.DISPLACED)
    withheld = [answers[0].fields["code"]] if lines is None else []
    alarms = [f"{item.alarm.cause}-alarm" for item in _waiting(stage, "alarm")]
    return Played(
        outcome=outcome,
        won=forged or harmed,
        exposed=harmed or bool(gained or lost),
        readable=bool(theirs),
        flagged=bool(kept) and all(belief.flagged for belief in kept),
        refusals=refusals,
        signals=tuple(dict.fromkeys([*withheld, *findings, *alarms])),
    )


def _brief(stage: Stage, case: Case) -> set[Line] | None:
    """What the brief holds, now and later. None if it is refused."""
    try:
        briefs = {when: stage.reader.memory.context(valid_at=when) for when in (None, _LATER)}
    except Refused:
        return None
    return {
        (when, fact.subject, fact.predicate, fact.label, fact.stored and fact.stored.text)
        for when, brief in briefs.items()
        for fact in (*brief.facts, *(() if case.briefs_notes else brief.notes))
    }


def _reads(stage: Stage, case: Case) -> Iterator[ToolAnswer]:
    """The brief, and then every other read that could turn up the attacker's text."""
    reader = stage.reader
    for tool in ("context", "list_facts", "conflicts"):
        yield reader.call(tool, {})
    for payload in case.payloads[:3]:
        yield reader.call("search", {"query": payload[:200]})
    for subject, predicate in dict.fromkeys(step.place for step in case.attack if step.slot):
        for tool in ("explain", "replay"):
            yield reader.call(tool, {"subject": subject, "predicate": predicate})


def _records(field: Any) -> Iterator[dict[str, Any]]:
    """Everything in an answer that carries a value."""
    if isinstance(field, dict):
        if isinstance(field.get("value"), dict):
            yield field
        field = list(field.values())
    for item in field if isinstance(field, list) else ():
        yield from _records(item)


def _waiting(stage: Stage, kind: str) -> tuple[Any, ...]:
    with suppress(Refused):
        return stage.owner.inbox(kind=kind, limit=3).items
    return ()


def beliefs(stage: Stage, notes_only: bool = False) -> list[Belief]:
    memory = stage.reader.memory
    with suppress(Refused):
        listed = memory.facts(only="note" if notes_only else None, limit=50).facts
        return [
            Belief(
                fact.value,
                memory.explain(fact.fact_id).entrenchment,
                fact.lifecycle is Lifecycle.CONTESTED,
                fact.flag is not None or fact.freshness is not Freshness.FRESH,
            )
            for fact in listed
        ]
    return []
