"""Which fact some words mean, so that nobody has to copy an id. And `forget`, which takes them.

A fact *fits* if it has every one of the words, "not" and "the" included. One that is only close,
by some of the words or by meaning, is offered and never chosen: closeness cannot tell a statement
from its opposite.

Words are *sure* of a fact if no other fits, in the project or in personal memory. An agent can
write a note that fits any words, so a person's are not sure of a note while a decision is close.
Decisions are listed first, have room of their own, and are all read, with no help from an index.
So a note can turn a sure match into a question, and can never hide a decision.

Words only ever become an id. A write then names that id, so it acts on the fact that was shown.
"""

import re
from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import Literal

from dent8.core import limits
from dent8.core.body import Body
from dent8.core.copies import Texts
from dent8.core.errors import Code, Refused, invalid
from dent8.core.events import EDIT
from dent8.core.fact import MEMO_PREDICATES, Fact, short
from dent8.core.fact_text import clipped, show_value
from dent8.core.quoting import quoted
from dent8.log.snapshot import is_id
from dent8.log.words import index_words, query_words
from dent8.memory import arguments, revise
from dent8.memory.as_of import AsOf
from dent8.memory.caller import Caller
from dent8.memory.describe import summary
from dent8.memory.erasure.mentions import facts_holding
from dent8.memory.results import Result, Summary, Written
from dent8.memory.search.catch_up import ready_vectors
from dent8.memory.search.finding import Finder
from dent8.memory.search.ranking import Query

_IsWanted = Callable[[Fact], bool]
_MOST = 5  # decisions of one log that are offered, and as many notes
_LONGEST = 100  # characters of a text in a refusal
_KINDS = {
    "trusted": "decision",
    "note": "note",
    "proposal": "proposal",
    "quarantined": "quarantined record",
    "closed": "ended fact",
}
_PART_OF_AN_ID = r"(?=.*[0-9])(?=.*[a-f])[0-9a-f]{6,}"


class Candidates(Result, frozen=True, kw_only=True):
    facts: tuple[Summary, ...]  # decisions, then notes
    sure: Summary | None  # the one that may be acted on with nobody to ask
    fitting: int  # how many of `facts` have all the words
    truncated: bool  # more have them


def forget(
    caller: Caller,
    what: str,
    *,
    reason: str | None = None,
    authority: str | None = None,
    source: str | None = None,
) -> Written:
    """Retracts the fact with an id, or the one that some words are sure of."""
    fact_id = id_meant(caller, what)
    return revise.retract(caller, fact_id, reason=reason, authority=authority, source=source)


def id_meant(caller: Caller, typed: str) -> str:
    """An id as it is, or that of the fact that words are sure of. Else it lists the candidates."""
    if is_meant_as_id(arguments.query(typed)):
        return typed
    found = candidates(caller, typed)
    if found.sure is None:
        raise unsure(typed, found)
    return found.sure.fact_id


def is_meant_as_id(typed: str) -> bool:
    """An id that was cut short is a mistake to report, and no word for a note to quote."""
    return is_id(typed) or re.fullmatch(_PART_OF_AN_ID, typed.strip().lower()) is not None


def candidates(
    caller: Caller,
    words: str,
    only: Literal["trusted", "note"] | None = None,
    or_out_of_use: bool = False,
) -> Candidates:
    """The facts in use that the words may mean. `only` is for an act that takes one kind.

    `or_out_of_use` is for erasure: if no fact in use fits, it reads all that is stored.
    """
    if len(arguments.query(words)) > limits.QUERY_CHARACTERS:
        raise invalid(f"Give a few words of the fact: {limits.QUERY_CHARACTERS:,} letters at most.")
    callers = caller.and_personal()

    def is_wanted(fact: Fact) -> bool:
        return fact.open and only != ("note" if fact.trusted else "trusted")

    by_layer = [found for each in callers for found in _fitting(each, words, is_wanted)]
    if or_out_of_use and not any(by_layer):
        by_layer = [_quoting(each, words) for each in callers]
    fitting = [fact for found in by_layer for fact in found[:_MOST]]
    close: list[Summary] = []
    if not any(fact.trusted for fact in fitting):
        for each in callers:
            close += _close(each, words, is_wanted, notes=not fitting)
    sure = None
    if len(fitting) == 1 and (_is_agent(caller) or not close):
        sure = fitting[0]
    return Candidates(
        facts=tuple(sorted([*fitting, *close], key=lambda fact: not fact.trusted)),
        sure=sure,
        fitting=len(fitting),
        truncated=any(len(found) > _MOST for found in by_layer),
    )


def unsure(words: str, found: Candidates) -> Refused:
    if not found.facts:
        advice = "`dent8 facts` lists them, and with --all those that have ended too."
        return Refused(Code.NOT_FOUND, f"No decision or note matches {quoted(words)}. {advice}")
    listed = "; ".join(map(_named, found.facts))
    if found.truncated:
        listed += "; and more"
    next_step = "Nothing was done. Give more of its words, or its id."
    if found.fitting:
        return Refused(Code.AMBIGUOUS_ID, f"{quoted(words)} could mean: {listed}. {next_step}")
    lead = f"No fact has all the words {quoted(words)}. The closest: {listed}."
    return Refused(Code.NOT_FOUND, f"{lead} Nothing was done. Give its own words, or its id.")


def _fitting(caller: Caller, words: str, is_wanted: _IsWanted) -> Sequence[list[Summary]]:
    """Its decisions, and its notes. Each list has one too many if there are more."""
    wanted = set(index_words(words))
    if not wanted:
        return []
    with caller.view() as view:

        def fits(fact: Fact) -> bool:
            return is_wanted(fact) and wanted <= _words_of(view, fact)

        finder = Finder(view, fits, include_stale=True)
        decisions = finder.listed(view.listing(view.snapshot.trusted), _MOST + 1)
        notes = finder.by_words(view.snapshot.notes, query_words(words), _MOST + 1)
        return [_summaries(view, decisions), _summaries(view, notes)]


def _quoting(caller: Caller, words: str) -> list[Summary]:
    """Any record that has the words, in use or not, in its value, a reason or its evidence."""
    with caller.view() as view:
        if view.for_agents:
            return []
        snapshot, wanted = view.snapshot, set(index_words(words))

        def has_them(fact: Fact) -> bool:
            texts = list((snapshot.verified_body(fact) or Body()).strings())
            if texts and fact.predicate == EDIT:
                texts += caller.log.surroundings.edit_texts(snapshot, fact)
            return bool(wanted) and wanted <= set(index_words(" ".join(texts)))

        records = (fact for layer in snapshot.notes.layers for fact in layer.facts())
        # The second way also finds a reason that was given later, as for a retraction.
        found = chain(filter(has_them, records), facts_holding(snapshot, Texts([words])))
        shown = (fact for fact in found if not fact.internal or fact.predicate == EDIT)
        return _summaries(view, list(islice(shown, 2 * _MOST + 2)))


def _words_of(view: AsOf, fact: Fact) -> set[str]:
    """A damaged decision raises, since nobody can say that the words do not mean it."""
    value = view.body(fact).value if fact.trusted else view.snapshot.value(fact)
    if value is None:
        return set()
    names = [] if fact.memo else [fact.subject, fact.predicate]
    return set(index_words(" ".join([*names, value.text])))


def _close(caller: Caller, words: str, is_wanted: _IsWanted, notes: bool) -> list[Summary]:
    query = Query.of(words, ready_vectors(caller))
    with caller.view() as view:
        finder = Finder(view, is_wanted, include_stale=True)
        layers = view.snapshot.notes.layers if notes else [view.snapshot.trusted]
        best = [one.fact for layer in layers for one in finder.best(layer, query, _MOST)]
        return _summaries(view, best)


def _summaries(view: AsOf, facts: Sequence[Fact]) -> list[Summary]:
    each_once = {fact.id: fact for fact in facts}
    return [summary(view, fact) for fact in each_once.values()]


def _is_agent(caller: Caller) -> bool:
    with caller.view() as view:
        return view.for_agents


def _named(fact: Summary) -> str:
    text = show_value(fact.stored and clipped(fact.stored, _LONGEST))
    if fact.is_request:
        return f"a proposal to withdraw a fact, by {fact.source} ({short(fact.fact_id)})"
    if fact.predicate == EDIT:
        return f"a proposed edit of a file, by {fact.source} ({short(fact.fact_id)})"
    if not fact.predicate.startswith(MEMO_PREDICATES):
        text = f"{fact.subject} {fact.predicate} = {text}"
    kind = _KINDS[fact.label]
    if fact.personal:
        kind = "personal fact"
    return f"the {kind} {text} ({short(fact.fact_id)})"
