"""What `verify` found, as plain text."""

from dent8.log.walk import Damage
from dent8.memory.check.verify import Found, Verification
from dent8.render.witnesses import status_lines

_RESTORE = "Put a backup in its place with `dent8 restore FILE`, and find out who edited the store."
_TEXT_IS_LOST = (
    "Write the fact again and `dent8 erase` the damaged one, or `dent8 restore` a backup."
)
_REPAIR = "Run `dent8 verify --repair`, which builds the indexes again."
_NEXT_STEPS: dict[str, str] = {
    Damage.BODY_TAMPERED: _TEXT_IS_LOST,
    Damage.BODY_MISSING: _TEXT_IS_LOST,
    Damage.BODY_UNEXPECTED: "If the text was erased, run `dent8 erase` on its fact again.",
    Found.PIN_ROLLBACK: "Restore a newer backup. With none, `dent8 recover` accepts the loss.",
    Found.PIN_UNWRITABLE: "Run `dent8 doctor` once the folder can be written.",
    Found.CLOCK_AHEAD: "Check the date here and on the signer's machine.",
    Found.INDEX_MISMATCH: _REPAIR,
    Found.SEARCH_MISMATCH: _REPAIR,
    Found.TAINTED: "Keep it or retract it, in `dent8 review`.",
    Found.CONTENT_FLAGGED: "Read it, and keep it or retract it, in `dent8 review`.",
    Found.UNEARNED_SUPERSESSION: "Ask its other signers whether they agree.",
    Found.HISTORY_LOST: "Sign again any decision that was lost.",
    Found.CLOCK_SET: "If nobody meant that, ask the owner who signed it.",
}


def next_step(code: str) -> str:
    """What a person can do about a finding or an advisory."""
    return _NEXT_STEPS.get(code, _RESTORE)


def verification(report: Verification) -> str:
    lines = ["Rebuilt the indexes from the log."] if report.repaired else []
    lines += [report.summary, *(f"  {found.code}: {found.message}" for found in report.findings)]
    lines += (f"Advisory {found.code}: {found.message}" for found in report.advisories)
    lines += status_lines(report.witnesses)
    return "\n".join(lines)
