"""Adding a decision, and changing one: a form, what it would do, and then the signature."""

from hashlib import sha256
from typing import NamedTuple, cast

from starlette.datastructures import QueryParams
from starlette.responses import Response

from dent8.console import acting
from dent8.console.state import Notice
from dent8.console.visit import Visit
from dent8.core.body import Body, Value, check_body
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Freshness
from dent8.memory import read, scoping, write
from dent8.memory.api import caller_of
from dent8.memory.caller import Caller
from dent8.memory.details import Details, ScopeDetails
from dent8.memory.rehearsal import mark
from dent8.memory.results import Receipt, Related, Summary, Written
from dent8.memory.search.related import beside_draft
from dent8.render.facts import not_among


class Draft(NamedTuple):
    """The form's fields, as they were typed. A ticked box is "on"."""

    text: str = ""
    always: str = ""
    paths: str = ""
    branches: str = ""
    deny: str = ""
    ask: str = ""
    when: str = ""
    every_call: str = ""
    ttl: str = ""
    authority: str = ""
    reason: str = ""
    not_a_secret: str = ""

    @classmethod
    def typed(cls, form: QueryParams) -> "Draft":
        # A browser sends every line end as CRLF.
        return cls(*(form.get(name, "").replace("\r\n", "\n").strip() for name in cls._fields))

    @classmethod
    def of(cls, fact: Receipt) -> "Draft":
        scope = fact.scope
        return cls(
            text=fact.stored.text if fact.stored else "",
            always="on" * scope.always,
            paths="\n".join(scope.paths),
            branches="\n".join(scope.branches),
            deny="\n".join(scope.deny),
            ask="\n".join(scope.ask),
            when="on" * bool(scope.when),
            every_call="on" * bool(scoping.catching_all(scope)),
        )

    @property
    def mark(self) -> str:
        return "draft:" + sha256(ascii(self).encode()).hexdigest()

    @property
    def scope(self) -> ScopeDetails:
        """It names every part, so that a field which was emptied inherits nothing."""
        return ScopeDetails(
            everywhere=True,
            always=bool(self.always),
            path=_lines(self.paths),
            branch=_lines(self.branches),
            no_patterns=True,
            deny=_lines(self.deny),
            ask=_lines(self.ask),
            when="outside" if self.when else None,
            every_call=bool(self.every_call),
        )


class _Look(NamedTuple):
    """What the page shows before the signature."""

    preview: acting.Preview
    related: tuple[Related, ...]
    similar: list[Summary]
    remarks: list[str]


def form(visit: Visit) -> Response:
    old = _to_change(visit)
    kept = visit.console.drafts.get(_page(old))
    if kept is None:
        return _form(visit, old, _untouched(old))
    notice = Notice("This is your draft. It is not signed.")
    return _form(visit, old, Draft.typed(kept), notice=notice)


@acting.afresh
def submit(visit: Visit) -> Response:
    old, draft, look = _to_change(visit), Draft.typed(visit.form), None
    drafts = visit.console.drafts
    # A button can carry the draft over from the page where it was typed.
    drafts.pop(visit.form.get("draft_of", ""), None)
    drafts.pop(_page(old), None)
    if "cancel" in visit.form:
        return visit.go(visit.url(f"fact/{old.fact_id}" if old else "memory"))
    if draft._replace(authority="") != _untouched(old):
        drafts[_page(old)] = visit.form
    try:
        level = acting.chosen_level(visit, draft.authority, [old] if old else [])
        draft = draft._replace(authority=level or "")
        look = _look(visit, old, draft)
        if "sign" not in visit.form:
            return _form(visit, old, draft, look)
        if draft.mark not in (look.preview.earlier or ()):
            edited = look._replace(preview=look.preview._replace(earlier=None))
            notice = Notice("Not signed yet, since you have edited it. This is what it does now.")
            return _form(visit, old, draft, edited, notice)
        return _sign(visit, old, draft, look.preview)
    except Refused as error:
        if error.proposal:
            drafts.pop(_page(old), None)
            return acting.waiting(visit, f"fact/{old.fact_id}" if old else "memory", error)
        notice = Notice(error.message, refused=True)
        return _form(visit, old, draft, look, notice, error)


def _to_change(visit: Visit) -> Receipt | None:
    if "id" not in visit.path:
        return None
    old = read.explain(caller_of(visit.memory), visit.path["id"])
    if old.erased:
        visit.console.drafts.pop(_page(old), None)
    return old


def _untouched(old: Receipt | None) -> Draft:
    return Draft.of(old) if old else Draft()


def _page(old: Receipt | None) -> str:
    return f"fact/{old.fact_id}/change" if old else "add"


def _look(visit: Visit, old: Receipt | None, draft: Draft) -> _Look:
    if not draft.text:
        raise invalid("The decision is empty. Write what agents should be told.")
    caller, value = caller_of(visit.memory), _value(old, draft)
    related, similar = beside_draft(caller, value, old.fact_id if old else None)
    shown = [draft.mark, *(mark("related", one.fact) for one in related)]
    preview = acting.preview(visit, lambda signing: _write(signing, old, draft), shown)
    if not (preview.outlook.made or preview.outlook.amended or preview.outlook.waits):
        raise invalid("Nothing is changed yet. Edit a field first.")
    remarks = list(scoping.unmatched(caller, scoping.named_scope(draft.scope, caller.root).parts))
    return _Look(preview, related, not_among(similar, related), remarks)


def _sign(visit: Visit, old: Receipt | None, draft: Draft, preview: acting.Preview) -> Response:
    held = preview.held(visit)
    result = _write(held, old, draft)
    visit.console.drafts.pop(_page(old), None)
    done = held.done
    if isinstance(result, Written) and result.status == "quarantined":
        notice = Notice("It went to quarantine, and no agent is told of it.", refused=True)
        return visit.go(visit.url(f"fact/{result.fact_id}"), notice)
    texts = [fact.stored for fact in done.made]
    replaced = [fact for fact in done.ended if fact.stored not in texts]
    keeps_text = len(replaced) < len(done.ended)
    lines = [
        *acting.listed("Signed with its new terms" if keeps_text else "Signed", done.made),
        *acting.listed("Signed again" if old is None else "Changed", done.amended),
        *acting.listed("It replaces", replaced),
        *result.remarks,
    ]
    if isinstance(result, Written):
        lines += (f"The scanner warns: {warning}" for warning in result.warnings)
        return acting.told(visit, held, result.fact_id, lines)
    return acting.told(visit, held, result.facts[0].fact_id, lines)


def _write(caller: Caller, old: Receipt | None, draft: Draft) -> Written | scoping.Rescoped:
    details = cast(Details, draft.scope) | Details(
        authority=draft.authority or None,
        reason=draft.reason or None,
        ttl=draft.ttl or None,
        not_a_secret=bool(draft.not_a_secret),
    )
    if old is None:
        return write.remember(caller, draft.text, **details)
    if old.label != "trusted":
        raise Refused(Code.WRITE_CONFLICT, "Not signed: that is no decision in force.")
    value = _value(old, draft)
    says_the_same = value == old.stored and draft.authority == old.authority
    if says_the_same and not (draft.ttl or draft.reason):
        # It keeps its id, and so all that rests on it.
        return scoping.scope(caller, old.fact_id, authority=draft.authority, **draft.scope)
    if old.not_yet_valid:
        details["valid_from"] = old.valid_from
    if not draft.ttl and old.freshness is not Freshness.STALE:
        details["expires_at"] = old.expires_at
    return write.supersede(
        caller, old.subject, old.predicate, value, replaces=old.fact_id, **details
    )


def _value(old: Receipt | None, draft: Draft) -> Value:
    if old is None or old.stored is None:
        return Value("text", draft.text)
    if old.stored.text.replace("\r\n", "\n").strip() == draft.text:
        return old.stored  # the form has only tidied it
    value = Value(old.stored.kind, draft.text)
    check_body(Body(value))  # before anything parses its JSON
    return value


def _lines(typed: str) -> list[str]:
    return [line.strip() for line in typed.split("\n") if line.strip()]


def _form(
    visit: Visit,
    old: Receipt | None,
    draft: Draft,
    look: _Look | None = None,
    notice: Notice | None = None,
    refusal: Refused | None = None,
) -> Response:
    successor = None
    if old and old.superseded_by:
        successor = read.explain(caller_of(visit.memory), old.superseded_by)
    return visit.page(
        "writing.html",
        409 if refusal else 200,
        here=_page(old),
        old=old,
        successor=successor,
        draft=draft,
        look=look,
        levels=acting.levels(visit),
        level=draft.authority or acting.usual_level(visit, [old] if old else []),
        may_be_secret=draft.not_a_secret or (refusal and "--not-a-secret" in refusal.message),
        notice=notice,
    )
