"""What people type, and the files and tool calls of agents."""

import json
import os
from contextlib import suppress
from pathlib import Path
from unittest import mock

from assurance.targets import saved, target, typed
from support.world import START

from dent8.agents import jsonc
from dent8.agents.clients import entries
from dent8.agents.clients.table import CLIENTS
from dent8.agents.files import block
from dent8.agents.files.front_matter import read_front_matter
from dent8.agents.files.reading import RuleReader
from dent8.agents.guard.payloads import read_call
from dent8.agents.guard.scripts import script_effects
from dent8.agents.settings import open_settings
from dent8.core import hidden
from dent8.core.errors import Refused
from dent8.core.names import normal_predicate, normal_scope, normal_source, normal_subject
from dent8.core.outline import Outline
from dent8.core.secrets import find_secret
from dent8.core.times import MAX_TIME, show_duration, show_time
from dent8.core.typed_times import parse_duration, parse_time
from dent8.log import words
from dent8.store.postgres_url import without_password
from dent8.store.urls import absolute_url
from dent8.witness.transport import witness_url

PAYLOADS = Path(__file__).parents[2] / "agents" / "payloads.json"
SCRIPTS = (
    "$'\\x20' a",
    "cd docs && echo 'a b' >> ../CLAUDE.md; cat <<-EOF | tee -a \"$HOME/x\"\n\t$(date)\n\tEOF\n",
    "for f in *.{md,txt}; do sed -i.bak 's/a/b/' \"${f:-x}\" 2>&1; done # note",
    "env -i X=1 timeout -s 9 5 uv run --with a dent8 approve `id` $((1+2)) <(ls) $'\\x41'",
    "python -c \"open('AGENTS.md','w').write('x')\"; git -C . config dent8.project 0",
    "bash -lc 'ln -s a b; cp -t c d; mv b ~/e; find . -name x -exec rm {} +' <<< yes",
    "git apply <<E\n--- a/x\n+++ b/x\nE\ncase $1 in a) dd of=x;; esac; (curl -o y z) | xargs sh",
)
RULES = (
    "---\ndescription: T\nglobs: [\"*.ts\", '*.tsx']\nalwaysApply: false\n---\n# Rules\n- One\n",
    "\ufeffT\r\n===\r\n\r\nDo this:\r\n\r\n1. First\r\n   - Inner\r\n\r\n```sh\r\nmake\r\n```\r\n",
    "<rules>\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n> Quoted\n\n<!-- hidden -->\n@x.md\n</rules>\n",
    "A lone return\r",
    f"Before\n\n{block.BEGIN}\n- A fact\n{block.END}\n\nAfter\n",
)
SETTINGS = (
    "{,}",
    '{"a": 0 // b \n}',
    '{"hooks": {"PreToolUse": [null]}}',
    '{"hooks": {"stop": [{"command": "x"}]}}',
    '\ufeff{\r\n\t// Mine\r\n\t"mcpServers": {"a": {"args": ["//", 1.5e3, null,],},}, /* b */\r\n}',
    '{"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"command": "x"}]}]}, "version": 1}',
    '{ "mcpServers": { /* none */ }, "hooks": {"preToolUse": [ // none\n]}\n}\n',
    '{"mcpServers": {"dent8": {"command": "/a/dent8", "env": {"A": "b"}, '
    '"args": ["mcp", "serve", "--source", "source:claude-code"]}}}',
)
TOML = (
    '[mcp_servers.dent8]\nargs = ["mcp", "serve", "--source", "source:codex"]\nenv = "a"\n',
    'model = "a"\n\n[mcp_servers.other]\ncommand = "b"\nargs = [\n  "c",\n]\n# End\n',
    '[mcp_servers.dent8]\r\nargs = ["mcp", "serve", "--source", "source:codex"]\r\n'
    'env = {A = "b"}\r\n',
)
_BY_NAME = {client.name: client for client in CLIENTS}


@target(lambda: ["2026-03-01T14:05:60.5+02:00", "1st March, 2026", "mar 1 2026 9:30", "2d ago"])
def times(data):
    with suppress(Refused):
        moment = parse_time(typed(data), START)
        assert 0 <= moment <= MAX_TIME
        show_time(moment)
    with suppress(Refused):
        length = parse_duration(typed(data))
        assert parse_duration(show_duration(length)) == length


@target(lambda: ["Repo:My-Shop", "file:src/Ｃafé.py", "команда:база данных", "名前:می\u200cخواهم*"])
def names(data):
    for normal in (normal_subject, normal_predicate, normal_source):
        with suppress(Refused):
            name = normal(typed(data))
            assert _accepted(normal, name) == name
    with suppress(Refused):
        scope = normal_scope(typed(data).split(","))
        assert _accepted(normal_scope, scope) == scope


def _accepted(parse, given):
    try:
        return parse(given)
    except Refused as refused:
        raise AssertionError(f"{given!a} is dent8's own, and is refused") from refused


@target(lambda: ["a\u202eb \x1b[0m 👩\u200d💻 parseHTTP C++ 東京", "postgres://a:${B}@c ghp_ AKIA"])
def content(data):
    text = saved(data)
    find_secret(text)
    words.query_words(text)
    assert all(word and "\0" not in word for word in words.index_words(text))
    assert hidden.find_hidden(hidden.visible(text)) is None


@target(lambda: ["postgresql://a:b@c:1/d?password=e", "https://[::1]:8/w/", "sqlite:/a"], Refused)
def urls(data):
    text = typed(data).replace("\0", "")
    with suppress(Refused):
        url = witness_url(text)
        assert _accepted(witness_url, url) == url
    without_password(absolute_url(text))


def _wildcards_confined():
    return mock.patch("os.listdir", lambda folder: ["AGENTS.md", ".claude", "src"])


# The guard denies a call that is nested too deeply, or that expands past its limit.
@target(lambda: SCRIPTS, RecursionError, cost=3)
def shell(data):
    try:
        with _wildcards_confined():
            script_effects(saved(data), os.getcwd(), os.getcwd())
    except ValueError as error:
        assert type(error) is ValueError and "too" in str(error)


@target(
    lambda: map(json.dumps, json.loads(PAYLOADS.read_text()).values()),
    (ValueError, RecursionError),
    cost=2,
)
def hook_payload(data):
    call = read_call(data, "claude-code")
    call.named_folders()
    with _wildcards_confined():
        call.effects(os.getcwd(), os.getcwd())


@target(lambda: SETTINGS)
def json_with_comments(data):
    text = saved(data)
    try:
        before = jsonc.loads(text)
    except (ValueError, RecursionError):
        return
    if isinstance(before, dict) and "added" not in before:
        added = jsonc.add(text, (), "added", [1])
        assert repr(jsonc.loads(added)) == repr({**before, "added": [1]})
        removed = jsonc.remove(added, ("added",))
        assert removed == text if before else jsonc.loads(removed) == {}


def _wire_and_unwire(name, data, client, hooks):
    """What `init` and then `uninstall` do to a file. Neither may change what is not dent8's."""
    Path(name).write_bytes(data)
    settings, place = open_settings(name, {}), client.servers[0]
    original = settings.data
    entries.add_server(settings, client, place)
    assert entries.find_server(settings, client, place)
    if hooks:
        entries.add_hooks(settings, client)
        assert all(entries.find_hooks(settings, client, *hook) for hook in client.hooks)
        entries.remove_hooks(settings, client)
    entries.remove_server(settings, client, place)
    if b"dent8" not in data:
        assert repr(_filled(settings.data)) == repr(_filled(original))


def _filled(value):
    if not isinstance(value, dict):
        return value
    inner = sorted((key, _filled(each)) for key, each in value.items())
    return [(key, each) for key, each in inner if each not in (None, [])]


@target(lambda: SETTINGS, Refused, cost=8)
def json_settings(data):
    _wire_and_unwire("settings.json", data, _BY_NAME["claude-code"], hooks=True)
    _wire_and_unwire("settings.json", data, _BY_NAME["cursor"], hooks=True)


@target(lambda: TOML, Refused, cost=4)
def toml_settings(data):
    _wire_and_unwire("config.toml", data, _BY_NAME["codex"], hooks=False)


@target(lambda: RULES[:1], Refused)
def front_matter(data):
    lines = saved(data).split("\n")
    assert 0 <= read_front_matter(lines, "a.mdc")[0] <= len(lines)


@target(lambda: RULES, Refused, cost=5)
def instruction_file(data):
    text = saved(data).replace("\0", "")
    size = len(block.split_lines(text))
    name = ("docs/AGENTS.md", "docs/.cursorrules", ".cursor/rules/a.mdc")[len(data) % 3]
    reader = RuleReader(None, has_scopes=bool(len(data) % 2))
    reader.read(name, text)
    source = reader.sources[name]
    for item in source.items:
        assert 1 <= item.first <= item.last <= size
    assert Outline.read(source.outline.value()) == source.outline
    assert len(source.outline.rows) == len(source.items)


@target(lambda: RULES, Refused, cost=8)
def exported_block(data):
    """Whatever the file and the facts hold, the block can be taken out again."""
    text, _, facts = saved(data).partition("\0")
    filled = block.with_block(text, f"- {' '.join(facts.split())}")
    if "dent8 managed" not in text:
        assert block.without_block(filled) == text
