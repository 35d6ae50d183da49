"""What a capture or an import did, as plain text."""

import shlex
from collections import Counter

from dent8.core.body import Value
from dent8.core.hidden import visible
from dent8.memory.transfer.capture import Captured, CapturedLine
from dent8.memory.transfer.import_run import Imported, ImportedRule
from dent8.render.facts import CAUSES, counted, scope_mark, statement

_EXCERPT = 120
_WAITING = {"added", "changed", "proposed"}


def captured(done: Captured) -> str:
    counts = {
        "accepted": done.accepted,
        "contested": done.contested,
        "rejected": done.rejected,
        "invalid": done.invalid,
    }
    said = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    lines = [f"Read {counted(done.total, 'line')}: {said}." if said else "Nothing to capture."]
    lines += (_not_accepted(line) for line in done.results if line.code)
    lines += (f"Line {line.line}: {remark}" for line in done.results for remark in line.remarks)
    if done.kept_failed and not done.consumed:
        lines.append("No line is a proposal, so the file is left as it was.")
    elif done.kept_failed:
        lines.append(f"Left in the file: {counted(done.kept_failed, 'line')}.")
    dropped = [str(line.line) for line in done.results if line.dropped]
    if dropped:
        which = f"line{'s' * (len(dropped) > 1)} {', '.join(dropped)}"
        lines.append(f"Deleted for holding what looks like a secret: {which}.")
    if done.failed_file:
        file = visible(shlex.quote(done.failed_file))
        lines.append(
            f"Moved {counted(done.set_aside, 'failed line')} to {file}. "
            f"Mend that file, then run: dent8 capture {file} --consume"
        )
    return "\n".join(lines)


def _not_accepted(line: CapturedLine) -> str:
    said = visible(line.message)
    if line.fact_id and line.code in CAUSES:
        said += f" {CAUSES[line.code]}"
    return f"{said} [{line.code}]"


def imported(done: Imported) -> str:
    how = f"signed at {done.authority}" if done.authority.trusted else "as notes"
    verb = "Would import" if done.dry_run else "Imported"
    quiet = () if done.dry_run else ("added", "unchanged")
    lines = []
    for file in done.files:
        entries = [entry for entry in done.entries if entry.file == file]
        counts = Counter(entry.action.replace("_", " ") for entry in entries)
        said, name = ", ".join(f"{n:,} {action}" for action, n in counts.items()), visible(file)
        if file in done.removed:
            undone = "Would undo" if done.dry_run else "Undid"
            if "proposed" in counts:
                undone = "Proposed to undo"
            lines.append(f"{undone} the import of {name}: {said or 'it had no rule of its own'}.")
        elif said:
            lines.append(f"{verb} {name}, {how}: {said}.")
        else:
            lines.append(f"{name} holds nothing to import.")
        lines += (_entry(entry) for entry in entries if entry.action not in quiet)
    if done.chain_head:
        lines.append(f"The log's chain ends in {done.chain_head}.")
    if done.over_budget:
        lines.append(
            f"The brief has room for {done.in_brief:,} of {done.in_brief + done.over_budget:,}. "
            "The rest come when they are related to the work, so keep them in the file."
        )
    elif done.in_brief:
        lines.append(f"All of it fits in the brief: {counted(done.in_brief, 'rule')}.")
    if done.scoped:
        lines.append(f"Told only on their own paths or branches: {done.scoped:,}.")
    too_long = [entry for entry in done.entries if entry.too_long]
    if too_long:
        lines.append(
            f"Too long ever to be told, as a section goes whole: {counted(len(too_long), 'rule')}, "
            f"from line {too_long[0].first_line} of {visible(too_long[0].file)}. Add headings."
        )
    lines += map(visible, done.remarks)
    if done.displaced:
        lines.append(f"They push {counted(done.displaced, 'other fact')} out of the brief.")
    if not done.dry_run and not done.authority.trusted and done.counts.keys() & _WAITING:
        lines.append("A person can sign them all by running this import at their terminal.")
    return "\n".join(lines)


def importable(name: str, rules: int, is_unapproved: bool, refusal: str | None) -> str:
    if refusal:
        return visible(f"  {name} cannot be imported. {refusal}")
    mark = ", with a change that nobody has approved" if is_unapproved else ""
    return f"  {visible(name)}: {counted(rules, 'rule')}{mark}"


def _entry(entry: ImportedRule) -> str:
    first, last = entry.first_line, entry.last_line
    where = "" if first is None else f"line {first}" if first == last else f"lines {first}-{last}"
    start = f"  {entry.action.replace('_', ' '):<11} {where:<15}"
    if entry.stored is None:
        return f"{start} {visible(entry.reason or '')}"
    text = entry.stored.text
    shown = Value("text", text[:_EXCERPT] + "…") if len(text) > _EXCERPT else entry.stored
    fit = "brief" if entry.in_brief else "" if entry.action in ("removed", "proposed") else "search"
    if entry.scope.limited and fit == "search":
        fit = "scoped"
    mark = scope_mark(entry.scope)
    what = "to remove " * (entry.action == "proposed" and entry.reason is not None)
    what += statement(entry.subject or "", entry.predicate or "", shown)
    return f"{start} {fit:<6} {what}{mark and f' ({mark})'}"
