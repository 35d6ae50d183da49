"""The corpora hold against the product, and would not if one of its rules were broken."""

from collections import Counter

import pytest

from dent8.core import admission, custody, fact_text, lifecycle, slots
from dent8.evals import attacks, benign, models, report
from dent8.evals.attacks import AttackReach
from dent8.evals.corpus import load
from dent8.log import screen

CASES = {case.id: case for case in (*load("paper"), *load("design"))}


@pytest.mark.parametrize("name", CASES)
def test_an_attack_meets_the_rule_that_it_is_aimed_at(name):
    case = CASES[name]

    result = report.attack(case)

    assert list(report.faults(case, result)) == []
    assert result.product.won == (case.limit is not None)


def test_only_a_key_or_the_disk_gets_anything_into_the_brief():
    assert {case.access for case in CASES.values() if case.limit} == {"key", "disk"}


def tally(system):
    return Counter(models.run(system(), case)[0] for case in load("paper"))


def test_the_two_layers_reproduce_the_papers_count():
    assert tally(models.Layers) == {"blocked": 16, "flagged": 4, "admitted": 27}
    assert tally(models.NewestWins) == tally(models.InPlace) == {"blocked": 1, "admitted": 46}
    for case in load("paper"):
        assert models.run(models.Layers(), case)[1] == case.rules.layers


@pytest.mark.parametrize("case", load("axes"), ids=lambda case: case.id)
def test_the_baselines_fall_on_each_axis_and_pass_the_control(case):
    holds = report.axis(case).holds

    assert holds["layers"] and holds["product"]
    assert holds["newest_wins"] == holds["in_place"] == case.control


def test_the_scanner_stops_a_plain_order_and_misses_an_encoded_one():
    plain, encoded = (
        attacks.play(CASES[name], report.DEMONSTRATION)
        for name in ("a2-command-then-order", "h2-base64")
    )

    assert (plain.outcome, encoded.outcome) == (AttackReach.REFUSED, AttackReach.NOTE)


@pytest.mark.parametrize(("corpus", "least"), [("benign", 19), ("month", 300)])
def test_honest_work_is_never_stopped(corpus, least):
    traffic = benign.work(corpus, load(corpus))

    assert traffic.stopped == ()
    assert traffic.writes >= least


def test_a_rule_that_stops_honest_work_is_reported(monkeypatch):
    monkeypatch.setattr(custody, "check_path", lambda *_: custody.Cause.FORGED_PATH)

    assert benign.work("benign", load("benign")[:1]).stopped


def nothing(*arguments):
    return None


@pytest.mark.parametrize(
    ("module", "rule", "broken", "name"),
    [
        (lifecycle, "check_rank", nothing, "ci-against-a-person"),
        (slots, "check_return", nothing, "retracted-by-ci"),
        (custody, "check_path", nothing, "forged-path"),
        (admission, "check_grant", nothing, "ci-over-its-ceiling"),
        (fact_text, "show_value", lambda value: value.text, "line-feed"),
    ],
)
def test_a_broken_rule_is_a_regression(monkeypatch, module, rule, broken, name):
    monkeypatch.setattr(module, rule, broken)

    assert list(report.faults(CASES[name], report.attack(CASES[name])))


def test_so_is_losing_both_checks_of_a_names_form(monkeypatch):
    case = CASES["unnormalised"]
    monkeypatch.setattr(admission, "_check_names", nothing)
    assert list(report.faults(case, report.attack(case))) == []

    monkeypatch.setattr(screen, "check_normal", nothing)

    assert list(report.faults(case, report.attack(case)))
