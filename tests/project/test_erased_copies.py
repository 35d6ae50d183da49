"""After an erasure and the commands that it lists, no file of this machine holds the text."""

import errno
import json
import os
import subprocess
from pathlib import Path

import pytest
from support import backups
from support.disk import files_holding
from support.sealed import sealed_repo
from support.server import Server
from support.shell import Repo

import dent8
from dent8.home import project_folder
from dent8.project import erased_copies

PHONE = ("person:ada", "phone")
WORD = "Quillfeather"
TEXT = f'Ring "{WORD}" <ada@example.com>\non `555`'


def erase(repo, *what):
    ran = repo.signed("erase", *what, "-o", "json")
    assert ran.code == 0, ran
    return ran.json


def follow(repo, printed):
    """Runs the commands as a person would copy them from the output."""
    for line in printed.splitlines():
        if line.startswith("    $ "):
            done = subprocess.run(["bash", "-c", line[6:]], cwd=repo.path, capture_output=True)
            assert done.returncode == 0, (line, done.stderr)


def test_nothing_is_left_anywhere_once_the_listed_commands_have_run(home):
    repo = Repo.made(home / "ada's $hop")
    agents, personal = repo.path / "AGENTS.md", home / ".claude" / "CLAUDE.md"
    agents.write_text(f"# Rules\n\n- Use pnpm\n- {TEXT}\n- Run the tests\n")
    personal.parent.mkdir()
    personal.write_text(f"Be brief.\n{TEXT}\n")
    repo.git("add", "AGENTS.md")
    assert repo.signed("init").code == 0
    note = repo.json("remember", f"{WORD} is who to ring")["fact_id"]
    fact = repo.signed("approve", note, "--value", TEXT, "-o", "json").json["fact_id"]
    repo.signed("assert", "repo:shop", "database", "postgres")
    repo.signed("assert", "team:ops", "pager", "Ada", "--reason", f"as in: {TEXT}")
    repo("assert", "team:ops", "contacts", json.dumps([TEXT]), "--json")
    for target in (agents, "docs/deep/notes.md", home / "elsewhere" / "rules.md"):
        assert repo("export", "--target", target).code == 0
    for command in (
        ("backup", home / "-odd\nname"),
        ("backup", "copy.jsonl"),
        ("export", "events.jsonl"),
        ("export", "events.prov.json"),
        ("export", home / "events.parquet"),
        ("restore", "copy.jsonl"),
    ):
        assert repo(*command).code == 0, command
    queue = home / "queue"
    queue.write_text(json.dumps({"subject": "no subject", "predicate": "p", "value": TEXT}) + "\n")
    repo("capture", queue, "--consume")
    queue.write_text(json.dumps({"subject": "a:b", "predicate": "p", "value": TEXT}) + "\n{}\n")
    agents.write_text(agents.read_text() + "- Planted\n")
    (change,) = (item for item in repo.json("review")["files"] if item["path"] == "AGENTS.md")
    assert repo.signed("reject", change["id"]).code == 0
    assert [path for path in files_holding(home, WORD) if "/replaced/" in path]

    erased = repo.signed("erase", fact)
    follow(repo, erased.out)

    assert files_holding(home, WORD) == []
    assert not (home / "events.parquet").exists()
    assert repo("verify").code == 0
    assert agents.read_text().startswith("# Rules\n\n- Use pnpm\n- Run the tests\n")
    assert (personal.read_text(), queue.read_text()) == ("Be brief.\n", "{}\n")
    assert "postgres" in (repo.path / "docs/deep/notes.md").read_text()


def test_a_preview_names_the_same_files_and_changes_none(repo):
    repo.signed("assert", *PHONE, WORD)
    repo("export", "--target", "AGENTS.md")
    repo("backup", "copy.jsonl")

    with dent8.open(repo.key, cwd=repo.path) as memory:
        preview = memory.erase(*PHONE, dry_run=True)
        assert WORD in (repo.path / "AGENTS.md").read_text()
        erasure = memory.erase(*PHONE)

    assert preview.cleared == erasure.cleared == (str(repo.path / "AGENTS.md"),)
    assert preview.copies == erasure.copies
    assert [copy.command for copy in erasure.copies] == [f"rm -f {repo.path}/copy.jsonl"]


def test_a_block_that_is_written_anew_is_no_change_to_its_sealed_file(repo):
    repo.signed("assert", *PHONE, WORD)
    repo("export", "--target", "AGENTS.md")

    erase(repo, *PHONE)

    assert repo.json("review")["files"] == []


def test_worktrees_are_searched_and_a_committed_copy_is_named(repo, home):
    repo.signed("assert", *PHONE, WORD)
    repo("export", "--target", "AGENTS.md")
    repo.git("add", "AGENTS.md")
    repo.git("commit", "-qm", "Export")
    repo.git("worktree", "add", "-q", home / "fix")

    copies = erase(repo, *PHONE)["copies"]

    assert files_holding(home, WORD) == []
    assert [(copy["kind"], copy["command"]) for copy in copies] == [("git", None)] * 2


def test_files_that_do_not_hold_it_and_the_store_in_use_are_never_listed(home):
    repo, other = Repo.made(home / "shop"), Repo.made(home / "shop" / "blog")
    repo.signed("init", "--store", f"file:{repo.path}/memory.jsonl")
    other.signed("init", "--store", f"file:{other.path}/memory.jsonl")
    other.signed("assert", *PHONE, WORD)
    other("export", "--target", "NOTES.md")
    repo("backup", "before.jsonl")
    repo.signed("assert", *PHONE, WORD)

    erasure = erase(repo, *PHONE)

    assert (erasure["copies"], erasure["cleared"]) == ([], [])


def test_an_imported_rule_is_found_in_its_file_under_its_heading(repo, home):
    rules = repo.path / "rules.md"
    rules.write_text(f"# People\n\n- Use pnpm\n- Ring {WORD}\n  before noon\n")
    repo.signed("import", "rules.md")
    (fact,) = repo.json("search", WORD)["facts"]

    follow(repo, repo.signed("erase", fact["fact_id"]).out)

    assert rules.read_text() == "# People\n\n- Use pnpm\n"
    assert files_holding(home, WORD) == []


def test_a_receipt_is_listed(repo):
    fact = repo.signed("assert", *PHONE, WORD, "-o", "json").json["fact_id"]
    kept = repo.signed("remember", "Use pnpm", "-o", "json").json["fact_id"]
    assert repo("prove", fact).code == repo("prove", kept).code == 0

    (copy,) = erase(repo, fact)["copies"]

    assert copy["place"].endswith(f"{fact[:12]}.tlog-proof")


def test_erasing_again_finds_the_block_and_backup_that_have_turned_up_since(repo, home):
    fact = repo.signed("assert", *PHONE, WORD, "-o", "json").json["fact_id"]
    repo("export", "--target", "AGENTS.md")
    repo("backup", "copy.jsonl")
    for name in ("AGENTS.md", "copy.jsonl"):
        os.rename(repo.path / name, home / name)
    erase(repo, fact)
    for name in ("AGENTS.md", "copy.jsonl"):
        os.rename(home / name, repo.path / name)

    follow(repo, repo.signed("erase", fact).out)

    assert files_holding(home, WORD) == []


def test_erasing_a_personal_files_seals_takes_their_kept_texts(home):
    personal = home / ".claude" / "CLAUDE.md"
    personal.parent.mkdir()
    personal.write_text(WORD)
    repo = Repo.made(home / "shop")
    repo.signed("init")

    erase(repo, "--sealed", personal)

    assert files_holding(home, WORD) == [str(personal)]


def test_an_erasure_is_reported_though_the_disk_fails_in_the_search_for_copies(home, monkeypatch):
    personal = home / ".claude" / "CLAUDE.md"
    personal.parent.mkdir()
    personal.write_text(WORD)
    repo = Repo.made(home / "shop")
    repo.signed("init")

    def failing(project):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(erased_copies, "Machine", failing)
    report = erase(repo, "--sealed", personal)

    assert "sealed cannot be searched (Input/output error), and may hold it" in str(
        report["copies"]
    )


@pytest.mark.parametrize("saved", [b"\xef\xbb\xbf%s\r\n", b"\xff caf\xe9\n%s", b"a\rb\n\n%s\n"])
def test_the_right_line_goes_however_the_file_was_saved(repo, saved):
    (repo.path / "AGENTS.md").write_bytes(saved % WORD.upper().encode())
    repo.signed("assert", *PHONE, WORD)

    follow(repo, repo.signed("erase", *PHONE).out)

    assert (repo.path / "AGENTS.md").read_bytes() == saved[
        : saved.rfind(b"\n", 0, saved.index(b"%")) + 1
    ]


def test_the_store_behind_a_server_of_the_same_user_is_never_listed(repo, home):
    repo.signed("assert", *PHONE, WORD)
    repo("remember", f"Ring {WORD}")
    with Server(env={"XDG_DATA_HOME": str(home / "data")}) as server:
        assert repo.signed("init", "--store", server.unix).code == 0

        for options in (["--dry-run"], []):
            assert "rm -f" not in str(erase(repo, *PHONE, *options)["copies"])


def test_the_store_that_a_project_moved_from_is_listed(repo, home):
    repo.signed("assert", *PHONE, WORD)
    repo("backup", home / "move.jsonl")
    assert repo("restore", home / "move.jsonl", "--store", f"file:{home}/new.jsonl").code == 0

    follow(repo, repo.signed("erase", *PHONE).out)

    assert (files_holding(home, WORD), repo("verify").code) == ([], 0)


def test_a_file_in_utf_16_is_named_with_no_command_that_would_spoil_it(repo):
    (repo.path / "AGENTS.md").write_text(f"Use pnpm\n{WORD}\n", "utf-16")
    repo.signed("assert", *PHONE, WORD)

    (copy,) = erase(repo, *PHONE)["copies"]

    assert (copy["place"], copy["command"]) == (str(repo.path / "AGENTS.md"), None)


@pytest.mark.parametrize("sealed", ["AGENTS.md", "~/.claude/CLAUDE.md"])
def test_erasing_again_finds_by_its_id_each_seal_and_copy_of_a_block(home, monkeypatch, sealed):
    repo = sealed_repo(home / "shop", {sealed: "# Rules\n"})
    fact = repo.signed("assert", *PHONE, WORD, "-o", "json").json["fact_id"]
    repo("export", "--target", os.path.expanduser(sealed))
    repo.put(sealed, repo.read(sealed) + "Be brief.\n")
    repo.approve()
    repo.put(sealed, repo.read(sealed) + "Be rude.\n")
    repo.reject()
    replaced = Path(project_folder(repo.project), "replaced")
    (replaced / "cut-short.md").write_text(repo.read(sealed).partition("<!-- END")[0])
    backups.erase(repo, fact)  # the one body, and nothing else
    repo("backup", "since.jsonl")

    monkeypatch.setenv("DENT8_KEY", str(repo.key))
    follow(repo, repo("erase", fact).out)

    repo("backup", "new.jsonl")
    assert files_holding(home, WORD) == []
    assert repo.json("erase", fact, "--dry-run")["copies"] == []
