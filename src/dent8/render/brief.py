"""A brief with the reason for each of its lines, and for each decision that it leaves out."""

from collections.abc import Iterator

from dent8.memory.context import Brief, Why
from dent8.render.facts import counted, named

_SPELT_OUT = 20


def explained(text: str, brief: Brief) -> Iterator[tuple[str, Why | None]]:
    """The lines of a part of the brief. Of a fact that takes several, the last has the reason."""
    reasons = {why.line.rpartition("\n")[2]: why for why in brief.why}
    return ((line, reasons.get(line)) for line in text.split("\n"))


def with_reasons(brief: Brief) -> str:
    lines = []
    for line, why in explained(brief.text, brief):
        lines.append(line)
        if why:
            lines.append(f"    because {why.reason}")
    return "\n".join(lines)


def untold(brief: Brief) -> Iterator[str]:
    if brief.untold is None:
        return
    shown = brief.untold.decisions[:_SPELT_OUT]
    for one in shown:
        yield f"Left out: {named(one.fact)}, because {one.reason}."
    if brief.untold.count > len(shown):
        more = counted(brief.untold.count - len(shown), "more decision")
        yield f"And {more}. `dent8 facts --left-out` lists all that have no room."
