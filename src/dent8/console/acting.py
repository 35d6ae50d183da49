"""The two steps of an action on a decision: its page shows what it would do, and then signs that.

The page carries the marks of all that it showed (`memory/rehearsal.py`). If by the time of signing
the action would reach anything else, the page comes back, and points to what is new.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import wraps
from hashlib import sha256
from typing import NamedTuple

from starlette.responses import Response

from dent8.console.state import Notice, Undo
from dent8.console.visit import Visit
from dent8.core.authority import Authority, default_authority
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact_text import clipped
from dent8.memory.api import caller_of
from dent8.memory.caller import Caller
from dent8.memory.rehearsal import HeldCaller, Outlook, Overtaken, mark, not_as_shown, rehearse
from dent8.memory.results import Summary
from dent8.memory.review.undo import undo
from dent8.render.facts import statement

Operation = Callable[[Caller], object]
_LOOKS = 5  # at a memory that keeps moving
_NAMED = 3  # facts in one line of a notice
_CHARACTERS = 80  # of each


class Preview(NamedTuple):
    outlook: Outlook
    marks: set[str]
    earlier: set[str] | None  # the marks of the page that the person has tried to sign

    @property
    def seen(self) -> str:
        return " ".join(sorted(self.marks))

    def is_new(self, fate: str, fact: Summary) -> bool:
        return self.earlier is not None and mark(fate, fact) not in self.earlier

    def held(self, visit: Visit) -> HeldCaller:
        """Refuses unless the page that was signed had shown all of this."""
        if self.earlier is None or not self.marks <= self.earlier:
            raise not_as_shown()
        return HeldCaller(caller_of(visit.console.signed()), self.earlier, visit.looked_at)


def afresh(page: Callable[[Visit], Response]) -> Callable[[Visit], Response]:
    """A write fetches the team's branch. If that brings news, the form is judged again on them."""

    @wraps(page)
    def answer(visit: Visit) -> Response:
        for _ in range(_LOOKS):
            with caller_of(visit.memory).view() as view:
                visit.looked_at = view.snapshot.head.seq
            with suppress(Overtaken):
                return page(visit)
        raise not_as_shown()

    return answer


def preview(visit: Visit, operation: Operation, also_shown: Iterable[str]) -> Preview:
    outlook = rehearse(caller_of(visit.console.signed()), operation)
    earlier = set(visit.form.get("seen", "").split()) if "sign" in visit.form else None
    return Preview(outlook, outlook.marks | set(also_shown), earlier)


def levels(visit: Visit) -> list[Authority]:
    """Those at which the console's key may sign a decision."""
    holder = visit.console.key.holder
    ceiling = holder.max_authority if holder else Authority.LOW
    return [level for level in Authority if level.trusted and level <= ceiling]


def usual_level(visit: Visit, reaching: Iterable[Summary] = ()) -> Authority | None:
    """The key's usual one, or as much more as it has and these facts take."""
    holder = visit.console.key.holder
    if holder is None:
        return None
    wanted = [default_authority(holder.max_authority), *(fact.authority for fact in reaching)]
    return min(max(wanted), holder.max_authority)


def told(visit: Visit, held: HeldCaller, fact_id: str, lines: Sequence[str]) -> Response:
    """Goes to a fact's page, with what was done and the way to take it back."""
    done = held.done
    consequences = (
        *listed("Agents are now told the fact that disputed it", done.effects.promoted),
        *listed("No longer fits the brief", done.effects.pushed_out),
        *listed("Flagged for review", done.flagged),
    )
    back = _undo_button(visit, fact_id) if held.offer_undo(fact_id) else None
    notice = Notice("\n".join([*lines, *consequences]), undo=back)
    return visit.go(visit.url(f"fact/{fact_id}"), notice)


def waiting(visit: Visit, page: str, error: Refused, lines: Sequence[str] = ()) -> Response:
    """A request or a proposal is no failure: it was signed, and is kept for others."""
    said = ["Signed, and waiting for approval.", error.message.replace("`", "")]
    return visit.go(visit.url(page), Notice("\n".join([*lines, *said])))


def take_back(visit: Visit) -> Response:
    name = visit.path["id"]
    try:
        if visit.form.get("verdict") != _last_verdict(visit):
            raise Refused(Code.WRITE_CONFLICT, "Not undone: something else has been decided since.")
        undone = undo(caller_of(visit.console.signed()), [name])
    except Refused as error:
        # Once the key is unlocked, the same button will do.
        again = _undo_button(visit, name) if error.code is Code.UNAUTHENTICATED_WRITE else None
        return visit.go(visit.url(f"fact/{name}"), Notice(error.message, refused=True, undo=again))
    back = (*undone.signed_again, *undone.restored)
    lines = ["Undone.", *listed("Stands again", back), *listed("Withdrawn", undone.withdrawn)]
    page = f"fact/{back[0].fact_id}" if back else "memory"
    return visit.go(visit.url(page), Notice("\n".join(lines)))


def listed(lead: str, facts: Sequence[Summary]) -> list[str]:
    """A line of a notice, or none for no facts."""
    if not facts:
        return []
    texts = ", ".join(map(_text, facts[:_NAMED]))
    more = f" and {len(facts) - _NAMED:,} more" if facts[_NAMED:] else ""
    return [f"{lead}: {texts}{more}"]


def chosen_level(visit: Visit, typed: str | None, reaching: Iterable[Summary]) -> str | None:
    if not typed:
        return usual_level(visit, reaching)
    if typed not in levels(visit):
        raise invalid("Your key cannot sign at that authority. Choose another.")
    return typed


def _undo_button(visit: Visit, fact_id: str) -> Undo:
    return Undo(visit.url(f"fact/{fact_id}/undo"), (("verdict", _last_verdict(visit)),))


def _last_verdict(visit: Visit) -> str:
    """A digest, so that an older tab's button cannot undo a later action on the same fact."""
    return sha256(caller_of(visit.memory).log.last_verdict.read()).hexdigest()


def _text(fact: Summary) -> str:
    if fact.stored is None:
        return f"a request by {fact.source}"
    return statement(fact.subject, fact.predicate, clipped(fact.stored, _CHARACTERS))
