"""The inbox: what `dent8 review` offers, as pages. `verdicts.py` takes their forms.

Asking for the inbox begins a `Look`. A verdict leads back to that look: its items, in their order,
with the focus on the next of them. What has come since is only counted, until it is asked for. So
nothing can slip under a key that is about to be pressed.
"""

from collections.abc import Iterator
from contextlib import suppress

from starlette.responses import Response

from dent8.console.cards import card
from dent8.console.desk import Look
from dent8.console.tickets import redeemed
from dent8.console.visit import Visit
from dent8.core.errors import Refused
from dent8.core.state import Waiting
from dent8.memory.api import caller_of
from dent8.memory.news import unread_answers
from dent8.memory.post.items import TEAM, LetterItem
from dent8.memory.review.files import FILES, FileItem
from dent8.memory.review.inbox import Inbox, Item
from dent8.memory.shown import About
from dent8.render import history

PAGE = 20
KINDS = (FILES, TEAM, *Waiting)
CHANNEL = "console"  # on which the person is told of teammates' answers

AnyItem = Item | FileItem | LetterItem


def inbox(visit: Visit) -> Response:
    console, desk = visit.console, visit.console.desk
    look = desk.look(visit.asked("look"))
    kind, after = visit.choice("kind", KINDS), visit.asked("after")
    found = _listed(visit, kind, after)
    if look and (look.kind, look.after) == (kind, after):
        items = list(_still_waiting(visit, look, found))
    elif after and not (found.count or found.next):
        return visit.go(visit.url("", kind=kind), console.notice)
    else:
        items = _items(found)
        beyond = _total(found, kind) - _size(items)
        look = Look(kind, after, found.next, beyond, dict.fromkeys(item.id for item in items))
        desk.add(look)
    cards = [card(console, item) for item in items]
    changed = {one.id for one in cards if look.marks[one.id] not in (None, one.mark)}
    look.marks.update({one.id: one.mark for one in cards})
    focus = look.nearest(visit.asked("at") or "", {one.id for one in cards})
    sweep = console.sweep.run
    if sweep and not sweep.thread.is_alive():
        console.sweep.cancel()  # its outcome is told once
    caller = caller_of(console.unsigned())
    answers, told = unread_answers(caller, CHANNEL)
    return visit.page(
        "inbox.html",
        kinds=KINDS,
        look=look,
        cards=cards,
        changed=changed,
        focus=None if focus in changed else focus,
        arrived=_arrived(look, found, items),
        sent=[(card(console, one), history.briefly(one)) for one in found.sent],
        answers=[history.answered(one) for one in answers],
        answers_end=told.position,
        shares=caller.log.in_git,
        sweep=sweep,
    )


def arrivals(visit: Visit) -> Response:
    """For the page's script, which keeps the count of new items up to date."""
    look = visit.console.desk.look(visit.asked("look"))
    if look is None:
        return Response(status_code=404)
    found = _listed(visit, look.kind, look.after)
    arrived = _arrived(look, found, list(_still_waiting(visit, look, found)))
    return visit.part("arrivals.html", look=look, arrived=arrived)


def item(visit: Visit) -> Response:
    try:
        found = visit.console.unsigned().inbox_item(visit.path["id"])
    except Refused as error:
        typed = visit.console.desk.drafts.pop(visit.path["id"], None)
        if typed is None:
            raise
        return visit.page("refused.html", 409, error=error, typed=typed)
    if not isinstance(found, Item):
        return visit.go(visit.url(""))
    return visit.page("item.html", card=card(visit.console, found), foreseen=None)


def jot(visit: Visit) -> Response:
    """The page's script tells of each tick and of what is typed, as it happens."""
    desk = visit.console.desk
    desk.ticked.update(visit.form.getlist("tick"))
    desk.ticked.difference_update(visit.form.getlist("untick"))
    if "draft_of" in visit.form:
        visit.console.drafts[visit.form["draft_of"]] = visit.form
    if "draft" in visit.form:
        shown = redeemed(visit.form.get("of", ""))
        kept = desk.reasons if shown.about is About.LETTER else desk.drafts
        kept[shown.id] = visit.form["draft"]
    return Response(status_code=204)


def _listed(visit: Visit, kind: str | None, after: str | None) -> Inbox:
    console = visit.console
    found = console.unsigned().inbox(kind=kind, limit=PAGE, after=after, grouped=True)
    if kind in (None, FILES) and not after:
        console.changed_files = found.waiting.get(FILES, 0)
    console.ended_branches = found.waiting.get(Waiting.BRANCH, 0)
    return found


def _items(found: Inbox) -> list[AnyItem]:
    return [*found.files, *found.team, *found.items]


def _still_waiting(visit: Visit, look: Look, found: Inbox) -> Iterator[AnyItem]:
    listed = {one.id: one for one in _items(found)}
    for name in list(look.marks):
        if name in listed:
            yield listed[name]
        elif found.next and name not in look.decided:  # newer ones may have pushed it off the page
            with suppress(Refused):
                yield visit.console.unsigned().inbox_item(name)


def _arrived(look: Look, found: Inbox, shown: list[AnyItem]) -> int:
    """Where there are other pages, only the totals can tell what is new."""
    by_totals = max(_total(found, look.kind) - look.beyond - _size(shown), 0)
    if look.next:
        return by_totals
    unseen = sum(one.id not in look.marks for one in _items(found))
    return max(unseen, by_totals) if found.next else unseen


def _total(found: Inbox, kind: str | None) -> int:
    return found.waiting.get(kind, 0) if kind else sum(found.waiting.values())


def _size(items: list[AnyItem]) -> int:
    return len(items) + sum(len(one.duplicates) for one in items if isinstance(one, Item))
