"""Carries out the plans of an import, or previews them, and says what the brief has room for.

All the files of one import go into one write. A file's outline is signed with its rules.
"""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.authority import Authority
from dent8.core.body import Body
from dent8.core.errors import Code, Refused
from dent8.core.grants import Grant
from dent8.core.outline import OUTLINE
from dent8.core.scope import EVERYWHERE, Scope
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments
from dent8.memory.as_of import AsOf
from dent8.memory.batches import write_or_nothing
from dent8.memory.budget import BriefBudget
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.details import Details
from dent8.memory.effects import check_always_fit
from dent8.memory.refusal_texts import with_texts
from dent8.memory.results import Result, Valued
from dent8.memory.scoping import (
    NOT_KEPT,
    NOTHING,
    Named,
    as_details,
    has_scopes,
    needs_upgrade,
    rescoping,
    unmatched,
)
from dent8.memory.transfer.import_history import ImportHistory
from dent8.memory.transfer.import_plan import ImportRequest, ImportStep, Plan
from dent8.memory.transfer.import_source import REMOVED
from dent8.memory.write import Statement, add_statement

Action = Literal["added", "changed", "removed", "unchanged", "proposed", "left_out"]
_KEPT = ("added", "changed", "unchanged")


class ImportedRule(Valued, frozen=True, kw_only=True):
    """What became of one rule. One that is left out shows no text, which may be a secret."""

    action: Action
    file: str = ""
    first_line: int | None = None
    last_line: int | None = None
    subject: str | None = None
    predicate: str | None = None
    fact_id: str | None = None  # None where a dry run would make the fact
    authority: Authority | None = None
    in_brief: bool = False
    too_long: bool = False  # no hook has room for its section
    reason: str | None = None
    code: str | None = None
    scope: Scope = EVERYWHERE


class Imported(Result, frozen=True, kw_only=True):
    status: Literal["ok", "partial"]  # partial if an entry has a code
    code: str | None
    file: str  # the first of `files`
    format: str
    dry_run: bool
    authority: Authority
    counts: dict[Action, int]
    in_brief: int
    over_budget: int  # its trusted facts that the brief has no room for
    displaced: int  # other facts that lose their place in the brief
    chain_head: str | None
    entries: tuple[ImportedRule, ...]
    scoped: int = 0  # its trusted facts that are for some paths or branches alone
    remarks: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()  # those of `files` whose import it was asked to undo


def import_sources(
    caller: Caller,
    wanted: Sequence[ImportRequest],
    dry_run: bool,
    authority: str | None,
    source: str | None,
) -> Imported:
    """A dry run with no key shows what an owner's signature would do."""
    asked, name = arguments.level(authority), arguments.source(source) or caller.source
    with caller.naming_facts(), caller.log.snapshot() as snapshot:
        if dry_run and not caller.signer and (asked is None or asked.trusted):
            caller, name = caller.signing_with(_stand_in(snapshot)), None
        builder = WriteBuilder(snapshot, caller.signer, caller.door, name, asked)
        level, remarks = builder.authority, []
        if wanted[0].scope.parts != EVERYWHERE and not has_scopes(builder):
            if level.trusted:
                raise needs_upgrade()
            wanted = [replace(one, scope=NOTHING) for one in wanted]
            remarks.append(NOT_KEPT)
        remarks += unmatched(caller, wanted[0].scope.parts)
        run = _Run(caller, wanted, level, name, snapshot)
        if dry_run:
            return run.result(run.preview(snapshot), dry_run, remarks)
    run.write()
    with caller.log.snapshot() as snapshot:
        return run.result(snapshot, dry_run, remarks)


def add_import(
    caller: Caller, builder: WriteBuilder, wanted: Sequence[ImportRequest]
) -> list[ImportedRule]:
    """Adds an import to a signed write that does something else too, as far as that one may."""
    plans = _plans(builder.snapshot, wanted, builder.authority)
    entries = _add_plans(caller, builder, plans)
    for plan in plans:
        entries += _left_out(builder.snapshot, plan)
        for step in (step for step in plan.steps if step.outranked and step.action != "unchanged"):
            reason = "It takes a stronger key to change this rule."
            entries.append(replace(_entry(plan, step), action="left_out", reason=reason))
    return entries


def would_change(snapshot: Snapshot, wanted: ImportRequest) -> bool:
    """At the lowest level that is signed, so that no rule counts as one to be signed higher."""
    (plan,) = _plans(snapshot, [wanted], Authority.MEDIUM)
    if any(step.action != "unchanged" for step in plan.steps):
        return True
    return plan.outline({}) != plan.earlier.outline


def drop_places(caller: Caller, files: Container[str], erased: Container[str]) -> None:
    """Erased rules have left these files, so no later rule is to be taken for one of them."""

    def build(builder: WriteBuilder) -> None:
        for name, earlier in ImportHistory(builder.snapshot).by_name.items():
            outline = earlier.outline
            if outline and name in files and any(row.fact in erased for row in outline.rows):
                rows = tuple(row for row in outline.rows if row.fact not in erased)
                value = replace(outline, rows=rows).value()
                statement = Statement(
                    "supersede", earlier.subject, OUTLINE, value, {"ttl": "never"}
                )
                add_statement(caller, builder, statement)

    write_or_nothing(caller, build, None)


def _plans(snapshot: Snapshot, wanted: Sequence[ImportRequest], level: Authority) -> list[Plan]:
    """A file that is gone or emptied comes last, since another may turn out to be it."""
    history = ImportHistory(snapshot)
    known_first = sorted(
        wanted, key=lambda one: (not one.source.items, one.name not in history.by_name)
    )
    plans: dict[str, Plan] = {}
    for one in known_first:
        is_renamed = any(one.name in plan.earlier.names[:-1] for plan in plans.values())
        includes = one.source.outline.includes if one.source.outline else ()
        if is_renamed and not (one.source.items or includes):
            continue
        plans[one.name] = Plan(
            snapshot, one, history.claim(one.name, one.source, one.is_gone), level
        )
    return [plans[one.name] for one in wanted if one.name in plans]


def _add_plans(caller: Caller, builder: WriteBuilder, plans: list[Plan]) -> list[ImportedRule]:
    """The steps that are for a write at the builder's authority."""
    entries = []
    for plan in plans:
        made = {}
        for step in plan.steps:
            if (
                step.level == builder.authority
                and step.action != "unchanged"
                and not step.outranked
            ):
                entries.append(_add_step(caller, plan, step, builder))
                made[step.slot] = entries[-1].fact_id or ""
        if builder.in_trusted_chain:
            _add_outline(caller, builder, plan, made)
    return entries


def _add_step(caller: Caller, plan: Plan, step: ImportStep, builder: WriteBuilder) -> ImportedRule:
    entry = _entry(plan, step)
    if step.only_scope and step.old and step.old.trusted and not step.outranked:
        builder.events += rescoping(builder, step.old, Named.exactly(step.scope))
    elif step.item:
        details = Details(**step.item.details or Details()) | as_details(step.scope)
        details["evidence"] = (plan.wanted.evidence(step.item),)
        statement = Statement("supersede", *step.slot, step.value, details)
        return replace(entry, fact_id=add_statement(caller, builder, statement).fact_id)
    elif step.old:
        reason = builder.commit(Body(reason=REMOVED))
        builder.events.append(ev.Expired(step.old.id, "policy_retention", reason))
    return entry


def _add_outline(
    caller: Caller, builder: WriteBuilder, plan: Plan, made: dict[tuple[str, str], str]
) -> None:
    outline, signed = plan.outline(made), plan.earlier.signed
    if signed and signed.authority > builder.authority:
        return
    if plan.wanted.forget:
        builder.events += [ev.Expired(signed.id, "policy_retention")] if signed else []
    elif (
        outline and outline != plan.earlier.outline and (signed or outline.rows or outline.includes)
    ):
        slot = plan.earlier.subject, OUTLINE
        add_statement(
            caller, builder, Statement("supersede", *slot, outline.value(), {"ttl": "never"})
        )


class _Run:
    def __init__(
        self,
        caller: Caller,
        wanted: Sequence[ImportRequest],
        level: Authority,
        source: str | None,
        snapshot: Snapshot,
    ) -> None:
        self._caller, self._wanted, self._level, self._source = caller, wanted, level, source
        self._plans = _plans(snapshot, wanted, level)
        self._served_before = BriefBudget(AsOf(snapshot)).served
        steps = [(plan, step) for plan in self._plans for step in plan.steps]
        changes = [(plan, step) for plan, step in steps if step.action != "unchanged"]
        self._outranked = [(plan, step) for plan, step in changes if step.outranked]
        # The first level may have nothing to write but an outline.
        levels = {level, *(step.level for _, step in changes if not step.outranked)}
        self._levels = sorted(levels, reverse=True)
        self._entries = [_entry(plan, step) for plan, step in steps if step.action == "unchanged"]
        self._skipped = [entry for plan in self._plans for entry in _left_out(snapshot, plan)]

    def write(self) -> None:
        """One write for each authority, which is one in all unless a log holds several."""
        for level in self._levels:
            made: list[ImportedRule] = []
            caller, source = self._writer(level)
            if write_or_nothing(caller, partial(self._build, made), level, source):
                self._entries += made
        self._entries += (self._propose(plan, step) for plan, step in self._outranked)

    def preview(self, snapshot: Snapshot) -> Snapshot:
        for level in self._levels:
            made: list[ImportedRule] = []
            caller, source = self._writer(level)
            builder = WriteBuilder(snapshot, caller.signer, caller.door, source, level)
            self._build(made, builder)
            if not builder.events:
                continue
            if builder.in_trusted_chain:
                check_always_fit(builder)
            snapshot = builder.draft()
            self._entries += made
        self._entries += (_proposed(plan, step) for plan, step in self._outranked)
        return snapshot

    def _writer(self, level: Authority) -> tuple[Caller, str | None]:
        """The notes that come with a signed import need no signature, and ask for none."""
        if self._level.trusted and not level.trusted:
            return self._caller.signing_with(None), None
        return self._caller, self._source

    def _build(self, made: list[ImportedRule], builder: WriteBuilder) -> None:
        """Plans again in the write's own view, so that two imports at once add a rule once."""
        plans = _plans(builder.snapshot, self._wanted, self._level)
        made[:] = _add_plans(self._caller, builder, plans)

    def _propose(self, plan: Plan, step: ImportStep) -> ImportedRule:
        """A write of its own, since a refusal takes all of a write with it."""
        caller, source = self._writer(step.level)
        try:
            entry, _ = caller.write(partial(_add_step, caller, plan, step), step.level, source)
        except Refused as error:
            if error.proposal is None:
                raise
            return replace(_proposed(plan, step), fact_id=error.proposal, code=error.code)
        return entry

    def result(self, after: Snapshot, dry_run: bool, remarks: list[str]) -> Imported:
        budget = BriefBudget(AsOf(after))
        too_long = {fact.id for fact in budget.too_long()}
        entries = [
            replace(
                entry,
                in_brief=entry.fact_id in budget.served and entry.action in _KEPT,
                too_long=entry.fact_id in too_long and entry.action in _KEPT,
                fact_id=None if dry_run and entry.action in ("added", "changed") else entry.fact_id,
            )
            for entry in self._entries
        ]
        kept = [entry for entry in self._entries if entry.action in _KEPT]
        signed = [entry for entry in kept if entry.authority and entry.authority.trusted]
        ours = {(entry.subject, entry.predicate) for entry in entries}
        others = (fact for fact in self._served_before.values() if fact.slot not in ours)
        files = {plan.wanted.name: number for number, plan in enumerate(self._plans)}
        entries += self._skipped
        entries.sort(key=lambda entry: (files[entry.file], entry.first_line or 2**63))
        code = next((entry.code for entry in entries if entry.code), None)
        return Imported(
            status="partial" if code else "ok",
            code=code,
            file=self._wanted[0].name,
            format=self._wanted[0].source.format,
            dry_run=dry_run,
            authority=self._level,
            counts=dict(Counter(entry.action for entry in entries)),
            in_brief=sum(entry.in_brief for entry in entries),
            over_budget=sum(budget.is_left_out(entry.fact_id or "") for entry in signed),
            displaced=sum(budget.is_left_out(fact.id) for fact in others),
            chain_head=self._wanted[0].source.chain_head,
            entries=tuple(entries),
            scoped=sum(entry.scope.limited for entry in signed),
            remarks=(*remarks, *(line for plan in self._plans for line in _remarks(plan))),
            files=tuple(files),
        )


def _remarks(plan: Plan) -> Iterator[str]:
    name, earlier, outline = plan.wanted.name, plan.earlier, plan.wanted.source.outline
    last_name = earlier.outline.name if earlier.outline else earlier.names[0]
    if last_name != name:
        yield f"{name} takes over the history of {last_name}."
    if outline and outline.told == "related":
        yield f"{name} has only a description, so agents are told it when their work is related."
    if outline and outline.told == "asked":
        yield f"{name} is for use on request, so agents find it only by `search`."


def _left_out(snapshot: Snapshot, plan: Plan) -> Iterator[ImportedRule]:
    for skip in plan.skipped:
        yield ImportedRule(
            stored=None,
            action="left_out",
            file=plan.wanted.name,
            first_line=skip.first,
            last_line=skip.last,
            reason=with_texts(snapshot, skip.reason),
            code=skip.code,
        )


def _entry(plan: Plan, step: ImportStep) -> ImportedRule:
    kept = step.old if step.action == "unchanged" else None
    return ImportedRule(
        stored=step.value,
        action=step.action,
        file=plan.wanted.name,
        first_line=step.item.first if step.item else None,
        last_line=step.item.last if step.item else None,
        subject=step.slot[0],
        predicate=step.slot[1],
        fact_id=step.old.id if step.old else None,
        authority=kept.authority if kept else step.level,
        scope=step.old.scope if step.old and not step.item else step.scope,
    )


def _proposed(plan: Plan, step: ImportStep) -> ImportedRule:
    return replace(_entry(plan, step), action="proposed", reason=None if step.item else REMOVED)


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
