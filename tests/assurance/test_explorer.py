"""The exhaustive search finds nothing in the real core, and does find each rule that is broken."""

import pytest
from assurance.explorer import SPACES, explore
from assurance.laws import Broken
from msgspec.structs import replace

from dent8.core import (
    admission,
    arbitration,
    custody,
    lifecycle,
    slots,
    state,
    statements,
    step,
)
from dent8.core.notes import admission as notes_admission
from dent8.core.notes import fold


@pytest.mark.parametrize("title", SPACES)
def test_no_short_history_breaks_a_law(title):
    space = SPACES[title]

    states, played = explore(space)

    assert played == states * len(space.moves) > 500


def nothing(*arguments):
    return None


def without(table):
    listings = state.listings
    return lambda fact: {key for key in listings(fact) if key[0] != table}


def notes_change_trusted(self, fact, event, apply=step.Step.apply):
    if not self.state.owns(fact):
        draft = self.state.trusted.rows.get.__self__  # nothing but prying gets at it
        draft.put(state.Table.FACT + fact.id, state.encode(replace(fact, changed_at=1)))
    return apply(self, fact, event)


# The module, the rule, what stands in for it, the space that is searched, and the law that fails.
BREAKS = [
    (lifecycle, "check_rank", nothing, "one slot", "verdict"),
    (lifecycle, "hard_alarm", nothing, "one slot", "verdict"),
    (arbitration, "check_backing", nothing, "one slot", "no laundering"),
    (slots, "check_unique", nothing, "one slot", "verdict"),
    (slots, "check_return", nothing, "one slot", "verdict"),
    (slots, "close_rivals", nothing, "one slot", "the model"),
    (slots, "check_floor", nothing, "time and policy", "verdict"),
    (statements, "check_ttl", nothing, "time and policy", "verdict"),
    (statements, "check_entrenchment", nothing, "time and policy", "verdict"),
    (statements, "_check_reach", nothing, "one slot", "promise 1"),
    (step.Step, "apply", notes_change_trusted, "one slot", "promise 1"),
    (fold, "lay_over", nothing, "one slot", "beliefs"),
    (admission, "check_grant", nothing, "one slot", "promise 2"),
    (notes_admission, "_check_unsigned", nothing, "one slot", "promise 2"),
    (step, "listings", without("l"), "one slot", "promise 3"),
    (admission, "_check_place", nothing, "one slot", "promise 4"),
    (statements, "mark_bodies_erased", nothing, "one slot", "promise 5"),
    (custody, "flag_dependants", nothing, "custody", "beliefs"),
    (custody, "quarantine_dependants", lambda step, root: (), "custody", "quarantine"),
    (custody, "could_retract", lambda origin, fact: True, "custody", "beliefs"),
]


@pytest.mark.parametrize(
    ("module", "rule", "broken", "title", "law"), BREAKS, ids=[one[1] for one in BREAKS]
)
def test_a_broken_rule_is_caught(monkeypatch, module, rule, broken, title, law):
    monkeypatch.setattr(module, rule, broken)

    with pytest.raises(Broken, match=law):
        explore(SPACES[title])
