import json
import re
import shutil

from dent8.agents.files.search import find_instruction_files

IN_THE_SHOP = ("AGENTS.md", "api/CLAUDE.md", "docs/style.txt")


def test_tracked_ignored_and_personal_files_are_found_with_their_imports(shop):
    slug = re.sub("[^a-zA-Z0-9]", "-", str(shop.root))
    shop.put("~/.gemini/projects.json", json.dumps({"projects": {str(shop.root): "shop-1"}}))
    shop.put("~/.claude/projects/-another/memory/MEMORY.md")
    shop.put(".git/info/exclude", ".claude/\n")
    expected = [shop.root / path for path in IN_THE_SHOP] + [
        shop.put("sub/CLAUDE.local.md"),
        shop.put("sub/.claude/rules/deep/a.md"),
        shop.put(".cursor/rules/é b.mdc"),
        shop.put("~/work/CLAUDE.md"),
        shop.put("~/.claude/CLAUDE.md", "\ufeff@~/notes/mine.md\r\n"),
        shop.put("~/notes/mine.md", "@~/.claude/CLAUDE.md @missing.md"),
        shop.put("~/.agents/skills/x/SKILL.md"),
        shop.put(f"~/.claude/projects/{slug}/memory/MEMORY.md"),
        shop.put("~/.gemini/tmp/shop-1/memory/MEMORY.md"),
    ]

    found = find_instruction_files(str(shop.root))

    assert found == sorted(map(str, expected))
    shop.start_session()
    assert [path for path in found if shop.writes(path).verdict == "pass"] == []


def test_a_plain_folder_is_searched_without_its_dependencies(shop):
    shutil.rmtree(shop.root / ".git")

    assert find_instruction_files(str(shop.root)) == [f"{shop.root}/{p}" for p in IN_THE_SHOP]


def test_names_that_settings_add_are_found(shop):
    shop.put("~/.codex/config.toml", 'project_doc_fallback_filenames = ["TEAM.md"]')
    shop.put(".gemini/settings.json", '{"context": {"fileName": "CONTEXT.md"}} // ours')
    shop.put("opencode.json", '{"instructions": ["guides/*.md"]}')
    added = {str(shop.put(path)) for path in ("sub/TEAM.md", "CONTEXT.md", "guides/a.md")}

    assert added < set(find_instruction_files(str(shop.root)))


def test_a_client_folder_that_was_moved_is_followed(shop, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "codex"))
    moved = str(shop.put("~/codex/AGENTS.md"))

    assert moved in find_instruction_files(str(shop.root))
    assert shop.writes("~/codex/memories/new.md").verdict == "deny"
