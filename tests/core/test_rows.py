"""Ordered rows and drafts over them behave as a plain dict does."""

from hypothesis import given, settings
from hypothesis import strategies as st

from dent8.core.rows import CachedRows, Draft, SortedRows, walk

KEYS = st.sampled_from(
    [table + name for table in "ab" for name in ("", *"0123456789é", "11", "12")]
)
STEPS = st.lists(st.tuples(st.sampled_from("ppppddmuc"), KEYS), min_size=10, max_size=40)


@settings(max_examples=30)
@given(st.sets(KEYS, min_size=8), STEPS)
def test_a_draft_reads_as_its_changes_over_the_base_and_can_go_back_to_its_mark(keys, steps):
    expected = dict.fromkeys(keys, b"base")
    base = SortedRows(dict(expected))
    draft, marked = Draft(base), dict(expected)

    for number, (step, key) in enumerate(steps):
        if step == "p":
            draft.put(key, b"%d" % number)
            expected[key] = b"%d" % number
        elif step == "d":
            draft.drop(key)
            expected.pop(key, None)
        elif step == "u":
            draft.undo()
            expected = dict(marked)
        else:
            if step == "c":
                base.apply(draft.changes)
                draft.clear()
                assert (base.values, draft.changes) == (expected, {})
            else:
                draft.mark()
            marked = dict(expected)

        ordered = sorted(row for row in expected.items() if row[0][0] == key[0])
        assert draft.get(key) == expected.get(key)
        assert list(walk(draft, key[0])) == ordered
        assert list(walk(draft, key[0], reverse=True)) == ordered[::-1]
        assert (
            draft.scan(key, key[0] + "9", 2)
            == [r for r in ordered if key <= r[0] < key[0] + "9"][:2]
        )
        assert draft.scan(key[0], key, 2, True) == [r for r in ordered[::-1] if r[0] < key][:2]


def test_a_walk_reads_no_more_than_a_small_page_until_more_is_asked_for():
    limits = []

    class Counted(SortedRows):
        def scan(self, start, stop, limit, reverse=False):
            limits.append(limit)
            return super().scan(start, stop, limit, reverse)

    rows = walk(Counted({f"a{number:05}": b"x" for number in range(6000)}), "a")

    assert (next(rows), limits) == (("a00000", b"x"), [4])
    assert (sum(1 for _ in rows), limits) == (5999, [4, 32, 256, 2048, 2048, 2048])


def test_rows_that_will_not_change_are_asked_each_question_once():
    asked = []

    class Counted(SortedRows):
        def scan(self, *question):
            asked.append(question[0])
            return super().scan(*question)

    rows = CachedRows(Counted({"b1": b"x"}))

    assert [rows.scan(table, table + "9", 4) for table in "abab"] == [[], [("b1", b"x")]] * 2
    assert asked == ["a", "b", "b"]


def test_a_drop_can_be_undone_but_not_past_an_undo_or_a_clearing():
    draft = Draft(SortedRows({"a1": b"base"}))
    draft.drop("a1")
    draft.undo()
    assert draft.get("a1") == b"base"

    draft.put("a2", b"own")
    draft.mark()
    draft.put("a2", b"newer")
    draft.clear()
    draft.undo()
    assert draft.changes == {}


def test_a_long_walk_goes_backwards_too():
    keys = [f"a{number:03}" for number in range(50)]
    rows = SortedRows(dict.fromkeys(keys, b"x"))

    assert [key for key, _ in walk(rows, "a", reverse=True)] == keys[::-1]
