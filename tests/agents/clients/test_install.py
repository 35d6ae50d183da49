import hashlib
import json
import shutil
import subprocess
import sys
import tomllib

import pytest

from dent8.agents import jsonc
from dent8.agents.clients.commands import hook_command
from dent8.agents.clients.install import unwire, wire
from dent8.agents.clients.status import wiring_state
from dent8.agents.clients.table import CLIENTS, client_named, detect_clients
from dent8.core.errors import Refused

CODEX, GEMINI = client_named("codex"), client_named("gemini")
JSON_FILES = [
    "",
    "\ufeff\r\n",
    "{}",
    "{ }\n",
    "{\n  // nothing yet\n}\n",
    '{"theme":"dark"}',
    '{"hooks":{},"mcpServers":{ }}',
    '\ufeff{\r\n\t"theme": "dark" // mine\r\n}\r\n',
    '// top\n{\n    "url": "http://x//y", /* a, } */\n    "list": [1, 2,],\n}\n// end',
    '{\n  "hooks": {\n    "BeforeTool": [],\n    "AfterTool": []\n  }\n}\n',
    '{\n  "hooks": {"BeforeTool": [\n    {"hooks": [{"command": "lint é"}]}, // keep\n  ]},\n'
    '  "mcpServers": {"toy": {"command": "toy"}}\n}',
]
TOML_FILES = [
    "",
    "\n",
    'model = "o3"',
    '\ufeff# mine\r\nmodel = "o3" # fast\r\n\r\n',
    '[mcp_servers.toy]\ncommand = "toy"\nargs = [\n  "a",\n]\n\n# the end\n',
    '[mcp_servers]\ntoy = { command = "toy" }\n',
]


def files_of(home):
    """Everything but dent8's own folders."""
    paths = (path for path in home.rglob("*") if "state" not in path.relative_to(home).parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def state_of(shop, name):
    return next(state for state in wiring_state(str(shop.root)) if state.client.name == name)


def test_every_client_is_wired_once_outside_the_repository_and_unwired_without_trace(shop, home):
    before, repository = files_of(home), files_of(shop.root)

    first, second = wire(str(shop.root), CLIENTS, approve=True), wire(str(shop.root), CLIENTS)

    assert {change.action for change in first.changes} == {"created"}
    assert second.changes == []
    assert files_of(shop.root) == repository
    for state in wiring_state(str(shop.root)):
        name = state.client.name
        assert f"/dent8 mcp serve --source source:{name}" in " ".join(state.servers[0].command)
        assert f"/dent8 hook guard --wired --client {name};" in state.guard
        assert not state.is_old
        assert (state.session_start is None) == (name == "windsurf")
    assert unwire(str(shop.root)).removed == [client.name for client in CLIENTS]
    assert files_of(home) == before


@pytest.mark.parametrize(
    ("client", "file", "text"),
    [(GEMINI, ".gemini/settings.json", text) for text in JSON_FILES]
    + [(CODEX, ".codex/config.toml", text) for text in TOML_FILES],
)
def test_settings_as_people_keep_them_come_back_byte_for_byte(home, client, file, text):
    path = home / file
    path.parent.mkdir()
    path.write_bytes(text.encode())

    wire(str(home), [client], approve=True)

    wired = path.read_bytes().decode()
    rest = iter(wired)
    assert all(char in rest for char in "".join(text.strip("\ufeff").split()))
    assert "source:" in wired
    if "\r\n" in text.strip("\ufeff\r\n"):
        assert "\n" not in wired.replace("\r\n", "")
    assert wire(str(home), [client]).changes == []
    unwire(str(home))
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize("is_uninstalled", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '{"permissions": {"allow": [ ]}}',
        '{"permissions": {"deny": ["Bash(rm:*)"]}}',
        '{\r\n\t"permissions": {"allow": [\r\n\t\t"mcp__dent8__search", // mine\r\n\t]}\r\n}',
    ],
)
def test_only_dent8s_tools_are_approved_and_a_persons_own_entries_stay(shop, text, is_uninstalled):
    path, claude = shop.put("~/.claude/settings.json"), [client_named("claude-code")]
    path.write_bytes(text.encode())
    assert wire(str(shop.root), claude).clients[0].tools_approved is False
    wired = path.read_bytes()

    assert wire(str(shop.root), claude, approve=True).clients[0].tools_approved

    tools = ("explain", "forget", "propose_edit", "remember", "search")
    allowed = jsonc.loads(path.read_text())["permissions"]["allow"]
    assert sorted(allowed) == [f"mcp__dent8__{tool}" for tool in tools]
    if is_uninstalled:
        unwire(str(shop.root))
        assert path.read_bytes() == text.encode()
    else:
        wire(str(shop.root), claude, approve=False)
        assert path.read_bytes() == wired


def test_wiring_that_offered_every_tool_is_moved_over_and_no_hook_changes(shop, home):
    wire(str(shop.root), [CODEX])
    config = home / ".codex/config.toml"
    config.write_text(config.read_text().replace(', "--everyday"', ""))
    assert state_of(shop, "codex").is_old

    assert [change.path for change in wire(str(shop.root), [CODEX]).changes] == [str(config)]
    assert state_of(shop, "codex").servers[0].command[-1] == "--everyday"


def test_what_was_added_after_wiring_survives_unwiring(shop, home):
    wire(str(shop.root), [CODEX, GEMINI])
    toml, settings = home / ".codex/config.toml", home / ".gemini/settings.json"
    added = (
        '\n[mcp_servers.dent8.tools.assert]\napproval_mode = "approve"\n\n# mine\n[tui]\na = 1\n'
    )
    toml.write_text(toml.read_text() + added)
    data = json.loads(settings.read_text())
    data["hooks"]["BeforeTool"][0]["hooks"].append({"command": "lint"})
    settings.write_text(json.dumps({**data, "theme": "dark"}))

    unwire(str(shop.root))

    assert toml.read_text().strip() == "# mine\n[tui]\na = 1"
    assert json.loads(settings.read_text()) == {
        "hooks": {"BeforeTool": [{"hooks": [{"command": "lint"}]}]},
        "theme": "dark",
    }


@pytest.mark.parametrize(
    ("file", "data"),
    [
        (".gemini/settings.json", b'{"theme": '),
        (".gemini/settings.json", b"[]"),
        (".gemini/settings.json", b'{"hooks": []}'),
        (".gemini/settings.json", b'{"hooks": {"BeforeTool": {}}}'),
        (".gemini/settings.json", "{}".encode("utf-16")),
        (".gemini/settings.json", b'{"mcpServers": {"dent8": {"command": "mine"}}}'),
        (".codex/config.toml", b"model = "),
        (".codex/config.toml", b'mcp_servers = { toy = { command = "toy" } }'),
    ],
)
def test_settings_that_cannot_be_merged_are_refused_by_name_and_nothing_changes(home, file, data):
    (home / file).parent.mkdir()
    (home / file).write_bytes(data)
    before = files_of(home)

    with pytest.raises(Refused, match=f"invalid-config: .*{file}"):
        wire(str(home), CLIENTS)

    assert files_of(home) == before


def test_a_dry_run_tells_the_changes_and_makes_none(shop, home):
    before = files_of(home)
    planned = wire(str(shop.root), CLIENTS, dry_run=True)
    assert files_of(home) == before
    assert wire(str(shop.root), CLIENTS) == planned

    before = files_of(home)
    planned = unwire(str(shop.root), dry_run=True)
    assert files_of(home) == before
    assert unwire(str(shop.root)) == planned


def test_wiring_stays_while_another_folder_uses_it(shop, home):
    other, gone = home / "other", home / "gone"
    for folder in (other, gone):
        folder.mkdir()
    wire(str(shop.root), [CODEX, GEMINI])
    wire(str(other), [CODEX])
    wire(str(gone), [GEMINI])
    gone.rmdir()

    result = unwire(str(shop.root / "sub"))

    assert (result.removed, result.kept) == (["gemini"], {"codex": [str(other)]})
    assert state_of(shop, "codex").guard
    assert unwire(str(other)).removed == ["codex"]


def test_a_linked_settings_file_stays_a_link_and_keeps_its_mode(shop, home):
    real = shop.put("~/dotfiles/gemini.json", "{}")
    real.chmod(0o640)
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").symlink_to(real)

    wire(str(shop.root), [GEMINI])

    assert "dent8" in jsonc.loads(real.read_text())["mcpServers"]
    assert real.stat().st_mode & 0o777 == 0o640


def test_hooks_need_no_path_follow_a_moved_dent8_and_pass_once_it_is_gone(shop, home, monkeypatch):
    wire(str(shop.root), [CODEX])
    moved = shop.put("~/it's here/dent8", '#!/bin/sh\necho "$XDG_STATE_HOME $*"\nexit 77\n')
    moved.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(moved)])

    wire(str(shop.root), [CODEX])

    def run_guard():
        command = ["/bin/sh", "-c", state_of(shop, "codex").guard]
        done = subprocess.run(command, env={}, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    assert run_guard() == (2, f"{home}/state hook guard --wired --client codex\n")
    assert (home / ".codex/hooks.json").read_text().count("hook guard") == 1
    server = tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]["dent8"]
    assert (server["args"][3], server["env"]["XDG_DATA_HOME"]) == (str(moved), f"{home}/data")
    moved.unlink()
    assert run_guard() == (0, "")


def test_codex_approval_holds_for_the_hooks_as_they_were_approved(shop, home):
    wire(str(shop.root), [CODEX])
    state = state_of(shop, "codex")
    assert (state.folder_trusted, state.hooks_approved) == (False, False)
    with open(home / ".codex/config.toml", "a") as config:
        config.write(f'[projects."{shop.root}"]\ntrust_level = "trusted"\n')
        for event, place, job in (
            ("session_start", 0, "session-start"),
            ("session_start", 1, "brief-rest"),
            ("subagent_start", 0, "session-start"),
            ("subagent_start", 1, "brief-rest"),
            ("user_prompt_submit", 0, "prompt"),
            ("pre_compact", 0, "compaction"),
            ("stop", 0, "turn-end"),
            ("pre_tool_use", 0, "guard"),
        ):
            assert state_of(shop, "codex").hooks_approved is False
            command = json.dumps(hook_command(CODEX, job))
            hook = f'{{"async":false,"command":{command},"timeout":30,"type":"command"}}'
            digest = hashlib.sha256(f'{{"event_name":"{event}","hooks":[{hook}]}}'.encode())
            config.write(f'[hooks.state."{home}/.codex/hooks.json:{event}:{place}:0"]\n')
            config.write(f'trusted_hash = "sha256:{digest.hexdigest()}"\n')
            config.flush()

    state = state_of(shop, "codex")
    assert (state.folder_trusted, state.hooks_approved) == (True, True)

    hooks = home / ".codex/hooks.json"
    hooks.write_text(hooks.read_text().replace('"timeout": 30', '"timeout": 31'))
    assert state_of(shop, "codex").hooks_approved is False


def test_the_state_names_a_file_that_is_broken_or_switches_hooks_off(shop):
    off = shop.put(".claude/settings.json", '{"disableAllHooks": true}')
    shop.put("~/.cursor/hooks.json", "{")

    assert state_of(shop, "claude-code").hooks_off_in == str(off)
    assert ".cursor/hooks.json" in state_of(shop, "cursor").problem


def test_clients_are_found_by_their_program_or_their_folder(shop, home, monkeypatch):
    shop.put("~/bin/codex").chmod(0o755)
    shop.put("~/.gemini/settings.json")
    shop.put(".cursor/rules/a-teammates.mdc")
    monkeypatch.setenv("PATH", str(home / "bin"))

    assert detect_clients(str(shop.root)) == [CODEX, GEMINI]
    shutil.rmtree(home / ".gemini")
    assert detect_clients(str(shop.root)) == [CODEX]


def test_no_agent_may_write_a_file_that_wiring_writes(repo):
    wired = wire(str(repo.path), CLIENTS, approve=True)

    for change in wired.changes:
        call = {"tool_name": "Write", "tool_input": {"file_path": change.path}}
        assert repo("hook", "guard", stdin=json.dumps(call)).code == 2, change.path
