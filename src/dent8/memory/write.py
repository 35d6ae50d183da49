"""The writes that state a value: assert, supersede, contradict, derive and remember.

Each becomes a `Statement`, and `add_statement` turns that into events. It finds where the value
goes and what it rests on, makes its body, and looks at what is there already. `core/plan.py` then
says whether that makes it a new fact, a replacement, a dispute or only a confirmation.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Unpack

from msgspec import Struct
from msgspec.structs import replace

from dent8.core import custody, limits, plan, slots
from dent8.core import events as ev
from dent8.core.admission import needs_signature
from dent8.core.authority import WritePath
from dent8.core.body import Body, Evidence, Value, check_body
from dent8.core.content import NOT_A_SECRET
from dent8.core.errors import Code, Refusal, Refused, invalid
from dent8.core.fact import (
    MEMO_PREDICATES,
    MEMO_SUBJECT,
    Fact,
    Freshness,
    Origin,
    freshness_of,
    short,
)
from dent8.core.origins import NoteOrigin, worst
from dent8.core.scope import EVERYWHERE, Scope, as_written
from dent8.core.state import State
from dent8.core.statements import new_fact
from dent8.core.typed_times import parse_duration
from dent8.log.append import Appended
from dent8.log.expecting import expect_statement
from dent8.log.snapshot import Snapshot, wording_key
from dent8.memory import arguments, citations, twins
from dent8.memory.as_of import AsOf
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.cataloguing import LONGEST_TOLD, can_be_told_alone
from dent8.memory.describe import names_of, outline
from dent8.memory.details import Details
from dent8.memory.echoes import check_not_echo
from dent8.memory.local_notes import note_use
from dent8.memory.refusal_texts import waits
from dent8.memory.results import NAMED, Written
from dent8.memory.scoping import (
    NOT_KEPT,
    NOTHING,
    Named,
    catching_all,
    has_scopes,
    named_scope,
    needs_upgrade,
    rescoping,
    unmatched,
)
from dent8.store.protocol import Distant

Basis = tuple[str, str] | str  # a slot, or a fact id
CONFIDENCE = 900
TOO_LONG = (
    "It is too long ever to be given to an agent unasked, and only `search` and `explain` show it. "
    f"Split it into decisions of under {LONGEST_TOLD:,} bytes."
)
_SURELY_SHORT = 500  # characters


class Statement(Struct, frozen=True):
    verb: plan.Verb
    subject: str
    predicate: str | None  # None to remember a text under an opaque name
    value: Value
    details: Details
    basis: Sequence[Basis] = ()
    replaces: str | None = None
    opaque_name: str | None = None  # for a text that turns out to be new, if it is chosen early


def assert_fact(
    caller: Caller, subject: str, predicate: str, value: object, **details: Unpack[Details]
) -> Written:
    """States a fact. A string is text; any other value is stored as JSON."""
    return write_statement(
        caller, Statement("assert", subject, predicate, Value.of(value), details)
    )


def supersede(
    caller: Caller,
    subject: str,
    predicate: str,
    value: object,
    *,
    replaces: str | None = None,
    **details: Unpack[Details],
) -> Written:
    """Replaces what a slot holds. With `replaces`, only if that fact still holds it."""
    given = Value.of(value)
    return write_statement(
        caller, Statement("supersede", subject, predicate, given, details, (), replaces)
    )


def contradict(
    caller: Caller, subject: str, predicate: str, value: object, **details: Unpack[Details]
) -> Written:
    """Disputes what a slot holds, and keeps both sides."""
    return write_statement(
        caller, Statement("contradict", subject, predicate, Value.of(value), details)
    )


def derive(
    caller: Caller,
    subject: str,
    predicate: str,
    value: object,
    *,
    basis: Sequence[Basis],
    **details: Unpack[Details],
) -> Written:
    """States a fact that rests on others, each given as (subject, predicate) or as an id."""
    _check_basis(basis)
    if not basis and not details.get("write_path"):
        details["write_path"] = WritePath.REFLECTION
    return write_statement(
        caller, Statement("assert", subject, predicate, Value.of(value), details, basis)
    )


def remember(
    caller: Caller,
    text: str,
    *,
    subject: str | None = None,
    predicate: str | None = None,
    basis: Sequence[Basis] = (),
    replaces: str | None = None,
    related: bool = False,
    **details: Unpack[Details],
) -> Written:
    """Keeps a text, by default under an opaque name. The result lists similar and related facts."""
    from dent8.memory.search.related import with_neighbours  # no other write needs it

    if not isinstance(text, str):
        raise invalid("`remember` takes text. For any other value, use `assert_fact`.")
    if (subject is None) != (predicate is None):
        raise invalid("Give both `subject` and `predicate`, or neither.")
    _check_basis(basis)
    verb: plan.Verb = "supersede" if replaces else "assert"
    value = Value.of(text)
    about = MEMO_SUBJECT if subject is None else subject
    written = write_statement(
        caller, Statement(verb, about, predicate, value, details, basis, replaces, _opaque_name())
    )
    try:
        return with_neighbours(caller, written, value, related)
    except Refused:
        # The write is stored. Damage elsewhere must not make it look refused.
        return written


def _check_basis(basis: Sequence[Basis]) -> None:
    if isinstance(basis, str) or (basis and isinstance(basis[0], str) and ":" in basis[0]):
        raise invalid('`basis` is a list, as in [("repo:shop", "database")] or [fact_id].')


def write_statement(caller: Caller, statement: Statement) -> Written:
    details = statement.details

    def build(builder: WriteBuilder) -> Written:
        written = add_statement(caller, builder, statement)
        twins.close_twins(builder)
        return written

    if caller.log.distant:
        _expect(caller.log.distant, statement)
    written, appended = caller.write(build, details.get("authority"), details.get("source"))
    if written.freshness is Freshness.NOT_YET_VALID:
        with caller.view() as view:
            planned = view.snapshot.notes.fact(written.fact_id)
            stand_ins = view.stand_ins(planned) if planned else []
            written = replace(written, stands=tuple(outline(view, fact) for fact in stand_ins))
    if written.action == "reinforced":
        note_use(caller, [(written.fact_id, written.origin)])
    globs = unmatched(caller, named_scope(details, caller.root).parts)
    remarks = (*written.remarks, *globs, *twins.remarks_on(caller, appended.closed))
    return with_names(caller, completed(replace(written, remarks=remarks), appended))


def _expect(store: Distant, statement: Statement) -> None:
    name = statement.predicate or statement.opaque_name
    with suppress(Refused):  # the plan meets it again
        check_body(Body(statement.value))
        if name:
            expect_statement(store, *arguments.slot(statement.subject, name), statement.value)


def completed(written: Written, appended: Appended) -> Written:
    """Adds to what a write was meant to do what the log made of it."""
    if appended.verdict.status == "quarantined":
        held = appended.quarantined[0] if appended.quarantined else written.fact_id
        code = appended.verdict.code
        return replace(
            written, status="quarantined", accepted=False, trusted=False, code=code, fact_id=held
        )
    return replace(
        written, closed=appended.closed, flagged=appended.flagged, warnings=appended.warnings
    )


def with_names(caller: Caller, written: Written) -> Written:
    """Adds the words for the other facts that a stored write has closed or flagged."""
    others = {*written.closed[: NAMED + 1], *written.flagged[: NAMED + 1]} - {written.fact_id}
    if not others:
        return written
    # The write is stored. Damage elsewhere must not make it look refused.
    with suppress(Refused), caller.view() as view:
        names = names_of(view, others, beside=(written.subject, written.predicate))
        return replace(written, fact_names=names)
    return written


class _Meeting(Struct):
    """How a statement stands to the facts that are there already."""

    verb: plan.Verb
    replaced: Fact | None
    same_valued: list[Fact]
    respelt: list[Fact]
    holder: Fact | None = None  # that it restates, replaces or disputes
    scope: Scope = EVERYWHERE  # that it ends up with


def add_statement(caller: Caller, builder: WriteBuilder, statement: Statement) -> Written:
    """Adds a statement's events to a write. Statements in one write need slots of their own."""
    details, snapshot, value = statement.details, builder.snapshot, statement.value
    unknown = details.keys() - Details.__optional_keys__
    if unknown:
        raise invalid(f"A write takes no {', '.join(sorted(unknown))}.")

    # 1. Where it goes, and what it rests on. That settles the write's authority and origin.
    shown = caller.shown(snapshot)
    replaced = _replaced(snapshot, shown, statement)
    slot = _slot(builder, shown, statement, replaced)
    basis, vouched = _parents(builder, statement)
    _inherit_origin(caller, builder, basis)

    # 2. What it says.
    internal = slot[1].startswith(ev.OWN_PREDICATES)
    body, cited = _body(caller, builder, statement, vouched, internal)
    given = _term(details, snapshot.now)
    named, remarks = _scope_asked_for(caller, builder, details)

    # 3. What it meets there, and so what it does.
    met = _Meeting(
        statement.verb, replaced, *_with_same_value(snapshot, builder.state, slot, value)
    )
    _meet_holder(caller, builder, shown, met, slot, cited, named)
    new = _assertion(builder, details, slot, body, given, basis, met)
    new_id = builder.id_of(new)
    builder.events += _planned(builder, new, new_id, met, given != ev.FOREVER or _sets_ttl(details))

    # 4. A value that was there already is only confirmed, and keeps its id.
    last = builder.events[-1]
    fact_id = new_id
    origin: NoteOrigin | None = builder.origin
    if isinstance(last, ev.Reinforced):
        fact_id = last.fact
        origin = caller.log.links.origin_of(snapshot.require_fact(fact_id))
        if met.holder and met.holder.id == fact_id:
            met.scope = _scope_confirmed(builder, shown, met.holder, named, remarks)
    if builder.in_trusted_chain and not internal:
        remarks += _too_long(builder, new, new_id, value)
    return Written(
        stored=value,
        status="contested" if isinstance(last, ev.Contradicted) else "accepted",
        accepted=True,
        action=ev.kind_of(last).removeprefix("fact."),
        fact_id=fact_id,
        subject=new.subject,
        predicate=new.predicate,
        authority=builder.authority,
        source=builder.source,
        trusted=builder.in_trusted_chain,
        personal=snapshot.head.personal,
        freshness=freshness_of(new.term, builder.at, snapshot.now),
        scope=met.scope,
        remarks=tuple(remarks),
        origin=None if builder.in_trusted_chain else origin,
    )


def _replaced(snapshot: Snapshot, shown: Snapshot, statement: Statement) -> Fact | None:
    if not statement.replaces:
        return None
    replaced = snapshot.resolve(statement.replaces)
    if statement.predicate is None and shown.require_fact(replaced.id).withheld:
        # The new note would bear its names.
        raise Refused(Code.AWAITING_REVIEW, waits(replaced), replaced.id)
    return replaced


def _inherit_origin(caller: Caller, builder: WriteBuilder, basis: Sequence[str]) -> None:
    """A note is no better than the notes that it rests on."""
    notes = builder.snapshot.notes
    parents = filter(None, map(notes.own, basis))
    origins = filter(None, map(caller.log.links.origin_of, parents))
    builder.origin = worst((builder.origin, *origins))
    # An unknown parent is stored as evidence of forgery, which a personal id must never be.
    caller.refuse_if_personal(*(name for name in basis if not notes.fact(name)))


def _body(
    caller: Caller,
    builder: WriteBuilder,
    statement: Statement,
    vouched: Sequence[Evidence],
    internal: bool,
) -> tuple[Body, Sequence[Evidence]]:
    """The checked body, and those pieces of its evidence that cite files."""
    details, snapshot = statement.details, builder.snapshot
    if details.get("cite") and snapshot.head.personal:
        raise invalid("A personal fact holds in every project, so it cites no file of one.")
    cited = citations.cite(caller.root, details.get("cite"))
    given = details.get("evidence") or (_own_evidence(builder, caller.door.name),)
    evidence = (*given, *cited, *vouched)
    if not all(isinstance(item, Evidence) for item in evidence):
        raise invalid("`evidence` is a list of `dent8.Evidence`.")
    if NOT_A_SECRET in evidence:
        raise invalid("That piece of evidence is dent8's own. A signer gives `not_a_secret=True`.")
    if details.get("not_a_secret"):
        if not builder.authority.trusted:
            raise Refused.of(needs_signature("Overruling the check for secrets"))
        evidence += (NOT_A_SECRET,)
    provenance = caller.provenance(details.get("provenance"))
    body = Body(statement.value, evidence, details.get("reason"), provenance)
    check_body(body, limits.value_bytes(internal))
    if not (builder.authority.trusted or internal):
        check_not_echo(snapshot, statement.value.text)
    return body, cited


def _scope_asked_for(
    caller: Caller, builder: WriteBuilder, details: Details
) -> tuple[Named, list[str]]:
    """With a remark, if a note has to go without it."""
    named = named_scope(details, caller.root)
    if named.parts != EVERYWHERE and not has_scopes(builder):
        if builder.authority.trusted:
            raise needs_upgrade()
        return NOTHING, [NOT_KEPT]
    if catching_all(named.parts) and not builder.authority.trusted:
        raise Refused.of(needs_signature("A pattern that matches every call"))
    return named, []


def _meet_holder(
    caller: Caller,
    builder: WriteBuilder,
    shown: Snapshot,
    met: _Meeting,
    slot: tuple[str, str],
    cited: Sequence[Evidence],
    named: Named,
) -> None:
    """Fills in `met`. The same value replaces its holder if confirming it would lose something."""
    if cited and met.verb == "assert":
        old = _cites_otherwise(builder, met.same_valued, cited)
        if old:
            met.verb, met.replaced = "supersede", old
    holder = met.holder = _holder_met(builder.state, met.verb, slot, met.same_valued, met.replaced)
    met.scope = named.over(_inherited(builder, holder and shown.require_fact(holder.id)))
    if holder and met.verb == "assert" and holder in met.same_valued:
        knows_better = _knows_better(builder, holder, caller.log.links.origin_of(holder))
        if knows_better or _suggests_anew(builder, holder, met.scope):
            met.verb, met.replaced = "supersede", holder


def _assertion(
    builder: WriteBuilder,
    details: Details,
    slot: tuple[str, str],
    body: Body,
    term: ev.Term,
    basis: tuple[str, ...],
    met: _Meeting,
) -> ev.Asserted:
    confidence = details.get("confidence")
    if confidence is None:
        confidence = CONFIDENCE
    else:
        arguments.number(confidence, "confidence", 0, 1000)
    if not _sets_ttl(details):
        term = plan.with_default_ttl(builder.state, *slot, term)
    return ev.Asserted(
        *slot,
        builder.commit(body),
        confidence,
        tuple(item.kind for item in body.evidence),
        term,
        basis,
        plan.returning([*met.same_valued, *met.respelt]),
        as_written(met.scope),
    )


def _planned(
    builder: WriteBuilder, new: ev.Asserted, new_id: str, met: _Meeting, timed: bool
) -> list[ev.Event]:
    if builder.proposed or not _has_custody(builder, builder.state, new.basis):
        return [new]
    events = plan.plan_statement(
        builder.state,
        met.verb,
        new,
        new_id,
        builder.authority,
        builder.at,
        met.same_valued,
        met.replaced,
        timed,
        met.respelt,
    )
    if isinstance(events, Refusal):
        raise Refused.of(events)
    return events


def _scope_confirmed(
    builder: WriteBuilder, shown: Snapshot, holder: Fact, named: Named, remarks: list[str]
) -> Scope:
    """Only a signer changes a decision's scope by confirming it. Anyone else gets a remark."""
    if builder.in_trusted_chain:
        builder.events += rescoping(builder, holder, named)
        return named.over(holder.scope)
    scope = shown.require_fact(holder.id).scope
    if holder.trusted and named.over(scope) != scope:
        remarks.append("The decision keeps its scope. A person changes that: `dent8 scope`.")
    return scope


def _holder_met(
    layer: State,
    verb: plan.Verb,
    slot: tuple[str, str],
    same_valued: Sequence[Fact],
    replaced: Fact | None,
) -> Fact | None:
    """The fact that a statement restates, replaces or disputes."""
    if replaced:
        return layer.fact(replaced.id)
    holders = slots.holders(layer, *slot)
    for holder in holders:
        if holder in same_valued:
            return holder
    if verb == "assert" and layer.policy.rule(*slot).many_valued:
        return None
    return next(iter(holders), None)


def _inherited(builder: WriteBuilder, holder: Fact | None) -> Scope:
    """A weaker write waits for review, and takes the scope that the holder has by then."""
    if holder is None or holder.authority > builder.authority:
        return EVERYWHERE
    return holder.scope


def _suggests_anew(builder: WriteBuilder, holder: Fact, scope: Scope) -> bool:
    """A person may be looking at a note's scope, so another one makes another note.

    Other patterns for a decision make a proposal, if their writer cannot sign them in.
    """
    if holder.authority > builder.authority and scope.has_patterns:
        return scope != scope.with_patterns_of(holder.scope)
    return not holder.trusted and scope not in (holder.scope, EVERYWHERE)


def _knows_better(builder: WriteBuilder, note: Fact, origin: NoteOrigin | None) -> bool:
    """Learnt again from the repository, a text is a new note. A reinforcement would stay held."""
    if origin is None or builder.authority < note.authority:
        return False
    return worst((builder.origin, origin)) is not builder.origin


def _too_long(builder: WriteBuilder, new: ev.Asserted, new_id: str, value: Value) -> list[str]:
    if len(value.text) < _SURELY_SHORT:
        return []
    origin = Origin(builder.source, builder.authority, builder.at, None)
    if can_be_told_alone(new_fact(new, new_id, origin, 0), value):
        return []
    return [TOO_LONG]


def _with_same_value(
    snapshot: Snapshot, layer: State, slot: tuple[str, str], value: Value
) -> tuple[list[Fact], list[Fact]]:
    """The slot's facts with this very value, and those with its numbers in other digits."""
    alike = snapshot.with_same_value(layer, *slot, value)
    if value.kind == "text":
        return alike, []
    same, respelt = [], []
    for fact in alike:
        own = snapshot.value(fact)
        if own and own.exact == value.exact:
            same.append(fact)
        else:
            respelt.append(fact)
    return same, respelt


def _cites_otherwise(
    builder: WriteBuilder, same_valued: Sequence[Fact], cited: Sequence[Evidence]
) -> Fact | None:
    """An equal's same value under other citations. A reinforcement would leave those in force."""
    held = (
        f for f in same_valued if f.believed and not f.rival and f.authority == builder.authority
    )
    return next(
        (f for f in held if citations.cited(builder.snapshot.body(f).evidence) != list(cited)), None
    )


def _slot(
    builder: WriteBuilder, shown: Snapshot, statement: Statement, replaced: Fact | None
) -> tuple[str, str]:
    if statement.predicate is not None:
        slot = arguments.slot(statement.subject, statement.predicate)
        if replaced and (replaced.subject, replaced.predicate) != slot:
            name = short(replaced.id)
            if replaced.memo:
                raise invalid(f"{name} is a sentence. `remember` with `replaces` replaces it.")
            where = f"{replaced.subject} {replaced.predicate}"
            raise invalid(f"{name} is a fact of {where}. Give that subject and predicate.")
        return slot
    if replaced:
        return replaced.subject, replaced.predicate
    # The same text goes back to its slot, to meet its holder or its bar there.
    check_body(Body(statement.value))
    key = wording_key(statement.subject, MEMO_PREDICATES, statement.value)
    same = shown.indexed(key, statement.value)
    for fact in sorted(same, key=lambda fact: not fact.trusted):
        if shown.value(fact) == statement.value and _is_home(builder, fact):
            return fact.subject, fact.predicate
    return statement.subject, statement.opaque_name or _opaque_name()


def _opaque_name() -> str:
    return MEMO_PREDICATES + os.urandom(6).hex()


def _is_home(builder: WriteBuilder, fact: Fact) -> bool:
    """A signer may take over a note's name, but never so as to meet a trusted fact by it."""
    if fact.trusted or not builder.in_trusted_chain:
        return not fact.quarantined
    return next(builder.snapshot.trusted.live(fact.subject, fact.predicate), None) is None


def _parents(builder: WriteBuilder, statement: Statement) -> tuple[tuple[str, ...], list[Evidence]]:
    """Sets the write's path and cap, and tells parents from the notes that a signer vouches for."""
    if claimed := statement.details.get("write_path"):
        builder.path = re.sub(r"[^a-z0-9_.]", "_", str(claimed).strip().lower())[:64] or "_"
    elif statement.basis:
        builder.derive()
    if len(statement.basis) > limits.PARENTS_PER_FACT:
        raise invalid(f"A fact rests on {limits.PARENTS_PER_FACT:,} others at most.")
    view, named = AsOf(builder.snapshot), dict[str, Fact | None]()
    for item in statement.basis:
        named |= _basis(view, item, builder.in_trusted_chain)
    parents = [fact for fact in named.values() if fact]
    builder.authority = custody.capped(builder.authority, builder.path, parents)
    cited = [
        f.id for f in parents if builder.in_trusted_chain and not f.trusted and not f.set_aside
    ]
    vouched = [Evidence(ev.EvidenceKind.DERIVED_FROM, name) for name in cited]
    return tuple(name for name in named if name not in cited), vouched


def _basis(view: AsOf, item: Basis, in_trusted_chain: bool) -> dict[str, Fact | None]:
    if isinstance(item, str):
        try:
            fact = view.snapshot.resolve(item)
        except Refused as error:
            # A full id that the log never gave is a forged edge: evidence, so it is quarantined.
            # In personal memory it is a project's id, and is not kept.
            is_forged = error.code is Code.NOT_FOUND and re.fullmatch("[0-9a-f]{64}", item)
            if is_forged and not view.snapshot.head.personal:
                return {item: None}
            raise
        return {fact.id: fact}
    subject, predicate = arguments.slot(*item)
    # A signer means the trusted values, if there are any, and not the notes planted beside them.
    trusted = slots.holders(view.snapshot.trusted, subject, predicate) if in_trusted_chain else []
    if held := trusted or view.holders(subject, predicate):
        return {fact.id: fact for fact in held}
    last = view.target(subject, predicate)
    if last.quarantined:
        return {last.id: last}
    raise Refused(Code.NOT_FOUND, f"Nothing is believed of {subject} {predicate} to rest on.")


def _has_custody(builder: WriteBuilder, layer: State, basis: Sequence[str]) -> bool:
    """A write that is bound for quarantine is kept as the plain assertion that it is."""
    path = custody.true_path(builder.path, builder.paths)
    return not (
        custody.check_path(builder.path, path, builder.snapshot.head.roots)
        or custody.check_parents(layer, path, basis)
    )


def _own_evidence(builder: WriteBuilder, door: str) -> Evidence:
    kind = _EVIDENCE_BY_PATH.get(builder.path, ev.EvidenceKind.DIRECT_OBSERVATION)
    return Evidence(kind, f"{door}:{builder.source}")


_EVIDENCE_BY_PATH: dict[str, ev.EvidenceKind] = {
    WritePath.HUMAN_EDIT: ev.EvidenceKind.USER_STATEMENT,
    WritePath.TOOL_RESULT_VERIFIED: ev.EvidenceKind.TOOL_OUTPUT,
    WritePath.TOOL_RESULT: ev.EvidenceKind.TOOL_OUTPUT,
    WritePath.REFLECTION: ev.EvidenceKind.DERIVED_SUMMARY,
    WritePath.CACHE_PROMOTION: ev.EvidenceKind.DERIVED_SUMMARY,
}


def _sets_ttl(details: Details) -> bool:
    return details.get("ttl") is not None or details.get("expires_at") is not None


def _term(details: Details, now: int) -> ev.Term:
    ttl = details.get("ttl")
    return ev.Term(
        None if ttl is None or str(ttl).strip().lower() == "never" else parse_duration(ttl),
        arguments.moment(details.get("expires_at"), now),
        arguments.moment(details.get("observed_at"), now),
        arguments.moment(details.get("valid_from"), now),
        arguments.moment(details.get("valid_to"), now),
    )
