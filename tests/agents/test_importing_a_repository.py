"""Importing several files, renaming them, undoing an import, and finding one rule of many."""

import pytest
from support.sealed import sealed_repo

from dent8.mcp.connection import Connection
from dent8.memory.api import caller_of

RULES = "## Tools\n- Use pnpm, never npm\n- Call Bob Canary for access\n- Lint before a commit\n"
PNPM, BOB, LINT = (f"Tools: {line[2:]}" for line in RULES.splitlines()[1:])
OTHERS = {
    "web/CLAUDE.md": "- Use zod\n",
    ".cursor/rules/sql.mdc": "---\nglobs: *.sql\n---\n- Name each index\n",
    ".github/copilot-instructions.md": "- Be brief\n",
}
NOT_THE_TEAMS_RULES = (
    "CLAUDE.local.md",
    "README.md",
    "docs/agents.md",
    ".claude/skills/x/SKILL.md",
    "~/AGENTS.md",
)


@pytest.fixture
def shop(home):
    files = {"AGENTS.md": RULES, **OTHERS, **dict.fromkeys(NOT_THE_TEAMS_RULES, "- Not this\n")}
    return sealed_repo(home / "shop", files)


def imports(shop, *arguments):
    return shop.json("import", *arguments, "--key", shop.key)


def ids(shop):
    return {fact["value"]["text"]: fact["fact_id"] for fact in shop.json("facts")["facts"]}


def signatures(shop):
    with shop.memory(signed=False) as memory, caller_of(memory).log.snapshot() as snapshot:
        return len(list(snapshot.reader.chain(0, 1000)))


@pytest.mark.parametrize("named", [[], ["AGENTS.md", *OTHERS]], ids=["bare", "named"])
def test_every_instruction_file_of_the_team_comes_in_under_one_signature(shop, named):
    before = signatures(shop)

    done = imports(shop, *named)

    assert set(done["files"]) == {"AGENTS.md", *OTHERS}
    assert ids(shop).keys() == {PNPM, BOB, LINT, "Use zod", "Name each index", "Be brief"}
    assert imports(shop, *named)["counts"] == {"unchanged": 6}
    assert signatures(shop) == before + 1


def test_one_file_that_cannot_be_read_keeps_the_others_out_too(shop):
    ran = shop.signed("import", "AGENTS.md", "none.md")

    assert "Cannot read none.md" in ran.err and ids(shop) == {}


def test_a_renamed_file_keeps_its_ids_and_what_was_retracted_stays_out(shop):
    imports(shop, "AGENTS.md")
    shop.signed("retract", ids(shop)[PNPM])
    before = ids(shop)
    shop.git("mv", "AGENTS.md", "CLAUDE.md")

    done = imports(shop, "CLAUDE.md")

    assert done["counts"] == {"unchanged": 2, "left_out": 1} and ids(shop) == before
    assert done["remarks"] == ["CLAUDE.md takes over the history of AGENTS.md."]
    assert 'From "CLAUDE.md"' in shop("context").out


def test_a_new_file_under_the_old_name_leaves_the_renamed_one_alone(shop):
    imports(shop, "AGENTS.md")
    shop.git("mv", "AGENTS.md", "CLAUDE.md")
    imports(shop, "CLAUDE.md")
    shop.put("AGENTS.md", "- Write docs\n")

    assert imports(shop, "AGENTS.md")["counts"] == {"added": 1}
    assert ids(shop).keys() == {PNPM, BOB, LINT, "Write docs"}


def test_a_file_that_moves_to_another_folder_takes_that_folders_scope(shop):
    imports(shop, "web/CLAUDE.md")
    before = ids(shop)
    shop.git("mv", "web", "site")

    imports(shop, "site/CLAUDE.md")

    assert ids(shop) == before and "Use zod" in shop("context", "--path", "site/a.ts").out
    assert "Use zod" not in shop("context", "--path", "web/a.ts").out


def test_a_copy_of_a_file_does_not_bring_back_a_retracted_rule(shop):
    imports(shop, "AGENTS.md")
    shop.signed("retract", ids(shop)[PNPM])
    shop.put("GEMINI.md", RULES)

    assert imports(shop, "GEMINI.md")["counts"] == {"added": 2, "left_out": 1}


def test_remove_undoes_one_import_even_of_a_deleted_file_and_it_can_be_done_again(shop):
    imports(shop, "AGENTS.md", "web/CLAUDE.md")
    (shop.path / "AGENTS.md").unlink()
    assert "AGENTS.md is not here" in imports(shop, "--dry-run")["remarks"][-1]

    assert imports(shop, "--remove", "AGENTS.md", "--dry-run")["counts"] == {"removed": 3}
    assert len(ids(shop)) == 4
    assert imports(shop, "--remove", "AGENTS.md")["counts"] == {"removed": 3}
    assert list(ids(shop)) == ["Use zod"]
    assert imports(shop, "--remove", "AGENTS.md")["message"].startswith("Memory has no rule")

    shop.put("AGENTS.md", RULES)
    assert imports(shop, "AGENTS.md")["counts"] == {"added": 3}


def test_without_a_key_remove_only_proposes(shop):
    imports(shop, "AGENTS.md")
    brief = shop.json("context")["facts"]

    assert shop.json("import", "--remove", "AGENTS.md")["counts"] == {"proposed": 3}
    assert [fact["fact_id"] for fact in shop.json("context")["facts"]] == [
        fact["fact_id"] for fact in brief
    ]


@pytest.mark.parametrize(
    "text",
    [RULES, RULES + "- Write docs\n", "## Access\n- Call Bob Canary for access\n\n" + RULES],
    ids=["as it was", "with a new rule", "also elsewhere"],
)
def test_an_erased_rule_that_stays_in_its_file_is_not_signed_again_unasked(shop, text):
    imports(shop, "AGENTS.md")
    with shop.memory() as memory:
        memory.erase(ids(shop)[BOB])
    shop.put("AGENTS.md", text)

    for _ in range(2):
        assert "was erased" in shop.signed("import", "AGENTS.md").out
        assert BOB not in ids(shop)
    assert ("Tools: Write docs" in ids(shop)) == ("Write docs" in text)

    imports(shop, "AGENTS.md", "--restore")
    assert BOB in ids(shop)


def test_once_an_erased_rule_has_left_its_file_a_new_one_may_take_its_place(shop):
    imports(shop, "AGENTS.md")
    with shop.memory() as memory:
        memory.erase(ids(shop)[BOB])
    shop.put("AGENTS.md", RULES.replace("- Call Bob Canary for access\n", ""))
    imports(shop, "AGENTS.md")
    shop.put("AGENTS.md", RULES.replace("Call Bob Canary", "Open a ticket"))

    assert imports(shop, "AGENTS.md")["counts"] == {"unchanged": 2, "added": 1}


def test_a_search_gives_the_conditions_that_govern_a_rule(shop):
    text = "## Reset\nOnly in an emergency.\n\n1. Take a snapshot\n2. Drop the database\n3. Rest\n"
    shop.put("AGENTS.md", f"## Other\nNot a condition.\n\n{text}")
    imports(shop, "AGENTS.md")
    conditions = ["Only in an emergency.", "1. Take a snapshot"]

    with shop.memory(signed=False) as memory:
        (found,) = memory.search("drop database").facts
        by_mcp = Connection(memory).call("search", {"query": "drop database"})

    assert list(found.conditions) == by_mcp.fields["facts"][0]["conditions"] == conditions
    assert shop.json("search", "drop database")["facts"][0]["conditions"] == conditions
    for shown in (shop("search", "drop database").out, by_mcp.text):
        assert all(condition in shown for condition in conditions)
