"""The brief's room after one more write, worked out from the room before it."""

from unittest import mock

from hypothesis import given, settings
from support.histories import EVERY, Team, histories

from dent8.memory.budget import BriefBudget


@settings(max_examples=25)
@given(histories(EVERY))
def test_looking_again_at_the_changed_slots_finds_what_a_whole_ranking_finds(history):
    after = BriefBudget.after

    def checked(before, view, changed):
        quick = after(before, view, changed)
        assert quick._found == BriefBudget(view)._found
        return quick

    team = Team()
    team.owner = team.owner.announcing(lambda effects: None)
    with mock.patch.object(BriefBudget, "after", checked):
        for move in history:
            team.play(move)
