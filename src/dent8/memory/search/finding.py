"""`search`: gathers candidates by name, by words and by meaning, and has them ranked."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from dent8.core import limits, schedule
from dent8.core.body import Value
from dent8.core.errors import invalid
from dent8.core.fact import Fact, Freshness, Lifecycle, short
from dent8.core.names import normal_subject
from dent8.core.state import State
from dent8.log.word_forms import beginnings
from dent8.memory import arguments
from dent8.memory.arguments import When
from dent8.memory.as_of import AsOf
from dent8.memory.caller import Caller
from dent8.memory.conditions import with_conditions
from dent8.memory.describe import summary
from dent8.memory.local_notes import note_use
from dent8.memory.results import Listing
from dent8.memory.search.catch_up import notices, ready_vectors
from dent8.memory.search.naming import RepositoryPath, named_by, with_id, with_subject
from dent8.memory.search.ranking import Query, Scored, ranked
from dent8.store.protocol import Tier

_USED = 3  # of the notes that a search finds, how many count as used
_FEWEST_CANDIDATES = 12  # that each way of finding is asked for
_A_QUESTION = 3  # words
_DEEPEST = 10_000  # suggestions that are looked at, when most are passed over
_PLANS_OF_NOTES = 100  # searched for stand-ins, so that no flood of them slows a search


class Asked(NamedTuple):
    """All that a search takes beside its words."""

    limit: int = 10
    subject: str | None = None
    path: str | None = None  # from the root
    include_stale: bool = False
    as_of: When | None = None
    valid_at: When | None = None


def search(caller: Caller, text: str, asked: Asked) -> Listing:
    """The best `limit` trusted facts for a question or some words, then the best `limit` notes."""
    arguments.number(asked.limit, "limit", 1, 1000)
    if not all(isinstance(one, str | None) for one in (asked.subject, asked.path)):
        raise invalid("`subject` and `path` are text.")
    only_narrows = text == "" and (asked.subject or asked.path)
    if not only_narrows and len(arguments.query(text)) > limits.QUERY_CHARACTERS:
        raise invalid(f"A query has {limits.QUERY_CHARACTERS:,} characters at most. Shorten it.")
    subject = normal_subject(asked.subject) if asked.subject else None
    path = RepositoryPath(asked.path, caller.root) if asked.path else None
    vectors = ready_vectors(caller) if text else None
    query = Query.of(text, vectors)
    with caller.view(asked.as_of, asked.valid_at) as view:

        def is_wanted(fact: Fact) -> bool:
            if subject not in (None, fact.subject):
                return False
            return path is None or path.is_in_scope(fact) or path.is_named_by(view, fact)

        finder = Finder(view, is_wanted, asked.include_stale)

        def best_of(layer: State) -> list[Fact]:
            narrowed: Iterable[Fact] = ()
            if path:
                narrowed = path.facts(view, layer)
            elif subject:
                narrowed = with_subject(view, layer, subject)
            if not text:
                return finder.listed(narrowed, asked.limit)
            named = finder.listed(named_by(view, layer, text), asked.limit)
            matching = [one.fact for one in finder.best(layer, query, asked.limit, also=narrowed)]
            each_once = {fact.id: fact for fact in (*named, *matching)}
            return list(each_once.values())[: asked.limit]

        is_personal = view.snapshot.head.personal
        best = finder.by_id(text)
        is_an_id = bool(best or finder.withheld)
        if not is_an_id:
            best = [fact for layer in view.snapshot.notes.layers for fact in best_of(layer)]
        found = with_conditions(view, (summary(view, one) for one in best if finder.is_whole(one)))
    best_notes = [fact for fact in found if not fact.trusted][:_USED]
    note_use(caller, ((note.fact_id, note.origin) for note in best_notes))
    withheld = tuple(islice(finder.withheld, asked.limit))
    damaged = islice(finder.damaged.values(), asked.limit)
    warnings = (*(left_out(fact, is_personal) for fact in damaged), *notices(caller))
    return Listing(count=len(found), facts=found, withheld=withheld, warnings=warnings)


def left_out(damaged: Fact, is_personal: bool = False) -> str:
    """A search that lacks a fact must not look complete."""
    verify = "dent8 verify --me" if is_personal else "dent8 verify"
    name = "a remembered text" if damaged.memo else f"{damaged.subject} {damaged.predicate}"
    return (
        f"Left out: {name} ({short(damaged.id)}). Its stored value "
        f"is not the one that was written. `{verify}` shows the damage."
    )


class Finder:
    """Looks in one view, for the facts that are believed and that `is_wanted` accepts."""

    def __init__(
        self, view: AsOf, is_wanted: Callable[[Fact], bool], include_stale: bool = False
    ) -> None:
        self._view = view
        self._is_wanted = is_wanted
        self._include_stale = include_stale
        self._read: dict[str, Fact | None] = {}
        # The notes that were passed over. They take no place, so no flood of them hides another.
        self.withheld: dict[str, None] = {}
        self.damaged: dict[str, Fact] = {}  # they would be found, but their text is not theirs

    def is_whole(self, fact: Fact) -> bool:
        if fact.erased or fact.body is None or self._view.snapshot.verified_body(fact):
            return True
        self.damaged[fact.id] = fact
        return False

    def by_id(self, text: str) -> list[Fact]:
        fact = with_id(self._view, text)
        if fact is None or fact.internal:
            return []
        if fact.withheld:
            self.withheld[fact.id] = None
            return []
        return [self._view.as_read(fact)]

    def listed(self, facts: Iterable[Fact], limit: int) -> list[Fact]:
        served = (one for fact in facts for one in (*self._view.stand_ins(fact), fact))
        return list(islice(filter(None, (self._shown(fact.id) for fact in served)), limit))

    def best(
        self, layer: State, query: Query, limit: int, also: Iterable[Fact] = ()
    ) -> list[Scored]:
        """Of one layer. `also` are candidates that the indexes might not suggest."""
        depth = max(limit + limit // 2, _FEWEST_CANDIDATES)
        exact = self.listed(self.by_words(layer, query.words, depth), _DEEPEST)
        suggested = chain(
            exact,
            self._by_other_forms(layer, query, depth, len(exact)),
            self._by_meaning(layer, query, depth),
            self._stand_ins(layer),
            self.listed(also, 10 * depth),
        )
        stated = self._with_values(suggested, exact)
        return ranked(query, stated, [fact.id for fact in exact])[:limit]

    def _by_other_forms(self, layer: State, query: Query, depth: int, exact: int) -> list[Fact]:
        """By words that begin alike. `exact` facts were found by the very words."""
        is_question = len(query.words) >= _A_QUESTION
        if query.nearness and is_question and exact >= depth:
            return []  # they are slow to look up, and meaning finds what they would add
        return self.by_words(layer, beginnings(query.words, query.english), depth * 2 // 3)

    def _with_values(
        self, suggested: Iterable[Fact], exact: list[Fact]
    ) -> list[tuple[Fact, Value]]:
        """Each once. One whose text is damaged is left out, and noted if its words had matched."""
        snapshot = self._view.snapshot
        facts = list({fact.id: fact for fact in suggested}.values())
        snapshot.expect(facts)
        values = {fact.id: snapshot.value(fact) for fact in facts}
        self.damaged |= {fact.id: fact for fact in exact if values[fact.id] is None}
        return [(fact, value) for fact in facts if (value := values[fact.id])]

    def by_words(self, layer: State, words: Sequence[str], wanted: int) -> list[Fact]:
        """In the store's order. It asks for more until it has enough that are not passed over."""
        view, found = self._view, []
        tiers = [Tier.TRUSTED if layer.is_trusted else Tier.NOTES]
        if view.as_of is not None or self._include_stale:
            tiers.append(Tier.PAST)
        for tier in tiers if words else ():
            depth = wanted
            while True:
                names = view.snapshot.reader.match(tier, words, depth)
                shown = list(islice(self._of_layer(layer, names), wanted))
                if len(shown) == wanted or len(names) < depth or depth >= _DEEPEST:
                    break
                depth = min(8 * depth, _DEEPEST)
            found += shown
        return found

    def _by_meaning(self, layer: State, query: Query, wanted: int) -> Iterator[Fact]:
        if query.nearness is None:
            return iter(())
        near = islice(query.nearness.best(layer.is_trusted, query.least_cosine), _DEEPEST)
        return islice(self._of_layer(layer, (name for name, _ in near)), wanted)

    def _stand_ins(self, layer: State) -> Iterator[Fact]:
        """The index counts as past a fact that stands until a planned change begins."""
        view = self._view
        if view.as_of is not None:
            return iter(())
        plans = schedule.plans_after(layer, view.valid_at)
        plans = islice(plans, None if layer.is_trusted else _PLANS_OF_NOTES)
        standing = (fact for plan in plans for fact in view.stand_ins(plan))
        return (fact for fact in standing if not fact.withheld and self._is_sought(fact))

    def _of_layer(self, layer: State, names: Iterable[str]) -> Iterator[Fact]:
        facts = filter(None, map(self._shown, names))
        return (fact for fact in facts if fact.trusted is layer.is_trusted)

    def _shown(self, fact_id: str) -> Fact | None:
        if fact_id not in self._read:
            now = self._view.snapshot.notes.fact(fact_id)
            then = now and self._view.then(now)
            fact = then and self._view.as_read(then)
            if fact and not self._is_sought(fact):
                fact = None
            if fact and fact.withheld:
                self.withheld[fact.id] = None
                fact = None
            self._read[fact_id] = fact
        return self._read[fact_id]

    def _is_sought(self, fact: Fact) -> bool:
        if fact.internal or fact.set_aside:
            return False
        if fact.open:
            is_in_time = fact.freshness(self._view.valid_at) is not Freshness.STALE
        elif fact.lifecycle is Lifecycle.EXPIRED:
            is_in_time = False
        else:
            return False
        return (is_in_time or self._include_stale) and self._is_wanted(fact)
