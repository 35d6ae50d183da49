"""A policy, and a change of one, in the words that a person would type."""

from dent8.core.hidden import visible
from dent8.core.policy import Policy, Rule
from dent8.core.times import show_duration
from dent8.memory.results import Result

_OF_POLICY = (
    *("ttl_ceiling", "volatile_ttl_ceiling", "entrenchment_gate", "require_scanner"),
    *("brief.notes", "brief.budget", "origin.allow", "guard", "approvals"),
)
_OF_A_RULE = ("floor", "default_ttl", "volatile", "ttl_ceiling", "many_valued", "alarm_on_dissent")


class Changed(Result, frozen=True, kw_only=True):
    name: str
    predicate: str | None = None
    kind: str | None = None
    before: str  # as a person would type it
    after: str


def as_typed(holder: Policy | Rule) -> dict[str, str]:
    """Each setting of a policy or a rule, as a person would type it."""
    shown = {}
    for name in _OF_POLICY if isinstance(holder, Policy) else _OF_A_RULE:
        value = getattr(holder, name.replace(".", "_"))
        if isinstance(holder, Policy) and name == "approvals":
            limits = [*(f"--subject {one}" for one in holder.approvals_subjects)]
            limits += (f"--path {one}" for one in holder.approvals_paths)
            shown[name] = " ".join([str(value), *limits])
        elif isinstance(value, bool):
            shown[name] = "on" if value else "off"
        elif isinstance(value, tuple):
            shown[name] = ",".join(value) or "none"
        elif value is None or value == "unknown":
            shown[name] = "none"
        else:
            shown[name] = show_duration(value) if "ttl" in name else str(value)
    return shown


def differences(old: Policy, new: Policy) -> tuple[Changed, ...]:
    was, now, unset = _flat(old), _flat(new), as_typed(Rule(""))
    found = []
    for key in was | now:
        name, predicate, kind = key
        before, after = (side.get(key) or unset[name] for side in (was, now))
        if before != after:
            found.append(
                Changed(name=name, predicate=predicate, kind=kind, before=before, after=after)
            )
    return tuple(found)


def _flat(whole: Policy) -> dict[tuple[str, str | None, str | None], str]:
    witnesses = ", ".join(f"{witness.url} {witness.key}" for witness in whole.witnesses) or "none"
    general = {**as_typed(whole), "witnesses": witnesses, "quorum": str(whole.quorum)}
    flat: dict[tuple[str, str | None, str | None], str] = {
        (name, None, None): value for name, value in general.items()
    }
    for rule in whole.rules:
        flat |= {(name, rule.predicate, rule.kind): v for name, v in as_typed(rule).items()}
    return flat


def show_change(change: Changed) -> str:
    about = f" for {show_ruled(change.predicate, change.kind)}" if change.predicate else ""
    return visible(f"{change.name}{about}: {change.after} (was {change.before})")


def show_ruled(predicate: str, kind: str | None) -> str:
    return f"{kind}:* {predicate}" if kind else predicate
