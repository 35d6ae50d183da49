"""Writes, races, lost connections, kills and a revocation, in an order that a seed decides."""

import contextlib
import itertools
import random
from unittest import mock

import pytest
from support.team import SLOT, around_the_push, hung_up

from dent8.memory.api import caller_of
from dent8.sync.log import SyncedLog


class Killed(BaseException):
    """Nothing in dent8 catches it, so the command stops dead where it is raised."""


class Story:
    def __init__(self, team, seed):
        self.team = team
        self.dice = random.Random(seed)
        self.numbers = itertools.count()
        self.answers = {}  # by value: the status or code that its signer was given
        self.pushed = set()  # the values whose push arrived, whatever their signer was told

    def write(self, member):
        value = f"value-{next(self.numbers):03}"
        command = self.dice.choice([("supersede", *SLOT), ("remember",), ("remember",)])
        try:
            answer = member.signs(*command, value)
            self.answers[value] = answer["code"] or answer["status"]
        except Killed:
            self.answers[value] = "killed"
        return value

    def race(self, member):
        rival = self.dice.choice([other for other in self.team.members if other is not member])
        with around_the_push(before=lambda: self.write(rival)):
            self.write(member)

    def offline(self, member):
        with member.offline():
            self.write(member)

    def lost_before_the_push(self, member):
        line = contextlib.ExitStack()
        with line, around_the_push(before=lambda: line.enter_context(member.offline())):
            self.write(member)

    def lost_after_the_push(self, member):
        with contextlib.ExitStack() as line:
            self.arriving(member, lambda ran: line.enter_context(member.offline()) or hung_up(ran))

    def answer_lost(self, member):
        self.arriving(member, hung_up)

    def killed_at_the_push(self, member):
        self.arriving(member, mock.Mock(side_effect=Killed))

    def killed_at_the_commit(self, member):
        dies = mock.patch.object(SyncedLog, "writing", side_effect=Killed)
        with contextlib.ExitStack() as life:
            self.arriving(member, lambda ran: life.enter_context(dies) and ran)

    def sync(self, member):
        assert member("sync").code == 0

    def fetch(self, member):
        member.git("fetch")
        member("hook", "session-start", stdin="{}")

    def arriving(self, member, after):
        arrived = []
        with around_the_push(after=lambda ran: arrived.append(ran.ok) or after(ran)):
            value = self.write(member)
        if any(arrived):
            self.pushed.add(value)


STEPS = (
    Story.write,
    Story.race,
    Story.race,
    Story.offline,
    Story.lost_before_the_push,
    Story.lost_after_the_push,
    Story.answer_lost,
    Story.killed_at_the_push,
    Story.killed_at_the_commit,
    Story.sync,
    Story.fetch,
)


def chain_of(member):
    """Each trusted write's id, and the text that it holds."""
    with member.memory(signed=False) as memory, caller_of(memory).view() as view:
        reader = view.snapshot.reader
        return [
            (link.write_id, reader.body(link.position, 0) or b"") for link in reader.chain(0, 1000)
        ]


@pytest.mark.parametrize("seed", range(2))
def test_all_clones_converge_and_no_acknowledged_write_is_lost(team, seed):
    story = Story(team, seed)
    steps = story.dice.sample(STEPS * 2, len(STEPS) * 2)
    for number, step in enumerate(steps):
        if number == 16:
            team.ada.revokes(team.cai)
            assert story.answers[story.write(team.cai)] == "identity-rejected"
        step(story, story.dice.choice(team.members))

    team.converges()

    chain = chain_of(team.ada)
    assert chain_of(team.bob) == chain_of(team.cai) == chain
    stored = {v: sum(v.encode() in body for _, body in chain) for v in story.answers}
    assert stored == {
        value: int(answer == "accepted" or value in story.pushed)
        for value, answer in story.answers.items()
    }
    met = set(story.answers.values())
    assert {"accepted", "killed", "awaiting-review", "push-unconfirmed"} <= met
    assert [member.alarms() for member in team.members] == [[], [], []]
    assert [member("verify").code for member in team.members] == [0, 0, 0]
