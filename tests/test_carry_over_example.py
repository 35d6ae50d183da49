"""docs/reference/identity.md's way to start again when every key is gone."""

import subprocess
import sys
from pathlib import Path

from support.team import Team

from dent8.keys import create_key

SCRIPT = Path(__file__).parents[1] / "examples/carry_over.py"


def test_the_decisions_come_through_under_a_new_key_and_a_new_branch(tmp_path):
    team = Team(tmp_path).published()
    ada = team.ada
    ada.signs("remember", "Use uv", "--deny", "run:pip *", "--path", "api", "--ttl", "9d")
    ada.signs("remember", "Use the next uv", "--valid-from", "+5d", "--authority", "canonical")
    with ada.at_home():
        lines = subprocess.check_output([sys.executable, SCRIPT], cwd=ada.path, text=True)
    old_clone = team.joined("cai")
    create_key(new := str(tmp_path / "new"), None)

    ada.git("push", "--quiet", "origin", "--delete", "dent8-memory")
    assert ada("init", "--new", "--key", new, "--agent", "none").code == 0
    assert ada("capture", "--key", new, "--authority", "canonical", stdin=lines).code == 0
    assert ada("sync", "--yes").code == 0

    team.project = ada.project
    bob = team.joined("bob")
    assert "postgres" in bob.brief()
    assert "next uv" not in bob.brief()
    assert "canonical" in bob("facts").out
    assert "dent8 join ID --switch" in old_clone("sync").err
    (rule,) = bob.json("rules")["rules"]
    assert (rule["fact"]["scope"]["paths"], bool(rule["fact"]["expires_at"])) == (["api"], True)
