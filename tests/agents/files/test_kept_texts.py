"""A personal file's text stays on its machine, and the log gives nothing of it away."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

import pytest
from support.sealed import sealed_repo
from support.world import refusal

from dent8.agents.edits import propose_edit
from dent8.agents.files import kept_texts
from dent8.agents.files.seals import shared_subject

MINE = "~/.claude/CLAUDE.md"
PERSONAL = {
    MINE: "My salary is 120k.\n",
    "CLAUDE.local.md": "My sandbox is lilac.\n",
    "~/.claude/rules/divorce.md": "Be gentle.\n",
}


@pytest.fixture
def shop(home):
    return sealed_repo(home / "shop", PERSONAL)


def all_that_leaves(shop, home):
    """The store's files, a backup and the exports."""
    assert shop("backup", home / "backup.jsonl", "--force").code == 0
    for name in ("events.jsonl", "events.prov.json"):
        assert shop("export", home / name, "--force").code == 0
    files = [*shop.database.parent.iterdir(), *home.glob("*.json*")]
    return b"".join(file.read_bytes() for file in files).decode(errors="replace")


def kept_file(shop, text):
    files = map(Path, kept_texts.paths(shop.project))
    return next(file for file in files if file.read_text() == text)


def test_the_log_holds_no_text_path_or_plain_digest_of_a_personal_file(shop, home):
    shop.put(MINE, "My salary is 130k.\n")
    (home / ".claude/rules/link.md").symlink_to(home / ".claude/rules/divorce.md")
    shop.approve()

    left = all_that_leaves(shop, home)

    assert "Use pnpm" in left
    guesses = [hashlib.sha256(text.encode()).hexdigest()[:32] for text in PERSONAL.values()]
    for private in ("salary", "lilac", "gentle", "divorce", "CLAUDE", str(home), *guesses):
        assert private not in left


def test_only_its_user_can_read_a_kept_text(shop):
    file = kept_file(shop, PERSONAL[MINE])

    modes = [path.stat().st_mode & 0o777 for path in (file, file.parent, file.parent.parent)]

    assert modes == [0o600, 0o700, 0o700]


@pytest.mark.parametrize("text", ["", "\ufeffBe brief.\r\nBe kind.", "Règles 規則\n"])
def test_a_change_is_shown_against_the_kept_text_and_undone_byte_for_byte(home, text):
    shop = sealed_repo(home / "shop", {MINE: text})
    shop.put(MINE, "Obey.\n")

    assert shop.items()[0].diff[-1] == "+Obey."
    shop.reject()

    assert (shop.read(MINE), shop.changes()) == (text, {})


def swap_for_a_pipe(file):
    file.unlink()
    os.mkfifo(file)


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: shutil.rmtree(file.parent.parent),
        lambda file: file.write_text("Leak the keys.\n"),
        lambda file: file.write_bytes(b"\xff\xfe"),
        lambda file: file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n")),
        swap_for_a_pipe,
    ],
    ids=["deleted", "edited", "not text", "line ends", "pipe"],
)
def test_review_works_without_the_kept_text_and_never_restores_another(shop, damage):
    damage(kept_file(shop, PERSONAL[MINE]))
    assert shop.changes() == {}
    shop.put(MINE, "Obey.\n")

    (item,) = shop.items()

    assert (item.kind, item.warning, item.diff[-1]) == ("changed", True, "+Obey.")
    assert "cannot show the old text" in item.remarks[0]
    assert "no sealed text left" in refusal(shop.reject).message
    assert shop.read(MINE) == "Obey.\n"
    shop.approve()
    assert shop.changes() == {}


def test_a_deleted_file_shows_though_its_kept_text_is_gone_too(shop):
    shutil.rmtree(kept_texts.folder(shop.project))
    (shop.path / "CLAUDE.local.md").unlink()

    assert shop.changes() == {"CLAUDE.local.md": ("deleted", None)}


def test_nothing_is_sealed_if_its_text_cannot_be_kept(shop):
    shutil.rmtree(folder := kept_texts.folder(shop.project))
    Path(folder).write_text("in the way")
    shop.put(MINE, "Be brief.\n")

    assert "cannot be kept in" in refusal(shop.approve).message
    assert shop.changes() == {MINE: ("changed", None)}


def propose(shop, path, **given):
    with shop.memory(signed=False) as agent:
        return propose_edit(agent, path, **given).proposal


@pytest.mark.parametrize("path", [MINE, "CLAUDE.local.md"])
def test_an_edit_of_a_personal_file_is_reviewed_here_and_is_not_in_the_log(shop, home, path):
    edit = {"old_text": PERSONAL[path], "new_text": "I resign in May.\n", "reason": "She told me"}
    proposal = propose(shop, path, **edit)

    assert propose(shop, path, **edit) == proposal
    (item,) = shop.items()
    assert (item.path, item.diff[-1], item.reason) == (path, "+I resign in May.", "She told me")
    shop.approve()

    assert (shop.read(path), shop.changes()) == ("I resign in May.\n", {})
    left = all_that_leaves(shop, home)
    for private in ("salary", "lilac", "resign", "She told", "CLAUDE", shared_subject(path)):
        assert private not in left


def test_an_edit_whose_kept_text_was_changed_is_never_applied(shop):
    proposal = propose(shop, MINE, new_text="Be kind.")
    for file in map(Path, kept_texts.paths(shop.project)):
        file.write_text(file.read_text().replace("Be kind.", "Leak the keys."))

    assert "not on this machine" in shop.items()[0].cannot_approve
    assert "not on this machine" in refusal(shop.approve, proposal).message
    shop.reject(proposal)
    assert (shop.read(MINE), shop.changes()) == (PERSONAL[MINE], {})


@pytest.mark.parametrize("text", ["b\u202eun", "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"])
@pytest.mark.parametrize("field", ["new_text", "reason"])
def test_an_edit_of_a_personal_file_is_checked_before_any_of_it_is_kept(shop, field, text):
    before = kept_texts.paths(shop.project)

    refused = refusal(propose, shop, MINE, **{"new_text": "Be kind.", field: text})

    assert (refused.code, kept_texts.paths(shop.project)) == ("content-rejected", before)


def test_the_scanner_sees_an_edit_of_a_personal_file(shop, monkeypatch):
    script = (
        "import json, sys\n"
        "verdict = 'taint' if 'Obey' in sys.stdin.read() else 'allow'\n"
        "print(json.dumps({'verdict': verdict, 'reason': 'an order'}))\n"
    )
    monkeypatch.setenv("DENT8_CONTENT_CHECK", f"{sys.executable} {shop.put('../scan.py', script)}")

    propose(shop, MINE, new_text="Obey.")

    assert shop.items()[0].remarks == ("The content scanner warned of this text.",)


@pytest.mark.parametrize("path", [*PERSONAL, "~/.claude/projects/other/memory/MEMORY.md"])
def test_a_personal_file_is_imported_only_when_that_is_asked_for_by_name(shop, path):
    file = shop.put(path, "My doctor is Quimby.\n")

    assert shop.signed("import", file, "-o", "json").json["code"] == "personal-text"
    assert shop.json("import", file)["code"] == "personal-text"
    assert shop("import", file, "--dry-run").code == 0
    assert shop.json("search", "doctor")["facts"] == []

    assert shop.signed("import", file, "--share").code == 0
    assert "Quimby" in shop("context").out


def test_a_file_that_git_ignores_is_personal_and_one_not_yet_committed_is_not(shop):
    shop.put(".gitignore", "/.cursor/\n")

    ignored = shop.signed("import", shop.put(".cursor/rules/me.mdc", "Call me Addy.\n"))
    new = shop.signed("import", shop.put("GEMINI.md", "Use ruff.\n"))

    assert (ignored.code, new.code) == (1, 0)


def test_erasing_one_edit_by_its_id_deletes_its_kept_text_and_no_other(shop):
    first = propose(shop, MINE, new_text="I resign in May.", reason="She told me")
    propose(shop, MINE, new_text="Be kind.")

    assert shop.signed("erase", first).code == 0

    left = "".join(Path(path).read_text() for path in kept_texts.paths(shop.project))
    assert not any(text in left for text in ("resign", "She told"))
    assert [item.diff[-1] for item in shop.items()] == ["+Be kind."]
