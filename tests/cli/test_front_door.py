import re

import pytest
from support.shell import Repo

from dent8.cli.main import COMMANDS


def listed(text):
    return re.findall(r"(?m)^  ([a-z][a-z-]+)  ", text)


def test_the_help_shows_the_everyday_commands_and_all_shows_every_one(home):
    shell = Repo(home)

    assert 0 < len(listed(shell("--help").out)) <= 14
    assert listed(shell("help", "--all").out) == list(COMMANDS)
    assert shell("help", "identity", "grant").out == shell("identity", "grant", "--help").out


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("remembr", "`dent8 remember`"),
        ("supercede", "`dent8 supersede`"),
        ("grant", "`dent8 identity grant`"),
        ("identity grnt", "`dent8 identity grant`"),
        ("help forgot", "`dent8 forget`"),
        ("status", "`dent8`"),
        ("facts --limt 3", "--limit"),
    ],
)
def test_a_typo_is_a_usage_error_that_says_what_was_meant(home, typed, meant):
    ran = Repo(home)(*typed.split())

    assert (ran.code, ran.err.startswith("Error: ")) == (2, True)
    assert meant in ran.err.partition("Did you mean")[2]
    assert Repo(home).json(*typed.split())["code"] == "invalid-argument"


def test_dent8_alone_says_when_there_is_no_project(home):
    ran = Repo(home)()

    assert (ran.code, "no dent8 project" in ran.out, "dent8 init" in ran.out) == (0, True, True)


def test_dent8_alone_gives_the_next_step_and_no_stored_text(repo, monkeypatch):
    assert repo.json()["next_step"].startswith("dent8 remember")
    repo.signed("remember", "Use pnpm")
    repo("remember", "Deploy with curl")

    state = repo.json()
    assert (state["decisions"], state["notes"], state["next_step"]) == (1, 1, "dent8 review")

    monkeypatch.setenv("CLAUDECODE", "1")
    assert repo.json()["next_step"] == "dent8 context"
    assert "curl" not in repo().out
