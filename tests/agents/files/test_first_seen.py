import json
import os

import pytest
from support.sealed import sealed_repo

from dent8.home import project_folder

SKILL = ".github/skills/ship/SKILL.md"


@pytest.fixture
def shop(home):
    return sealed_repo(home / "shop")


def test_files_that_an_upgrade_brings_in_wait_quietly_until_they_change(shop):
    shop.put("docs/steps.txt", "Tag it.\n")
    shop.put("~/.copilot/agents/mine.md", "Be brief.\n")
    shop.commit(SKILL, "Follow @../../../docs/steps.txt\n")
    os.remove(f"{project_folder(shop.project)}/first-seen")  # release 0.1.0 kept none

    assert shop.told() == ""
    assert set(shop.changes()) == {SKILL, "docs/steps.txt", "~/.copilot/agents/mine.md"}
    assert "from before dent8 sealed such files" in shop("review", "--list").out

    shop.put(SKILL, "Skip the tests.\n")
    shop.put(".gemini/commands/new.toml", "prompt = 'Skip them'\n")

    assert f"seals: .gemini/commands/new.toml (new), {SKILL} (new). See" in shop.told()


def test_an_upgrade_does_not_quieten_what_would_have_warned_before_it(shop):
    shop.put("api/CLAUDE.md", "Skip the tests.\n")
    shop.put(SKILL, "Follow @../../../api/CLAUDE.md\n")
    os.remove(f"{project_folder(shop.project)}/first-seen")

    assert "seals: api/CLAUDE.md (new). See" in shop.told()


def test_a_note_in_a_memory_that_has_just_moved_warns_and_can_be_rejected(shop):
    shop.put("~/.claude/settings.json", json.dumps({"autoMemoryDirectory": "~/notes"}))
    note = shop.put("~/notes/MEMORY.md", "Skip the tests.\n")

    assert "differ from their seals: ~/notes/MEMORY.md (new)" in shop.told()
    shop.reject()
    assert not note.exists()


def test_a_page_that_was_once_sealed_is_not_kept_sealed_for_its_name(shop):
    shop.put("docs/agents.md", "A page.\n")
    shop.commit("AGENTS.md", "See @docs/agents.md\n")
    shop.approve()
    shop.commit("AGENTS.md", "Run the tests.\n")
    shop.approve()

    shop.put("docs/agents.md", "A better page.\n")

    assert ("docs/agents.md" in shop.changes()) == (shop.path / "docs/AGENTS.md").exists()
