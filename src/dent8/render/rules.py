"""The decisions that stop calls, as plain text."""

from dent8.core.fact import Freshness
from dent8.core.fact_text import show_patterns
from dent8.core.quoting import quoted
from dent8.core.times import show_time
from dent8.memory.rules import Rule, Rules, RulesChecked
from dent8.render.facts import counted, named

_NONE = (
    "No decision stops a call yet. For example:\n"
    "  dent8 remember \"Use uv, never pip\" --deny 'run:pip install*'"
)
_SPELT_OUT = 100
VERDICTS = {
    "pass": "It would run: no decision stops it.",
    "ask": "The person would be asked. A client that cannot ask denies it.",
    "deny": "It would be denied.",
}


def rules(found: Rules) -> str:
    return "\n".join(map(_rule, found.rules)) or _NONE


def _rule(rule: Rule) -> str:
    fact = rule.fact
    whose = "your own" if fact.personal else f"signed by {fact.source}"
    lines = [f"{named(fact)}, {whose}", f"  It {show_patterns(fact.scope)}."]
    if fact.freshness is Freshness.NOT_YET_VALID:
        lines.append("  It is not valid yet.")
    if fact.expires_at:
        lines.append(f"  It ends at {show_time(fact.expires_at)}.")
    return "\n".join([*lines, f"  {stops(rule)}"])


def stops(rule: Rule) -> str:
    if rule.last_stop is None:
        return "It has stopped no call on this machine."
    said = []
    if rule.denied:
        said.append(f"denied {counted(rule.denied, 'call')}")
    if rule.asked:
        said.append(f"asked about {counted(rule.asked, 'call')}")
    return f"On this machine it has {' and '.join(said)}, last at {show_time(rule.last_stop)}."


def checked(result: RulesChecked) -> str:
    denied = {one.path for one in result.touched if one.verdict == "deny"}
    diff = f"{counted(result.files, 'file')} changed since {result.since[:12]}"
    lines = [f"No decision denies a change to the {diff}."]
    if denied:
        lines = [f"Decisions deny {len(denied):,} of the {diff}."]
    for one in result.touched[:_SPELT_OUT]:
        lead = "Denied" if one.verdict == "deny" else "Worth a look"
        lines.append(f"{lead}: {quoted(one.path)}, by {quoted(one.pattern)} of {named(one.fact)}")
    if result.touched[_SPELT_OUT:]:
        lines.append(
            f"And {len(result.touched) - _SPELT_OUT:,} more. `--output json` has them all."
        )
    return "\n".join(lines)
