"""Each imported rule reaches the model once: from the client if it loads the file, else from dent8.

This is the check on `agents/files/loading.py`. Each rule is one marked word, which names its file.
"""

import json
import re
from collections import Counter
from types import SimpleNamespace

import pytest
from support.real_client import NAMES, PROGRAMS, on_every_client

# By name: the front matter, and the file that it includes.
FOR_ALL = {
    "AGENTS.md": ("", "docs/for-agents.md"),
    "CLAUDE.md": ("", "docs/for-claude.md"),
    "GEMINI.md": ("", "docs/for-gemini.md"),
    ".claude/CLAUDE.md": ("", ""),
    ".claude/rules/all.md": ("", "claude-rule.txt"),
    ".cursor/rules/all.mdc": ("alwaysApply: true", ""),
    ".github/copilot-instructions.md": ("", "copilot.txt"),
    ".github/instructions/all.instructions.md": ('applyTo: "**"', "copilot-rule.txt"),
}
FOR_THE_API = {
    "api/AGENTS.md": ("", "docs/for-agents.md"),
    "api/CLAUDE.md": ("", "docs/for-claude.md"),
    "api/GEMINI.md": ("", "docs/for-gemini.md"),
    "api/.claude/CLAUDE.md": ("", ""),
    "api/.claude/rules/all.md": ("", ""),
    ".claude/rules/api.md": ("paths: api/**", ""),
    ".cursor/rules/api.mdc": ("globs: api/**", ""),
    ".github/instructions/api.instructions.md": ('applyTo: "api/**"', ""),
}
# In doubt a rule is told. By client, the starts of those that may therefore come twice.
TWICE = {"copilot": ("RULE_api__claude_CLAUDE",)}
# It loads a folder's file once for the session and its subagents together.
TWICE_IN_A_SUBAGENT = {"gemini": ("RULE_api_GEMINI", "RULE_api_docs_for_gemini")}
# These are told at the start, and the client loads them when it first reads a file.
BY_PATH = ("RULE__claude_rules_api", "RULE__github_instructions_api", "RULE_api__claude_rules")
TWICE_IN_A_SUBFOLDER = {"claude": (*BY_PATH, "RULE_api_docs"), "copilot": BY_PATH}
LAYOUTS = {
    "every kind of file": [*FOR_ALL, *FOR_THE_API],
    "AGENTS.md": ["AGENTS.md", "api/AGENTS.md"],
}

pytestmark = pytest.mark.skipif(not PROGRAMS, reason="`make test-agents` runs the real clients")


def put(client, name, front="", included=""):
    """Returns the rules that it has written."""
    file = client.project / name
    file.parent.mkdir(parents=True, exist_ok=True)
    rule = "RULE_" + re.sub(r"\W", "_", name)
    text, rules = f"- {rule}\n", [rule]
    if front:
        text = f"---\n{front}\n---\n{text}"
    if included:
        text += f"\n@./{included}\n"
        rules += put(client, str((file.parent / included).relative_to(client.project)))
    file.write_text(text)
    return rules


def sessions_among(names, client):
    for_all, for_the_api = [], []
    for name in names:
        if name in FOR_ALL:
            for_all += put(client, name, *FOR_ALL[name])
        else:
            for_the_api += put(client, name, *FOR_THE_API[name])
    for path in ("api/app.py", "api/db.py"):
        (client.project / path).write_text("pass\n")
    client.run("git", "add", ".")
    key = json.loads(client.run("dent8", "init", "--no-passphrase", "-o", "json"))["key"]
    client.run("dent8", "import", "--key", key)
    steps = {
        "helper": client.subagent("Count the sheep.", {"helper reads": client.read("api/db.py")}),
        "read": client.read("api/app.py"),
    }
    return SimpleNamespace(
        name=client.name,
        for_all=for_all,
        every_rule=for_all + for_the_api,
        root=client.session(steps),
        api=client.session(steps, folder="api"),
        writing=client.session({"write": client.write("api/new.py", "pass")}),
    )


@pytest.fixture(scope="module", params=LAYOUTS)
def days(request, tmp_path_factory):
    names = LAYOUTS[request.param]
    return on_every_client(lambda client: sessions_among(names, client), tmp_path_factory)


@pytest.fixture(params=NAMES)
def day(request, days):
    return days[request.param].result()


def not_once(day, text, rules, may_repeat=None):
    """How often the text has each rule, where that is not once for these and never for others."""
    counts = Counter(re.findall(r"RULE_\w+", text))
    excused = TWICE.get(day.name, ()) + (may_repeat or {}).get(day.name, ())
    wrong = {rule: counts[rule] for rule in {*counts, *rules} if counts[rule] != (rule in rules)}
    return {rule: n for rule, n in wrong.items() if not (n == 2 and rule.startswith(excused))}


def test_a_session_at_the_root_starts_with_the_rules_for_everywhere(day):
    assert not_once(day, day.root.first, day.for_all) == {}


def test_reading_a_file_brings_the_rules_for_it(day):
    assert not_once(day, day.root.after("read"), day.every_rule) == {}


def test_so_does_making_one(day):
    assert not_once(day, day.writing.after("write"), day.every_rule) == {}


def test_a_session_in_a_subfolder_has_that_folders_rules_too(day):
    assert not_once(day, day.api.after("read"), day.every_rule, TWICE_IN_A_SUBFOLDER) == {}


def test_a_subagent_starts_with_the_rules_for_everywhere(day):
    assert not_once(day, day.root.of("helper")[0], day.for_all) == {}


def test_a_subagent_gets_the_rules_for_what_it_reads(day):
    told = day.root.after("helper reads")

    assert not_once(day, told, day.every_rule, TWICE_IN_A_SUBAGENT) == {}


def test_a_subagent_in_a_subfolder_does_too(day):
    assert not_once(day, day.api.after("helper reads"), day.every_rule, TWICE_IN_A_SUBFOLDER) == {}
