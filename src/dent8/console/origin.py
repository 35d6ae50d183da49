"""One session or host: all that came from it, and the way to withdraw that.

The page is a dry run of the withdrawal. Its form carries the ids that it listed, what it said of
the brief, and the marks of a rehearsal. The first two are checked before anything is signed. The
marks are checked within each write, so that nothing can slip in after that.
"""

from functools import partial
from urllib.parse import urlencode

from starlette.responses import Response

from dent8.console import acting
from dent8.console.state import Notice
from dent8.console.visit import Visit
from dent8.core.authority import Authority
from dent8.core.errors import Code, Refused, invalid
from dent8.memory import origins
from dent8.memory.api import caller_of
from dent8.memory.rehearsal import HeldCaller, Outlook, mark, rehearse
from dent8.memory.review.withdrawing import Withdrawn, quarantine_from
from dent8.memory.tracing import Whence
from dent8.render.facts import counted, named

_RECENT = 25
_PAST = 100
_NAMED = 5
_SHOWN = ("previewed", "foreseen", "marks")


def origin(visit: Visit) -> Response:
    return _page(visit)


@acting.afresh
def withdraw_all(visit: Visit) -> Response:
    form, where = visit.form, _where(visit)
    try:
        if form.get("take") not in ("all", "notes"):
            raise invalid("The form does not say what to withdraw. Load the page again.")
        done = quarantine_from(
            HeldCaller(
                caller_of(visit.console.signed()), form.get("marks", "").split(), visit.looked_at
            ),
            session=where["session"],
            host=where["host"],
            retract=form["take"] == "all",
            previewed=form.get("previewed", "").split(),
            foreseen=form.get("foreseen", "").split(),
            reason=form.get("reason", "").strip() or None,
            authority=form.get("authority") or None,
        )
    except Refused as error:
        return _page(visit, 409, notice=Notice(error.message, refused=True))
    visit.console.drafts.pop(_draft_of(visit), None)
    return visit.go(visit.url("from", **where), Notice(_outcome(done)))


def _where(visit: Visit) -> dict[str, str | None]:
    return {name: visit.asked(name) for name in ("session", "host")}


def _draft_of(visit: Visit) -> str:
    return f"from?{urlencode(_where(visit))}"


def _page(visit: Visit, status: int = 200, **context: object) -> Response:
    where, caller = _where(visit), caller_of(visit.memory)
    session, host = where["session"], where["host"]
    if not (session or host):
        return _lookup(visit, status, None, **context)
    try:
        listed = visit.memory.quarantine_from(session=session, host=host, dry_run=True)
    except Refused as error:
        if error.code is Code.NOT_FOUND:
            return _lookup(visit, 404, error, **context)
        if error.code is Code.INVALID_ARGUMENT:
            return _lookup(visit, 400, error, **context)
        raise
    authority, obstacle, outlook = _authority_for(visit, listed), None, Outlook()
    withdraw = partial(
        quarantine_from, session=session, host=host, retract=True, authority=authority
    )
    try:
        signer = caller_of(visit.console.signed())
        # A key that cannot retract the decisions can still take the notes, so those come first.
        outlook = rehearse(signer, partial(withdraw, retract=False))
        listed = withdraw(signer, retract=False, dry_run=True)
        outlook = rehearse(signer, withdraw)
        listed = withdraw(signer, dry_run=True)
    except Refused as error:
        obstacle = error.message
        if error.code is Code.INSUFFICIENT_AUTHORITY:
            obstacle = "A decision above is signed at a higher level than your key can retract."
    whence = Whence.typed(session, None, host)
    seen_before = None
    if "previewed" in visit.form:
        seen_before = {name for field in _SHOWN for name in visit.form.get(field, "").split()}
    return visit.page(
        "origin.html",
        status,
        where=where,
        whence=whence,
        draft_of=_draft_of(visit),
        reason=visit.typed(_draft_of(visit)).get("reason", ""),
        listed=listed,
        authority=authority,
        obstacle=obstacle,
        outlook=outlook,
        flagged={mark("flagged", fact): fact for fact in outlook.flagged},
        past=origins.out_of_use(caller, whence, _PAST),
        seen_before=seen_before,
        **context,
    )


def _lookup(visit: Visit, status: int, error: Refused | None, **context: object) -> Response:
    known = origins.known(caller_of(visit.memory), _RECENT)
    return visit.page("origins.html", status, known=known, error=error, **context)


def _authority_for(visit: Visit, listed: Withdrawn) -> Authority | None:
    """A key signs at `high` by default, which cannot retract a canonical decision."""
    holder = visit.console.key.holder
    is_needed = any(fact.authority is Authority.CANONICAL for fact in listed.decisions)
    if is_needed and holder and holder.max_authority is Authority.CANONICAL:
        return Authority.CANONICAL
    return None


def _outcome(done: Withdrawn) -> str:
    lines = []
    if done.notes:
        lines.append(f"Took {counted(len(done.notes), 'note')} out of use.")
    decisions = counted(len(done.decisions), "decision")
    if done.decisions and done.retracted:
        lines.append(f"Retracted {decisions}.")
    elif done.decisions:
        lines.append(f"Still in force from there: {decisions}.")
    lines += (f"Now in the brief: {named(fact)}." for fact in done.entering[:_NAMED])
    if done.entering[_NAMED:]:
        lines.append(f"And {counted(len(done.entering) - _NAMED, 'more decision')}.")
    return "\n".join(lines) or "Nothing from there was still in use."
