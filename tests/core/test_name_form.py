"""The fold's own rule for names."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dent8.core.errors import Refused
from dent8.core.name_form import is_kind, is_predicate, is_scope, is_source, is_subject
from dent8.core.names import normal_predicate, normal_scope, normal_source, normal_subject

RULES = [
    (is_predicate, normal_predicate),
    (is_subject, normal_subject),
    (is_source, normal_source),
]


def normal_or_none(normal, text):
    try:
        return normal(text)
    except Refused:
        return None


@pytest.mark.parametrize(("passes", "normal"), RULES)
@settings(max_examples=300)
@given(st.text("aZ1:*-_ .\n\x7f", max_size=8))
def test_an_ascii_name_passes_exactly_when_it_is_normal(passes, normal, text):
    assert passes(text) == (normal_or_none(normal, text) == text)


@pytest.mark.parametrize(("passes", "normal"), RULES)
@given(st.text(max_size=4), st.text(max_size=4))
def test_every_normal_name_passes(passes, normal, kind, key):
    name = normal_or_none(normal, f"{kind}:{key}")

    assert name is None or passes(name)


@given(st.lists(st.sampled_from(["a:b", "a:*", "a:*b", "*", "b:c*", "A:b"]), max_size=3).map(tuple))
def test_a_scope_passes_exactly_when_it_is_normal(patterns):
    assert is_scope(patterns) == (normal_or_none(normal_scope, patterns) == patterns)


@pytest.mark.parametrize("char", "\x85\u00ad\u200b\u202e\u2028\u2800\ud800\U000e0041", ids=ascii)
def test_a_character_that_does_not_show_never_passes(char):
    assert not any(passes(f"a:b{char}") for passes, _ in RULES)


@pytest.mark.parametrize("passes", [is_predicate, is_subject, is_source])
def test_a_name_has_at_most_256_characters(passes):
    assert passes("a:" + "é" * 254)
    assert not passes("a:" + "é" * 255)


def test_a_kind_has_no_colon():
    assert is_kind("pull_request")
    assert not is_kind("repo:shop")
