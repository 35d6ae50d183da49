"""Erasing an imported rule, and deleting it from its files."""

import hashlib

import pytest
from support.imported import approve_files, imported, rule, rules, warnings, with_files
from support.terminal import at_terminal

from dent8.keys import create_key

BOB = "- Call Bob on 555-0101\n"
AGENTS = f"# Shop\n\n## Help\n\n- Read the runbook\n{BOB}- Open a ticket\n"
WITHOUT = AGENTS.replace(BOB, "")


def erase(repo, *flags, words="555-0101"):
    ran = repo.signed("erase", rule(repo, words), *flags)
    assert ran.code == 0, ran.err
    return ran


def text_of(repo, name="AGENTS.md"):
    return (repo.path / name).read_bytes().decode()


def holding(home, *texts):
    """The files outside git's own that hold one of these."""
    files = (p for p in home.rglob("*") if p.is_file() and ".git" not in p.parts)
    return [p for p in files if any(text.encode() in p.read_bytes() for text in texts)]


def waiting(repo):
    return repo.json("review", "--list")["files"]


@pytest.mark.parametrize("commit", [True, False], ids=["the team's seal", "a personal seal"])
def test_the_rule_leaves_its_file_its_seals_and_every_byte_on_the_machine(home, commit):
    repo = imported(home, {"AGENTS.md": AGENTS}, commit)
    event = '{"session_id": "s", "hook_event_name": "SessionStart", "source": "startup"}'
    assert (
        "555-0101" in repo.process("hook", "session-start", "--client", "gemini", input=event).out
    )

    ran = erase(repo, "--from-file")
    assert repo("backup", home / "after.jsonl").code == 0

    assert "Deleted the rule from AGENTS.md, line 6." in ran.out
    assert text_of(repo) == WITHOUT
    wordings = (AGENTS, "Call Bob on 555-0101", "Shop > Help: Call Bob on 555-0101")
    digests = (hashlib.sha256(text.encode()).hexdigest() for text in wordings)
    assert holding(home, "555-0101", *digests) == []
    assert waiting(repo) == warnings(repo, "imports") == []
    assert repo("verify").code == 0


def test_a_new_rule_in_the_erased_ones_place_is_signed(home):
    repo = imported(home, {"AGENTS.md": AGENTS})
    erase(repo, "--from-file")

    (repo.path / "AGENTS.md").write_text(AGENTS.replace(BOB, "- Page whoever is on duty\n"))
    approve_files(repo)

    assert len(rules(repo, "on duty")) == 1


def test_so_it_is_after_a_files_only_rule_was_erased(home):
    repo = imported(home, {"AGENTS.md": BOB})
    erase(repo, "--from-file")

    (repo.path / "AGENTS.md").write_text("- Page whoever is on duty\n")
    approve_files(repo)

    assert len(rules(repo, "on duty")) == 1


def test_yes_alone_leaves_the_file_and_names_a_command_that_deletes_the_rule_later(home):
    repo = imported(home, {"AGENTS.md": AGENTS})
    name = rule(repo, "555-0101")

    ran = erase(repo, "--yes")

    assert text_of(repo) == AGENTS
    assert "It still stands in AGENTS.md, line 6." in ran.out
    assert f"dent8 erase {name} --from-file" in ran.out
    assert repo("erase", name, "--from-file").code == 1
    assert text_of(repo) == AGENTS
    assert repo.signed("erase", name, "--from-file").code == 0
    assert text_of(repo) == WITHOUT
    assert holding(home, "555-0101") == []


def test_a_rule_that_took_the_erased_ones_place_is_not_deleted_for_it(home):
    repo = imported(home, {"AGENTS.md": AGENTS})
    name = rule(repo, "555-0101")
    erase(repo, "--yes")
    later = AGENTS.replace(BOB, "- Page whoever is on duty\n")
    (repo.path / "AGENTS.md").write_text(later)
    approve_files(repo)

    repo.signed("erase", name, "--from-file")

    assert text_of(repo) == later


def test_a_dry_run_shows_the_lines_and_changes_nothing(home):
    repo = imported(home, {"AGENTS.md": AGENTS})

    ran = erase(repo, "--from-file", "--dry-run")

    assert "It deletes this from AGENTS.md" in ran.out
    assert "   6  - Call Bob on 555-0101" in ran.out
    assert "A seal of" not in ran.out
    assert text_of(repo) == AGENTS
    assert rules(repo, "555-0101")


@pytest.mark.parametrize(("typed", "left"), [("y", WITHOUT), ("", AGENTS)])
def test_a_person_is_shown_the_lines_and_asked_and_unlocks_once(home, typed, left):
    repo = with_files(home, {"AGENTS.md": AGENTS})
    create_key(key := str(home / "locked"), "horse")
    at_terminal(repo, "init", "--key", key, "--import", answers=[("assphrase", "horse")])

    answers = [("Erase?", "y"), ("Also delete those lines", typed), ("assphrase", "horse")]
    status, shown = at_terminal(repo, "erase", rule(repo, "555-0101"), answers=answers)

    assert status == 0
    assert "6  - Call Bob on 555-0101" in shown
    assert text_of(repo) == left
    assert waiting(repo) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\ufeff- Call Bob on 555-0101\r\n- Be kind  \r\n", "\ufeff- Be kind  \r\n"),
        ("- Be kind\r- Call Bob on 555-0101", "- Be kind\r"),
        ("- Call Bob on 555-0101 <!-- ask Ada -->\n- Be kind\n", "<!-- ask Ada -->\n- Be kind\n"),
        ("- Call Bob on 555-0101 <!-- old:\n- Fax -->\n- Go\n", "<!-- old:\n- Fax -->\n- Go\n"),
        ("- Call Bob\n  on 555-0101\n  ```\n  dial\n  ```\n- Be kind\n", "- Be kind\n"),
        ("Never do this:\n- Ring 555-0101\n\nRun the tests.\n", "\nRun the tests.\n"),
        ("## A\n- Be kind\n\nHelp\n----\n- Ring 555-0101\n", "## A\n- Be kind\n\n"),
        ("---\nx: 1\n---\n- Ring 555-0101\n- Be kind\n", "---\nx: 1\n---\n- Be kind\n"),
    ],
)
def test_every_other_byte_stays_and_no_other_rule_changes(home, before, after):
    repo = imported(home, {"AGENTS.md": before})
    others = [fact["fact_id"] for fact in rules(repo) if "555" not in fact["value"]]

    erase(repo, "--from-file")

    assert text_of(repo) == after
    assert sorted(fact["fact_id"] for fact in rules(repo)) == sorted(others)
    assert waiting(repo) == warnings(repo, "imports") == []


def test_a_file_whose_other_rules_would_change_their_meaning_is_left_to_a_person(home):
    text = "Be kind\n\nRing 555-0101 first.\n\n- Use tabs\n"
    repo = imported(home, {"AGENTS.md": text})

    ran = erase(repo, "--from-file")

    assert text_of(repo) == text
    assert "Edit that by hand" in ran.out


def test_the_same_words_under_another_heading_are_another_rule(home):
    repo = imported(home, {"AGENTS.md": "## Api\n- Ask Bob\n- A\n## Web\n- Ask Bob\n- B\n"})

    erase(repo, "--from-file", words="Web: Ask Bob")

    assert text_of(repo) == "## Api\n- Ask Bob\n- A\n## Web\n- B\n"


def test_later_steps_are_renumbered_and_not_doubled(home):
    repo = imported(home, {"AGENTS.md": "## Ship\n1. Tag it\n2. Ring 555-0101\n3. Push it\n"})

    erase(repo, "--from-file")

    assert text_of(repo) == "## Ship\n1. Tag it\n3. Push it\n"
    assert sorted(f["value"] for f in rules(repo)) == ["Ship: 1. Tag it", "Ship: 2. Push it"]
    assert "withdrawn" not in repo("context").out


def test_a_change_that_nobody_has_seen_is_neither_sealed_nor_signed(home):
    repo = imported(home, {"AGENTS.md": AGENTS})
    (repo.path / "AGENTS.md").write_text(f"{WITHOUT}\n## New\n- Push to main\n{BOB}")

    ran = erase(repo, "--from-file")

    assert text_of(repo) == f"{WITHOUT}\n## New\n- Push to main\n"
    assert "which nobody has approved" in ran.out
    assert rules(repo, "Push to main") == []
    assert holding(home, "555-0101") == []
    assert repo.signed("reject", waiting(repo)[0]["id"]).code == 0
    assert text_of(repo) == WITHOUT


@pytest.mark.parametrize("approved", [True, False])
def test_the_rule_is_found_in_a_file_that_was_renamed(home, approved):
    repo = imported(home, {"AGENTS.md": AGENTS})
    repo.git("mv", "AGENTS.md", "CLAUDE.md")
    if approved:
        approve_files(repo)

    erase(repo, "--from-file")

    assert text_of(repo, "CLAUDE.md") == WITHOUT
    assert len(rules(repo)) == 2
    assert holding(home, "555-0101") == []
    assert (waiting(repo) == []) is approved


def test_it_goes_from_every_file_that_has_it_whatever_their_titles(home):
    other = AGENTS.replace("# Shop", "# For Claude")
    repo = imported(home, {"AGENTS.md": AGENTS, "CLAUDE.md": other})

    erase(repo, "--from-file")

    assert (text_of(repo), text_of(repo, "CLAUDE.md")) == (WITHOUT, other.replace(BOB, ""))
    assert holding(home, "555-0101") == []


def test_it_goes_from_an_included_file_and_from_an_exported_block(home):
    repo = with_files(home, {"CLAUDE.md": "## More\n@docs/help.md\n", "docs/help.md": AGENTS})
    repo.signed("init", "--import")
    assert repo("export", "--target", "CLAUDE.md").code == 0

    erase(repo, "--from-file")

    assert text_of(repo, "docs/help.md") == WITHOUT
    assert holding(home, "555-0101") == []
    assert waiting(repo) == warnings(repo, "imports") == []


@pytest.mark.parametrize("unseen", ["", "- Push to main\n"])
def test_a_file_that_never_comes_to_review_gets_nothing_new_signed(home, unseen):
    repo = imported(home, {"docs/help.md": AGENTS})
    (repo.path / "docs/help.md").write_text(AGENTS + unseen)

    erase(repo, "--from-file")

    assert text_of(repo, "docs/help.md") == WITHOUT + unseen
    assert len(rules(repo)) == 2
    repo.signed("import", "docs/help.md")
    assert len(rules(repo)) == 2 + bool(unseen)


def test_a_seal_that_has_only_a_digest_of_the_file_goes_too(home):
    text = AGENTS + "\n<!-- ghp_" + "a1B2c3D4e5F6" * 3 + " -->\n"
    repo = imported(home, {"AGENTS.md": text})
    digest = hashlib.sha256(text.encode()).hexdigest()
    assert holding(home, digest)

    erase(repo, "--from-file")

    assert holding(home, digest) == []
    assert waiting(repo) == []


def test_the_rules_that_share_its_lead_in_are_named(home):
    repo = imported(home, {"AGENTS.md": "Ring Bob on 555-0101 if:\n- it burns\n- it floods\n"})
    other = rule(repo, "floods")

    ran = erase(repo, "--from-file", words="burns")

    assert '"Ring Bob on 555-0101 if:" stands over it, and stays in 1 other rule' in ran.out
    assert other in ran.out
    repo.signed("erase", other, "--from-file")
    assert holding(home, "555-0101") == []
