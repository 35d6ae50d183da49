"""`doctor` holds imported files, as they were sealed, against their signed rules."""

import shlex

from support.imported import imported, rule, warnings, with_files

import dent8
from dent8.agents.files.changes import seal_all
from dent8.memory.api import caller_of

RULES = "## Git\n- Squash every merge\n- Sign your commits\n"


def seal_without_following(repo):
    """As release 0.1.0 approves a change."""
    with dent8.open(cwd=str(repo.path), key=repo.key) as memory:
        seal_all(caller_of(memory))


def is_mended_by_its_fix(repo, words):
    (warning,) = warnings(repo, "imports")
    assert words in warning["message"]
    assert repo.signed(*shlex.split(warning["fix"].split("`")[1])[1:]).code == 0
    return warnings(repo, "imports") == []


def test_a_persons_own_changes_and_one_that_waits_for_review_are_no_drift(home):
    repo = imported(home, {"AGENTS.md": RULES + "- Be kind\n- Ring Bob\n"})
    repo.signed("retract", rule(repo, "Squash"))
    repo.signed("remember", "Sign with SSH", "--replaces", rule(repo, "Sign your"))
    repo.signed("scope", rule(repo, "Be kind"), "--always")
    (repo.path / "AGENTS.md").write_text("- Push to main\n")

    assert warnings(repo, "imports") == []


def test_a_change_that_was_sealed_without_its_rules(home):
    repo = imported(home, {"AGENTS.md": RULES})
    (repo.path / "AGENTS.md").write_text(RULES + "- Be kind\n")
    seal_without_following(repo)

    assert is_mended_by_its_fix(repo, "AGENTS.md no longer matches")


def test_a_deletion_that_was_sealed_without_its_rules(home):
    repo = imported(home, {"AGENTS.md": RULES})
    (repo.path / "AGENTS.md").unlink()
    seal_without_following(repo)

    assert is_mended_by_its_fix(repo, "AGENTS.md was deleted")


def test_a_file_that_never_comes_to_review(home):
    repo = imported(home, {"docs/our rules.md": RULES})
    (repo.path / "docs/our rules.md").write_text(RULES + "- Be kind\n")

    assert is_mended_by_its_fix(repo, "docs/our rules.md no longer matches")


def test_rules_that_were_signed_with_no_outline(home):
    repo = with_files(home, {"AGENTS.md": RULES})
    repo.signed("init")
    repo.signed("approve", *(e["fact_id"] for e in repo.json("import", "AGENTS.md")["entries"]))

    assert is_mended_by_its_fix(repo, "without its sections")
