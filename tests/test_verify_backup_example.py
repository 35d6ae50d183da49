"""The independent verifier, on a log with every sort of write, and on forgeries of it."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.exceptions import InvalidSignature
from support.world import refusal

from dent8.core import events as ev
from dent8.keys import KeySigner, create_key
from dent8.memory.api import caller_of
from dent8.proof.canonical import canonical, entry_hash

EXAMPLE = Path(__file__).parents[1] / "examples" / "verify_backup.py"
verify = runpy.run_path(str(EXAMPLE))["verify"]


class SshSigner:
    """Signs as ssh-agent and security keys do."""

    instant = True

    def __init__(self, path):
        self.path, self.public_key = path, create_key(str(path), None).public_key

    def sign(self, message):
        command = ["ssh-keygen", "-Y", "sign", "-n", "dent8", "-f", self.path]
        armoured = subprocess.run(command, input=message, capture_output=True, check=True).stdout
        return "sshsig:" + "".join(armoured.decode().splitlines()[1:-1])


@pytest.fixture
def backup(world, home):
    owner, agent, bo = world.owner, world.agent, SshSigner(home / "bo")
    owner.assert_fact("repo:shop", "database", "postgres")
    refusal(agent.supersede, "repo:shop", "database", "mongo")
    agent.remember('日本語 \u2028 "quoted"\ttab \x7f')
    owner.grant("user:bo", bo.public_key)
    owner.signing_with(bo).assert_fact("repo:shop", "queue", "kafka")
    agent.assert_fact("repo:shop", "contact", "zanzibar")
    secret = owner.assert_fact("repo:shop", "contact", "zanzibar").fact_id
    agent.used_in_decision(secret, decision="whom to call")
    caller_of(owner).write(lambda builder: builder.events.append(ev.Erased(secret)))
    owner.revoke("user:bo")
    owner.rotate(new := KeySigner.generate())
    owner.signing_with(new).remember("Use pnpm")
    owner.backup(home / "b.jsonl")
    return home / "b.jsonl"


def rehashed(lines):
    previous = None
    for line in lines:
        if line["kind"] == "entry":
            previous = entry_hash(canonical(line["entry"]), previous)
            line["hash"] = previous.hex()
    return b"".join(canonical(line) + b"\n" for line in lines)


def test_it_is_short_and_stands_alone():
    source = EXAMPLE.read_text()

    assert len(source.splitlines()) < 150
    assert "import dent8" not in source and "from dent8" not in source


def test_it_passes_a_good_backup_and_no_other_projects(world, backup):
    def run(project):
        return subprocess.run([sys.executable, EXAMPLE, backup, project], capture_output=True)

    assert run(world.owner.project_id).stdout.startswith(b"Verified 13 entries")
    assert b"another project" in run("0" * 64).stderr


def test_it_catches_every_missing_line(world, backup):
    lines = backup.read_bytes().split(b"\n")[:-1]

    for gone in range(len(lines)):
        backup.write_bytes(b"\n".join(lines[:gone] + lines[gone + 1 :]))
        with pytest.raises((ValueError, KeyError)):
            verify(backup, world.owner.project_id)


@pytest.mark.parametrize(
    ("old", "new", "rehash", "fault"),
    [
        (b"postgres", b"mongodb", False, "body has been changed"),
        (b'"door":"library"', b'"door":"cli"', False, "hash is wrong"),
        (b'"predicate":"database"', b'"predicate":"cache"', True, "^$"),
        (b'"predicate":"queue"', b'"predicate":"cache"', True, "signature is wrong"),
        (b'"authority":"low"', b'"authority":"high"', True, "needs a signature"),
    ],
)
def test_it_catches_edits_even_when_hashed_forward(world, backup, old, new, rehash, fault):
    data = backup.read_bytes().replace(old, new, 1)
    backup.write_bytes(rehashed(list(map(json.loads, data.splitlines()))) if rehash else data)

    with pytest.raises((ValueError, InvalidSignature), match=fault):
        verify(backup, world.owner.project_id)
