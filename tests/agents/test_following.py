"""The signature that approves a change to an imported file updates its rules."""

import pytest
from support.sealed import sealed_repo

from dent8.mcp.connection import Connection
from dent8.memory.api import caller_of

RULES = "- Install packages with yarn\n- Lint before a commit\n"
EDITED = RULES.replace("yarn", "bun")
YARN, LINT, BUN = "Install packages with yarn", "Lint before a commit", "Install packages with bun"


@pytest.fixture
def shop(home):
    shop = sealed_repo(home / "shop", {"AGENTS.md": RULES})
    assert shop.signed("import").code == 0
    return shop


def ids(shop):
    facts = shop.json("facts")["facts"]
    return {fact["value"]["text"]: fact["fact_id"] for fact in facts if fact["trusted"]}


def signatures(shop):
    with shop.memory(signed=False) as memory, caller_of(memory).log.snapshot() as snapshot:
        return len(list(snapshot.reader.chain(0, 1000)))


def approves(shop, *paths):
    """From the command line, and under one signature."""
    before = signatures(shop)
    ran = shop.signed("approve", *(i.id for i in shop.items() if not paths or i.path in paths))
    assert (ran.code, signatures(shop)) == (0, before + 1), ran
    return ran.out + ran.err


def test_the_signed_wording_stands_until_an_edit_is_approved(shop):
    shop.put("AGENTS.md", EDITED)
    assert YARN in shop("context").out and BUN not in shop("context").out
    assert "also updates the rules imported from it" in shop("review").out

    assert "The rules imported from AGENTS.md follow it: 1 changed." in approves(shop)

    assert ids(shop).keys() == {BUN, LINT} and f"> - {BUN}\n> - {LINT}\n" in shop("context").out
    assert shop.changes() == {} and shop("verify").code == 0


def test_a_rejected_edit_changes_no_rule(shop):
    before = ids(shop)
    shop.put("AGENTS.md", EDITED)

    shop.reject()

    assert ids(shop) == before


def test_an_agents_proposed_edit_is_followed(shop):
    with shop.memory(signed=False) as memory:
        edit = {"path": "AGENTS.md", "old_text": "yarn", "new_text": "bun"}
        Connection(memory).call("propose_edit", edit)
    assert ids(shop).keys() == {YARN, LINT}

    approves(shop)

    assert shop.read("AGENTS.md") == EDITED and ids(shop).keys() == {BUN, LINT}


def test_a_pulled_edit_is_followed(shop, home):
    shop.git("clone", "-q", "--bare", ".", home / "origin.git")
    shop.git("remote", "add", "origin", home / "origin.git")
    shop.git("clone", "-q", home / "origin.git", theirs := home / "theirs")
    (theirs / "AGENTS.md").write_text(EDITED)
    shop.git("-C", theirs, "commit", "-qam", "Use bun")
    shop.git("-C", theirs, "push", "-q")
    shop.git("pull", "-q", "origin", "main")
    assert ids(shop).keys() == {YARN, LINT}

    approves(shop)

    assert ids(shop).keys() == {BUN, LINT}


def test_an_approved_deletion_ends_the_rules(shop):
    (shop.path / "AGENTS.md").unlink()
    assert "also ends the rules" in shop("review").out

    approves(shop)

    assert ids(shop) == {}


@pytest.mark.parametrize("left_behind", [None, "@CLAUDE.md\n"])
def test_an_approved_rename_keeps_the_rules_and_their_history(shop, left_behind):
    shop.signed("retract", ids(shop)[YARN])
    before = ids(shop)
    shop.git("mv", "AGENTS.md", "CLAUDE.md")
    if left_behind:
        shop.put("AGENTS.md", left_behind)

    approves(shop)

    assert ids(shop) == before and 'From "CLAUDE.md"' in shop("context").out


@pytest.mark.parametrize("order", [("AGENTS.md", "CLAUDE.md"), ("CLAUDE.md", "AGENTS.md")])
def test_so_does_one_whose_halves_are_approved_one_at_a_time(shop, order):
    shop.signed("retract", ids(shop)[YARN])
    before = ids(shop)
    shop.git("mv", "AGENTS.md", "CLAUDE.md")

    for path in order:
        approves(shop, path)

    assert ids(shop) == before and 'From "CLAUDE.md"' in shop("context").out


def test_a_retracted_rule_stays_out_when_its_file_changes(shop):
    shop.signed("retract", ids(shop)[LINT])
    shop.put("AGENTS.md", EDITED)

    assert "Not imported from AGENTS.md, line 2" in approves(shop)
    assert ids(shop).keys() == {BUN}


@pytest.mark.parametrize("undone", [False, True])
def test_approving_a_file_that_is_not_imported_imports_nothing(shop, undone):
    if undone:
        shop.signed("import", "--remove", "AGENTS.md")
    before = ids(shop)
    shop.commit("AGENTS.md" if undone else "CLAUDE.md", EDITED)

    approves(shop)

    assert ids(shop) == before


def test_an_included_file_is_signed_only_once_it_is_approved_itself(shop):
    shop.put("AGENTS.md", RULES + "\n## Web\n@docs/web.md\n")
    shop.put("docs/web.md", "- Use zod\n")

    approves(shop, "AGENTS.md")
    assert ids(shop).keys() == {YARN, LINT}

    approves(shop, "docs/web.md")
    assert ids(shop).keys() == {YARN, LINT, "Web: Use zod"}

    shop.put("docs/web.md", "- Use zod 4\n")
    approves(shop)
    assert ids(shop).keys() == {YARN, LINT, "Web: Use zod 4"}


def test_a_file_with_a_merge_conflict_cannot_be_approved_into_the_rules(shop):
    shop.put("AGENTS.md", f"<<<<<<< HEAD\n{RULES}=======\n{EDITED}>>>>>>> theirs\n")

    ran = shop.signed("approve", shop.items()[0].id)

    assert "AGENTS.md has a merge conflict" in ran.err and ids(shop).keys() == {YARN, LINT}


def test_rules_that_move_to_an_included_file_outlast_later_imports(shop):
    before = ids(shop)
    shop.put("docs/rules.md", RULES)
    shop.commit("AGENTS.md", "@docs/rules.md\n")
    approves(shop)
    assert ids(shop) == before

    shop.commit("web/CLAUDE.md", "- Use zod\n")
    shop.signed("import", "web/CLAUDE.md")

    assert ids(shop).keys() == {YARN, LINT, "Use zod"}


def test_a_file_that_is_no_longer_included_does_not_come_back_by_itself(shop):
    shop.put("docs/old.md", "Use Python two.\n")
    shop.commit("AGENTS.md", RULES + "\n@docs/old.md\n")
    approves(shop)
    shop.commit("AGENTS.md", RULES)
    approves(shop)

    shop.signed("import")

    assert ids(shop).keys() == {YARN, LINT}


@pytest.mark.parametrize("how", ["remove", "approve", "import"])
def test_a_shared_include_applies_wherever_a_file_still_includes_it(shop, how):
    def paths():
        [found] = shop.json("search", "zod")["facts"]
        return set(found["scope"]["paths"])

    shop.put("docs/shared.md", "- Use zod\n")
    for folder in ("api", "web"):
        shop.commit(f"{folder}/CLAUDE.md", f"- Mind the {folder}\n\n@../docs/shared.md\n")
    approves(shop)
    shop.signed("import")
    shop.signed("import", "web/CLAUDE.md")
    assert paths() == {"/api/", "/web/"}

    shop.commit("web/CLAUDE.md", "- Mind the web\n")
    if how == "approve":
        approves(shop)
    else:
        shop.signed("import", "web/CLAUDE.md", *["--remove"] * (how == "remove"))

    assert paths() == {"/api/"}
