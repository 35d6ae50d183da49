import hashlib
import os
import zlib
from unittest import mock

import pytest
from support.shell import Repo
from support.world import refusal

import dent8
from dent8.home import Location, project_folder
from dent8.mcp.connection import MCP, Connection
from dent8.memory import citations
from dent8.memory.api import caller_of
from dent8.memory.caller import Caller

CODE = "import os\n\nPORT = 5432\nHOST = 'db.internal'\n\nprint(PORT)\n"


@pytest.fixture
def file(world, home):
    (root := home / "checkout").mkdir()
    caller_of(world.owner).location = caller_of(world.agent).location = Location(str(root), None)
    (file := root / "db.py").write_text(CODE)
    return file


def seen(world):
    return [(c.state, c.line) for c in world.agent.explain("repo:shop", "port").citations]


def test_the_log_keeps_a_digest_and_not_the_text(world, file):
    world.owner.assert_fact("repo:shop", "port", "the usual", cite="db.py:3-4")

    receipt = world.agent.explain("repo:shop", "port")
    assert (receipt.evidence[-1].kind, receipt.evidence[-1].locator) == ("file_span", "db.py:3-4")
    assert "db.internal" not in repr(receipt) and receipt.custody.verdict.startswith("Yes")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (CODE, ("holds", 3)),
        ("# new\n# lines\n" + CODE, ("holds", 5)),
        ("\ufeffPORT = 5432\r\nHOST = 'db.internal'", ("holds", 1)),
        (CODE.replace("5432", "6543"), ("text_gone", None)),
        ("HOST = 'db.internal'\nPORT = 5432\n", ("text_gone", None)),
        ("", ("text_gone", None)),
    ],
)
def test_a_span_holds_wherever_its_lines_are_in_the_file(world, file, text, found):
    world.owner.assert_fact("repo:shop", "port", "5432", cite="db.py:3-4")

    file.write_bytes(text.encode())

    assert seen(world) == [found]


def test_every_read_says_that_the_file_is_gone_and_how_old_the_fact_is(world, file):
    world.owner.assert_fact("repo:shop", "port", "5432", cite="db.py")
    world.wait("12d")
    file.unlink()

    said = "unverified: cited file is gone, 12 days old"
    brief = world.agent.context()
    assert f"## Warnings\n- {brief.facts[0].fact_id[:12]} is {said}\n" in brief.text
    assert said in world.agent.explain("repo:shop", "port").custody.verdict
    for listing in (world.agent.search("port"), world.agent.facts()):
        assert [(c.state, c.age_days) for c in listing.facts[0].citations] == [("file_gone", 12)]


def test_an_equal_mends_a_citation_by_saying_it_again_and_a_note_cannot(world, file):
    world.owner.assert_fact("repo:shop", "port", "5432", cite="db.py:3")
    file.rename(file.with_name("store.py"))

    world.agent.assert_fact("repo:shop", "port", "5432", cite="store.py:3")
    assert seen(world) == [("file_gone", None)]

    world.owner.assert_fact("repo:shop", "port", "5432", cite="store.py:3")
    assert seen(world) == [("holds", 3)]
    again = world.owner.assert_fact("repo:shop", "port", "5432", cite="store.py:3")
    assert again.action == "reinforced"


@pytest.fixture
def traps(file, home):
    (home / "outside.py").write_text(CODE)
    (file.parent / "link.py").symlink_to(home / "outside.py")
    (file.parent / "up").symlink_to(home)
    os.mkfifo(file.parent / "pipe")
    (file.parent / "huge").touch()
    os.truncate(file.parent / "huge", 2**33)
    return ["../outside.py", f"{home}/outside.py", "link.py", "up/outside.py", "pipe", "huge", "."]


def test_only_lines_of_a_regular_file_in_the_repository_can_be_cited(world, traps):
    odd = ["db.py:0", "db.py:4-3", "db.py:3-99", "db.py:2", "db.py:x", "none.py:1", "a\0b:1", 3]
    for span in [*(f"{name}:3" for name in traps), *odd]:
        refused = refusal(world.agent.remember, "The port is 5432", cite=span)
        assert refused.code == "invalid-argument", span
    assert world.entries() == 1


def test_a_locator_from_another_writer_is_never_followed_out(world, file, traps):
    digest = citations.cite(str(file.parent), "db.py:3")[0].digest
    spans = [*(f"{name}:3" for name in traps), "db.py:0", "db.py:9-1", "db.py"]
    forged = [dent8.Evidence(dent8.EvidenceKind.FILE_SPAN, span, digest) for span in spans]
    world.agent.assert_fact("repo:shop", "port", "5432", evidence=forged)

    assert seen(world) == [("unreadable", None)] * len(spans)


def test_a_read_opens_each_cited_file_once_and_no_other(world, file):
    world.owner.remember("No citation here")
    with mock.patch.object(citations, "read_bytes", wraps=citations.read_bytes) as read:
        world.agent.context()
        assert read.call_count == 0
        for line in (1, 3, 4):
            world.owner.remember(f"About line {line}", cite=f"db.py:{line}")
        read.reset_mock()
        world.agent.context()
        assert read.call_count == 1


def test_the_command_line_cites_from_the_folder_it_runs_in(repo):
    (repo.path / "src").mkdir()
    (file := repo.path / "src" / "db.py").write_text(CODE)
    Repo(file.parent, repo.key).signed("remember", "The port is 5432", "--cite", "db.py:3")
    assert repo.json("facts")["facts"][0]["citations"][0]["locator"] == "src/db.py:3"
    repo("export", "--target", "AGENTS.md")

    file.write_text("PORT = 1\n")

    assert "unverified: cited text is gone, under a day old" in repo("search", "port").out
    assert repo("export", "--target", "AGENTS.md", "--check").code == 0


def test_an_agent_cites_over_mcp(world, file):
    agent = Connection(
        dent8.Memory(Caller(caller_of(world.agent).log, door=MCP, location=world.agent.location))
    )
    agent.call("remember", {"text": "The port is 5432", "cite": f"{file}:3"})
    slot = {"subject": "repo:shop", "predicate": "port", "value": "5432"}
    assert agent.call("assert", {**slot, "cite": "/etc/passwd:1"}).failed

    file.write_text("")

    found = agent.call("search", {"query": "port"}).fields["facts"]
    assert [fact["citations"][0]["state"] for fact in found] == ["text_gone"]


def test_a_line_of_an_ignored_file_cannot_be_guessed_from_the_log_and_is_still_checked(repo, home):
    def states():
        return [each["state"] for each in repo.json("explain", "repo:shop", "pin")["citations"]]

    (repo.path / ".gitignore").write_text(".env\n")
    (repo.path / ".env").write_text("PIN=4711\n")

    repo.signed("assert", "repo:shop", "pin", "in the environment", "--cite", ".env:1")

    repo("backup", home / "backup.jsonl")
    for guess in (hashlib.sha256(b"PIN=4711").hexdigest(), f"{zlib.crc32(b'PIN=4711'):08x}"):
        assert guess not in (home / "backup.jsonl").read_text()
    (repo.path / ".env").write_text("# Moved down\nPIN=4711\n")
    assert states() == ["holds"]
    (repo.path / ".env").write_text("PIN=4712\n")
    assert states() == ["text_gone"]
    os.remove(os.path.join(project_folder(repo.project), "seal-salt"))  # as on a teammate's machine
    assert states() == []


def test_once_its_time_is_up_a_read_says_which_citations_it_did_not_check(world, file, monkeypatch):
    world.owner.assert_fact("repo:shop", "port", "5432", cite="db.py:3")
    world.owner.assert_fact("repo:shop", "host", "db.internal", cite="db.py:4")
    monkeypatch.setattr(citations, "CHECK_SECONDS", 1e-9)

    brief = world.agent.context()

    assert [fact.citations[0].state for fact in brief.facts] == ["holds", "not_checked"]
    assert "no time to check the cited file" in brief.text


def test_a_file_of_too_many_lines_is_neither_cited_nor_searched(world, file):
    world.owner.assert_fact("repo:shop", "port", "5432", cite="db.py:3")
    file.write_text("\n" * citations.FILE_LINES + CODE)

    assert seen(world) == [("unreadable", None)]
    assert "250,000 lines" in refusal(world.owner.remember, "x", cite="db.py:1").message
