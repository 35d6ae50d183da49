import shutil

import pytest
from support.team import TRACKED, git

from dent8.keys import read_public_key
from dent8.proof.signatures import fingerprint
from dent8.sync.layout import BRANCH


@pytest.fixture
def team(published):
    return published


def starts_a_session(member):
    return member("hook", "session-start", "--client", "claude-code", stdin="{}").out


def test_a_reader_joins_with_no_key_and_their_agent_is_wired(team):
    dan = team.clone("dan")

    joined = dan.json("join", team.project.upper(), "--agent", "claude-code")

    assert (joined["project_id"], joined["source"]) == (team.project, None)
    assert any("dent8" in (dan.home / change["path"]).read_text() for change in joined["changes"])
    assert dan.brief() == team.ada.brief()
    assert dan.git("status", "--porcelain") == ""


def test_joining_with_a_key_notes_it_and_says_whether_it_is_enrolled(team):
    dan = team.clone("dan")
    join = ("join", team.project, "--agent", "none")

    assert "not enrolled yet" in dan.signed(*join).out
    team.ada.enrols(dan)
    assert "You sign as user:dan" in dan.signed(*join).out
    assert (dan.home / "state/dent8/projects" / team.project / "key").read_text() == dan.key


def test_init_in_a_clone_points_to_join_and_shows_the_owners_key(team):
    dan = team.clone("dan")

    told = dan.signed("init")

    assert told.code == 2
    assert f"dent8 join {team.project}" in told.err
    assert fingerprint(read_public_key(team.ada.key)) in told.err
    assert not (dan.home / "state").exists()


def test_a_wrong_id_pins_nothing(team):
    dan = team.clone("dan")

    assert dan.json("join", "ab" * 32)["code"] == "branch-damaged"
    assert dan.json("join", "shop")["code"] == "invalid-argument"
    assert "No remote is named" in dan("join", team.project, "--remote=--upload-pack=x").err
    assert not (dan.home / "state").exists()


def test_joining_before_anything_is_published_says_who_must_act(unshared):
    assert "An owner publishes it" in unshared.clone("dan")("join", unshared.project).err


def test_joining_again_brings_back_a_store_that_was_lost(team):
    dan = team.joined("dan")
    shutil.rmtree(dan.home / "data")

    assert dan("join", team.project, "--agent", "none").code == 0
    assert dan.brief() == team.ada.brief()


def test_a_machine_that_was_handed_the_store_knows_that_the_project_syncs(team):
    dan = team.clone("dan")
    team.ada.enrols(dan)
    shutil.copytree(team.ada.home / "data", dan.home / "data")

    assert dan("init", "--project", team.project, "--agent", "none").code == 0
    dan.decides("runner", "pnpm")

    assert team.ada.json("sync")["received"] == 1


@pytest.mark.parametrize("options", [(), ("--depth=1", "--single-branch")])
def test_session_start_takes_in_what_git_fetch_brought_and_calls_nobody(team, options):
    dan = team.clone("dan", *options)
    dan("join", team.project, "--agent", "none")
    team.ada.decides("runner", "pnpm")
    assert "pnpm" not in starts_a_session(dan)

    dan.git("fetch")
    team.ada.decides("linter", "ruff")

    assert "pnpm" in starts_a_session(dan)
    assert "ruff" not in starts_a_session(dan)


def test_sync_tells_first_what_took_a_decision_away(team):
    team.ada.decides("runner", "pnpm")
    dan = team.joined("dan")
    team.ada.decides("linter", "ruff")
    team.ada.signs("retract", "repo:shop", "runner")
    team.ada.signs("supersede", "repo:shop", "database", "mongo")

    said = dan("sync").out

    assert said.index("ada replaced") < said.index("ada retracted") < said.index("ada added")


def test_session_start_raises_an_alarm_once(team):
    team.ada.decides("runner", "pnpm")
    dan = team.joined("dan")
    team.cut_back()
    dan.git("fetch")

    for _ in range(3):
        assert "pnpm" in starts_a_session(dan)
    assert dan.alarms() == [("branch-rewritten", 1)]
    dan("sync")
    assert dan.alarms() == [("branch-rewritten", 1)]


def test_a_partial_clone_is_filled_by_sync_and_never_at_session_start(team):
    git(team.remote, "config", "uploadpack.allowFilter", "true")
    dan = team.clone("dan", "--filter=blob:none")
    assert dan("join", team.project, "--agent", "none").code == 0
    team.ada.decides("runner", "pnpm")
    dan.git("fetch")

    told = starts_a_session(dan)
    assert "postgres" not in told  # what cannot be read might retract it
    assert "pnpm" not in told
    assert "partial clone lacks the files" in told
    assert dan.json("sync")["received"] == 1
    assert dan.alarms() == []


def test_a_fresh_clone_gives_the_brief_with_only_the_project_id_set(team):
    cloud = team.clone("cloud")
    cloud.environment["DENT8_PROJECT"] = team.project

    with cloud.offline():
        assert "postgres" in starts_a_session(cloud)
        assert "postgres" in cloud("context").out


def test_so_does_a_shallow_checkout_once_the_branch_is_fetched(team):
    ci = team.clone("ci", "--depth=1", "--single-branch")
    ci.environment["DENT8_PROJECT"] = team.project
    assert "has not been fetched" in ci("context").err

    for name in ("runner", "linter"):
        team.ada.decides(f"{name}_version", "1")
        team.ada.decides(name, "pinned")
        ci.git("fetch", "--depth=1", "origin", f"+{BRANCH}:refs/remotes/{TRACKED}")
        assert ci.brief() == team.ada.brief()
    assert ci.alarms() == []


def test_the_variable_never_takes_a_folder_from_its_project(team):
    dan = team.clone("dan")
    own = dan.signs("init", "--new", "--agent", "none")["project_id"]
    assert dan.json("join", team.project)["code"] == "invalid-argument"
    dan.environment["DENT8_PROJECT"] = team.project

    assert [dan.json(verb)["code"] for verb in ("context", "sync")] == ["invalid-config"] * 2
    dan.git("config", "--unset", "dent8.project")
    assert dan.json("context")["code"] == "invalid-config"
    assert [path.name for path in dan.home.glob("state/dent8/projects/*")] == [own]
