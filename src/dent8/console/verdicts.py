"""The inbox's forms. Each is held to what its page showed, and leads back to that page.

A card's button acts at once, since the card has said what it does. A verdict on ticked items, at
`canonical` or in place of a related decision is first laid out on a page of its own. So is one
that would now do more than its card said.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from starlette.responses import Response

from dent8.console.browsing import waiting_from
from dent8.console.cards import card
from dent8.console.foresight import Foreseen, Untold, foresee, held_to
from dent8.console.inbox import CHANNEL
from dent8.console.state import Notice, Undo
from dent8.console.tickets import mark_of, redeemed
from dent8.console.visit import Visit
from dent8.core.authority import Authority
from dent8.core.body import Value
from dent8.core.errors import Code, Refused, invalid
from dent8.core.state import Waiting
from dent8.log.beside_pin import Told, ToldFile
from dent8.log.walk import Progress
from dent8.memory.api import Memory, caller_of
from dent8.memory.post.items import LetterItem
from dent8.memory.review import undo as undoing
from dent8.memory.review.decide import Judged
from dent8.memory.review.inbox import Item
from dent8.memory.shown import About, Shown
from dent8.render import held, review

_UNTOLD = "Nothing is signed yet, since it would now do more than was said. Read it again."


class Verdict(NamedTuple):
    verb: str
    shown: list[Shown]
    authority: Authority | None = None
    replaces: str | None = None
    reason: str | None = None
    edit: Value | None = None

    def given_by(self, memory: Memory) -> Judged:
        if self.verb == "reject":
            return memory.reject(self.shown, authority=self.authority, reason=self.reason)
        return memory.approve(
            self.shown,
            self.edit,
            authority=self.authority,
            replaces=self.replaces,
            reason=self.reason,
        )


def decide(visit: Visit) -> Response:
    """A card's button carries its own ticket. The buttons below the list take the ticked ones."""
    form = visit.form
    verb = "approve" if "approve" in form else "reject"
    if verb not in form:
        raise invalid("The form neither approves nor rejects. Load the page again.")
    _keep_what_was_entered(visit)
    try:
        shown = [redeemed(one) for one in ([form[verb]] if form[verb] else form.getlist("ticked"))]
        if not shown:
            raise invalid("Nothing is selected. Tick some items first.")
        verdict = Verdict(verb, shown, _authority(visit), visit.asked("replaces"))
        if visit.asked("first") == "show":
            return _lay_out(visit, verdict)
        if shown[0].about is About.LETTER:
            verdict = _to_a_teammate(visit, verdict)
        try:
            return _back(visit, _give(visit, verdict))
        except Untold:
            return _lay_out(visit, verdict, Notice(_UNTOLD, refused=True))
    except Refused as error:
        return _back(visit, _refusal(error))


def leave(visit: Visit) -> Response:
    return _on_one(visit, "leave", lambda shown: review.judged(visit.memory.leave(shown)))


def keep(visit: Visit) -> Response:
    return _on_one(visit, "keep", lambda shown: held.kept(visit.console.signed().keep(shown)))


def undo(visit: Visit) -> Response:
    """It names the verdict's items, so it cannot take back one that was given since."""
    items, look = visit.form.getlist("item"), visit.console.desk.look(visit.asked("look"))
    said: list[str] = []
    try:
        undone = undoing.undo(caller_of(held_to(visit.console.signed(), None, said)), items)
    except Refused as error:
        again = _undo_of(visit, items) if error.code is Code.UNAUTHENTICATED_WRITE else None
        return _back(visit, _refusal(error)._replace(undo=again))
    if look:
        look.decided.difference_update(items)
        # What stands again has a new id, which is no change that the person must be warned of.
        look.marks.update({name: None for name in items if name in look.marks})
    return _back(visit, Notice("\n".join([review.undone(undone), *said])))


def approve_edit(visit: Visit) -> Response:
    shown = redeemed(visit.form.get("approve", ""))
    if shown.about is not About.RECORD:
        raise invalid("An instruction file takes no edit here. Edit the file, then approve that.")
    # A browser sends every line end as CRLF.
    text = visit.form.get("value", "").replace("\r\n", "\n").strip()
    visit.console.desk.drafts[shown.id] = text
    authority = Authority.CANONICAL if "canonical" in visit.form else None
    try:
        edit = Value(shown.value.kind if shown.value else "text", text)
        return _back(visit, _give(visit, Verdict("approve", [shown], authority, edit=edit)))
    except Untold as untold:
        return _edit_again(visit, shown, text, invalid(_UNTOLD), Foreseen(tuple(untold.lines)))
    except Refused as error:
        return _edit_again(visit, shown, text, error)


def discard_edit(visit: Visit) -> Response:
    visit.console.desk.drafts.pop(redeemed(visit.form.get("discard", "")).id, None)
    return _back(visit, None)


def sweep(visit: Visit) -> Response:
    """Rejects unread all that one writer had left of one kind: the answer to a flood."""
    console, kind = visit.console, visit.choice("sweep", tuple(Waiting))
    source, stop = visit.asked("source"), visit.number("stop")
    if not (kind and source and stop):
        raise invalid("The form does not name a writer's items. Load the page again.")
    _keep_what_was_entered(visit)
    try:
        console.signed()
    except Refused as error:
        return _back(visit, _refusal(error))

    def work(progress: Progress) -> int:
        rejected = 0
        for ids in waiting_from(caller_of(console.memory), kind, source, stop):
            progress(rejected, 0)
            rejected += console.signed().reject(ids).count if ids else 0
        return rejected

    console.sweep.start(work)
    notice = Notice(f"Rejecting each {kind} item from {source}.")
    return visit.go(visit.url("", kind=visit.asked("kind")), notice)


def fetch(visit: Visit) -> Response:
    try:
        caller_of(visit.memory).log.exchange_letters(chain_too=True)
    except Refused as error:
        return visit.go(visit.url(""), _refusal(error))
    return visit.go(visit.url(""), Notice("Up to date with what the team has sent."))


def answers_read(visit: Visit) -> Response:
    ToldFile(visit.memory.project_id, CHANNEL).write(Told(0, visit.number("end") or 0))
    return _back(visit, None)


def _give(visit: Visit, verdict: Verdict) -> Notice:
    """The answer, and what it did to the brief."""
    told: list[str] | None = (visit.asked("told") or "").split(".")
    if any(one.about in (About.EDIT, About.CHANGED_FILE) for one in verdict.shown):
        told = None  # a file's card says what follows from it, and it cannot stop halfway
    said: list[str] = []
    judged = verdict.given_by(held_to(visit.console.signed(), told, said))
    return _settled(visit, verdict.shown, "\n".join([review.judged(judged), *said]))


def _on_one(visit: Visit, field: str, act: Callable[[Shown], str]) -> Response:
    _keep_what_was_entered(visit)
    try:
        shown = redeemed(visit.form.get(field, ""))
        return _back(visit, _settled(visit, [shown], act(shown)))
    except Refused as error:
        return _back(visit, _refusal(error))


def _settled(visit: Visit, shown: Sequence[Shown], answer: str) -> Notice:
    desk, items = visit.console.desk, [one.id for one in shown]
    look = desk.look(visit.asked("look"))
    for name in items:
        desk.drafts.pop(name, None)
        desk.reasons.pop(name, None)
        if look:
            look.decided.add(name)
            desk.ticked.discard(look.marks.get(name) or "")
    can_undo = undoing.can_undo(caller_of(visit.memory), items)
    return Notice(answer, undo=_undo_of(visit, items) if can_undo else None)


def _undo_of(visit: Visit, items: Sequence[str]) -> Undo:
    return Undo(visit.url("undo", **_place(visit)), tuple(("item", name) for name in items))


def _lay_out(visit: Visit, verdict: Verdict, notice: Notice | None = None) -> Response:
    """Lists all that a verdict covers. What is no longer as it was shown is left out."""
    console, memory = visit.console, visit.console.unsigned()
    cards, left_out = [], []
    for shown in verdict.shown:
        try:
            one = card(console, memory.inbox_item(shown.id))
            if one.shown != shown:
                raise Refused(Code.WRITE_CONFLICT, f"{one.title} has changed. {one.choices}")
            cards.append(one)
        except Refused as error:
            left_out.append(_refusal(error).text)
    if not cards:
        return _back(visit, Notice("\n".join(left_out), refused=True))
    records = [one.shown for one in cards if one.shown.about is About.RECORD]
    foreseen = Foreseen()
    if records:
        foreseen = foresee(memory, verdict._replace(shown=records).given_by)
    elif verdict.verb == "approve":
        foreseen = cards[0].approving
    return visit.page(
        "verdict.html",
        verdict=verdict,
        cards=cards,
        left_out=left_out,
        foreseen=foreseen,
        replaced=memory.explain(verdict.replaces) if verdict.replaces else None,
        notice=notice,
    )


def _to_a_teammate(visit: Visit, verdict: Verdict) -> Verdict:
    name = verdict.shown[0].id
    letter = visit.console.unsigned().inbox_item(name)
    is_newcomer = isinstance(letter, LetterItem) and letter.fingerprint
    if verdict.verb == "approve" and is_newcomer and name not in visit.form.getlist("compared"):
        raise invalid("Nothing was signed. Ask them for their fingerprint, and tick the box.")
    return verdict._replace(reason=visit.console.desk.reasons.get(name, "").strip() or None)


def _keep_what_was_entered(visit: Visit) -> None:
    """The whole list is one form, so each of its buttons sends all the ticks and reasons."""
    desk, form = visit.console.desk, visit.form
    desk.ticked.difference_update(form.getlist("tickable"))
    desk.ticked.update(map(mark_of, form.getlist("ticked")))
    for field, typed in form.items():
        if field.startswith("reason-"):
            desk.reasons[field.removeprefix("reason-")] = typed


def _authority(visit: Visit) -> Authority | None:
    return visit.choice("authority", (Authority.CANONICAL,))


def _edit_again(
    visit: Visit, shown: Shown, text: str, error: Refused, foreseen: Foreseen | None = None
) -> Response:
    """What the person typed is not lost, even if the item has gone."""
    try:
        again = visit.console.unsigned().inbox_item(shown.id)
    except Refused:
        again = None
    if not isinstance(again, Item):
        visit.console.desk.drafts.pop(shown.id, None)
        return visit.page("refused.html", 409, error=error, typed=text)
    page = partial(visit.page, "item.html", 409, notice=_refusal(error))
    return page(card=card(visit.console, again), foreseen=foreseen)


def _refusal(error: Refused) -> Notice:
    return Notice(error.message.replace(" in `dent8 review`", ""), refused=True)


def _place(visit: Visit) -> dict[str, str | None]:
    return {name: visit.asked(name) for name in ("kind", "after", "look", "at")}


def _back(visit: Visit, notice: Notice | None) -> Response:
    return visit.go(visit.url("", **_place(visit)), notice)
