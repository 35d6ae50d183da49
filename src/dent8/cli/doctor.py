"""`dent8 doctor`."""

from collections.abc import Sequence

import click

from dent8.cli.output import answer, command
from dent8.doctor.checks import NAMED, Check
from dent8.render.facts import counted, line

_WORST_FIRST = ("fail", "warn", "ok")
_INDENT = " " * len("[warn] ")


@command("doctor", example="dent8 doctor")
@click.option("--all", "show_all", is_flag=True, help="Also list the checks that passed.")
def doctor(show_all: bool) -> None:
    """Try each piece, and say what is wrong or unsafe here."""
    from dent8.doctor.examining import examine

    found = examine()
    checks = sorted(found.checks, key=lambda check: _WORST_FIRST.index(check.level))
    lines = [_verdict(checks, show_all)]
    shown = [_shown(check) for check in checks if show_all or check.level != "ok"]
    if shown:
        lines += ["", *shown]
    if found.optional:
        lines += ["", "Optional:", *(f"- {each.message} {each.fix}" for each in found.optional)]
    answer(found, "\n".join(lines))


def _verdict(checks: Sequence[Check], show_all: bool) -> str:
    levels = [check.level for check in checks]
    troubles = [
        counted(levels.count(level), noun)
        for level, noun in (("fail", "failure"), ("warn", "warning"))
        if level in levels
    ]
    verdict = " and ".join(troubles) or "Nothing is wrong"
    passed = f"{counted(levels.count('ok'), 'check')} passed"
    if show_all:
        return f"{verdict}. {passed}."
    return f"{verdict}. {passed}: `dent8 doctor --all` lists them."


def _shown(check: Check) -> str:
    badge = f"[{check.level}]".ljust(len(_INDENT))
    lines = [f"{badge}{check.name}: {check.message}"]
    lines += [f"  {line(fact)}" for fact in check.facts[:NAMED]]
    if check.facts[NAMED:]:
        lines.append(f"  and {len(check.facts) - NAMED:,} more")
    if check.fix:
        lines.append(f"Fix: {check.fix}")
    return f"\n{_INDENT}".join(lines)
