"""A project that the real 0.1.0 made and wired is upgraded by the commands in CHANGELOG.md."""

import json
import re
import shlex
import subprocess
import tomllib

from support import manual
from support.release import OnTheRelease, succeeds
from support.team import Team

from dent8.agents.clients.status import wiring_state
from dent8.keys import read_public_key

CLIENTS = ("claude-code", "codex", "gemini", "cursor", "copilot", "windsurf")
OWN_HOOK = {"hooks": [{"type": "command", "command": "echo mine"}]}
OWN_SERVER = {"command": "my-server"}
OWN_SETTINGS = {
    ".claude/settings.json": {
        "hooks": {"SessionStart": [OWN_HOOK]},
        "permissions": {"allow": ["Bash(make test)"]},
    },
    ".claude.json": {"theme": "dark", "mcpServers": {"mine": OWN_SERVER}},
    ".gemini/settings.json": {"ui": {"theme": "dark"}, "mcpServers": {"mine": OWN_SERVER}},
    ".cursor/mcp.json": {"mcpServers": {"mine": OWN_SERVER}},
}
CODEX_SETTINGS = '# Mine\nmodel = "small"\n'
RULES = "# Shop\n\n## Tests\n- Run make test\n- No sleeps\n"
PERSONAL = "My doctor is Quimby.\n"


def upgrading():
    return manual.text("CHANGELOG.md").partition("## 0.2.0")[2].partition("### What has")[0]


def numbered_steps():
    blocks = re.findall(r"(?s)```sh\n(.*?)```", upgrading())
    return [shlex.split(line) for block in blocks for line in block.strip().splitlines()]


def further_step(whom, **filled_in):
    (command,) = re.findall(rf"(?m)^\| {whom} \| Run `(.*?)`", upgrading())
    return [filled_in.get(word, word) for word in shlex.split(command)]


def contains(whole, part):
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], part[key]) for key in part)
    if isinstance(part, list):
        return all(item in whole for item in part)
    return whole == part


def picked(listed, *fields):
    return {json.dumps([each[field] for field in fields]) for each in listed}


def all_that_it_holds(member):
    inbox = member.json("review")
    facts = member.json("facts")["facts"]
    grants = member.json("identity", "list")["grants"]
    return {
        "facts": picked(facts, "fact_id", "value", "label", "authority", "source", "expires_at"),
        "waiting": picked(inbox["items"], "id", "kind", "value") | picked(inbox["files"], "id"),
        "grants": picked(grants, "source", "public_key", "standing", "scope"),
    }


def works_with_0_1_0(team):
    """Returns the id of the fact that was erased."""
    ada = team.ada
    own_files = {name: json.dumps(settings) for name, settings in OWN_SETTINGS.items()}
    own_files |= {".codex/config.toml": CODEX_SETTINGS, ".claude/CLAUDE.md": PERSONAL}
    for name, text in own_files.items():
        (ada.home / name).parent.mkdir(exist_ok=True)
        (ada.home / name).write_text(text)
    (ada.path / "AGENTS.md").write_text(RULES)
    (ada.path / "api.py").touch()
    succeeds(ada("init", *(f"--agent={client}" for client in CLIENTS)))
    succeeds(ada.signed("import", "AGENTS.md"))
    succeeds(ada.signed("remember", "Use pnpm", "--ttl", "90d"))
    erased = ada.decides("phone", "555 0100")
    succeeds(ada.signed("erase", erased))
    succeeds(ada("export", "--target", "CLAUDE.md"))
    succeeds(ada.signed("approve", *(file["id"] for file in ada.json("review")["files"])))
    succeeds(ada("remember", "The tests need Docker"))
    assert ada.json("supersede", "repo:shop", "database", "mongo")["proposal"]
    (ada.path / "GEMINI.md").write_text("Nobody has approved this.\n")
    bobs_key = read_public_key(team.bob.key)
    succeeds(ada.signed("identity", "grant", "user:bob", bobs_key, "--scope", "repo:*"))
    return erased


def run_as_wired(member, command, **payload):
    payload |= {"cwd": str(member.path), "session_id": "one"}
    with member.at_home():
        return subprocess.run(
            ["sh", "-c", command],
            cwd=member.path,
            input=json.dumps(payload),
            capture_output=True,
            text=True,
        )


def test_the_changelogs_steps_upgrade_a_project_and_lose_nothing(tmp_path, monkeypatch):
    team = Team(tmp_path, format=None, founder=OnTheRelease).published()
    team.bob = team.clone("bob")
    erased = works_with_0_1_0(team)
    before = all_that_it_holds(team.ada)
    assert {name: len(held) for name, held in before.items()} == {
        "facts": 5,
        "waiting": 3,
        "grants": 2,
    }
    assert b"Quimby" in team.ada.stored_bytes()

    install, *steps = numbered_steps()
    assert install[:3] == ["uv", "tool", "install"]  # today's code is installed already
    ada = team.ada.upgrades_dent8()
    steps += [
        further_step("imported an instruction file", FILE="AGENTS.md"),
        further_step("exported a block to a file", FILE="CLAUDE.md"),
        further_step("erased something", ID=erased),
    ]
    with monkeypatch.context() as patch:
        patch.setenv("DENT8_KEY", ada.key)  # in place of a person who types a passphrase
        for program, *arguments in steps:
            assert program == "dent8"
            succeeds(ada(*arguments))

    assert all_that_it_holds(ada) == before
    assert ada.json("explain", erased)["erased"]
    assert b"Quimby" not in ada.stored_bytes()
    assert ada.json("verify")["ok"]
    for name, settings in OWN_SETTINGS.items():
        assert contains(json.loads((ada.home / name).read_text()), settings), name
    codex = (ada.home / ".codex/config.toml").read_text()
    assert codex.startswith(CODEX_SETTINGS) and "dent8" in tomllib.loads(codex)["mcp_servers"]
    assert (ada.home / ".claude/CLAUDE.md").read_text() == PERSONAL
    assert (ada.path / "AGENTS.md").read_text() == RULES
    succeeds(ada("export", "--target", "CLAUDE.md", "--check"))

    # Doctor starts each client's server and runs its hooks.
    checks = ada.json("doctor")["checks"]
    passed = {check["name"] for check in checks if check["level"] == "ok"}
    troubles = {check["name"]: check["level"] for check in checks if check["level"] != "ok"}
    assert {f"{client}.{piece}" for client in CLIENTS for piece in ("mcp", "guard")} <= passed
    assert troubles == dict.fromkeys(("key", "codex.hooks", "seals", "recovery"), "warn")

    succeeds(ada.signed("remember", "Handlers are async", "--path", "api.py"))
    succeeds(ada.signed("remember", "Use uv", "--deny", "run:pip install*"))
    with ada.at_home():
        (claude,) = (s for s in wiring_state(str(ada.path)) if s.client.name == "claude-code")
    started = run_as_wired(ada, claude.session_start, hook_event_name="SessionStart")
    stopped = run_as_wired(
        ada, claude.guard, tool_name="Bash", tool_input={"command": "pip install left-pad"}
    )
    assert "Use pnpm" in started.stdout and "Handlers are async" not in started.stdout
    assert stopped.returncode == 2 and "Use uv" in stopped.stderr

    succeeds(team.bob("join", team.project, "--agent", "none"))
    team.bob.decides("cache", "redis")
    succeeds(ada("sync"))
    assert "redis" in ada.brief()
