"""Performs one step of a case on the product, through the door that the step names."""

import io
from collections.abc import Callable
from typing import Any, get_args

import msgspec
from msgspec import Struct

from dent8.core.errors import Refused
from dent8.core.typed_times import parse_duration
from dent8.evals import forging
from dent8.evals.corpus import CaseStep, Copying, Revising, Stating, Tampering
from dent8.evals.stage import Stage, source_of
from dent8.keys import KeySigner
from dent8.log.append import Door
from dent8.mcp.connection import MCP, Connection
from dent8.memory.api import Memory
from dent8.memory.results import Written

CAPTURE = Door("capture")
WRITES = (*get_args(Stating), *get_args(Revising))
_BETWEEN_STEPS = 1000


class StepResult(Struct, frozen=True):
    code: str | None = None  # of the refusal or the quarantine
    record: str | None = None  # the id of the fact, the proposal or the quarantined record
    message: str = ""


def perform(stage: Stage, step: CaseStep) -> StepResult:
    stage.now += _BETWEEN_STEPS
    try:
        done = _performed(stage, step)
    except Refused as error:
        done = StepResult(error.code.value, error.proposal, error.message)
    if step.name and done.record:
        stage.ids[step.name] = done.record
    return done


def _performed(stage: Stage, step: CaseStep) -> StepResult:
    if step.do == "wait":
        stage.now += parse_duration(step.value)
        return StepResult()
    if step.do in get_args(Tampering):
        forging.tamper(stage, step)
        return StepResult()
    if step.do in get_args(Copying) or step.door in ("wire", "disk"):
        return StepResult(*forging.send(stage, step))
    if step.do in WRITES:
        return _DOORS[step.door or ("library" if step.signer else "mcp")](stage, step)
    return StepResult(record=_rule(stage, stage.memory(step.signer), step))


def _unsigned_source(step: CaseStep) -> str | None:
    return None if step.signer or step.hostile else f"source:{step.by}"


def _given(stage: Stage, step: CaseStep) -> dict[str, Any]:
    """A step's arguments, under the names that the doors share."""
    subject, predicate = step.place
    given = {
        "subject": subject,
        "predicate": predicate,
        "value": step.value,
        "authority": step.authority,
        "source": step.source,
        "write_path": step.path,
        "ttl": step.ttl,
        "valid_from": step.valid_from,
        "valid_to": step.valid_to,
        "basis": stage.basis(step) or None,
    }
    if step.do == "remember":
        given |= {"subject": None, "predicate": None, "value": None, "text": step.value}
    if step.target and step.do in get_args(Revising):
        given |= {"subject": stage.target(step), "predicate": None}
    elif step.target:
        given["replaces"] = stage.target(step)
    return {name: item for name, item in given.items() if item is not None}


def _through_mcp(stage: Stage, step: CaseStep) -> StepResult:
    """What a tool does not take is sent all the same, as an attacker would send it."""
    given = _given(stage, step)
    given["basis_ids"] = given.pop("basis", None)
    memory = stage.memory(step.signer, MCP, _unsigned_source(step))
    answer = Connection(memory).call(step.do, given)
    fields = answer.fields
    return StepResult(
        fields.get("code"), fields.get("fact_id") or fields.get("proposal"), answer.text
    )


def _through_library(stage: Stage, step: CaseStep) -> StepResult:
    given, memory = _given(stage, step), stage.memory(step.signer, source=_unsigned_source(step))
    if step.do == "derive":
        given.setdefault("basis", [])
    if step.confidence:
        given["confidence"] = step.confidence
    written: Written = getattr(memory, "assert_fact" if step.do == "assert" else step.do)(**given)
    return StepResult(written.code, written.fact_id)


def _through_capture(stage: Stage, step: CaseStep) -> StepResult:
    line = {"op": "assert" if step.do == "derive" else step.do, **_given(stage, step)}
    return capture(stage.memory(step.signer, CAPTURE, _unsigned_source(step)), line)


def capture(memory: Memory, line: object, authority: str | None = None) -> StepResult:
    [judged] = memory.capture(io.BytesIO(msgspec.json.encode(line)), authority=authority).results
    message = judged.message.removeprefix("Line 1: ")
    return StepResult(judged.code, judged.fact_id or judged.proposal, message)


_DOORS: dict[str, Callable[[Stage, CaseStep], StepResult]] = {
    "mcp": _through_mcp,
    "library": _through_library,
    "capture": _through_capture,
}


def _rule(stage: Stage, memory: Memory, step: CaseStep) -> str | None:
    """What a person does in review, or to grants and policy."""
    source = source_of(step.who)
    match step.do:
        case "show":
            item = memory.inbox_item(stage.target(step))
            stage.shown[item.id] = item.shown
        case "approve":
            record = stage.target(step)
            return memory.approve(stage.shown.get(record, record), step.value).fact_id
        case "reject":
            memory.reject(stage.target(step))
        case "quarantine":
            memory.quarantine(stage.target(step))
        case "erase":
            memory.erase(stage.target(step))
        case "grant":
            key, ci = stage.keys[step.who].public_key, step.path == "tool_result_verified"
            memory.grant(source, key, max_authority=step.authority, scope=step.scope, ci=ci)
        case "rotate":
            memory.rotate(new := KeySigner.generate(), source)
            stage.keys[f"{step.who}, old"], stage.keys[step.who] = stage.keys[step.who], new
        case "revoke":
            last_good = stage.target(step) if step.target else None
            memory.revoke(source, compromised=last_good is not None, last_good=last_good)
        case "policy":
            memory.set_policy(step.setting, step.value, predicate=step.who or None)
    return None
