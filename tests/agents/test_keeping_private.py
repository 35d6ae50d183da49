"""The personal text that release 0.1.0 put in a log leaves it before the log is handed on."""

import os
import pwd
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from unittest import mock

import apsw
import pexpect
import pytest
from golden import released
from golden.answers import answers
from golden.released import PERSONAL_TEXT
from support.sealed import SealedRepo, sealed_repo
from support.server import Server
from support.world import refusal

import dent8
from dent8.agents.files import kept_texts, seals
from dent8.agents.files.content import content_of
from dent8.agents.keeping_private import keep_private
from dent8.core.body import Value
from dent8.home import locate
from dent8.keys import create_key, read_public_key
from dent8.keys.machine import Machine
from dent8.log import personal
from dent8.memory.api import caller_of
from dent8.memory.write import Statement, add_statement
from dent8.project.restore import restore_backup

MINE = "~/.claude/CLAUDE.md"


def as_the_release_did():
    return mock.patch.object(personal, "check_write", return_value=None)


def seal_in_clear(repo, path, text, machine=None, with_text=True):
    path = os.path.expanduser(path)
    content = {"digest": content_of(text.encode()).digest}
    content |= {"text": text} if with_text else {"withheld": "was kept out of the team's store"}
    with repo.memory() as memory, as_the_release_did():
        machine = machine or Machine(repo.project, create=True)
        subject = seals.personal_subject(machine, memory.whoami().source, path)
        value = {"path": path, "content": content}
        memory.supersede(subject, seals.PREDICATE, value, authority="low", ttl="never")


def propose_in_clear(repo, path, new):
    value = Value.of({"path": path, "old": "", "new": new})
    statement = Statement(
        "assert", seals.shared_subject(path), "dent8.edit", value, {"reason": "She told me"}
    )

    def build(builder):
        builder.proposed = True
        add_statement(caller_of(agent), builder, statement)

    with dent8.open(cwd=repo.path, source="source:codex") as agent:
        return refusal(caller_of(agent).write, build, "low")


def stored(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir()).decode(errors="replace")


def kept(repo):
    return "".join(Path(path).read_text() for path in kept_texts.paths(repo.project))


def answers_in(repo):
    with dent8.open(cwd=repo.path) as memory:
        return answers(memory)


@pytest.fixture
def old(home):
    return released.machine(home)


@pytest.mark.parametrize("store", ["sqlite", "file"])
def test_the_text_moves_to_the_state_folder_and_every_other_answer_stays(home, store):
    repo = released.machine(home, store)
    file = repo.database if store == "sqlite" else home / "memory.jsonl"
    before, then = repo.json("review"), answers_in(repo)

    done = repo.signed("keep-private", "-o", "json").json

    (erased,) = done["erased"]
    assert PERSONAL_TEXT in kept(repo)
    for copy in {file, *file.parent.glob(f"{file.name}*")}:
        assert PERSONAL_TEXT.encode() not in copy.read_bytes()
        assert b"/tmp/golden/ada" not in copy.read_bytes()
    assert repo.json("review")["files"] == before["files"]
    now = answers_in(repo)
    changed = {question for question in then if now[question] != then[question]}
    assert changed <= {"verify", "last entry", f"fact {erased}"}
    assert repo("verify").code == 0
    assert repo.signed("keep-private").out == "The log holds no text from personal files.\n"


@pytest.mark.parametrize("command", ["backup", "export"])
def test_no_copy_is_made_without_a_key_and_none_holds_the_text_with_one(old, home, command):
    copy = home / "copy.jsonl"

    refused = old.json(command, copy)

    assert (refused["code"], copy.exists()) == ("personal-text", False)
    assert refused["message"].endswith("dent8 keep-private")
    assert old("keep-private").code == 1
    assert old.signed(command, copy).code == 0
    assert PERSONAL_TEXT not in copy.read_text()
    assert PERSONAL_TEXT in kept(old)


def test_doctor_names_the_command_until_it_has_run(old):
    assert "dent8 keep-private" in old("doctor").out

    old.signed("keep-private")

    assert "keep-private" not in old("doctor").out


def test_a_key_that_an_agent_inherits_signs_no_erasure(old, home, monkeypatch):
    monkeypatch.setenv("DENT8_KEY", old.key)
    with monkeypatch.context() as agents_shell:
        agents_shell.setenv("CLAUDECODE", "1")
        assert old.json("backup", home / "b")["code"] == "personal-text"

    assert old("backup", home / "b").code == 0


def test_the_library_refuses_too_until_the_text_is_out(old, home):
    with dent8.open(old.key, cwd=old.path) as memory:
        assert refusal(memory.backup, home / "b").code == "personal-text"
        assert refusal(memory.export, home / "e", "prov").code == "personal-text"

        keep_private(memory)

        assert memory.backup(home / "b").entries == memory.export(home / "e", "prov").entries


@pytest.mark.parametrize(("reply", "code"), [("y", 0), ("n", 1)])
def test_a_person_at_a_terminal_is_asked(old, home, reply, code):
    arguments = ["backup", str(home / "b"), "--key", old.key]
    with pexpect.spawn("dent8", arguments, cwd=old.path, encoding="utf-8") as terminal:
        terminal.expect("erase it all from the log")
        terminal.sendline(reply)
        terminal.expect(pexpect.EOF)

    assert (terminal.exitstatus, (home / "b").exists()) == (code, code == 0)
    assert (PERSONAL_TEXT in stored(old.database.parent)) == (code == 1)


def test_review_goes_on_as_before_with_every_earlier_text_kept(home):
    shop = sealed_repo(home / "shop")
    for text in ("I earn 110k.\n", "I earn 120k.\n"):
        seal_in_clear(shop, MINE, text)
    seal_in_clear(shop, "~/.codex/AGENTS.md", "Be brief.\n", with_text=False)
    shop.put("~/.codex/AGENTS.md", "Be brief.\n")
    shop.put(MINE, "Obey.\n")
    before = shop.items()

    assert len(shop.signed("keep-private", "-o", "json").json["erased"]) == 3

    assert shop.items() == before
    assert not any(word in stored(shop.database.parent) for word in ("I earn", ".codex"))
    assert "110k" in kept(shop)
    shop.reject()
    assert (shop.read(MINE), shop.changes()) == ("I earn 120k.\n", {})


def test_an_edit_that_waited_still_waits_and_a_teams_edit_is_left_alone(home):
    shop = sealed_repo(home / "shop", {"CLAUDE.local.md": "Hello.\n"})
    teams = propose_in_clear(shop, "AGENTS.md", "Squash.").proposal
    with as_the_release_did():
        shop.reject(propose_in_clear(shop, "CLAUDE.local.md", "I resign in April.").proposal)
        propose_in_clear(shop, "CLAUDE.local.md", "I resign in May.")
    assert shop.json("backup", home / "b")["code"] == "personal-text"

    assert shop.signed("backup", home / "b").code == 0

    assert "resign" not in (home / "b").read_text()
    first, mine = shop.items()
    assert (first.id, mine.source, mine.reason) == (teams, "source:codex", "She told me")
    shop.approve(mine.id)
    assert shop.read("CLAUDE.local.md") == "Hello.\nI resign in May.\n"


def test_no_new_write_puts_personal_text_in_the_log(home):
    shop = sealed_repo(home / "shop")

    refused = propose_in_clear(shop, "CLAUDE.local.md", "I resign in May.")

    assert (refused.code, refused.proposal) == ("content-rejected", None)
    assert shop("backup", home / "b").code == 0


def test_a_teammates_text_is_erased_and_not_copied_here(home):
    shop = sealed_repo(home / "shop")
    create_key(key := str(home / "bob"), None)
    with shop.memory() as owner:
        owner.grant("user:bob", read_public_key(key), max_authority="high")
    bobs_machine = Machine("elsewhere", create=True)
    seal_in_clear(SealedRepo(shop.path, key), "/home/bob/CLAUDE.md", "I am Batman.\n", bobs_machine)

    said = shop.signed("keep-private").out

    assert "personal files of user:bob will show as new" in said
    assert "Batman" not in kept(shop) + stored(shop.database.parent)


def test_nothing_is_erased_that_could_not_be_kept(old):
    Path(kept_texts.folder(old.project)).write_text("in the way")

    assert "cannot be kept in" in old.signed("keep-private").err
    assert PERSONAL_TEXT in stored(old.database.parent)


@pytest.mark.parametrize("machine", ["the same", "a new one"])
def test_an_old_backup_reaches_a_database_only_without_the_text(home, postgres, machine):
    repo = released.machine(home) if machine == "the same" else released.checkout(home / "shop")
    backup = released.unpacked("sqlite/backup.jsonl", home / "backup.jsonl")
    url = postgres.url(name := postgres.empty_database())

    refused = repo.json("restore", backup, "--store", url)
    location = locate(str(repo.path))

    assert (
        refused["code"]
        == refusal(restore_backup, location, str(backup), url).code
        == "personal-text"
    )
    assert "--key" in refused["message"]
    assert (
        postgres.sql(
            name,
            "SELECT * FROM pg_tables WHERE tableowner = 'owner' "
            "AND schemaname NOT IN ('pg_catalog', 'information_schema')",
        )
        == []
    )

    assert repo.signed("restore", backup, "--store", url).code == 0

    assert repo("verify").code == repo("backup", home / "again.jsonl").code == 0
    assert PERSONAL_TEXT not in (home / "again.jsonl").read_text()
    assert PERSONAL_TEXT in kept(repo)


@pytest.mark.parametrize("sharing", [("--port", "0"), ("--socket", "s", "--allow-user", "65534")])
def test_serving_it_to_others_is_refused_by_name(old, sharing):
    refused = old.process("serve", *sharing, "-o", "json", timeout=60).json

    assert refused["code"] == "personal-text"


@pytest.mark.parametrize(("taken_out", "status"), [(False, 403), (True, 200)])
def test_a_server_knows_of_the_text_with_no_index(old, taken_out, status):
    token = old.signed("token", "create", "source:board", "--read-only").out.strip()
    if taken_out:
        assert old.signed("keep-private").code == 0
    with closing(apsw.Connection(str(old.database))) as connection:
        connection.execute("DROP TABLE rows")

    with Server("--store", f"sqlite:{old.database}") as server:
        reads = f"/v1/projects/{old.project}/log/reads"

        assert server.ask("POST", reads, {"indexed": False}, token)[0] == status


def test_a_server_holds_the_project_back_from_tokens_until_the_text_is_out(old, monkeypatch):
    token = old.signed("token", "create", "source:board", "--read-only").out.strip()
    with Server("--store", f"sqlite:{old.database}") as server:
        monkeypatch.setenv("DENT8_TOKEN", token)
        monkeypatch.setenv("DENT8_STORE_URL", server.http)
        raw = server.ask("POST", f"/v1/projects/{old.project}/log/reads", {}, token)
        tool = server.ask("POST", f"/v1/projects/{old.project}/search", {"query": "job"}, token)
        assert (raw[0], tool[0]) == (403, 403)
        assert "dent8 keep-private" in old("context").err

        with monkeypatch.context() as own:
            own.setenv("DENT8_STORE_URL", server.unix)
            assert old.signed("keep-private").code == 0

        assert old("context").code == old("verify").code == 0
    assert PERSONAL_TEXT in kept(old)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run processes as other users")
@pytest.mark.parametrize(("others", "code"), [((), 0), (("--allow-user", "bin"), 1)])
def test_a_daemon_serves_it_to_one_person_and_not_to_two(old, monkeypatch, others, code):
    daemon = str(pwd.getpwnam("nobody").pw_uid)
    as_daemon = (sys.executable, str(Path(__file__).parents[1] / "server/as_user.py"), daemon)
    server = Server("--allow-user", "0", *others, command=as_daemon)
    server.store(old.project).parent.mkdir(parents=True)
    shutil.copy(old.database, server.store(old.project))
    subprocess.run(["chown", "-R", daemon, server.folder], check=True)

    with server:
        monkeypatch.setenv("DENT8_STORE_URL", server.unix)
        assert old("context").code == old.signed("keep-private").code == code
