import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dent8.core.errors import Refused
from dent8.core.hidden import find_hidden
from dent8.core.names import normal_name, normal_predicate, normal_source, normal_subject

AWKWARD = "aiI:：-_ \u00a0\u2013ßẞİ\u0307\u0301\u0345ΐǰ¨ﬁ℃क\u093cन\u094dی\u200c\u200d가\u11a8"


@pytest.mark.parametrize(
    ("typed", "normal"),
    [
        ("Test Command", "test_command"),
        (" test -_command- ", "test_command"),
        ("ＴＥＳＴ\u3000command", "test_command"),
        ("test\u2011command", "test_command"),
        ("Straße", "strasse"),
        ("İstanbul", "istanbul"),
        ("cafe\u0301", "café"),
        ("API設計", "api設計"),
        ("База-API", "база_api"),
        ("می\u200cخواهم", "میخواهم"),
        ("API\u200cها", "apiها"),
        ("क्\u200dष", "क्ष"),
    ],
)
def test_look_alikes_are_one_name(typed, normal):
    assert normal_predicate(typed) == normal


def test_a_subject_splits_at_its_first_colon():
    assert normal_subject(" Repo : My-Shop ") == "repo:my_shop"
    assert normal_subject("url：https://a.example:80") == "url:https://a.example:80"


@pytest.mark.parametrize("typed", ["shop", ":shop", "repo:", "repo: - ", " : "])
def test_a_subject_needs_both_halves(typed):
    with pytest.raises(Refused, match="kind:key"):
        normal_subject(typed)


def test_sources_are_spelt_with_hyphens():
    assert normal_source("Source: Claude_Code") == "source:claude-code"
    assert normal_source("user:Ada@example.com") == "user:ada@example.com"
    assert normal_source("Ada") == "ada"
    with pytest.raises(Refused, match="blank half"):
        normal_source("user:")


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("", "blank"),
        (" _\u3000", "blank"),
        ("a" * 257, "longer than 256"),
        ("ß" * 129, "longer than 256"),
        pytest.param("a" + "\u0301\u0316" * 500_000, "longer than 256", id="accents"),
        ("a\ud800", "invalid Unicode"),
        *((f"a{char}b", "control character") for char in "\0\t\n\x1b\x1f\x7f\x85"),
        *((f"a{char}b", "invisible") for char in "\u00ad\u200b\u200d\u202e\u2800\u3164\ufe0f"),
        ("a\U000e0041", "invisible"),
        ("a\u2028b", "line separator"),
        *((f"a{char}", "noncharacter") for char in "\ufdd0\ufffe\U0010ffff"),
        ("dаtabase", "Latin and Cyrillic"),
        ("p4у", "Latin and Cyrillic"),
        ("repο", "Latin and Greek"),
    ],
    ids=ascii,
)
def test_a_bad_name_is_refused_by_name(typed, named):
    with pytest.raises(Refused, match=f"invalid-argument: The label .*{named}") as caught:
        normal_name(typed, "label")

    assert caught.value.message.isprintable()
    assert len(caught.value.message) < 200


def test_a_refusal_repeats_no_secret_and_little_input():
    with pytest.raises(Refused, match="holds a GitHub token") as caught:
        normal_subject("ghp_" + "a1B2" * 9)
    assert "a1b2" not in caught.value.message.lower()

    with pytest.raises(Refused, match=r"'x{60}\.\.\.'"):
        normal_subject("x" * 200)


@pytest.mark.parametrize("normal", [normal_subject, normal_predicate, normal_source])
@settings(max_examples=300)
@given(st.lists(st.text(AWKWARD, max_size=6) | st.text(max_size=3), min_size=1, max_size=3))
def test_a_normal_name_stays_as_it_is_and_hides_nothing(normal, parts):
    try:
        name = normal(":".join(parts))
    except Refused:
        return

    assert normal(name) == name
    assert find_hidden(name) is None
    assert not {unicodedata.category(char) for char in name} & {"Cc", "Cf", "Cs", "Zs"}


def test_a_name_may_reach_its_limits():
    assert normal_predicate("a" * 256) == "a" * 256
    assert normal_predicate("a" + " " * 2047) == "a"


def test_a_joiner_is_judged_by_its_nearest_neighbours_alone():
    assert normal_predicate("1\u200c\u0628") == "1\u0628"
    for text in ("1\u200c1\u0628", "\u06281\u200c1", "a\ufdef"):
        with pytest.raises(Refused, match=r"U\+(200C|FDEF)"):
            normal_predicate(text)
