"""A decision signed offline closes by itself only when a teammate signs the very same one."""

import pytest

from dent8.memory.api import caller_of

QUEUE = ("repo:shop", "queue")


def signs_offline(member, *arguments):
    with member.offline():
        return member.signs(*arguments)["proposal"]


@pytest.mark.parametrize("theirs", ["curl -i", "curl  -I"])
def test_it_waits_when_the_teammates_value_differs_only_in_case_or_spacing(team, theirs):
    mine = signs_offline(team.bob, "assert", "repo:shop", "probe", "curl -I")
    team.ada.decides("probe", theirs)

    assert mine[:12] in team.bob("sync").out
    assert team.bob.signed("approve", mine).code == 0
    assert '"curl -I"' in team.converges()


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [(("--valid-to", "+7d"), ()), ((), ("--ttl", "7d")), ((), ("--authority", "medium"))],
)
def test_it_waits_when_the_teammate_signs_the_same_value_on_other_terms(team, mine, theirs):
    waiting = signs_offline(team.bob, "assert", *QUEUE, "kafka", *mine)
    team.ada.signs("assert", *QUEUE, "kafka", *theirs)

    assert "Its dates or level differ" in team.bob("sync").out
    assert team.bob.signed("approve", waiting).code == 0

    assert team.bob.proposals() == []
    team.converges()
    with team.ada.memory() as memory, caller_of(memory).view() as view:
        (held,) = view.snapshot.trusted.live(*QUEUE)
    assert (held.authority, held.term.ttl, bool(held.term.valid_to)) == ("high", None, bool(mine))


def test_it_closes_when_another_member_approves_it_on_that_machine(team):
    waiting = signs_offline(team.bob, "assert", *QUEUE, "kafka", "--ttl", "7d")

    assert team.bob("approve", waiting, "--key", team.ada.key).code == 0

    assert team.bob.proposals() == []
