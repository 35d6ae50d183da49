"""The rules that start with the same words as an erased one.

An imported rule's value starts with its headings and lead-ins. Nothing says which of its words were
the reason for erasing it, so each of those is named, with the other rules that still hold it.
"""

from dent8.core.copies import Texts
from dent8.core.fact import Fact
from dent8.log.snapshot import Snapshot
from dent8.memory.as_of import AsOf
from dent8.memory.describe import outline
from dent8.memory.erasure.mentions import facts_holding
from dent8.memory.results import Result, Summary
from dent8.memory.twins import Rules

_SPELT_OUT = 5


class SharedWords(Result, frozen=True, kw_only=True):
    text: str  # a heading or a lead-in
    fact_ids: tuple[str, ...]  # but for those that are listed under a nearer one
    facts: tuple[Summary, ...]  # the first of them


def shared_words(snapshot: Snapshot, rules: Rules, taken: list[Fact]) -> tuple[SharedWords, ...]:
    """The nearest to the rule comes first. Closed rules count, since they keep their text."""
    texts = filter(None, map(rules.text_of, taken))
    over = list(dict.fromkeys(words for text in texts for words in reversed(text.over)))
    listed = {fact.id for fact in taken}
    holding = {
        fact.id: (fact, rules.text_of(fact)) for fact in facts_holding(snapshot, Texts(over))
    }
    found = []
    for words in over:
        facts = [
            fact
            for fact, text in holding.values()
            if text and fact.id not in listed and any(words in each for each in text.over)
        ]
        listed |= {fact.id for fact in facts}
        if facts:
            first = tuple(outline(AsOf(snapshot), fact) for fact in facts[:_SPELT_OUT])
            found.append(SharedWords(text=words, fact_ids=tuple(f.id for f in facts), facts=first))
    return tuple(found)
