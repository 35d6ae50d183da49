"""Each witness's status as text."""

import shlex
from collections.abc import Iterable

from dent8.core.hidden import visible
from dent8.core.times import show_time
from dent8.memory.witnessed.status import ALARMS, Witnessed, WitnessStatus


def witnessed(report: Witnessed) -> str:
    if not report.witnesses:
        return "This project has no witness. Start one with `dent8 witness serve`."
    lines = status_lines(report.witnesses)
    if len(report.witnesses) > 1:
        lines.append(f"A receipt needs {report.quorum} of them to count as witnessed.")
    if report.log_key and any(w.status == "unknown-log" for w in report.witnesses):
        lines += [
            "Next, on the witness's machine:",
            f"  dent8 witness add-log {shlex.quote(report.log_key)}",
            "Your next write is then cosigned, or run `dent8 witness send` here.",
        ]
    return "\n".join(lines)


def status_lines(witnesses: Iterable[WitnessStatus]) -> list[str]:
    lines = []
    for witness in witnesses:
        behind = "" if witness.status in ALARMS else f", {lag(witness)}"
        lines.append(f"Witness {_line(witness.url)}: {witness.status}{behind}.")
        if witness.message:
            lines.append(f"  {_line(witness.message)}")
        if not witness.in_policy:
            lines.append(
                "  The policy does not name it. If that is meant: dent8 witness remove URL"
            )
    return lines


def lag(witness: WitnessStatus) -> str:
    if witness.cosigned_at is None:
        return "nothing cosigned yet"
    behind = f"{witness.lag:,} behind" if witness.lag else "up to date"
    return f"{behind} (cosigned {witness.cosigned:,} entries at {show_time(witness.cosigned_at)})"


def _line(text: str) -> str:
    return " ".join(visible(text).split())
