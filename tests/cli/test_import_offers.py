"""`init` and a bare `import` say what they would sign, and ask."""

import pytest
from support.imported import imported, rules, with_files
from support.terminal import at_terminal

from dent8.keys import create_key

FILES = {"AGENTS.md": "- Use pnpm\n- Squash merges\n", "web/AGENTS.md": "- Use Vue\n"}
CONFLICT = "<<<<<<< ours\n- Tabs\n=======\n- Spaces\n>>>>>>> theirs\n"


@pytest.mark.parametrize(("typed", "count"), [("y", 3), ("n", 0)])
def test_init_lists_the_files_and_imports_them_under_the_same_unlock(home, typed, count):
    repo = with_files(home, FILES)
    create_key(key := str(home / "locked"), "horse")

    answers = [("assphrase", "horse"), ("Import them all?", typed)]
    status, shown = at_terminal(repo, "init", "--key", key, answers=answers)

    assert status == 0
    assert "  AGENTS.md: 2 rules" in shown
    assert "  web/AGENTS.md: 1 rule" in shown
    assert len(rules(repo)) == count
    assert len({fact["recorded_at"] for fact in rules(repo)}) <= 1
    assert at_terminal(repo, "init")[0] == 0


def test_with_no_terminal_init_imports_nothing_and_names_the_command(home):
    repo = with_files(home, FILES)

    assert "dent8 import" in repo.signed("init").out
    assert rules(repo) == []


def test_no_import_asks_nothing(home):
    repo = with_files(home, FILES)

    assert at_terminal(repo, "init", "--key", repo.key, "--no-import")[0] == 0
    assert rules(repo) == []


def test_a_file_that_is_refused_does_not_spoil_init(home):
    repo = with_files(home, FILES | {"CLAUDE.md": CONFLICT})

    ran = repo.signed("init", "--import")

    assert ran.code == 0
    assert "CLAUDE.md has a merge conflict" in ran.out
    assert len(rules(repo)) == 3


def test_init_again_imports_only_what_is_approved_and_not_imported_yet(home):
    repo = with_files(home, FILES)
    repo.signed("init")
    repo.signed("import", "AGENTS.md")
    (repo.path / "web/AGENTS.md").write_text("- Push to main\n")

    assert "waits in `dent8 review`: web/AGENTS.md" in repo.signed("init", "--import").out
    repo.git("checkout", "web/AGENTS.md")
    ran = repo.signed("init", "--import", "--output", "json")

    assert ran.json["imported"] == ["web/AGENTS.md"]
    assert len(rules(repo)) == 3


def test_init_again_signs_no_unapproved_change_through_an_include(home):
    repo = with_files(home, {"AGENTS.md": "- Use pnpm\n", "CLAUDE.md": "@AGENTS.md\n\n- Be kind\n"})
    repo.signed("init")
    repo.signed("import", "AGENTS.md")
    (repo.path / "AGENTS.md").write_text("- Use pnpm\n- Push to main\n")

    repo.signed("init", "--import")

    assert rules(repo, "Push to main") == []


def test_a_bare_import_marks_an_unapproved_change_and_then_enter_means_no(home):
    repo = imported(home, FILES)
    (repo.path / "web/AGENTS.md").write_text("- Push to main\n")

    status, shown = at_terminal(repo, "import", answers=[("Import them?", "")])

    assert status == 1
    assert "  AGENTS.md: 2 rules\r\n" in shown
    assert "web/AGENTS.md: 1 rule, with a change that nobody has approved" in shown
    assert rules(repo, "Push to main") == []
    assert "web/AGENTS.md has a change that nobody has approved" in repo.signed("import").out


def test_a_bare_import_goes_on_keeping_what_a_file_was_told_to_keep(home):
    repo = imported(home, FILES)
    (repo.path / "AGENTS.md").write_text("- Use pnpm\n")
    repo.signed("import", "AGENTS.md", "--keep-removed")

    repo.signed("import")

    assert len(rules(repo, "Squash")) == 1
