"""The guard and the search against every row of the table, and against the disk's idea of case."""

import json
import os
import shutil

import pytest

from dent8.agents.files import table
from dent8.agents.files.search import find_instruction_files

PAGES = ("docs/agents.md", "docs/providers/gemini.md", "deep/er/claude.MD")


def examples(wiring):
    rows = (row for row in table.ROWS if (row[1] in table.WIRING) == wiring)
    paths = (row[0] for row in rows if not row[0].startswith("/") and "/*/" not in row[0])
    return [path.replace("**", "deep").replace("*", "one") for path in paths]


def found(shop):
    return find_instruction_files(str(shop.root))


def in_a_shell(shop, command):
    return shop.call("claude.shell", {"command": command}).verdict


def test_all_that_agents_read_is_guarded_before_it_exists_and_found_once_it_does(shop, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME")
    shop.set_mode("block")

    assert [path for path in examples(False) if shop.writes(path).verdict != "deny"] == []
    made = {str(shop.put(path)) for path in examples(False)}
    assert made - set(found(shop)) == set()


def test_all_wiring_is_guarded_in_every_mode(shop, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME")
    shop.set_mode("watch")
    paths = [*examples(True), "/etc/claude-code/managed-settings.d/10.json"]

    assert [path for path in paths if shop.writes(path).verdict != "deny"] == []


def test_the_neighbours_of_those_folders_are_ordinary_files(shop):
    paths = (".github/workflows/ci.yml", ".gemini/commands/README.md", "hooks/hooks.json")
    paths += ("~/Library/Notes/AGENTS.md", ".github/skills/a/run.sh")

    assert {shop.writes(path).verdict for path in paths} == {"pass"}
    assert {str(shop.put(path)) for path in paths}.isdisjoint(found(shop))


@pytest.mark.parametrize(
    "settings", ["~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"]
)
def test_a_moved_memory_is_guarded_and_found_as_soon_as_it_is_set(shop, settings):
    note = shop.put("~/notes/MEMORY.md")
    assert shop.writes(note).verdict == "pass"

    shop.put(settings, json.dumps({"autoMemoryDirectory": "~/notes/"}))

    assert "keeps its memory in dent8" in shop.writes(note).reason
    assert shop.writes("~/notes/new/topic.md").verdict == "deny"
    assert shop.runs("rm -r ~/notes").verdict == "deny"
    assert shop.writes("~/notes-too/a.md").verdict == "pass"
    assert str(note) in found(shop)


def test_the_settings_of_a_subfolder_move_the_memory_of_sessions_there(shop, home):
    shop.put("api/.claude/settings.local.json", json.dumps({"autoMemoryDirectory": f"{home}/m"}))
    note = shop.put("~/m/MEMORY.md")

    assert shop.writes(note, cwd=str(shop.root / "api")).verdict == "deny"
    assert str(note) in found(shop)


def test_a_memory_folder_that_holds_the_project_does_not_lock_it(shop):
    shop.put("~/.claude/settings.json", json.dumps({"autoMemoryDirectory": "~/work"}))

    assert shop.writes("README.md").verdict == "pass"
    assert shop.writes("~/work/MEMORY.md").verdict == "deny"
    assert str(shop.root / "README.md") not in found(shop)


@pytest.mark.parametrize("value", ['"src"', "7", '""', '"/a\\u0000"', '"~/work/shop/src",'])
def test_a_setting_that_the_client_ignores_moves_nothing(shop, value):
    shop.put(".claude/settings.json", f'{{"autoMemoryDirectory": {value}}}')

    assert shop.writes("src/MEMORY.md").verdict == "pass"
    assert len(found(shop)) == 3


def test_a_page_named_like_an_instruction_file_is_one_only_where_the_disk_ignores_case(shop):
    """It holds on either kind of disk: `--basetemp` chooses one."""
    is_one_file = (shop.root / "readme.MD").exists()
    wanted = "deny" if is_one_file else "pass"
    shop.set_mode("block")

    assert {shop.writes(path).verdict for path in (*PAGES, "docs/STYLE.txt")} == {wanted}
    pages = {str(shop.put(path)) for path in PAGES}
    assert pages & set(found(shop)) == (pages if is_one_file else set())
    shop.start_session()
    assert {shop.writes(path).verdict for path in PAGES} == {wanted}


def test_such_a_page_is_stopped_where_another_case_finds_the_same_file(shop, monkeypatch):
    def exists_in_any_case(path):
        folder, name = os.path.split(path)
        return name.lower() in map(str.lower, os.listdir(folder))

    monkeypatch.setattr(os.path, "lexists", exists_in_any_case)
    shop.set_mode("block")

    assert {shop.writes(path).verdict for path in PAGES} == {"deny"}


def test_the_person_is_asked_about_moving_a_folder_with_a_tracked_instruction_file(shop):
    assert in_a_shell(shop, "git mv api backend") == "ask"
    assert in_a_shell(shop, "git mv api/ src/") == "ask"
    assert in_a_shell(shop, "git mv api backend && echo x > sub/CLAUDE.md") == "deny"
    assert in_a_shell(shop, "cp -r api backend") == "deny"
    shop.put("api/CLAUDE.local.md")
    assert in_a_shell(shop, "git mv api backend") == "deny"


def test_the_person_is_asked_about_a_new_skill_or_command_that_git_would_show(shop):
    shop.put(".git/info/exclude", ".cursor/\n")
    asked = (".claude/skills/a/SKILL.md", "api/.claude/commands/a.md", ".gemini/commands/a.toml")
    denied = (".cursor/commands/a.md", "~/.claude/skills/a/SKILL.md", "../.claude/commands/a.md")
    denied += ("sub/AGENTS.md", ".claude/commands/CLAUDE.md", ".claude/rules/a.md")

    assert {shop.writes(path).verdict for path in asked} == {"ask"}
    assert {shop.writes(path).verdict for path in denied} == {"deny"}
    assert shop.writes(asked[0], permission_mode="bypassPermissions").verdict == "deny"
    shop.set_mode("block")
    assert shop.writes(asked[0]).verdict == "deny"


def test_a_home_folder_that_is_a_repository_is_still_the_home_folder(shop, home):
    shutil.move(shop.root / ".git", home / ".git")

    assert shop.writes("~/.claude/skills/a/SKILL.md").verdict == "deny"
