"""`doctor` names by its text each decision that agents are not told as one would expect."""

import pytest

import dent8
from dent8.agents.importing import import_file


@pytest.fixture
def ada(repo):
    with dent8.open(repo.key, cwd=repo.path) as memory:
        yield memory


def found(repo):
    checks = repo.json("doctor")["checks"]
    about = (check for check in checks if check["name"].startswith("brief."))
    return {check["name"]: [fact["value"]["text"] for fact in check["facts"]] for check in about}


def test_with_room_for_all_it_names_none(repo, ada):
    ada.remember("Never push to main")

    assert found(repo) == {"brief.room": []}
    assert repo("facts", "--left-out").out == "No decision is left out of the brief for space.\n"


def test_it_names_what_is_left_out_with_a_persons_own_first(repo, ada):
    oldest = ada.remember("Never push to main " + "ever " * 200).fact_id
    (rules := repo.path / "rules.md").write_text(
        "".join(f"## Part {n}\n- Rule {n} {'x' * 900}\n" for n in range(30))
    )
    import_file(ada, rules)
    for number in range(12):
        ada.remember(f"Newer {number} {'y' * 900}")
    ada.remember("For one file", path="rules.md")

    left_out, text = found(repo)["brief.room"], repo("doctor").out

    assert len(left_out) == ada.context().omitted["over_budget"] > 30
    assert [rule[:2] for rule in left_out] == sorted(rule[:2] for rule in left_out)
    assert "Never push to main" in text and text.count("[trusted]") == 20
    assert f"and {len(left_out) - 20} more" in text
    assert "`dent8 scope ID --always`" in text and "`dent8 facts --left-out`" in text
    first = repo.json("facts", "--left-out", "--limit", 7)
    rest = repo.json("facts", "--left-out", "--after", first["next"])
    assert [fact["value"]["text"] for fact in first["facts"] + rest["facts"]] == left_out
    assert ada.facts(left_out=True, kind="file").count == 30
    ada.scope(oldest, always=True)
    assert "Never push" not in repo("facts", "--left-out").out


def test_it_names_decisions_too_long_ever_to_be_told_apart_from_those(repo, ada):
    (repo.path / "api.py").touch()
    ada.remember(everywhere := "a" * 12_000)
    ada.remember(scoped := "b" * 12_000, path="api.py")

    assert found(repo) == {"brief.room": [], "brief.length": [scoped, everywhere]}


def test_it_names_a_decision_whose_files_have_moved(repo, ada):
    (repo.path / "api").mkdir()
    (repo.path / "api" / "cart[1].py").touch()
    ada.remember("Handlers are async", path=["api/**/*.py", "!api/old.py"])
    ada.remember("Python is typed", path=["*.p[yx]", "cart\\[1].py"])
    ada.remember("For a branch's own files", path="shiny/", branch="shiny")
    assert "brief.paths" not in found(repo)

    (repo.path / "api").rename(repo.path / "server")

    assert found(repo)["brief.paths"] == ["Handlers are async"]
    assert "No file matches 'api/**/*.py'" in repo("doctor").out
