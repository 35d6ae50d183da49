"""Changed files and proposed edits as plain text. No line of a file ever starts a line here."""

from collections.abc import Iterator

from dent8.core.fact import short
from dent8.core.hidden import visible
from dent8.memory.review.files import FileDecision, FileItem

ARRIVALS = {
    "pull": "as on the default branch",
    "branch": "as it was before its last seal",
    "export": "only in dent8's block, which is out of date",
    "upgrade": "from before dent8 sealed such files",
    None: "approved by nobody",
}


def item(shown: FileItem) -> str:
    """The diff is never cut short: an approval signs all of it."""
    return "\n".join(_item_lines(shown))


def _item_lines(shown: FileItem) -> Iterator[str]:
    if shown.kind == "edit":
        yield f"[edit] {shown.path}, proposed by {shown.source} ({short(shown.id)})"
    else:
        lead = "[warning]" if shown.warning else "[file]"
        yield f"{lead} {shown.path} is {shown.kind}, {ARRIVALS[shown.arrived_by]} ({shown.id})"
    yield from (f"    {line}" for line in shown.diff)
    if shown.reason:
        yield f'  Reason given: "{shown.reason}"'
    yield from (f"  {remark}" for remark in shown.remarks)
    yield from (f"  {effect}" for effect in effects(shown))


def effects(shown: FileItem) -> Iterator[str]:
    """What each answer would do."""
    if shown.cannot_approve:
        yield f"It cannot be applied: {shown.cannot_approve}"
    else:
        yield f"Approving seals it {'for the team' if shown.shared else 'on this machine'}."
    if shown.cannot_reject:
        yield f"It cannot be restored: {shown.cannot_reject}"
    elif shown.kind != "edit":
        undone = "removes it" if shown.kind == "new" else "puts the sealed text back"
        yield f"Rejecting {undone}{'' if shown.kind == 'deleted' else ', and keeps a copy'}."


def decided(done: FileDecision) -> str:
    return "\n".join([_decided(done), *done.remarks])


def _decided(done: FileDecision) -> str:
    if done.action == "applied":
        return f"Applied the edit to {done.path}, and sealed it."
    kept = f" What was there is kept as {visible(done.kept)}." if done.kept else ""
    return f"{done.action.title()} {done.path}.{kept}"
