"""`dent8 doctor`."""

from collections import Counter
from typing import TYPE_CHECKING

from dent8.cli.output import answer, command

if TYPE_CHECKING:
    from dent8.doctor.checks import Check


@command("doctor", example="dent8 doctor")
def doctor() -> None:
    """Try each piece, and say which protections hold here."""
    from dent8.doctor.examining import examine

    found = examine()
    tally = Counter(check.level for check in found.checks)
    total = f"{tally['ok']} ok, {tally['warn']} to consider, {tally['fail']} failing."
    answer(found, "\n".join([*map(_shown, found.checks), total]))


def _shown(check: "Check") -> str:
    lead = f"{f'[{check.level}]':<7}{check.name:<21}"
    return f"{lead}{check.message}" + (f"\n{'':<28}Fix: {check.fix}" if check.fix else "")
