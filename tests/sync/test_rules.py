"""One signed rule holds for the whole team."""

from support.hooked import Hooked


def test_the_guard_follows_a_plain_git_fetch_both_ways(team):
    agent = Hooked(team.bob, source=None)
    assert agent.runs("pip install x").code == 0

    fact = team.ada.signs("remember", "Use uv", "--deny", "run:pip install*")["fact_id"]
    team.bob.git("fetch", "--quiet")
    assert "signed by user:ada" in agent.runs("pip install x").err

    team.ada.signs("retract", fact)
    team.bob.git("fetch", "--quiet")
    assert agent.runs("pip install x").code == 0


def test_a_push_that_would_prune_the_shared_branch_is_denied(team):
    agent = Hooked(team.bob, source=None)

    assert agent.runs("git push --mirror").code == 2
    assert agent.runs("git push --prune origin 'refs/heads/*:refs/heads/*'").code == 2
    assert agent.runs("git push --all").code == 0
