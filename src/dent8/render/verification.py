"""What `verify` found, as plain text."""

from dent8.log.walk import Damage
from dent8.memory.check.new_entries import WhyFull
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
    Found.LOG_CHANGED: "If nobody restored or refilled the store, find out who edited it.",
    Found.PLACE_NOT_KEPT: "Run `dent8 verify` where that folder can be written.",
}
_WHY_FULL = {
    WhyFull.NEVER_VERIFIED: "this machine has not checked it before, or found damage last time",
    WhyFull.LOG_CHANGED: "the entry that was verified last is no longer there",
    WhyFull.RULES_CHANGED: "grants or policy have changed since the last check",
    WhyFull.SIGN_OF_DAMAGE: "the check of the new entries did not pass",
}
_NOT_RECHECKED = (
    "Not checked this time: the earlier notes and closed decisions, the verdicts on notes, the "
    "indexes and the advisories. `dent8 verify` checks those too."
)


def next_step(code: str) -> str:
    """What a person can do about a finding or an advisory."""
    return _NEXT_STEPS.get(code, _RESTORE)


def verification(report: Verification) -> str:
    lines = ["Rebuilt the indexes from the log."] if report.repaired else []
    if report.why_full:
        lines.append(f"Checked the whole log, since {_WHY_FULL[report.why_full]}.")
    lines += [report.summary, *(f"  {found.code}: {found.message}" for found in report.findings)]
    if report.not_rechecked:
        lines.append(_NOT_RECHECKED)
    lines += (f"Advisory {found.code}: {found.message}" for found in report.advisories)
    lines += status_lines(report.witnesses)
    return "\n".join(lines)
