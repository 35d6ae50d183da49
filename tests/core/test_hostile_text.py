"""A rule that backtracks or normalises in quadratic time takes minutes on these, not moments."""

import pytest

from dent8.core.hidden import find_hidden, visible
from dent8.core.secrets import find_secret
from dent8.log.words import index_words


@pytest.mark.parametrize(
    "unit",
    ["-eyJ", ".eyJaaaaaaaa", "://a:", "sk-proj-", "dent8_", "xoxb-1", "BEGIN PRIVATE KEY-----a"],
)
def test_a_mebibyte_of_token_openings_does_not_hide_the_token_after_it(unit):
    assert find_secret(unit * (2**20 // len(unit)) + " npm_" + "a1B2" * 9) == "an npm token"


@pytest.mark.parametrize(
    "unit", ["a", "a=", "pass-", "://a:b@", "token is ", "password for a ", "mysql ", "a:1234:"]
)
def test_a_long_run_of_places_does_not_hide_the_password_after_it(unit):
    assert find_secret(unit * (2**18 // len(unit)) + "\nvault login " + "a1B2" * 3) == "a password"


def test_a_mebibyte_of_emoji_does_not_hide_the_override_after_it():
    emoji = "👩\u200d💻" * (2**20 // 11)

    assert find_hidden(emoji + "\u202e") == "bidirectional overrides"
    assert visible(emoji + "\u202e") == emoji + "\\u202e"


def test_a_mebibyte_of_accents_is_one_word():
    assert index_words("a" + "\u0301\u0316" * 2**18) == ["a"]
