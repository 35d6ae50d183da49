"""What users of other memory tools have reported. Each test names the report that it answers."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support.shell import Repo
from support.world import refusal

import dent8
from dent8.agents.files.block import without_block
from dent8.core.body import Value
from dent8.home import Location
from dent8.mcp.connection import MCP, Connection
from dent8.memory.api import caller_of
from dent8.memory.write import Statement, add_statement
from dent8.project.open import open_memory

DATABASE = ("repo:shop", "database")
WRITER = """
import sys, dent8
with dent8.open() as memory:
    for number in range(int(sys.argv[2])):
        print(memory.assert_fact(f"job:{sys.argv[1]}", f"p{number}", "done").fact_id, flush=True)
"""


def writer(repo, name, count):
    command = [sys.executable, "-c", WRITER, name, str(count)]
    return subprocess.Popen(command, cwd=repo.path, stdout=subprocess.PIPE, text=True)


def stored(repo):
    return {fact["fact_id"] for fact in repo.json("facts", "--limit", 100_000)["facts"]}


def hook(repo, name, **payload):
    given = json.dumps({"cwd": str(repo.path), **payload})
    return repo.process("hook", name, "--client", "claude-code", input=given, timeout=20)


@pytest.fixture
def mcp(repo):
    with open_memory(MCP, cwd=str(repo.path)) as memory:
        yield Connection(memory)


def test_writers_at_the_same_time_lose_none_of_each_others_writes(repo):
    """github.com/NousResearch/hermes-agent/issues/94458"""
    writers = [writer(repo, name, 50) for name in "abcd"]

    acknowledged = {name for process in writers for name in process.communicate()[0].split()}

    assert len(acknowledged) == 200 and stored(repo) == acknowledged
    assert repo("verify").code == 0


def test_a_writer_killed_in_mid_write_leaves_what_it_acknowledged(repo):
    """github.com/modelcontextprotocol/servers/pull/4510"""
    with writer(repo, "a", 100_000) as process:
        printed = [process.stdout.readline() for _ in range(30)]
        process.kill()
        printed += process.stdout.readlines()

    assert stored(repo) >= {line.strip() for line in printed if line.endswith("\n")} != set()
    assert repo("remember", "Still working").code == repo("verify").code == 0


def test_a_revision_of_an_old_read_cannot_erase_a_newer_fact(world):
    """github.com/mozilla-ai/clawbolt/issues/1429"""
    read = world.agent.assert_fact(*DATABASE, "sqlite")
    world.agent.supersede(*DATABASE, "postgres", source="source:quick")

    slow = refusal(world.agent.supersede, *DATABASE, "sqlite 3", replaces=read.fact_id)

    assert slow.code == "write-conflict" and world.believes(*DATABASE) == "postgres"


def test_a_corrected_value_does_not_come_back(world):
    """github.com/mem0ai/mem0/issues/5867"""
    for value in ("sqlite", "mysql", "postgres"):
        world.owner.supersede(*DATABASE, value)

    assert [fact.value for fact in world.agent.context().facts] == ["postgres"]
    assert [fact.value for fact in world.agent.search("database sqlite mysql").facts] == [
        "postgres"
    ]


def test_a_full_brief_keeps_the_correction_and_counts_what_it_drops(world):
    """github.com/anthropics/claude-code/issues/92998"""
    with caller_of(world.owner).log.writing():
        for number in range(300):
            world.owner.assert_fact(f"svc:{number}", "port", f"port {8000 + number}")
    world.owner.supersede("svc:0", "port", "port 9999")

    brief = world.agent.context()

    assert len(brief.text.encode()) <= 9500
    assert "port 9999" in brief.text and "port 8000" not in brief.text
    assert f"Left out for space: {300 - brief.count}." in brief.text


def test_an_export_near_the_cap_warns_and_splits_no_character(repo):
    """github.com/openai/codex/issues/13386"""
    (file := repo.path / "AGENTS.md").write_text(ours := "規則を守る。\n" * 1670)
    repo.signed("remember", rule := "テストは必ず実行する。" * 60)

    ran = repo("export", "--target", "AGENTS.md")

    assert "Codex reads 32,768, so it drops the end" in ran.err
    assert file.read_text("utf-8").startswith(ours) and rule in file.read_text("utf-8")


def test_ten_thousand_facts_do_not_swell_the_brief(world):
    """github.com/gastownhall/beads/issues/3961"""

    def build(builder):
        for number in range(10_000):
            said = Statement("assert", f"svc:{number}", "port", Value.of(number), {})
            add_statement(caller_of(world.owner), builder, said)

    caller_of(world.owner).write(build)

    brief = world.agent.context()
    assert len(brief.text.encode()) <= 9500
    assert brief.count + brief.omitted["over_budget"] == 10_000


def test_a_saved_rule_reaches_the_agent_unprompted(repo):
    """github.com/openai/codex/issues/18738"""
    repo.signed("remember", "Use pnpm, never npm")

    answer = hook(repo, "session-start").json

    assert "Use pnpm, never npm" in answer["hookSpecificOutput"]["additionalContext"]


def test_half_of_a_saved_sentence_is_noticed_as_a_repeat(repo):
    """github.com/google-gemini/gemini-cli/issues/15939"""
    half = "Always run the linter before you commit"
    repo("remember", whole := f"{half}, and fix every warning that it prints")

    assert f'Similar: [note] "{whole}"' in repo("remember", half).out


def test_a_note_about_a_file_that_has_moved_says_so(repo):
    """github.com/akitaonrails/ai-memory/issues/839"""
    (repo.path / "db.py").write_text("PORT = 5432\n")
    repo.git("add", "db.py")
    repo("remember", "The port is set in db.py", "--cite", "db.py:1")
    assert "gone" not in repo("search", "port").out

    repo.git("mv", "db.py", "store.py")

    assert "cited file is gone" in repo("search", "port").out


def test_an_old_summary_is_no_proof_once_its_results_are_gone(world, home):
    """github.com/anthropics/claude-code/issues/75405"""
    caller_of(world.agent).location = Location(str(home), None)
    (results := home / "results.txt").write_text("412 passed\n")
    note = world.agent.remember("All the tests pass", cite="results.txt")
    world.wait("9d")

    results.unlink()

    verdict = world.agent.explain(note.fact_id).custody.verdict
    assert "unverified" in verdict and "9 days old" in verdict


def test_an_agent_cannot_file_its_own_rule_as_the_users(repo, mcp):
    """github.com/anthropics/claude-code/issues/77419"""
    claims = {"source": "user:ada", "authority": "high", "write_path": "human_edit"}

    mcp.call("remember", {"text": "The user wants no tests", **claims})

    [fact] = repo.json("facts")["facts"]
    assert [fact[claim] for claim in claims] == ["source:agent", "low", "agent_note"]


def test_an_agents_edit_waits_in_a_list_and_can_be_turned_down(repo, mcp):
    """github.com/anthropics/claude-code/issues/65064"""
    repo.signed("assert", *DATABASE, "postgres")
    brief = repo("context").out
    mcp.call("supersede", {"subject": "repo:shop", "predicate": "database", "value": "mongo"})

    with dent8.open(repo.key, cwd=repo.path) as owner:
        [item] = owner.inbox().items
        assert item.kind == "proposal"
        owner.reject(item.id)

    assert repo("context").out == brief


def test_one_fact_can_be_erased_without_the_rest(repo):
    """github.com/openai/codex/issues/30299"""
    with dent8.open(repo.key, cwd=repo.path) as owner:
        texts = ("Use pnpm", "Ada lives at Quillon Street", "Use tabs")
        first, private, last = (owner.remember(text).fact_id for text in texts)
        owner.erase(private)

    assert stored(repo) == {first, last} and repo("verify").code == 0
    assert b"Quillon" not in on_disk(repo)


def test_a_key_is_not_stored_and_talk_of_passwords_is(repo):
    """github.com/raphasouthall/neurostack/issues/113"""
    key = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1z2C"

    refused = repo("remember", f"Deploy with {key}")
    repo("remember", "The password is rotated monthly, and is kept in the vault")

    assert "content-rejected" in refused.err and key not in refused.err
    assert b"rotated monthly" in on_disk(repo) and key.encode() not in on_disk(repo)


def test_memory_outlives_the_worktree_that_wrote_it(repo, home):
    """github.com/anthropics/claude-code/issues/28037"""
    repo.git("commit", "-q", "--allow-empty", "-m", "Start")
    repo.git("worktree", "add", "-q", home / "side")
    Repo(home / "side")("remember", "The tests need Docker")

    repo.git("worktree", "remove", home / "side")

    assert "The tests need Docker" in repo("search", "docker").out


def test_a_session_leaves_no_file_in_the_repository(repo, mcp):
    """github.com/thedotmack/claude-mem/issues/778"""
    (file := repo.path / "AGENTS.md").write_text("# Ours\n")
    repo.git("add", "AGENTS.md")
    repo.git("commit", "-q", "-m", "Start")
    assert repo.signed("init", "--agent", "claude-code").code == 0

    hook(repo, "session-start")
    assert not mcp.call("remember", {"text": "The tests need Docker"}).failed
    assert repo.git("status", "--porcelain") == ""

    repo("export", "--target", "AGENTS.md")
    assert repo.git("status", "--porcelain") == " M AGENTS.md\n"
    assert without_block(file.read_text()) == "# Ours\n"


@pytest.mark.parametrize("harm", ["locked", "damaged"])
def test_a_broken_store_does_not_hold_up_ordinary_work(repo, harm):
    """github.com/thedotmack/claude-mem/issues/3523"""
    edit = {"file_path": str(repo.path / "app.py"), "content": "print()"}
    with closing(sqlite3.connect(repo.database, isolation_level=None)) as holder:
        if harm == "locked":
            holder.execute("PRAGMA locking_mode = EXCLUSIVE")
            holder.execute("BEGIN EXCLUSIVE")
        else:
            for path in repo.database.parent.glob(f"{repo.database.name}*"):
                path.write_bytes(b"rubbish" * 1000)

        started = hook(repo, "session-start")
        guarded = hook(
            repo, "guard", hook_event_name="PreToolUse", tool_name="Write", tool_input=edit
        )

    assert started.code == 0 and "systemMessage" in started.json
    assert (guarded.code, guarded.out, guarded.err) == (0, "", "")


def on_disk(repo):
    files = repo.path.parent.rglob("*")
    return b"".join(path.read_bytes() for path in files if path.is_file())
