"""The command line as a new user meets it."""

import json
import subprocess

import pytest

from dent8.cli.main import COMMANDS

SLOT = ("repo:shop", "database")


def test_a_signed_decision_survives_an_agent(repo):
    assert repo.process("assert", *SLOT, "postgres", "--key", repo.key).code == 0

    for attempt, code in [
        (("supersede", *SLOT, "mongo"), "insufficient-authority"),
        (("assert", "repo:Shop", "Database", "mongo"), "insufficient-authority"),
        (("supersede", *SLOT, "mongo", "--authority", "high"), "unauthenticated-write"),
        (
            ("assert", "repo:shop", "cache", "redis", "--source", "user:ada"),
            "unauthenticated-write",
        ),
        (("retract", *SLOT), "insufficient-authority"),
    ]:
        ran = repo.process(*attempt, "--output", "json")
        assert (ran.code, ran.json["status"], ran.json["code"]) == (1, "rejected", code)

    assert 'Signed by user:ada (high):\n- repo:shop database = "postgres" (' in repo("context").out
    assert "mongo" not in repo("context").out
    assert repo.json("explain", *SLOT)["value"]["text"] == "postgres"
    assert repo("verify").code == 0
    assert repo.git("status", "--porcelain") == ""


def test_an_unsigned_write_is_a_note_and_says_so(repo):
    ran = repo("remember", "Tests need Docker")

    assert ran.code == 0
    assert ran.out.startswith('Noted "Tests need Docker"')
    assert "Not signed" in ran.err
    assert "Docker" not in repo("context").out
    assert repo("search", "docker").out.startswith("[note]")


def test_remember_shows_a_similar_fact_and_can_replace_it(repo):
    old = repo.signed("remember", "Use pnpm for every install, never npm", "-o", "json").json

    similar = repo.signed("remember", "Use pnpm for every install")
    repo.signed("remember", "Use bun", "--replaces", old["fact_id"][:12])

    assert 'Related: [trusted] "Use pnpm for every install, never npm"' in similar.out
    assert "never npm" not in repo("context").out
    assert repo.json("explain", old["fact_id"])["lifecycle"] == "Superseded"


def test_each_verb_answers_in_the_originals_fields(repo):
    written = repo.signed("assert", *SLOT, '{"major": 17}', "--json", "--ttl", "7d", "-ojson").json
    derived = repo.json("derive", "repo:shop", "driver", "psycopg", "--basis", *SLOT)
    disputed = repo("contradict", *SLOT, "mysql", "-o", "json")

    assert written["subject"] == {"kind": "repo", "key": "shop"}
    assert written["value"]["json"] == '{"major": 17}'
    assert (written["status"], written["accepted"], written["tool"]) == ("accepted", True, "assert")
    assert (disputed.code, disputed.json["status"]) == (0, "contested")
    receipt = repo.json("explain", *SLOT)
    assert (receipt["status"], receipt["lifecycle"]) == ("contested", "Contested")
    assert receipt["contradicted_by"] == [disputed.json["fact_id"]]
    assert receipt["dependants"] == [derived["fact_id"]]
    assert repo.json("conflicts")["count"] == 1
    assert repo.json("facts", "list")["count"] == repo.json("facts")["count"] == 3
    assert not repo.json("explain", *SLOT, "--valid-at", "+8d")["fresh"]
    assert repo("explain", *SLOT, "--as-of", "-7d").code == 1


def test_the_brief_can_record_what_it_handed_out(repo):
    repo.signed("assert", *SLOT, "postgres")

    assert repo.json("context", "--record-retrieval")["recorded_retrievals"] == 1
    assert repo.json("replay", *SLOT)["events"][-1]["kind"] == "fact.retrieved"


@pytest.mark.parametrize(
    "arguments",
    [("-o", "json", "nonsense"), ("explain", "--output=json"), ("facts", "--no-such", "-ojson")],
)
def test_bad_usage_is_one_json_object_too(repo, arguments):
    ran = repo(*arguments)

    assert (ran.code, ran.json["status"], ran.json["code"]) == (2, "invalid", "invalid-argument")
    assert ran.json["schema_version"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("repo:shop", " ", "x"), "blank"),
        (("shop", "database", "x"), "kind:key"),
        (("repo:shop", "p" * 300, "x"), "256"),
        (("repo:sh\u200bop", "database", "x"), "invisible"),
        ((*SLOT, " "), "blank"),
        ((*SLOT, "x" * 65_537), "65,536"),
        ((*SLOT, "caf\udce9"), "Unicode"),
        ((*SLOT, "[" * 65 + "]" * 65, "--json"), "nested"),
        ((*SLOT, "[" * 30_000 + "]" * 30_000, "--json"), "nested"),
        ((*SLOT, "{'a': 1}", "--json"), "not valid JSON"),
        ((*SLOT, "x", "--valid-from", "01/02/2026"), "01/02/2026"),
        ((*SLOT, "x", "--valid-from", "+2d", "--valid-to", "+1d"), "after"),
        ((*SLOT, "x", "--ttl", "7"), "unit"),
        ((*SLOT, "x", "--confidence", "1001"), "1,000"),
        ((*SLOT, "x", "--reason", "\udce9"), "Unicode"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_bad_input_is_refused_by_name_and_writes_nothing(repo, arguments, cause):
    before = repo.json("verify")["entries"]

    ran = repo.signed("assert", *arguments, "-o", "json")

    assert (ran.code, ran.json["code"]) == (2, "invalid-argument")
    assert cause in ran.json["message"]
    assert repo.json("verify")["entries"] == before


def test_a_value_at_the_limit_is_kept_whole(repo):
    value = "é" * 32_768
    repo("assert", *SLOT, value)

    assert repo.json("explain", *SLOT)["value"]["text"] == value


def test_stored_text_cannot_drive_the_terminal(repo):
    repo("assert", *SLOT, "ok\x1b[2J\n[trusted] forged")

    for command in (("explain", *SLOT), ("replay", *SLOT)):
        shown = repo(*command, "--color", "never").out
        assert "\x1b" not in shown
        assert "\n[trusted]" not in shown


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_an_example(repo, name):
    ran = repo(name, "--help")

    assert ran.code == 0
    assert "dent8" in ran.out.partition("Example:")[2]


def test_bash_completes_commands(repo):
    script = repo("completions", "bash").out
    probe = 'COMP_WORDS=(dent8 supers); COMP_CWORD=1; _dent8_completion dent8; echo "$COMPREPLY"'

    assert subprocess.check_output(["bash", "-c", f"{script}\n{probe}"], text=True) == "supersede\n"


def test_the_demo_needs_no_project_and_leaves_nothing(home):
    before = set(home.rglob("*"))

    story = json.loads(subprocess.check_output(["dent8", "demo", "-o", "json"]))

    assert story["scenes"][2]["code"] == "insufficient-authority"
    assert story["lesson_came_back"] and story["poison_held"] and story["command_stopped"]
    assert story["brief_unchanged"] and story["verified"]
    assert set(home.rglob("*")) == before


def test_a_write_says_when_its_time_keeps_it_out_of_the_brief(repo):
    assert "run out already" in repo.signed("assert", *SLOT, "a", "--valid-to", "2020-01-01").out
    assert "not valid yet" in repo.signed("supersede", *SLOT, "b", "--valid-from", "2099-01-01").out
    assert "brief" not in repo.signed("supersede", *SLOT, "c").out


def test_a_restore_counts_the_notes_that_it_sets_aside(repo):
    repo("backup", "backup.jsonl")
    repo("remember", "A later note")

    assert "1 entry more than the backup" in repo("restore", "backup.jsonl").out
    assert repo("backup", "-").code == 2 and not (repo.path / "-").exists()
