import os
import re
import subprocess
from pathlib import Path

import pytest
from support.disk import files_holding
from support.team import all_objects, git

from dent8.sync.layout import BRANCH, path_of

TEXT = "the landlord lives at 12 Quince Row"
GUIDE = (Path(__file__).parents[2] / "docs/reference/teams.md").read_text()


@pytest.fixture
def told(team):
    """Ada and Bob hold the text, and Bob's agent has proposed it too. Cai has not synced yet."""
    team.fact = team.ada.decides("landlord", TEXT)
    team.bob("sync")
    team.bob("supersede", "repo:shop", "landlord", TEXT)
    assert TEXT.encode() in team.bob.stored_bytes()
    return team


def erases(team):
    assert "Git history still holds the text" in team.ada.signed("erase", team.fact).out


def at_the_tip(team):
    return git(team.remote, "show", f"{BRANCH}:{path_of(4)}")


def test_an_erasure_reaches_every_store_and_the_tip_of_the_branch(told):
    erases(told)
    told.converges()

    assert TEXT not in at_the_tip(told)
    for member in (*told.members, told.joined("dan")):
        assert b"quince" not in member.stored_bytes().lower()
        assert (member("verify").code, member.alarms()) == (0, [])


def test_a_teammate_is_told_how_to_find_their_own_notes_that_quote_the_text(told):
    quote = told.bob.json("remember", f"Post goes there, as {TEXT}")["fact_id"]
    assert "may remain here" not in told.ada.signed("erase", told.fact).out
    told.bob("sync")

    said = told.bob("erase", told.fact).out

    assert "Notes and files that quote the text may remain here" in said
    (listing,) = re.findall(r"`dent8 ([^`]*) \| grep", said)
    (found,) = [line for line in told.bob(*listing.split()).out.splitlines() if "Quince" in line]
    assert quote[:12] in found
    assert told.bob.signed("erase", quote).code == 0
    assert b"quince" not in told.bob.stored_bytes().lower()


def test_erased_text_that_is_put_back_on_the_branch_raises_an_alarm(told):
    before = at_the_tip(told)
    erases(told)
    with told.by_hand() as folder:
        (folder / path_of(4)).write_text(before + "\n")

    assert told.cai.json("sync")["alarm"] == "branch-forged"
    assert TEXT.encode() not in told.cai.stored_bytes()


def test_the_purge_as_documented_leaves_the_text_in_no_repository(told):
    erases(told)
    assert TEXT.encode() in all_objects(told.remote)
    (in_each_clone,) = re.findall(r"in each clone:\s+```sh\n(.*?)```", GUIDE, re.DOTALL)

    assert told.ada.signed("sync", "--purge").code == 0
    git(told.remote, "gc", "--quiet", "--prune=now")
    for member in told.members:
        with member.at_home():
            subprocess.run(["sh", "-ec", in_each_clone], cwd=member.path, check=True)

    for repository in (told.remote, *(member.path for member in told.members)):
        assert TEXT.encode() not in all_objects(repository)
    told.bob.decides("runner", "pnpm")
    assert told.converges() == told.joined("dan").brief()
    assert [member.alarms() for member in told.members] == [[], [], []]


def test_an_erasure_that_cannot_be_pushed_says_that_nothing_was_done(told):
    with told.ada.offline():
        refused = told.ada.signs("erase", told.fact)

    assert refused["code"] == "remote-unavailable"
    assert "fact.erased cannot wait in review" in refused["message"]


def test_the_listed_commands_clear_this_clone_and_each_teammates(told):
    assert told.bob("export", "--target", "AGENTS.md").code == 0
    copies = told.ada.signs("erase", told.fact)["copies"]
    (theirs,) = re.findall("`(.*)`", copies[-1]["detail"])

    for member, commands in ((told.ada, [c["command"] for c in copies[:-1]]), (told.bob, [theirs])):
        with member.at_home():
            signing = {**os.environ, "DENT8_KEY": member.key}
            for command in commands:
                subprocess.run(["sh", "-c", command], cwd=member.path, env=signing, check=True)

        assert TEXT.encode() not in all_objects(member.path)
        assert files_holding(member.home, "quince") == []
        assert member("verify").code == 0


def test_a_reader_with_no_key_can_run_the_command_that_teammates_are_given(told):
    reader = told.joined("dan")
    assert reader("export", "--target", "AGENTS.md").code == 0
    assert reader.json("erase", told.fact)["code"] == "unauthenticated-write"
    copies = told.ada.signs("erase", told.fact)["copies"]
    (theirs,) = re.findall("`(.*)`", copies[-1]["detail"])
    told.ada.signed("sync", "--purge")

    with reader.at_home():
        subprocess.run(["sh", "-c", theirs], cwd=reader.path, check=True)

    assert TEXT.encode() not in all_objects(reader.path)
    assert files_holding(reader.home, "quince") == []
    assert reader.signed("erase", told.fact).code == 0  # with a key that is not enrolled


def test_without_a_key_an_earlier_wording_is_listed_and_not_erased(team):
    note = team.bob.json("remember", "The landlord is on Medlar Street")["fact_id"]
    fact = team.bob.signs("remember", TEXT, "--replaces", note)["fact_id"]
    team.ada("sync")
    team.ada.signs("erase", fact)
    team.bob("sync")

    done = team.bob.json("erase", fact)

    assert done["erased"] == []
    assert note in [copy["place"] for copy in done["copies"]]


def test_only_an_owner_is_given_the_command_that_purges(told):
    commands = [copy["command"] or "" for copy in told.bob.signs("erase", told.fact)["copies"]]

    assert not any("--purge" in command for command in commands)
    assert "An owner purges it" in told.bob.signed("erase", told.fact).out


def test_after_the_purge_nobody_is_told_that_the_history_holds_the_text(told):
    erases(told)
    erases(told)
    told.ada.signed("sync", "--purge")
    told.converges()

    for member in (told.ada, told.bob):
        said = member.signed("erase", told.fact).out
        assert "is clear of it" in said
        assert "still holds" not in said and "--purge" not in said
