"""A rule that two files hold goes as one."""

import pytest
from support.imported import approve_files, imported, rule, rules
from support.sealed import sealed_repo

import dent8

RULES = "\n## Git\n\n- Squash every merge\n- Sign your commits\n"


@pytest.fixture
def repo(home):
    return imported(home, {"AGENTS.md": f"# Shop\n{RULES}", "CLAUDE.md": f"# Store\n{RULES}"})


@pytest.mark.parametrize(
    "command",
    [
        ["retract"],
        ["expire"],
        ["quarantine"],
        ["retract", "--cascade"],
        ["remember", "Rebase instead", "--replaces"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("which", [0, 1])
def test_withdrawing_either_leaves_neither_told_even_after_an_import(repo, command, which):
    both = rules(repo, "Squash")

    ran = repo.signed(*command, both[which]["fact_id"])

    assert f"({both[1 - which]['fact_id'][:12]}) goes with it" in ran.out
    assert "It still stands in AGENTS.md, line 5, which agents load" in ran.out
    assert "Squash" not in repo("context").out
    repo.signed("import")
    assert "Squash" not in repo("context").out
    assert len(rules(repo, "Sign your commits")) == 2


def test_the_library_closes_both_in_one_write(repo):
    both = {fact["fact_id"] for fact in rules(repo, "Squash")}

    with dent8.open(cwd=str(repo.path), key=repo.key) as memory:
        assert set(memory.retract(min(both)).closed) == both


@pytest.mark.parametrize("command", [["retract"], ["remember", "Rebase", "--replaces"]])
def test_an_agents_wish_closes_nothing_until_a_person_approves_it(repo, command):
    proposal = repo.json(*command, rule(repo, "Squash"))["proposal"]
    assert len(rules(repo, "Squash")) == 2

    ran = repo.signed("approve", proposal)

    assert rules(repo, "Squash") == []
    assert "goes with it" in ran.out


@pytest.mark.parametrize("by_agent", [True, False])
def test_a_rule_that_leaves_one_file_stays_in_the_other(repo, by_agent):
    (repo.path / "AGENTS.md").write_text("# Shop\n\n## Git\n\n- Sign your commits\n")

    if by_agent:
        entries = repo.json("import", "AGENTS.md")["entries"]
        repo.signed("approve", *(e["fact_id"] for e in entries if e["action"] == "proposed"))
    else:
        approve_files(repo)

    assert [fact["subject"] for fact in rules(repo, "Squash")] == ["claude.md"]


def test_the_same_words_for_another_folder_are_another_rule(home):
    repo = imported(home, {"AGENTS.md": RULES, "web/AGENTS.md": RULES})

    repo.signed("retract", rule(repo, "Squash"))

    assert len(rules(repo, "Squash")) == 1


def test_a_twin_that_outranks_the_signer_is_named(repo):
    repo.signed("import", "CLAUDE.md", "--authority", "canonical")
    weak, strong = (fact["fact_id"][:12] for fact in rules(repo, "Squash"))

    ran = repo.signed("retract", weak)

    assert ran.code == 0
    assert "The same rule from CLAUDE.md is still told" in ran.out
    assert f"dent8 retract {strong}" in ran.out


def test_a_file_that_no_client_loads_is_not_named(home):
    repo = imported(home, {"docs/git.md": RULES})

    assert "still stands" not in repo.signed("retract", rule(repo, "Squash")).out


def test_a_rule_that_stays_for_everywhere_is_not_named_for_deletion(home):
    repo = sealed_repo(home / "shop", dict.fromkeys(("AGENTS.md", "web/AGENTS.md"), "- Test.\n"))
    repo.signed("import")
    [for_web] = [fact for fact in repo.json("facts")["facts"] if fact["scope"]["paths"]]

    said = repo.signed("retract", for_web["fact_id"]).out

    assert "stands in web/AGENTS.md" in said and "stands in AGENTS.md" not in said
