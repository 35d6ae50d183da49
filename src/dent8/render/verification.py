"""What `verify` found, as plain text."""

from dent8.memory.check.verify import Verification
from dent8.render.witnesses import status_lines


def verification(report: Verification) -> str:
    lines = ["Rebuilt the indexes from the log."] if report.repaired else []
    lines += [report.summary, *(f"  {found.code}: {found.message}" for found in report.findings)]
    lines += (f"Advisory {found.code}: {found.message}" for found in report.advisories)
    lines += status_lines(report.witnesses)
    return "\n".join(lines)
