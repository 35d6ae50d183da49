"""`audit`: another store's records against the log. What a record says of itself proves nothing."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import Any, NamedTuple

from dent8.core.body import Value
from dent8.core.errors import Code, Refusal, Refused, invalid
from dent8.core.events import EvidenceKind
from dent8.core.fact import Fact, Freshness, short
from dent8.core.limits import PARENTS_PER_FACT
from dent8.core.quoting import quoted
from dent8.log.snapshot import ID, Snapshot
from dent8.memory.caller import Caller
from dent8.memory.check import graphs
from dent8.memory.results import Result
from dent8.memory.transfer.jsonl import Input, read_records

_FIELDS = {
    "id": "id",
    "writepath": "write_path",
    "derivedfrom": "parents",
    "parents": "parents",
    "basis": "parents",
    "value": "value",
}
_ID_CHARACTERS = 1024
_REPEATED_STEPS = 200_000  # spent on listing a descendant under more than one finding


class Divergence(StrEnum):
    BAD_LINE = "bad-line"
    NO_LOG_ENTRY = "no-log-entry"
    FORGED_PATH = "forged-path"
    FORGED_EDGE = "forged-edge"
    DROPPED_EDGE = "dropped-edge"
    CHANGED_VALUE = "changed-value"
    CYCLE = "cycle"
    QUARANTINED = "quarantined"
    ERASED = "erased"
    NOT_BELIEVED = "not-believed"
    FLAGGED = "flagged"
    STALE = "stale"


class AuditFinding(Result, frozen=True, kw_only=True):
    code: Divergence
    line: int
    id: str | None  # as the file spells it
    message: str
    descendants: tuple[str, ...] = ()  # the file's records that rest on it, nearest first
    descendants_complete: bool = True  # if not, the rest are listed under earlier findings


class Audit(Result, frozen=True, kw_only=True):
    ok: bool
    records: int
    counts: dict[str, int]
    findings: tuple[AuditFinding, ...]  # ancestors first
    distrusted: tuple[str, ...]  # every record with a finding, or below one

    @property
    def status(self) -> str:
        return "ok" if self.ok else "integrity_issues"


class _Record(NamedTuple):
    id: str
    write_path: str | None
    parents: list[str]
    value: Value | None


Fault = tuple[Divergence, str]


def audit(caller: Caller, file: Input) -> Audit:
    """Checks JSON Lines records (`id`, `write_path`, `derived_from`, `value`) against the log."""
    with caller.view() as view:
        auditor = _Auditor(view.snapshot)
        for line, fields in read_records(file, dict[str, Any]):
            auditor.check(line, fields)
        auditor.add_ancestors()
    report = auditor.report()
    if report.ok and not report.records:
        raise invalid("The file has no records, so nothing was checked. Export them again.")
    return report


class _Auditor:
    """A node of its graph is a fact's full id, or the name of a record that the log lacks."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._records = 0
        self._bad: list[AuditFinding] = []
        self._spelt: dict[str, tuple[str, int]] = {}
        self._parents: dict[str, list[str]] = {}
        self._faults: dict[str, list[tuple[Divergence, str, int]]] = {}
        self._heirs: dict[str, str] = {}

    def check(self, line: int, fields: dict[str, Any] | Refusal) -> None:
        record = fields if isinstance(fields, Refusal) else _parse(line, fields)
        if isinstance(record, Refusal):
            code, message = Divergence.BAD_LINE, record.message
            self._bad.append(AuditFinding(code=code, line=line, id=None, message=message))
            return
        self._records += 1
        fact = self._find(record.id)
        node = fact.id if fact else record.id
        claimed = [found.id if (found := self._find(name)) else name for name in record.parents]
        self._spelt.setdefault(node, (record.id, line))
        # A dropped edge still carries doubt down, so the log's edges count beside the claimed.
        self._parents.setdefault(node, []).extend(
            dict.fromkeys([*claimed, *(fact.basis if fact else ())])
        )
        faults = [(Divergence.NO_LOG_ENTRY, "The log has no such record.")]
        if fact:
            faults = [*self._differences(record, claimed, fact), *self._belief_faults(fact)]
        for code, message in faults:
            self._faults.setdefault(node, []).append((code, message, line))

    def add_ancestors(self) -> None:
        """Records may be linked through facts that the file leaves out."""
        pending = [parent for parents in self._parents.values() for parent in parents]
        for node in pending:
            if node not in self._parents:
                fact = self._find(node)
                self._parents[node] = list(fact.basis) if fact else []
                pending += self._parents[node]

    def report(self) -> Audit:
        children = graphs.reversed_edges(self._parents)
        edges = {node: children.get(node, []) for node in reversed(self._parents)}
        findings, tainted, steps = list(self._bad), set[str](), _REPEATED_STEPS
        for members in graphs.components(edges, self._parents):
            if len(members) > 1 or members[0] in self._parents[members[0]]:
                self._note_cycle(members)
            for node in (node for node in members if node in self._faults):
                # Listing every descendant of every finding of a long chain would be quadratic.
                whole = steps > 0 or not edges[node]
                below = graphs.reach(edges, node, set() if whole else tainted)
                steps -= sum(len(self._parents[each]) for each in below) * len(self._faults[node])
                tainted.update(below, [node])
                findings += self._findings(node, below, whole)
        return Audit(
            ok=not findings,
            records=self._records,
            counts=dict(Counter(finding.code.value for finding in findings)),
            findings=tuple(findings),
            distrusted=tuple(name for node, (name, _) in self._spelt.items() if node in tainted),
        )

    def _findings(self, node: str, below: list[str], whole: bool) -> Iterator[AuditFinding]:
        descendants = tuple(self._spelt[each][0] for each in below if each in self._spelt)
        for number, (code, message, line) in enumerate(self._faults[node]):
            listed = number < len(Divergence)  # past that, the file repeats the record
            yield AuditFinding(
                code=code,
                line=line,
                id=self._spelt[node][0],
                message=message,
                descendants=descendants if listed else (),
                descendants_complete=whole and listed,
            )

    def _note_cycle(self, members: list[str]) -> None:
        size = f"a cycle of {len(members):,} records" if len(members) > 1 else "itself"
        for node in (node for node in members if node in self._spelt):
            fault = (Divergence.CYCLE, f"It is derived from {size}.", self._spelt[node][1])
            self._faults.setdefault(node, []).append(fault)

    def _find(self, name: str) -> Fact | None:
        try:
            return self._snapshot.resolve(name) if ID.fullmatch(name.lower()) else None
        except Refused as error:
            if error.code in (Code.NOT_FOUND, Code.AMBIGUOUS_ID):
                return None
            raise

    def _differences(self, record: _Record, claimed: list[str], fact: Fact) -> Iterator[Fault]:
        path, body = fact.origin.path, self._snapshot.body(fact)
        if record.write_path is not None and _bare(record.write_path) != _bare(path):
            message = f"It claims the write path {quoted(record.write_path)}; the log has {path}."
            yield Divergence.FORGED_PATH, message
        logged = set(fact.basis)
        if fact.trusted:  # a signer's citation of a note is evidence, and may be given or not
            logged.update(e.locator for e in body.evidence if e.kind is EvidenceKind.DERIVED_FROM)
        if forged := [quoted(name) for name in claimed if name not in logged]:
            yield Divergence.FORGED_EDGE, f"The log does not derive it from {_some(forged)}."
        if dropped := sorted(map(short, set(fact.basis).difference(claimed))):
            yield Divergence.DROPPED_EDGE, f"It leaves out its basis {_some(dropped)}."
        if record.value and body.value and not _same(record.value, body.value):
            yield Divergence.CHANGED_VALUE, "Its value is not the one that was written."

    def _belief_faults(self, fact: Fact) -> Iterator[Fault]:
        if not (fact.erased or fact.set_aside):
            fact = self._heir(fact)
        if fact.erased:
            yield Divergence.ERASED, "It has been erased. Delete this copy too."
        elif fact.set_aside and fact.quarantined:
            yield Divergence.QUARANTINED, f"It is in quarantine ({fact.set_aside.cause})."
        elif fact.set_aside:
            yield Divergence.NOT_BELIEVED, f"The log never admitted it ({fact.set_aside.cause})."
        elif not fact.open:
            yield Divergence.NOT_BELIEVED, f"It has been {fact.lifecycle.lower()}."
        elif fact.flag:
            yield Divergence.FLAGGED, f"It is flagged: {fact.flag.cause.replace('_', ' ')}."
        elif fact.freshness(self._snapshot.now) is Freshness.STALE:
            yield Divergence.STALE, "Its time to live is over."

    def _heir(self, fact: Fact) -> Fact:
        """An approved note lives on as the signed fact of the same value."""
        passed = []
        while fact.value_kept and fact.superseded_by:
            passed.append(fact.id)
            fact = self._snapshot.require_fact(self._heirs.get(fact.id, fact.superseded_by))
        self._heirs.update(dict.fromkeys(passed, fact.id))
        return fact


def _parse(line: int, given: dict[str, Any]) -> _Record | Refusal:
    fields: dict[str, Any] = {}
    try:
        for key, value in given.items():
            field = _FIELDS.get(_bare(key))
            if field and value is not None and fields.setdefault(field, value) != value:
                raise invalid(f"It gives its {field} twice, and differently.")
        parents, path = fields.get("parents") or [], fields.get("write_path")
        parents = parents if isinstance(parents, list) else [parents]
        if len(parents) > 10 * PARENTS_PER_FACT:
            raise invalid(f"It has over {10 * PARENTS_PER_FACT:,} parents.")
        if not isinstance(path, str | None):
            raise invalid("Its write_path is not text.")
        return _Record(
            _name(fields.get("id"), "an `id`"),
            path,
            [_name(parent, "parents that are each an id") for parent in parents],
            Value.of(fields["value"]) if "value" in fields else None,
        )
    except Refused as error:
        return Refusal(error.code, f"Line {line} is not a record. {error.message}")


def _name(given: object, what: str) -> str:
    name = str(given).strip() if type(given) in (str, int) else ""
    if not 0 < len(name) <= _ID_CHARACTERS:
        raise invalid(f"It needs {what}: text of up to {_ID_CHARACTERS:,} characters.")
    return name


def _bare(word: str) -> str:
    """Stores spell `write_path` as `writePath` or `Write Path`. A claim must not pass unread."""
    return "".join(word.lower().replace("_", " ").replace("-", " ").split())


def _same(claimed: Value, logged: Value) -> bool:
    """A store may keep JSON as its text."""
    return claimed.text == logged.text or claimed.identity == logged.identity


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(names[:3]) + rest
