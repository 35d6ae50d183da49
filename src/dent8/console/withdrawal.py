"""Withdrawing one fact: a page lists all that would go, stay or take its place, and then signs."""

from contextlib import suppress
from functools import partial

from starlette.responses import Response

from dent8.console import acting
from dent8.console.state import Notice
from dent8.console.visit import Visit
from dent8.core.errors import Refused, invalid
from dent8.memory import read, revise
from dent8.memory.api import caller_of
from dent8.memory.caller import Caller
from dent8.memory.rehearsal import HeldCaller, mark
from dent8.memory.results import Receipt, Summary
from dent8.memory.review import cascade

# `root_out` is a quarantine that also retracts the decisions which came from the fact.
WAYS = ("retract", "cascade", "quarantine", "root_out")


@acting.afresh
def withdraw(visit: Visit) -> Response:
    how = visit.choice("how", WAYS)
    if how is None:
        raise invalid("The link does not say how to withdraw the fact. Load its page again.")
    caller = caller_of(visit.memory)
    fact = read.explain(caller, visit.path["id"])
    drafts, page = visit.console.drafts, f"fact/{fact.fact_id}/withdraw"
    if "cancel" in visit.form:
        drafts.pop(page, None)
        return visit.go(visit.url(f"fact/{fact.fact_id}"))
    reason = visit.typed(page).get("reason", "").strip()
    decisions = cascade.decisions_made_from(caller, fact.fact_id)
    level = preview = held = notice = None
    try:
        reaching = [fact, *decisions] if how == "root_out" else [fact]
        level = acting.chosen_level(visit, visit.form.get("authority"), reaching)
        operation = partial(_withdraw, how, fact, reason or None, level)
        shown = [f"at:{level}", *(mark("standing", one) for one in decisions)]
        preview = acting.preview(visit, operation, shown)
        if preview.earlier is not None and f"at:{level}" not in preview.earlier:
            preview = preview._replace(earlier=None)
            notice = Notice(f"Not signed yet. This is what it does at {level}.")
        elif "sign" in visit.form:
            held = preview.held(visit)
            remarks = operation(held)
            drafts.pop(page, None)
            lines = [*_done(visit, fact, held), *remarks]
            standing = cascade.decisions_made_from(caller, fact.fact_id)
            lines += acting.listed("Came from it, and still in force", _unflagged(standing))
            return acting.told(visit, held, fact.fact_id, lines)
    except Refused as error:
        lines = _done(visit, fact, held) if held else []
        if error.proposal:
            drafts.pop(page, None)
            return acting.waiting(visit, f"fact/{fact.fact_id}", error, lines)
        notice = Notice("\n".join([*lines, error.message]), refused=True)
        if held:
            # One of several writes may have been made, or have fetched what stopped it.
            preview = None
            with suppress(Refused):
                preview = acting.preview(visit, operation, shown)
    reached = (*preview.outlook.ended, *preview.outlook.flagged) if preview else ()
    named = {one.fact_id for one in reached}
    return visit.page(
        "withdrawal.html",
        409 if notice and notice.refused else 200,
        how=how,
        fact=fact,
        preview=preview,
        standing=[one for one in decisions if one.fact_id not in named],
        reason=reason,
        levels=acting.levels(visit),
        level=level,
        notice=notice,
    )


def _withdraw(
    how: str, fact: Receipt, reason: str | None, level: str | None, caller: Caller
) -> tuple[str, ...]:
    """Returns the operation's remarks."""
    name = fact.fact_id
    if how == "retract":
        return revise.retract(caller, name, reason=reason, authority=level).remarks
    if how == "cascade":
        return cascade.retract_cascade(caller, name, reason=reason, authority=level).remarks
    if how == "quarantine":
        return cascade.quarantine(caller, name, reason=reason, authority=level).remarks
    return cascade.root_out(caller, name, reason=reason, authority=level)


def _done(visit: Visit, fact: Receipt, held: HeldCaller) -> list[str]:
    ended = sorted(held.done.ended, key=lambda one: one.fact_id != fact.fact_id)
    with caller_of(visit.memory).view() as view:
        now = {one.fact_id: view.snapshot.require_fact(one.fact_id) for one in ended}
    isolated = [one for one in ended if now[one.fact_id].quarantined]
    closed = [one for one in ended if not now[one.fact_id].quarantined]
    return [*acting.listed("Quarantined", isolated), *acting.listed("Retracted", closed)]


def _unflagged(decisions: tuple[Summary, ...]) -> list[Summary]:
    return [one for one in decisions if one.flag is None]
