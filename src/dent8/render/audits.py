"""Counterfactuals and audits as plain text."""

from collections.abc import Iterator

from dent8.core.fact_text import show_scope
from dent8.core.quoting import quoted
from dent8.memory.check.audit import Audit, AuditFinding
from dent8.memory.check.diff import Counts, FactDiff
from dent8.memory.check.each_source import Reliances
from dent8.memory.check.whatif import WhatIf
from dent8.memory.results import FactNames
from dent8.render.facts import counted, ids, in_passing, line

_FINDINGS = 50


def whatif(result: WhatIf) -> str:
    without = f"Without {counted(result.removed_writes, 'write')}"
    if not result.changed:
        lines = [f"{without}, nothing changes{' there' if result.subject else ''}."]
    elif result.subject:
        lines = [f"{without}, {result.subject} {result.predicate} changes:"]
    else:
        lines = [f"{without}, memory loses {_counts(result.lost)}"]
        lines[0] += f", and regains {_counts(result.regained)}."
    if result.approved:
        decisions = counted(len(result.approved), "decision")
        lines.append(f"Signed by others, but approved or derived from what it wrote: {decisions}.")
        lines += (f"  {'approved':<15}{line(fact)}" for fact in result.approved[:_FINDINGS])
        if result.approved[_FINDINGS:]:
            lines.append("  `--output json` lists them all.")
    lines += (text for diff in result.diffs for text in _diff(diff, result.fact_names))
    lines += (f"  stays refused  {line(fact)}" for fact in result.refused)
    if result.truncated:
        lines.append("There is more." if result.subject else "There is more: raise the limit.")
    lines += (f"{name} has written nothing. Check the name." for name in result.unknown_sources)
    return "\n".join(lines)


def _counts(counts: Counts) -> str:
    return f"{counted(counts.trusted, 'trusted fact')} and {counted(counts.notes, 'note')}"


def _diff(change: FactDiff, names: FactNames) -> Iterator[str]:
    diff = change.diff
    yield f"  {diff.kind:<15}{line(change.fact)}"
    then = [
        diff.lifecycle and diff.lifecycle.counterfactual.lower(),
        diff.served and ("served" if diff.served.counterfactual else "not served"),
        diff.flagged and ("flagged" if diff.flagged.counterfactual else "not flagged"),
        diff.scope and f"told {show_scope(diff.scope.counterfactual)}",
        diff.contradicted_by
        and f"disputed by {in_passing(diff.contradicted_by.counterfactual, names) or 'none'}",
        diff.superseded_by
        and diff.superseded_by.counterfactual
        and f"replaced by {in_passing([diff.superseded_by.counterfactual], names)}",
        diff.evidence_count
        and f"backed by {counted(diff.evidence_count.counterfactual, 'piece')} of evidence",
    ]
    if said := ", ".join(str(part) for part in then if part):
        yield f"{'':<17}would be {said}"
    if diff.kind == "disappeared" and change.cosigners:
        yield f"{'':<17}also signed by {', '.join(change.cosigners)}"


def each_source(result: Reliances) -> str:
    lines = []
    for one in result.sources:
        total = _counts(Counts(trusted=one.trusted, notes=one.notes))
        derived = f", {one.derived:,} of them derived by others" if one.derived else ""
        lines += [f"On {one.source}: {total}{derived}", *(f"  {line(f)}" for f in one.facts)]
        if rest := one.trusted + one.notes - len(one.facts):
            lines.append(f"  and {rest:,} more")
    if result.truncated:
        lines.append("The sources that wrote least are left out.")
    return "\n".join(lines) or "Nothing is believed yet."


def audit(report: Audit) -> str:
    records = counted(report.records, "record")
    if report.ok:
        return f"Checked {records}: the log bears out every one."
    kinds = ", ".join(f"{number:,} {code}" for code, number in report.counts.items())
    lines = [f"Distrust {len(report.distrusted):,} of {records}. Findings: {kinds}."]
    lines += (text for finding in report.findings[:_FINDINGS] for text in _finding(finding))
    if (rest := len(report.findings) - _FINDINGS) > 0:
        lines.append(f"And {rest:,} more. `--output json` lists them all.")
    return "\n".join(lines)


def _finding(finding: AuditFinding) -> Iterator[str]:
    where = f"Line {finding.line}, {_name(finding.id)}: " if finding.id else ""
    yield f"  {finding.code}: {where}{finding.message}"
    if below := finding.descendants:
        names = ", ".join(map(_name, below[:5])) + (", ..." if len(below) > 5 else "")
        yield f"    takes {counted(len(below), 'descendant')}: {names}"


def _name(record_id: str) -> str:
    is_ours = len(record_id) == 64 and not record_id.strip("0123456789abcdef")
    return ids([record_id]) if is_ours else quoted(record_id)
