"""Carries out an import's plan, or previews it, and says what the brief then has room for."""

from collections import Counter
from functools import partial
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.authority import Authority
from dent8.core.body import Body
from dent8.core.errors import Code, Refused
from dent8.core.grants import Grant
from dent8.core.scope import EVERYWHERE, Scope
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments
from dent8.memory.batches import write_or_nothing
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.details import Details
from dent8.memory.effects import check_always_fit
from dent8.memory.refusal_texts import with_texts
from dent8.memory.results import Result, Valued
from dent8.memory.scoping import (
    NOT_KEPT,
    NOTHING,
    has_scopes,
    naming,
    needs_upgrade,
    rescoping,
    unmatched,
)
from dent8.memory.transfer.import_plan import REMOVED, ImportRequest, ImportStep, Plan
from dent8.memory.write import Statement, add_statement
from dent8.trusted.decisions import Decisions, team_decisions

Action = Literal["added", "changed", "removed", "unchanged", "proposed", "left_out"]


class ImportedRule(Valued, frozen=True, kw_only=True):
    """What became of one rule. One that is left out shows no text, which may be a secret."""

    action: Action
    first_line: int | None = None
    last_line: int | None = None
    subject: str | None = None
    predicate: str | None = None
    fact_id: str | None = None  # None where a dry run would make the fact
    authority: Authority | None = None
    in_brief: bool = False
    reason: str | None = None
    code: str | None = None
    scope: Scope = EVERYWHERE


class Imported(Result, frozen=True, kw_only=True):
    status: Literal["ok", "partial"]  # partial if an entry has a code
    code: str | None
    file: str
    format: str
    dry_run: bool
    authority: Authority
    counts: dict[Action, int]
    in_brief: int
    over_budget: int  # its trusted facts that the brief does not show
    displaced: int  # other facts that lose their place in the brief
    chain_head: str | None
    entries: tuple[ImportedRule, ...]
    scoped: int = 0  # its trusted facts that are for some paths or branches alone
    remarks: tuple[str, ...] = ()


def import_source(
    caller: Caller, wanted: ImportRequest, dry_run: bool, authority: str | None, source: str | None
) -> Imported:
    """A dry run with no key shows what an owner's signature would do."""
    asked, name = arguments.level(authority), arguments.source(source) or caller.source
    with caller.naming_facts(), caller.log.snapshot() as snapshot:
        if dry_run and not caller.signer and (asked is None or asked.trusted):
            caller, name = caller.signing_with(_stand_in(snapshot)), None
        builder = WriteBuilder(snapshot, caller.signer, caller.door, name, asked)
        level, remarks = builder.authority, []
        if wanted.scope.parts != EVERYWHERE and not has_scopes(builder):
            if level.trusted:
                raise needs_upgrade()
            wanted = replace(wanted, scope=NOTHING)
            remarks.append(NOT_KEPT)
        remarks += unmatched(caller, wanted.scope.parts)
        plan, before = Plan(snapshot, wanted, level), team_decisions(snapshot)
        plan.skipped = [
            replace(each, reason=with_texts(snapshot, each.reason)) for each in plan.skipped
        ]
        run = _Run(caller, wanted, level, name, plan)
        if dry_run:
            return run.result(before, run.preview(snapshot), dry_run, remarks)
    run.write()
    with caller.log.snapshot() as snapshot:
        return run.result(before, team_decisions(snapshot), dry_run, remarks)


class _Run:
    def __init__(
        self,
        caller: Caller,
        wanted: ImportRequest,
        level: Authority,
        source: str | None,
        plan: Plan,
    ) -> None:
        self._caller, self._wanted, self._level, self._source = caller, wanted, level, source
        self._plan = plan
        changes = [step for step in plan.steps if step.action != "unchanged"]
        self._outranked = [step for step in changes if step.outranked]
        self._levels = sorted({step.level for step in changes if not step.outranked}, reverse=True)
        self._entries = [_entry(step) for step in plan.steps if step.action == "unchanged"]

    def write(self) -> None:
        """One write for each authority, which is one in all unless a log holds several."""
        for level in self._levels:
            made: list[ImportedRule] = []
            caller, source = self._writer(level)
            if write_or_nothing(caller, partial(self._build, made), level, source):
                self._entries += made
        self._entries += map(self._propose, self._outranked)

    def preview(self, snapshot: Snapshot) -> Decisions:
        for level in self._levels:
            made: list[ImportedRule] = []
            caller, source = self._writer(level)
            builder = WriteBuilder(snapshot, caller.signer, caller.door, source, level)
            self._build(made, builder)
            if builder.in_trusted_chain:
                check_always_fit(builder)
            snapshot, refusal = builder.preview()
            if refusal:
                raise Refused.of(refusal)
            self._entries += made
        self._entries += (_proposed(step) for step in self._outranked)
        return team_decisions(snapshot)

    def _writer(self, level: Authority) -> tuple[Caller, str | None]:
        """The notes that come with a signed import need no signature, and ask for none."""
        if self._level.trusted and not level.trusted:
            return self._caller.signing_with(None), None
        return self._caller, self._source

    def _build(self, made: list[ImportedRule], builder: WriteBuilder) -> None:
        """Plans again in the write's own view, so that two imports at once add a rule once."""
        steps = Plan(builder.snapshot, self._wanted, self._level).steps
        due = (s for s in steps if s.level == builder.authority and s.action != "unchanged")
        made[:] = [self._add(step, builder) for step in due if not step.outranked]

    def _add(self, step: ImportStep, builder: WriteBuilder) -> ImportedRule:
        named = self._wanted.scope
        if step.only_scope and step.old and step.old.trusted and not step.outranked:
            builder.events += rescoping(builder, step.old, named)
            return replace(_entry(step), scope=named.over(step.old.scope))
        if step.item:
            details = Details(**step.item.details or Details()) | naming(named)
            details["evidence"] = (self._wanted.evidence(step.item),)
            statement = Statement("supersede", *step.slot, step.value, details)
            made = add_statement(self._caller, builder, statement)
            return replace(_entry(step), fact_id=made.fact_id, scope=made.scope)
        if step.old:
            reason = builder.commit(Body(reason=REMOVED))
            builder.events.append(ev.Expired(step.old.id, "policy_retention", reason))
        return _entry(step)

    def _propose(self, step: ImportStep) -> ImportedRule:
        """A write of its own, since a refusal takes all of a write with it."""
        caller, source = self._writer(step.level)
        try:
            entry, _ = caller.write(partial(self._add, step), step.level, source)
        except Refused as error:
            if error.proposal is None:
                raise
            return replace(_proposed(step), fact_id=error.proposal, code=error.code)
        return entry

    def result(
        self, before: Decisions, after: Decisions, dry_run: bool, remarks: list[str]
    ) -> Imported:
        shown = {fact.id for fact, _ in after.served}
        entries = [
            replace(
                entry,
                in_brief=entry.fact_id in shown and entry.action != "proposed",
                fact_id=None if dry_run and entry.action in ("added", "changed") else entry.fact_id,
            )
            for entry in self._entries
        ]
        kept_rules = [e for e in entries if e.action in ("added", "changed", "unchanged")]
        signed = [e for e in kept_rules if e.authority and e.authority.trusted]
        ours = {(entry.subject, entry.predicate) for entry in entries}
        others = (f for f, _ in before.served if (f.subject, f.predicate) not in ours)
        entries += (
            ImportedRule(
                stored=None,
                action="left_out",
                first_line=skip.first,
                last_line=skip.last,
                reason=skip.reason,
                code=skip.code,
            )
            for skip in self._plan.skipped
        )
        entries.sort(key=lambda entry: entry.first_line or 2**63)
        code = next((entry.code for entry in entries if entry.code), None)
        return Imported(
            status="partial" if code else "ok",
            code=code,
            file=self._wanted.name,
            format=self._wanted.source.format,
            dry_run=dry_run,
            authority=self._level,
            counts=dict(Counter(entry.action for entry in entries)),
            in_brief=sum(entry.in_brief for entry in kept_rules),
            over_budget=sum(not (e.in_brief or e.scope.limited) for e in signed),
            displaced=sum(fact.id not in shown for fact in others),
            chain_head=self._wanted.source.chain_head,
            entries=tuple(entries),
            scoped=sum(entry.scope.limited for entry in signed),
            remarks=tuple(remarks),
        )


def _entry(step: ImportStep) -> ImportedRule:
    kept = step.old if step.action == "unchanged" else None
    return ImportedRule(
        stored=step.value,
        action=step.action,
        first_line=step.item.first if step.item else None,
        last_line=step.item.last if step.item else None,
        subject=step.slot[0],
        predicate=step.slot[1],
        fact_id=step.old.id if step.old else None,
        authority=kept.authority if kept else step.level,
        scope=step.old.scope if step.old else EVERYWHERE,
    )


def _proposed(step: ImportStep) -> ImportedRule:
    return replace(_entry(step), action="proposed", reason=None if step.item else REMOVED)


class _StandIn(NamedTuple):
    """An owner's public key, for a dry run."""

    public_key: str
    instant: bool = True

    def sign(self, message: bytes) -> str:
        raise Refused(Code.UNAUTHENTICATED_WRITE, "A dry run signs nothing.")


def _stand_in(snapshot: Snapshot) -> _StandIn | None:
    def can_sign(grant: Grant) -> bool:
        return grant.role is ev.Role.OWNER and grant.active(snapshot.now)

    return next(
        (_StandIn(grant.key) for grant in snapshot.trusted.grants() if can_sign(grant)), None
    )
