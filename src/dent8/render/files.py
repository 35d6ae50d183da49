"""What a capture or an import did, as plain text."""

from dent8.core.hidden import visible
from dent8.memory.capturing import Captured
from dent8.render.facts import counted


def captured(done: Captured) -> str:
    counts = {
        "accepted": done.accepted,
        "contested": done.contested,
        "rejected": done.rejected,
        "invalid": done.invalid,
    }
    said = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    lines = [f"Read {counted(done.total, 'line')}: {said}." if said else "Nothing to capture."]
    lines += (f"{visible(line.message)} [{line.code}]" for line in done.results if line.code)
    if done.kept_failed and not done.consumed:
        lines.append("No line is a proposal, so the file is left as it was.")
    elif done.kept_failed:
        lines.append(f"Left in the file: {counted(done.kept_failed, 'line')}.")
    return "\n".join(lines)
