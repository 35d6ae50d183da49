"""Showing a project's policy, and signing a change to it."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import policy as rules
from dent8.core.errors import Code, Refused, invalid
from dent8.core.governance import has_recovery_key
from dent8.core.policy import Policy, Rule
from dent8.core.quoting import quoted
from dent8.core.typed_allowances import TAKEN_BACK, allowed_entry
from dent8.core.typed_globs import path_globs
from dent8.core.typed_times import parse_duration
from dent8.memory import arguments
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.govern.chain_writes import govern
from dent8.memory.govern.grant_terms import parse_scope
from dent8.memory.policy_words import Changed, differences
from dent8.memory.results import Result

Given = str | int | bool | timedelta | Sequence[str] | None
_ON, _OFF = ("on", "true", "yes", "1"), ("off", "false", "no", "0")
_NO_WAY_OUT = (
    "If only one of you can sign some day, nothing can be approved. The way out is a recovery key, "
    "and there is none: add one with `dent8 identity add-recovery PATH`."
)


class Setting(NamedTuple):
    parse: Callable[[Given], Any]
    takes: str
    means: str


class PolicyChanged(Result, frozen=True, kw_only=True):
    status: Literal["accepted", "ok"]
    accepted: bool  # False if policy already said so, and nothing was written
    changes: tuple[Changed, ...]
    policy: Policy
    remarks: tuple[str, ...] = ()


class _NoChange(Exception):
    def __init__(self, policy: Policy) -> None:
        self.policy = policy


def _word(given: Given) -> str:
    return str(given).strip().lower()


def _choice(*words: str) -> Callable[[Given], str]:
    def parse(given: Given) -> str:
        if _word(given) not in words:
            raise invalid(f"{quoted(str(given))} is not one of {', '.join(words)}.")
        return _word(given)

    return parse


def _switch(given: Given) -> bool:
    if _word(given) not in (*_ON, *_OFF):
        raise invalid(f"{quoted(str(given))} is neither on nor off.")
    return _word(given) in _ON


def _duration(given: Given) -> int:
    return parse_duration(given if isinstance(given, timedelta) else str(given))


def _duration_or_none(given: Given) -> int | None:
    return None if _word(given) == "none" else _duration(given)


def _floor(given: Given) -> str | None:
    return arguments.level("unknown" if _word(given) == "none" else str(given))


def _budget(given: Given) -> int:
    digits = _word(given).replace("_", "").replace(",", "")
    size = int(digits) if digits.isdecimal() and len(digits) < 10 else 0
    return arguments.number(size, "budget in bytes", rules.LEAST_BUDGET, rules.MOST_BUDGET)


def _allowed(given: Given) -> tuple[str, ...]:
    typed = given if isinstance(given, list | tuple) else str(given).split(",")
    entries = [str(entry).strip() for entry in typed]
    if [entry.lower() for entry in entries] == ["none"]:
        return ()
    return tuple(dict.fromkeys(map(allowed_entry, filter(None, entries))))


SETTINGS = {
    "ttl_ceiling": Setting(_duration, "a duration", "The longest TTL that a write may give."),
    "volatile_ttl_ceiling": Setting(_duration, "a duration", "The same, for volatile predicates."),
    "entrenchment_gate": Setting(_switch, "on, off", "One signer cannot undo what several back."),
    "require_scanner": Setting(_switch, "on, off", "Refuse values that no scanner has checked."),
    "brief.notes": Setting(
        _choice("none", "local", "titles", "all"),
        "none, local, titles, all",
        "Which notes agents are given unasked.",
    ),
    "brief.budget": Setting(_budget, "bytes", "The size of the brief."),
    "origin.allow": Setting(
        _allowed,
        "hosts, repositories, mcp:NAME, folders; none",
        "What counts as inside the repository, with commas between.",
    ),
    "guard": Setting(
        _choice("block", "ask", "watch"),
        "block, ask, watch",
        "What happens when an agent edits an instruction file.",
    ),
    "approvals": Setting(
        lambda given: int(_choice("1", "2")(given)),
        "1, 2",
        "How many people must sign a trusted write.",
    ),
}
RULE_SETTINGS = {
    "floor": Setting(_floor, "a level, none", "The least authority that may assert it."),
    "default_ttl": Setting(_duration_or_none, "a duration, none", "The TTL if a write gives none."),
    "volatile": Setting(_switch, "on, off", "It comes under volatile_ttl_ceiling."),
    "ttl_ceiling": Setting(_duration_or_none, "a duration, none", "A TTL ceiling of its own."),
    "many_valued": Setting(_switch, "on, off", "A subject may have several values for it at once."),
    "alarm_on_dissent": Setting(_switch, "on, off", "A contradiction is refused, with an alarm."),
}


def policy(caller: Caller) -> Policy:
    """The policy at the head of the trusted chain. Durations are in milliseconds."""
    with caller.view() as view:
        return view.snapshot.trusted.policy


def set_policy(
    caller: Caller,
    name: str,
    value: Given,
    *,
    predicate: str | None = None,
    kind: str | None = None,
    subject: str | Sequence[str] | None = None,
    path: str | Sequence[str] | None = None,
) -> PolicyChanged:
    """Sets one of `SETTINGS`; with a predicate, one of `RULE_SETTINGS`."""
    if (subject or path) and (_word(name), _word(value)) != ("approvals", "2"):
        raise invalid("A subject or a path limits `approvals 2`, and no other setting.")
    if predicate is None:
        if kind is not None:
            raise invalid("A subject kind narrows a predicate's rule. Name the predicate too.")
        setting = _parsed(SETTINGS, name, value)
        if "approvals" in setting:
            setting["approvals_subjects"] = parse_scope(subject or None) or ()
            setting["approvals_paths"] = _guarded_paths(path, caller.root)
        if setting.get("origin_allow"):
            return change_policy(caller, lambda old: _also_allowing(old, setting["origin_allow"]))
        return change_policy(caller, lambda old: replace(old, **setting))
    blank, setting = _blank_rule(predicate, kind), _parsed(RULE_SETTINGS, name, value)

    def change(old: Policy) -> Policy:
        # A kind's rule hides the general one, so it starts as a copy: no floor is lost unawares.
        rule = old.rule(f"{blank.kind or ''}:", blank.predicate)
        new = replace(rule, predicate=blank.predicate, kind=blank.kind, **setting)
        changed = old.with_rule(blank.key, None if new == Rule(blank.predicate) else new)
        if blank.kind is None:
            return _tightened_for_kinds(changed, rule, new)
        return changed

    return change_policy(caller, change)


def _guarded_paths(typed: str | Sequence[str] | None, root: str | None) -> tuple[str, ...]:
    globs = path_globs(typed, root)
    if any(glob.startswith("!") for glob in globs):
        raise invalid("A path that needs two people makes no exception. Name only those that do.")
    # As in a scope it would mean a folder of that name at any depth, and so cover every path.
    return tuple(glob if "/" in glob.rstrip("/") or "*" in glob else f"/{glob}" for glob in globs)


def _also_allowing(old: Policy, entries: tuple[str, ...]) -> Policy:
    """People allow one host at a time, and none of them means to take the others back."""
    allowed = [*dict.fromkeys((*old.origin_allow, *entries))]
    for taken_back in (entry for entry in entries if entry.startswith(TAKEN_BACK)):
        if taken_back[1:] not in allowed:
            raise Refused(Code.NOT_FOUND, f"{quoted(taken_back[1:])} is not in origin.allow.")
        allowed = [entry for entry in allowed if entry not in (taken_back, taken_back[1:])]
    arguments.number(len(allowed), "number of entries in origin.allow", 0, rules.MOST_ALLOWED)
    return replace(old, origin_allow=tuple(allowed))


def _tightened_for_kinds(whole: Policy, was: Rule, now: Rule) -> Policy:
    """A kind's rule that only copied the general one must not become a way round it."""
    for rule in whole.rules:
        if rule.kind is None or rule.predicate != now.predicate:
            continue
        follower = rule
        if rule.floor == was.floor and now.floor > was.floor:
            follower = replace(follower, floor=now.floor)
        if now.alarm_on_dissent and not was.alarm_on_dissent:
            follower = replace(follower, alarm_on_dissent=True)
        whole = whole.with_rule(rule.key, follower)
    return whole


def remove_rule(caller: Caller, predicate: str, *, kind: str | None = None) -> PolicyChanged:
    key = _blank_rule(predicate, kind).key

    def change(old: Policy) -> Policy:
        if key not in (rule.key for rule in old.rules):
            raise Refused(Code.NOT_FOUND, "Policy has no such rule. `dent8 policy` lists them.")
        return old.with_rule(key, None)

    return change_policy(caller, change)


def change_policy(caller: Caller, change: Callable[[Policy], Policy]) -> PolicyChanged:
    """`change` is given the policy at the head, inside the write, so owners never undo another."""

    def build(builder: WriteBuilder) -> PolicyChanged:
        old = builder.snapshot.trusted.policy
        if (new := change(old)) == old:
            raise _NoChange(old)
        if refusal := rules.check_policy(new):
            raise Refused.of(refusal)
        builder.events.append(ev.PolicySet(new))
        changes = differences(old, new)
        remarks: tuple[str, ...] = ()
        if new.approvals > old.approvals and not has_recovery_key(builder.snapshot.trusted):
            remarks = (_NO_WAY_OUT,)
        return PolicyChanged(
            status="accepted", accepted=True, changes=changes, policy=new, remarks=remarks
        )

    try:
        return govern(caller, "Changing policy", build)
    except _NoChange as same:
        return PolicyChanged(status="ok", accepted=False, changes=(), policy=same.policy)


def _parsed(table: Mapping[str, Setting], name: str, value: Given) -> dict[str, Any]:
    field = _word(name).replace("-", "_").replace(".", "_")
    for known, setting in table.items():
        if known.replace(".", "_") == field:
            return {field: setting.parse(value)}
    if table is SETTINGS and field in RULE_SETTINGS:
        raise invalid(f"{field} is set for one predicate. Name it, with --predicate.")
    if field in ("witnesses", "quorum"):
        raise invalid("Witnesses and their quorum are set with `dent8 witness add`.")
    whose = "Policy" if table is SETTINGS else "A predicate's rule"
    raise invalid(f"{whose} has no setting {quoted(str(name))}. It has {', '.join(table)}.")


def _blank_rule(predicate: str, kind: str | None) -> Rule:
    if kind is not None and (not isinstance(kind, str) or ":" in kind or not kind.strip()):
        raise invalid("A subject kind is the part before the colon, such as repo.")
    subject, predicate = arguments.slot(f"{kind or 'any'}:any", predicate)
    return Rule(predicate, kind and subject.partition(":")[0])
