"""The team's decisions that a brief does not hold, each with the reason.

It decides nothing. It goes through the decisions that are believed, takes away those that the
brief's text has, and reads the reason for each of the rest off the brief's own workings.
"""

from dent8.core.fact import Fact, Freshness, short
from dent8.core.fact_text import show_place
from dent8.memory.brief import PATIENCE, Signed
from dent8.memory.caller import Caller
from dent8.memory.describe import outline
from dent8.memory.results import Result, Summary
from dent8.trusted.decisions import Wanted, trusted_holders

_MOST = 100


class Omission(Result, frozen=True, kw_only=True):
    fact: Summary
    reason: str  # words that follow "because"


class Untold(Result, frozen=True, kw_only=True):
    count: int
    decisions: tuple[Omission, ...]  # the first of them. Those with no room lead.


def untold(caller: Caller, signed: Signed, wanted: Wanted, text: str) -> Untold:
    """`text` is all that was told."""
    decisions, lines = signed.team.decisions, signed.telling.lines
    heard = signed.heard[signed.team.catalog.log].told
    no_room = {one.fact.id for one in decisions.left_out}
    due_later = {one.fact.id for passage in decisions.later for one in passage.members}

    def is_told(fact: Fact) -> bool:
        line = lines.get(short(fact.id))
        return line is not None and line in text

    with caller.view(wanted.as_of, wanted.valid_at, PATIENCE) as view:
        holders = {one.fact.id for one in trusted_holders(view, wanted)}

        def reason(fact: Fact) -> str:
            freshness = view.as_read(fact).freshness(view.valid_at)
            if fact.id not in holders:
                return "it disputes another decision, which stands until that is settled"
            if fact.flag and fact.flag.suspends:
                return "what it rests on was withdrawn, and it waits for review"
            if freshness is Freshness.STALE and not wanted.include_stale:
                return "it has gone stale"
            if freshness is Freshness.NOT_YET_VALID and not wanted.include_stale:
                return "it is not valid yet"
            if short(fact.id) in heard:
                return "the agent has the same words from an instruction file"
            if fact.id in no_room:
                return "the brief has no room for it. It comes when the work is related"
            if fact.scope.limited:
                return f"it applies only {show_place(fact.scope)}"
            if fact.id in due_later:
                return "it comes only when the work is related"
            return "it comes only when an agent asks for it"

        believed = view.listing(view.snapshot.trusted, wanted.prefix)
        asked_for = (fact for fact in believed if wanted.passes(fact) and not fact.internal)
        missing = [fact for fact in asked_for if not is_told(fact)]
        missing.sort(key=lambda fact: fact.id not in no_room)
        listed = (Omission(fact=outline(view, one), reason=reason(one)) for one in missing[:_MOST])
        return Untold(count=len(missing), decisions=tuple(listed))
