import json

import pytest
from support.shell import Repo
from support.world import World, refusal

from dent8.agents.importing import import_file
from dent8.home import Location
from dent8.memory.api import caller_of

RULES = """\
# AGENTS.md

## Tools
- Use pnpm, never npm
- Run the linter before every commit

## Database
Migrations are written by hand
and never edited once merged.
"""
PNPM, LINT = "Tools: Use pnpm, never npm", "Tools: Run the linter before every commit"
MIGRATIONS = "Database: Migrations are written by hand\nand never edited once merged."
TOKEN = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1z2C"


@pytest.fixture
def file(world, home):
    caller_of(world.owner).location = caller_of(world.agent).location = Location(str(home), None)
    (file := home / "AGENTS.md").write_text(RULES)
    return file


def believed(world, only=None):
    return {fact.value: fact for fact in world.agent.facts(only=only).facts}


def again(memory, file, text, **options):
    file.write_text(text)
    return import_file(memory, file, **options)


def test_a_signed_import_is_one_write_and_keeps_the_files_order(world, file):
    done = import_file(world.owner, file)

    assert (done.counts, done.in_brief, world.entries()) == ({"added": 3}, 3, 2)
    assert [fact.value for fact in world.agent.context().facts] == [PNPM, LINT, MIGRATIONS]
    (span,) = world.agent.explain(done.entries[2].fact_id).evidence
    assert (span.locator, span.summary) == ("AGENTS.md:8-9", "Database: ")


def test_no_name_comes_from_the_text(world, file):
    other = World()
    caller_of(other.owner).location = world.owner.location

    first, second = (import_file(memory, file).entries for memory in (world.owner, other.owner))

    assert {entry.subject for entry in first} == {"file:agents.md"}
    assert not {entry.predicate for entry in first} & {entry.predicate for entry in second}


def test_a_rule_stays_sound_when_it_is_deleted_from_the_file(world, file):
    import_file(world.owner, file)
    before = world.agent.context().text

    assert again(world.owner, file, "# AGENTS.md\n").counts == {}
    assert again(world.owner, file, "Be kind.\n", keep_removed=True, dry_run=True).counts == {
        "added": 1
    }
    assert world.agent.context().text == before


def test_rewrapped_text_is_no_change_and_moved_text_changes_only_the_order(world, file):
    import_file(world.owner, file)
    before = believed(world)
    rewrapped = RULES.replace("written by hand\nand", "written\nby hand and").replace("- ", "* ")
    moved = (
        "## Database\r\n\r\nMigrations are written\r\nby hand and never edited once merged.\r\n\r\n"
        "## Tools\r\n* Run the linter before every commit\r\n* Use pnpm, never npm\r\n"
    )

    assert again(world.owner, file, rewrapped).counts == {"unchanged": 3}
    assert world.entries() == 2
    assert again(world.owner, file, moved).counts == {"unchanged": 3}
    assert believed(world) == before
    assert [fact.value for fact in world.agent.context().facts] == [MIGRATIONS, LINT, PNPM]


@pytest.mark.parametrize("who", ["owner", "agent"])
def test_an_edit_supersedes_and_a_removal_expires(world, file, who):
    memory = getattr(world, who)
    import_file(memory, file)
    old = believed(world)

    edited = RULES.replace("never npm", "never npm or yarn").replace("Run the linter", "Rest")
    done = again(memory, file, edited.replace("Rest before every commit", "Ask when unsure"))

    assert done.counts == {"changed": 1, "added": 1, "removed": 1, "unchanged": 1}
    now = believed(world)
    assert world.agent.explain(old[PNPM].fact_id).superseded_by == now[PNPM + " or yarn"].fact_id
    assert world.agent.explain(old[LINT].fact_id).lifecycle == "Expired"
    assert now[MIGRATIONS] == old[MIGRATIONS] and world.entries() == 3

    again(memory, file, RULES)
    assert believed(world).keys() == old.keys() and world.agent.verify().ok


def test_a_rule_under_another_heading_is_an_edit(world, file):
    again(world.owner, file, "## Always\n- squash commits\n")

    assert again(world.owner, file, "## Never\n- squash commits\n").counts == {"changed": 1}
    assert list(believed(world)) == ["Never: squash commits"]


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda owner, name: owner.retract(name),
        lambda owner, name: owner.expire(name),
        lambda owner, name: owner.quarantine(name),
        lambda owner, name: owner.remember("Use Bun", replaces=name),
    ],
)
def test_what_a_person_withdrew_comes_back_only_when_asked(world, file, withdraw):
    withdraw(world.owner, import_file(world.owner, file).entries[0].fact_id)
    before = believed(world)

    for memory in (world.owner, world.agent):
        assert import_file(memory, file).counts == {"left_out": 1, "unchanged": 2}
    assert believed(world) == before
    again(world.owner, file, RULES.replace("## Tools", "## Tooling"))
    assert not [text for text in believed(world) if "pnpm" in text]

    again(world.owner, file, RULES, restore=True)
    assert PNPM in believed(world, "trusted")


def test_a_rejected_note_stays_out_and_an_agent_cannot_restore_it(world, file):
    world.owner.reject(import_file(world.agent, file).entries[0].fact_id)

    import_file(world.agent, file, restore=True)
    import_file(world.owner, file)

    assert believed(world).keys() == believed(world, "trusted").keys() == {LINT, MIGRATIONS}


def test_an_agent_cannot_keep_a_rule_out_of_a_signed_import(world, file):
    world.agent.retract(import_file(world.agent, file).entries[0].fact_id)

    assert import_file(world.owner, file).counts == {"added": 3}
    assert believed(world, "note") == {}


@pytest.mark.parametrize("heading", ["Tools", "Tooling"])
def test_an_agents_copy_does_not_bring_a_retracted_rule_into_a_signed_import(world, file, heading):
    rule = import_file(world.owner, file).entries[0].fact_id
    world.agent.assert_fact("file:agents.md", "memo.copy", PNPM.replace("Tools", heading))
    world.owner.retract(rule)

    again(world.owner, file, RULES.replace("Tools", heading))

    assert not [text for text in believed(world, "trusted") if "pnpm" in text]


def test_a_persons_edit_in_review_outlasts_the_next_import(world, file):
    notes = import_file(world.agent, file).entries
    world.owner.approve(notes[0].fact_id, "Use pnpm 10")
    world.owner.approve(notes[1].fact_id)

    import_file(world.owner, file)

    assert believed(world, "trusted").keys() == {"Use pnpm 10", LINT, MIGRATIONS}


def test_an_unsigned_import_only_proposes_changes_to_signed_rules(world, file):
    import_file(world.owner, file)
    brief = world.agent.context().trusted_text
    edited = RULES.replace("never npm", "or npm").partition("## Database")[0]

    done = again(world.agent, file, edited)
    stored = world.entries()

    assert (done.status, done.counts) == ("partial", {"proposed": 2, "unchanged": 1})
    assert import_file(world.agent, file).counts == done.counts and world.entries() == stored
    world.owner.reject([entry.fact_id for entry in done.entries if entry.action == "proposed"])
    assert import_file(world.agent, file).counts == {"left_out": 1, "unchanged": 1}
    assert world.agent.context().trusted_text == brief


@pytest.mark.parametrize(
    ("bad", "said"),
    [(f"Log in with {TOKEN}", "GitHub"), ("Be \u202ekind", "hides"), ("x" * 70_000, "limit")],
    ids=["secret", "hidden", "huge"],
)
def test_one_bad_paragraph_is_named_and_the_rest_come_in(world, file, bad, said):
    done = again(world.owner, file, f"{RULES}\n{bad}\n")

    left_out = done.entries[-1]
    assert (done.status, left_out.first_line) == ("partial", 11) and said in left_out.reason
    assert len(believed(world, "trusted")) == 3 and TOKEN not in repr(done)


def test_a_dry_run_needs_no_key_and_foretells_the_brief(world, file):
    world.owner.remember("An older decision, which no import can push out. " * 3)
    file.write_text(
        "".join(f"## Part {n}\n- Rule {n} is about as long as most\n" for n in range(200))
    )

    rehearsed = import_file(world.agent, file, dry_run=True)
    assert world.entries() == 2 and len(believed(world)) == 1
    done = import_file(world.owner, file)

    assert [e.in_brief for e in rehearsed.entries] == [e.in_brief for e in done.entries]
    assert 0 < rehearsed.in_brief == world.agent.context().count - 1 == 200 - rehearsed.over_budget
    assert rehearsed.over_budget > 0 == rehearsed.displaced


def test_a_strict_project_takes_no_unsigned_import(file):
    strict = World(strict=True)

    assert import_file(strict.agent, file).code == "unauthenticated-write"
    assert strict.entries() == 1


def test_a_memory_servers_graph_comes_in_observation_by_observation(world, file):
    graph = file.with_name("memory.jsonl")
    ada = {"type": "entity", "name": "Ada", "entityType": "person", "observations": ["Likes tea"]}
    shop = {"type": "entity", "name": "shop", "entityType": "repo", "observations": []}
    owns = {"type": "relation", "from": "Ada", "to": "shop", "relationType": "owns"}

    again(world.agent, graph, "\n".join(map(json.dumps, [ada, shop, owns])))
    torn = again(world.agent, graph, f"{json.dumps(ada)}\n{json.dumps(shop)[:30]}")

    assert (torn.status, torn.counts) == ("partial", {"unchanged": 1, "left_out": 1})
    expected = {"Ada (person): Likes tea", "shop (repo)", "Ada owns shop"}
    assert believed(world, "note").keys() == expected


def test_what_cannot_be_read_is_refused_by_name(world, file):
    file.write_text(RULES, "utf-16")
    (queue := file.with_name("q.jsonl")).write_text('{"subject": "a:b"}\n')

    assert "UTF-8" in refusal(import_file, world.owner, file).message
    assert "dent8 capture" in refusal(import_file, world.owner, queue).message
    assert "lines" in refusal(again, world.owner, file, "- a\n" * 30_000).message
    assert "No such file" in refusal(import_file, world.owner, "none.md").message


def test_the_command_signs_with_a_key_and_keeps_a_subfolders_rules_to_it(repo):
    (folder := repo.path / "web").mkdir()
    (folder / "AGENTS.md").write_text("- Use zod\n")
    (folder / "CLAUDE.md").symlink_to("AGENTS.md")

    (rehearsed,) = repo.json("import", "web/AGENTS.md", "--dry-run")["entries"]
    assert (rehearsed["value"]["text"], rehearsed["scope"]["paths"]) == ("Use zod", ["/web/"])
    assert "as notes: 1 added" in repo("import", "web/AGENTS.md").out
    assert "signed at high" in Repo(folder, repo.key).signed("import", "CLAUDE.md").out
    repo("export", "--target", "web/AGENTS.md")

    assert repo.signed("import", "web/AGENTS.md", "-o", "json").json["counts"] == {"unchanged": 1}
    assert repo.json("facts")["count"] == 1
    assert "Use zod" in Repo(folder)("context").out and "Use zod" not in repo("context").out


def test_every_real_file_imports_whole_and_again_as_no_change(shared_data):
    for file in (shared_data / "instruction-files").glob("*.txt"):
        world = World()
        done = import_file(world.owner, file)
        stored = world.entries()

        assert done.status == "ok", file
        assert believed(world).keys() == {entry.value for entry in done.entries} - {None}
        assert import_file(world.owner, file).counts.keys() <= {"unchanged", "left_out"}
        assert world.entries() == stored <= 2
        if file.name.endswith(".jsonl.txt"):
            seen = [json.loads(line)["observations"] for line in file.read_text().splitlines()]
            assert [text.partition("): ")[2] for text in (e.value for e in done.entries)] == [
                text for texts in seen for text in texts
            ]


def test_a_rule_that_a_looser_check_for_secrets_let_in_is_not_removed(world, file, monkeypatch):
    rule = "Staging needs PGPASSWORD=" + "a1B2c3D4e5F6"
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("dent8.core.secrets.find_in_place", lambda text: None)
        again(world.owner, file, f"- Use pnpm\n- {rule}\n")

    report = import_file(world.owner, file)

    assert [entry.code for entry in report.entries if entry.code] == ["content-rejected"]
    assert set(believed(world)) == {"Use pnpm", rule}
