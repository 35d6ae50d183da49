"""The inbox: what `dent8 review` offers, as pages."""

from collections.abc import Callable

from starlette.responses import Response

from dent8.console.browsing import waiting_from
from dent8.console.cards import card, redeemed, ticket
from dent8.console.state import Notice
from dent8.console.visit import Visit
from dent8.core.body import Value
from dent8.core.errors import Refused, invalid
from dent8.core.state import Waiting
from dent8.log.walk import Progress
from dent8.memory.api import Memory, caller_of
from dent8.memory.results import Effects
from dent8.memory.review.decide import Judged
from dent8.memory.review.files import FILES
from dent8.memory.review.inbox import Item
from dent8.memory.shown import About, Shown
from dent8.render import held, review, review_files
from dent8.render.effects import effects

PAGE = 20
KINDS = (FILES, *Waiting)


def inbox(visit: Visit) -> Response:
    kind, after = visit.choice("kind", KINDS), visit.asked("after")
    found = visit.memory.inbox(kind=kind, limit=PAGE, after=after, grouped=True)
    if kind in (None, FILES) and not after:
        visit.console.changed_files = found.waiting.get(FILES, 0)
    visit.console.ended_branches = found.waiting.get(Waiting.BRANCH, 0)
    if after and not (found.count or found.next):
        return visit.go(visit.url("", kind=kind), visit.console.notice)
    sweep = visit.console.sweep.run
    if sweep and not sweep.thread.is_alive():
        visit.console.sweep.cancel()  # its outcome is told once
    return visit.page(
        "inbox.html",
        kinds=KINDS,
        kind=kind,
        after=after,
        files=[(item, ticket(item.shown), review_files.effects(item)) for item in found.files],
        cards=[card(item) for item in found.items],
        next=found.next,
        sweep=sweep,
    )


def item(visit: Visit) -> Response:
    found = visit.memory.inbox_item(visit.path["id"])
    if not isinstance(found, Item):
        return visit.go(visit.url(""))
    return visit.page("item.html", card=card(found))


def decide(visit: Visit) -> Response:
    """A card's button carries its own ticket. The buttons above the list take the ticked ones."""
    verb = "approve" if "approve" in visit.form else "reject"
    if verb not in visit.form:
        raise invalid("The form neither approves nor rejects. Load the page again.")
    named = [visit.form[verb]] if visit.form[verb] else visit.form.getlist("ticked")
    try:
        if not named:
            raise invalid("Nothing is selected. Tick some items first.")
        shown = [redeemed(given) for given in named]
        if verb == "approve":
            notice = _decided(visit, lambda memory: memory.approve(shown))
        else:
            notice = _decided(visit, lambda memory: memory.reject(shown))
    except Refused as error:
        notice = Notice(error.message, refused=True)
    return visit.go(_back(visit), notice)


def leave(visit: Visit) -> Response:
    try:
        notice = Notice(review.judged(visit.memory.leave(redeemed(visit.form.get("leave", "")))))
    except Refused as error:
        notice = Notice(error.message, refused=True)
    return visit.go(_back(visit), notice)


def keep(visit: Visit) -> Response:
    try:
        shown = redeemed(visit.form.get("keep", ""))
        notice = Notice(held.kept(visit.console.signed().keep(shown)))
    except Refused as error:
        notice = Notice(error.message, refused=True)
    return visit.go(_back(visit), notice)


def approve_edit(visit: Visit) -> Response:
    shown = redeemed(visit.form.get("approve", ""))
    if shown.about is not About.RECORD:
        raise invalid("An instruction file takes no edit here. Edit the file, then approve that.")
    # A browser sends every line end as CRLF.
    text = visit.form.get("value", "").replace("\r\n", "\n").strip()
    try:
        edit = Value(shown.value.kind if shown.value else "text", text)
        notice = _decided(visit, lambda memory: memory.approve([shown], edit))
    except Refused as error:
        return _edit_again(visit, shown, text, error)
    return visit.go(_back(visit), notice)


def sweep(visit: Visit) -> Response:
    """Rejects unread all that one writer had left of one kind: the answer to a flood."""
    console, kind = visit.console, visit.choice("sweep", tuple(Waiting))
    source, stop = visit.asked("source"), visit.number("stop")
    if not (kind and source and stop):
        raise invalid("The form does not name a writer's items. Load the page again.")
    console.signed()

    def work(progress: Progress) -> int:
        rejected = 0
        for ids in waiting_from(caller_of(console.memory), kind, source, stop):
            progress(rejected, 0)
            rejected += console.signed().reject(ids).count if ids else 0
        return rejected

    console.sweep.start(work)
    return visit.go(visit.url("", kind=visit.asked("kind")))


def _decided(visit: Visit, decide: Callable[[Memory], Judged]) -> Notice:
    """The answer, and what it did to the brief."""
    foreseen: list[Effects] = []
    done = decide(visit.console.signed().announcing(foreseen.append))
    # A write that lost a race was foreseen more than once.
    told = dict.fromkeys(line for one in foreseen for line in effects(one))
    return Notice("\n".join([review.judged(done), *told]))


def _edit_again(visit: Visit, shown: Shown, text: str, error: Refused) -> Response:
    """What the person typed is not lost, even if the item has gone."""
    try:
        again = visit.memory.inbox_item(shown.id)
    except Refused:
        again = None
    if not isinstance(again, Item):
        return visit.page("refused.html", 409, error=error, typed=text)
    notice = Notice(error.message, refused=True)
    return visit.page("item.html", 409, card=card(again, text), notice=notice)


def _back(visit: Visit) -> str:
    return visit.url("", **{name: visit.asked(name) for name in ("kind", "after", "at")})
