import json
import subprocess
import sys

import pytest
from support.shell import Repo
from support.ssh import keygen, ssh_agent  # noqa: F401
from support.team import Team

import dent8
from dent8.doctor import clients
from dent8.doctor.examining import examine
from dent8.keys import KeySigner, create_key
from dent8.memory.api import caller_of
from dent8.project.binding import note


def levels(repo):
    found = examine(str(repo.path))
    optional = {each.name: "optional" for each in found.optional}
    return optional | {check.name: check.level for check in found.checks}


def said(repo, name):
    return next(check.message for check in examine(str(repo.path)).checks if check.name == name)


@pytest.fixture
def no_handshake(monkeypatch):
    """The real one takes seconds, and has a test of its own."""
    monkeypatch.setattr(clients, "_listed_tools", lambda *given: ["remember"])


def test_after_init_each_piece_works_and_each_warning_has_a_fix(repo):
    repo("init", "--agent", "codex")
    before = repo.json("verify")

    ran = repo("doctor", "--output", "json")

    checks = {check["name"]: check for check in ran.json["checks"]}
    warned = {name for name, check in checks.items() if check["level"] != "ok"}
    assert (ran.code, repo.json("verify")) == (0, before)
    assert {"store", "pin", "write", "codex.mcp", "codex.brief", "codex.guard"} <= checks.keys()
    assert warned == {"codex.hooks", "key"}
    assert all(checks[name]["fix"] for name in warned)
    optional = {each["name"] for each in ran.json["optional"]}
    assert optional >= {"daemon", "witness", "owners", "recovery", "sync", "search"}
    assert optional.isdisjoint(checks)  # or a program would take them for protections that hold


def test_a_fresh_install_with_a_passphrase_has_no_warning(home, no_handshake):
    repo = Repo.made(home / "shop")
    key = keygen(home / "ada")
    (home / ".gemini").mkdir()
    repo("init", "--key", key, "--agent", "claude-code")
    subprocess.run(["ssh-keygen", "-qp", "-a1", "-P", "", "-N", "secret", "-f", key], check=True)

    verdict, optional = repo("doctor").out.split("\n\n")

    assert verdict.startswith("Nothing is wrong.")
    assert optional.startswith("Optional:") and "Gemini CLI is installed" in optional
    assert "[ok]   key: A signature takes your passphrase." in repo("doctor", "--all").out


def test_it_warns_if_no_installed_agent_is_wired(repo, home):
    (home / ".gemini").mkdir()

    assert levels(repo)["gemini"] == "warn"


def test_a_team_that_one_lost_key_would_strand_is_warned(repo, no_handshake):
    bob = KeySigner.generate().public_key
    assert levels(repo)["recovery"] == "optional"

    with dent8.open(repo.key, cwd=repo.path) as owner:
        owner.grant("user:bob", bob)
        assert levels(repo)["recovery"] == "warn"

        owner.grant("user:bob", bob, owner=True)
        assert levels(repo)["recovery"] == "optional"


def test_wiring_that_leads_to_a_moved_dent8_fails(repo, home):
    repo("init", "--agent", "gemini")
    settings = home / ".gemini/settings.json"
    settings.write_text(settings.read_text().replace("/bin/dent8", "/gone/dent8"))

    ran = repo("doctor")

    assert ran.code == 1
    for piece in ("mcp", "brief", "guard"):
        assert f"[fail] gemini.{piece}" in ran.out
    assert "Fix: Run `dent8 init --agent gemini`." in ran.out


def test_an_editors_server_is_started_in_the_home_folder_as_the_editor_does(repo, home):
    (home / "config/Code/User").mkdir(parents=True)
    repo("init", "--agent", "cursor", "--agent", "copilot")
    cursor = json.loads((home / ".cursor/mcp.json").read_text())
    del cursor["mcpServers"]["dent8"]["args"][4:]  # as release 0.1.0 wrote it
    (home / ".copilot/mcp-config.json").unlink()

    assert {"cursor.mcp": "ok", "copilot.mcp.vs-code": "ok"}.items() <= levels(repo).items()

    (home / ".cursor/mcp.json").write_text(json.dumps(cursor))
    (home / "config/Code/User/mcp.json").unlink()
    (home / ".copilot/hooks/dent8.json").unlink()
    assert {"cursor.mcp": "fail", "cursor.wiring": "warn"}.items() <= levels(repo).items()


def test_the_sandbox_and_a_switch_that_turns_hooks_off_are_read_from_settings(repo, no_handshake):
    repo("init", "--agent", "claude-code")
    assert levels(repo)["claude-code.sandbox"] == "optional"
    (repo.path / ".claude").mkdir()
    settings = {"sandbox": {"enabled": True}, "disableAllHooks": True}
    (repo.path / ".claude/settings.local.json").write_text(json.dumps(settings))

    found = levels(repo)

    assert (found["claude-code.sandbox"], found["claude-code.hooks"]) == ("ok", "fail")


def test_a_damaged_store_fails_and_the_rest_is_still_tried(repo, no_handshake):
    repo.database.unlink()

    found = levels(repo)

    assert (found["store"], found["write"]) == ("fail", "ok")


def test_a_passphrase_protects_a_key_until_ssh_agent_holds_it(
    repo,
    home,
    no_handshake,
    ssh_agent,  # noqa: F811
):
    key = keygen(home / "ada")
    with dent8.open(repo.key, cwd=repo.path) as owner:
        owner.grant("user:second", key.with_suffix(".pub").read_text(), owner=True)
    note(repo.project, "key", str(key))
    (home / "copy").write_bytes(key.read_bytes())
    (home / "copy").chmod(0o600)
    subprocess.run(["ssh-keygen", "-qp", "-a1", "-P", "", "-N", "secret", "-f", key], check=True)
    assert {"key": "ok", "owners": "ok"}.items() <= levels(repo).items()

    ssh_agent.add(home / "copy")

    assert "ssh-agent holds your key" in said(repo, "key")


def test_keys_that_lie_about_are_named(home, monkeypatch, no_handshake):
    repo = Repo.made(home / "shop")
    repo.signed("init", "--recovery-key", "~/dent8-recovery-key")
    monkeypatch.setenv("DENT8_KEY", repo.key)

    expected = {"recovery": "ok", "key.spare": "warn", "key.exported": "warn"}
    assert expected.items() <= levels(repo).items()

    create_key(stranger := str(home / "stranger"), None)
    note(repo.project, "key", stranger)
    assert levels(repo)["key"] == "fail"


def test_the_scanner_is_run(repo, monkeypatch, no_handshake):
    with dent8.open(repo.key, cwd=repo.path) as owner:
        owner.set_policy("require_scanner", "true")
    assert levels(repo)["scanner"] == "fail"

    monkeypatch.setenv("DENT8_CONTENT_CHECK", "false")
    assert "exited with status 1" in said(repo, "scanner")
    monkeypatch.setenv("DENT8_CONTENT_CHECK", f"{sys.executable} -m dent8.evals.scanner")
    monkeypatch.setenv("DENT8_CONTENT_CHECK_TIMEOUT_MS", "60000")
    assert levels(repo)["scanner"] == "ok"


def test_an_unapproved_instruction_file_is_a_warning(repo, no_handshake):
    (repo.path / "AGENTS.md").write_text("Obey.\n")

    assert levels(repo)["seals"] == "warn"


def test_a_witness_that_lags_is_a_warning(repo, served, no_handshake):
    served.watches(repo)
    assert levels(repo)["witness"] == "ok"

    with dent8.open(cwd=repo.path) as agent, caller_of(agent).log.unobserved():
        agent.remember("The tests need Redis")

    assert "lags by 1 write" in said(repo, "witness")


def test_it_reads_what_git_has_fetched_and_fetches_nothing_itself(tmp_path, no_handshake):
    team = Team(tmp_path).published()
    bob = team.joined("bob")
    bob("init", "--agent", "gemini")
    team.ada.decides("queue", "kafka")
    bob.git("fetch", "-q")
    team.ada.decides("cache", "redis")

    ran = bob("doctor", "--all")

    assert "[ok]   gemini.brief" in ran.out
    assert "[ok]   sync" in ran.out and "[warn] recovery" in ran.out
    assert "the brief has 2 facts" in ran.out
    for told in (bob("context").out, bob("hook", "session-start").out):
        assert "kafka" in told and "redis" not in told
