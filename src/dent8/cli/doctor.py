"""`dent8 doctor`."""

from collections import Counter

from dent8.cli.output import answer, command
from dent8.doctor.checks import NAMED, Check
from dent8.render.facts import line


@command("doctor", example="dent8 doctor")
def doctor() -> None:
    """Try each piece, and say which protections hold here."""
    from dent8.doctor.examining import examine

    found = examine()
    tally = Counter(check.level for check in found.checks)
    total = f"{tally['ok']} ok, {tally['warn']} to consider, {tally['fail']} failing."
    answer(found, "\n".join([*map(_shown, found.checks), total]))


def _shown(check: Check) -> str:
    lead = f"{f'[{check.level}]':<7}{check.name:<21}"
    lines = [f"{lead}{check.message}", *(f"  {line(fact)}" for fact in check.facts[:NAMED])]
    if check.facts[NAMED:]:
        lines.append(f"  and {len(check.facts) - NAMED:,} more")
    if check.fix:
        lines.append(f"Fix: {check.fix}")
    return f"\n{'':<28}".join(lines)
