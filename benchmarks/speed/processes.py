"""Whole commands, against a Python that only imports the four libraries that they need.

The hook is the one that `init` wires into Claude Code. It is run in a shell, as there, with that
client's payload and a new session each time.
"""

import json
import statistics
import subprocess
import sys
import uuid
from pathlib import Path

from speed.logs import TRUSTED, slot, unused
from speed.measuring import compare, medians, process, seconds

from dent8 import home

IMPORTS = (
    "import click, msgspec, apsw; from cryptography.hazmat.primitives.asymmetric import ed25519"
)


def wired_start(logs, folder):
    author = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
    process("git", *author, "commit", "--allow-empty", "-m", "Begin", cwd=folder)
    wire = ("init", "--key", logs.key, "--agent", "claude-code", "--model", "none")
    process("dent8", *wire, cwd=folder)
    settings = json.loads((logs.kept / ".claude/settings.json").read_text())
    return settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]


def start(command, folder):
    session = str(uuid.uuid4())
    payload = {
        "session_id": session,
        "transcript_path": f"{folder}/{session}.jsonl",
        "cwd": str(folder),
        "hook_event_name": "SessionStart",
        "source": "startup",
    }
    given = json.dumps(payload).encode()
    said = subprocess.run(("sh", "-c", command), cwd=folder, input=given, capture_output=True)
    # This process plays every client, so without this all their sessions would seem to run on.
    Path(home.live_folder(), session).unlink()
    if b"listens on port" not in said.stdout or b"WARNING" in said.stdout:
        sys.exit(f"The hook gave no sound brief, so its time would mean nothing: {said}")


def measure(logs, size, trusted, most):
    folder = logs.of(size - trusted, trusted)
    hook, where = wired_start(logs, folder), f"at {size:,}, {trusted:,} trusted"

    def dent8(*arguments):
        process("dent8", *arguments, cwd=folder)

    def sign(n):
        dent8("supersede", "team:a", "b", str(unused()), "--key", logs.key)

    def imports(n):
        process(sys.executable, "-c", IMPORTS)

    commands = {
        "explain": lambda n: dent8("explain", *slot(n, "team")),
        "assert": lambda n: dent8("assert", *slot(unused()), "8080"),
        "assert, signed": sign,
    }
    taken = medians(30, imports=imports, **commands)
    for command in commands:
        compare(f"{command} {where}", taken[command], taken["imports"], most)

    # Apart from the writes, since the first start after one is of another kind: it ranks every
    # decision, and copies them all for the later hooks.
    taken = medians(30, imports=imports, start=lambda n: start(hook, folder))
    compare(f"hook session-start {where}", taken["start"], taken["imports"], most)
    firsts = []
    for n in range(5):
        sign(n)
        firsts.append(seconds(start, hook, folder))
    compare("  the first start after a new decision", statistics.median(firsts), taken["imports"])


def run(logs):
    measure(logs, logs.largest // 10, TRUSTED, 1.6)
    measure(logs, logs.largest, TRUSTED, 1.6)
    measure(logs, logs.largest // 10, 10 * TRUSTED, 2.5)
