"""Every verb at every level against a holder at every level: bare, and through the library."""

from itertools import product

import pytest
from msgspec.structs import replace
from support.world import World, refusal

from dent8.core.arbitration import arbitrate
from dent8.core.authority import Authority
from dent8.core.errors import Refusal
from dent8.core.fact import Fact, FactEvent, Kind, Origin

LEVELS = ("unknown", "low", "medium", "high", "canonical")
PAIRS = list(product(enumerate(LEVELS), repeat=2))
SLOT = ("repo:shop", "database")

# One row for each holder and one letter for each writer, both from unknown up to canonical.
OUTCOMES = {
    "S": "superseded",
    "R": "reinforced",
    "C": "contradicted",
    "T": "retracted",
    "E": "expired",
    "u": "uniqueness-violation",
    "i": "insufficient-authority",
    "c": "canonical-contradiction",
    "n": "rejected",
}
TABLES = {
    ("assert_fact", "postgres"): "RSSSS RRSSS RRRSS RRRRS RRRRR",
    ("assert_fact", "mongo"): "uSSSS iuSSS iiuSS iiiuS iiiiu",
    ("derive", "mongo"): "uSSSS iuSSS iiuSS iiiuS iiiiu",
    ("supersede", "mongo"): "SSSSS iSSSS iiSSS iiiSS iiiiS",
    ("contradict", "mongo"): "CSSSS CCSSS CCCSS CCCCS ccccc",
    ("reinforce", None): "RRnnn RRnnn RRRRR RRRRR RRRRR",
    ("retract", None): "TTTTT iTTTT iiTTT iiiTT iiiiT",
    ("expire", None): "EEEEE iEEEE iiEEE iiiEE iiiiE",
}


@pytest.mark.parametrize(("verb", "value"), TABLES)
def test_the_table_holds_through_the_library(verb, value):
    world = World()
    basis = world.owner.assert_fact("repo:shop", "basis", "x", authority="canonical").fact_id

    def at(level):
        return world.owner if Authority(level).trusted else world.agent

    for (row, held), (column, offered) in PAIRS:
        slot = ("repo:shop", f"{held}.{offered}")
        at(held).assert_fact(*slot, "postgres", authority=held)
        call, arguments = getattr(at(offered), verb), (*slot, value) if value else slot
        details = {"authority": offered} | ({"basis": [basis]} if verb == "derive" else {})
        letter = TABLES[verb, value].split()[row][column]
        # A trusted write does not see a note, so to it the slot was empty.
        expected = "asserted" if letter == "S" and row < 2 <= column else OUTCOMES[letter]

        if letter.isupper():
            assert call(*arguments, **details).action == expected, slot
        else:
            assert refusal(call, *arguments, **details).code == expected, slot

        served = [(f.value, f.authority) for f in world.agent.facts(predicate=slot[1]).facts]
        kept, new = ("postgres", held), (value, offered)
        assert served == {"S": [new], "C": [kept, new], "T": [], "E": []}.get(letter, [kept]), slot


def fact(name, level, confidence=500):
    return Fact(name, *SLOT, Origin("source:a", Authority(level), 1, 1), confidence=confidence)


def event(kind, level, **details):
    return FactEvent(kind, "old", *SLOT, Origin("source:b", Authority(level), 2, 2), **details)


def judged(event, *facts):
    result = arbitrate(event, {fact.id: fact for fact in facts}.get)
    return result.code if isinstance(result, Refusal) else result.lifecycle


@pytest.mark.parametrize(
    ("kind", "closed"),
    [
        (Kind.SUPERSEDED, "Superseded"),
        (Kind.EXPIRED, "Expired"),
        (Kind.RETRACTED, "Retracted"),
        (Kind.ERASED, "Retracted"),
        (Kind.QUARANTINED, "Active"),
    ],
)
def test_only_an_equal_or_stronger_event_removes_a_fact_however_sure_the_weaker_is(kind, closed):
    for (row, held), (column, offered) in PAIRS:
        old, new = fact("old", held, confidence=0), fact("new", offered, confidence=1000)

        verdict = judged(event(kind, offered, by="new"), old, new)

        assert verdict == (closed if column >= row else "insufficient-authority"), (held, offered)


@pytest.mark.parametrize(
    "kind", [Kind.REINFORCED, Kind.RETRIEVED, Kind.USED_IN_DECISION, Kind.CHALLENGE_REJECTED]
)
def test_backing_and_audits_need_no_authority_and_change_no_lifecycle(kind):
    for (_, held), (_, offered) in PAIRS:
        assert judged(event(kind, offered), fact("old", held)) == "Active"


def test_anyone_may_dissent_but_not_from_a_canonical_fact():
    for (_, held), (_, offered) in PAIRS:
        verdict = judged(event(Kind.CONTRADICTED, offered), fact("old", held))

        assert verdict == ("canonical-contradiction" if held == "canonical" else "Contested")


def test_a_supersession_is_as_strong_as_the_fact_behind_it_whatever_its_label():
    for (row, held), (column, backing) in PAIRS:
        labelled = event(Kind.SUPERSEDED, "canonical", by="new")

        verdict = judged(labelled, fact("old", held), fact("new", backing))

        assert verdict == ("Superseded" if column >= row else "laundered-authority")


@pytest.mark.parametrize("by", [None, "nothing", "old", "closed"])
def test_a_supersession_needs_another_believed_fact_behind_it(by):
    closed = replace(fact("closed", "high"), closed_by=Origin("source:a", Authority.HIGH, 1, 1))

    verdict = judged(event(Kind.SUPERSEDED, "high", by=by), fact("old", "high"), closed)

    assert verdict == "unbacked-supersession"


@pytest.mark.parametrize("closing", [Kind.SUPERSEDED, Kind.EXPIRED, Kind.RETRACTED])
@pytest.mark.parametrize("contested", [False, True])
def test_a_closed_fact_takes_audits_and_nothing_that_would_change_it(closing, contested):
    facts = {"old": fact("old", "low"), "new": fact("new", "canonical")}
    for kind in [Kind.CONTRADICTED] * contested + [closing]:
        facts["old"] = arbitrate(event(kind, "low", by="new"), facts.get)
    changing = (Kind.ASSERTED, Kind.REINFORCED, Kind.CONTRADICTED)

    for kind in (*changing, Kind.SUPERSEDED, Kind.EXPIRED, Kind.RETRACTED):
        assert judged(event(kind, "canonical", by="new"), *facts.values()) == "terminal-fact"
    for kind in (Kind.RETRIEVED, Kind.USED_IN_DECISION):
        assert arbitrate(event(kind, "unknown"), facts.get) == facts["old"]


def test_a_stream_starts_with_exactly_one_assertion():
    old = fact("old", "low")
    opening = event(Kind.ASSERTED, "low", asserted=old)

    assert judged(opening) == "Active"
    assert judged(opening, old) == "duplicate-assertion"
    assert judged(event(Kind.REINFORCED, "low")) == "missing-initial-assertion"


def test_an_event_must_be_about_the_fact_that_it_is_applied_to():
    old, backing = fact("old", "low"), event(Kind.REINFORCED, "low")

    assert arbitrate(backing, lambda _: fact("other", "low")).code == "fact-id-mismatch"
    assert judged(replace(backing, predicate="cache"), old) == "fact-shape-mismatch"
    assert judged(replace(backing, same_value=False), old) == "reinforcement-value-mismatch"


def test_authority_is_ordered_by_rank_and_not_by_its_spelling():
    for (row, held), (column, offered) in PAIRS:
        one, other = Authority(held), Authority(offered)

        compared = (one < other, one <= other, one > other, one >= other)

        assert compared == (row < column, row <= column, row > column, row >= column)
