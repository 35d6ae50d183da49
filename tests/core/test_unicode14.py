"""Names, words and wordings are the same on every Python. CI runs this on the oldest and newest."""

import sys
import unicodedata
from hashlib import sha256

import pytest

from dent8.core import unicode14
from dent8.core.body import Value
from dent8.core.errors import Refused
from dent8.core.hidden import find_hidden
from dent8.core.name_form import is_predicate
from dent8.core.names import normal_predicate
from dent8.core.quoting import quoted
from dent8.core.wording import loosely
from dent8.log.words import index_words
from dent8.shell_quoting import shell

# Taken on Python 3.11. If another Python differs, make `unicode14` give the old answer there.
DIGEST = "704bae6210d9bea519f19f9a56b23152e8006f0254527fb4b07ff8633f640a27"
RAISED_CYRILLIC_A = "\U0001e030"  # Unicode 15 normalises it to the plain letter
GARAY_CAPITAL_A = "\U00010d50"  # Unicode 16 folds its case
LATIN_D_WITH_HOOK = "\U0001df25"  # of Unicode 15
KAWI_KILLER = "\U00011f41"  # Unicode 15 sorts it before an acute accent


def every_character():
    return map(chr, range(sys.maxunicode + 1))


def properties(char):
    """All that is read of a known character, and no more: Unicode has moved an Ll to Lo."""
    category = unicode14.category(char)
    if category[0] in "LM" and category != "Lu":
        category = category[0]
    return (
        char,
        category,
        unicodedata.combining(char),
        unicode14.script(char),
        unicode14.is_latin_or_digit(char),
        unicode14.is_printable(char),
        unicode14.casefold(char),
        unicode14.normalize("NFD", char),
        unicode14.normalize("NFKC", char),
    )


def test_this_python_says_of_every_character_what_python_3_11_says():
    known = (char for char in every_character() if not unicode14.is_opaque(char))
    described = [ascii(properties(char)) for char in known]
    spaces = [ascii(char) for char in every_character() if char.isspace()]  # where `split` cuts

    assert sha256("".join(described + spaces).encode()).hexdigest() == DIGEST


def test_no_new_character_is_made_of_old_ones():
    """Old text would then change under normalisation, though each of its characters does not."""
    for char in every_character():
        if unicodedata.decomposition(char) and unicode14.is_opaque(char):
            parts = unicodedata.normalize("NFD", char)
            if not any(map(unicode14.is_opaque, parts)):
                assert char not in unicodedata.normalize("NFKC", parts)


@pytest.mark.skipif(unicodedata.unidata_version != "14.0.0", reason="needs Python 3.11")
def test_the_opaque_code_points_are_those_that_unicode_14_lacks():
    for char in every_character():
        assert unicode14.is_opaque(char) == (unicodedata.category(char) == "Cn")


@pytest.mark.parametrize(
    "name",
    [RAISED_CYRILLIC_A, GARAY_CAPITAL_A, f"я{LATIN_D_WITH_HOOK}", f"x\u0301{KAWI_KILLER}"],
    ids=ascii,
)
def test_a_newer_character_is_left_as_it_is(name):
    assert normal_predicate(name) == name
    assert loosely(Value("text", name)) == b"t" + name.encode()
    assert name[-1] in index_words(name)


def test_the_text_around_a_newer_character_is_still_normalised():
    assert normal_predicate(f"ＡE\u0301{GARAY_CAPITAL_A}ß") == f"aé{GARAY_CAPITAL_A}ss"


def test_a_newer_letter_changes_no_verdict_on_hidden_text_and_no_message():
    assert find_hidden(f"a\u200b{LATIN_D_WITH_HOOK}") is None
    assert quoted(LATIN_D_WITH_HOOK) == r"'\U0001df25'"
    assert shell(LATIN_D_WITH_HOOK) == r"$'\360\235\274\245'"


def folded_by_this_python(text):
    """As release 0.1.0 folded a name."""
    for _ in range(3):
        text = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
    return unicodedata.normalize("NFKC", text)


@pytest.mark.parametrize("around", ["{}", "\u01f0{}\u0301", "я\u0323{}1"], ids=ascii)
def test_a_name_that_this_pythons_own_tables_give_is_still_normal(around):
    assigned = (char for char in every_character() if unicodedata.category(char) != "Cn")
    newer = [RAISED_CYRILLIC_A, *filter(unicode14.is_opaque, assigned)]

    for char in newer:
        name = folded_by_this_python(around.format(char))
        try:
            assert normal_predicate(name) == name
            assert is_predicate(name)
        except Refused as refusal:
            # Release 0.1.0 refused these too.
            assert "mixes Latin" in refusal.message or "invisible" in refusal.message
