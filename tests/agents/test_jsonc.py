import json

from hypothesis import given
from hypothesis import strategies as st

from dent8.agents import jsonc

GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", " /* , } */ ", ' // "a", ]\n', "\n\n"])
VALUES = st.sampled_from([1, None, "a // b", 'c\\",}', [], {"d": [1, {}]}])


@st.composite
def objects(draw):
    """An object that is not empty, with white space and comments wherever they may stand."""
    members = [
        f'{draw(GAPS)}"k{n}"{draw(GAPS)}:{draw(GAPS)}{json.dumps(value)}{draw(GAPS)}'
        for n, value in enumerate(draw(st.lists(VALUES, min_size=1, max_size=3)))
    ]
    trailing = "," + draw(GAPS) if draw(st.booleans()) else ""
    return f"{draw(GAPS)}{{{','.join(members)}{trailing}}}{draw(GAPS)}"


@given(objects(), VALUES)
def test_removing_what_was_added_gives_the_same_text(text, value):
    added = jsonc.add(text, (), "new", value)

    assert jsonc.loads(added) == {**jsonc.loads(text), "new": value}
    assert jsonc.remove(added, ("new",)) == text


@given(objects(), st.data())
def test_removing_a_member_leaves_the_others(text, data):
    members = jsonc.loads(text)
    key = data.draw(st.sampled_from(sorted(members)))
    del members[key]

    assert jsonc.loads(jsonc.remove(text, (key,))) == members
