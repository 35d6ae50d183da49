"""An agent's MCP server with the model loaded: the prompt hook's time, and the server's memory."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import peers
from speed.hooks import QUIET_PROMPT, project
from speed.logs import TRUSTED, use_model
from speed.measuring import compare, medians, process

from dent8 import home
from dent8.delivery.nearby import ask_server

FACTS, MOST_MEGABYTES = 100_000, 300
SERVE = ("dent8", "mcp", "serve")


def run(logs):
    prompt_hook(logs)
    if logs.largest >= FACTS:
        memory(logs)


def prompt_hook(logs):
    root, _ = project(logs)
    use_model(root)

    def hook(job, **fields):
        given = json.dumps({"session_id": "s", "cwd": str(root), **fields}).encode()
        process("dent8", "hook", job, "--client", "codex", cwd=root, given=given)

    with peers.stdio_server(SERVE, cwd=root):
        while not ask_server(home.locate(str(root)).bound, "Which port does a service use?"):
            time.sleep(0.2)
        hook("session-start", source="startup")
        taken = medians(
            100,
            bare=lambda n: process(sys.executable, "-c", "import json"),
            prompt=lambda n: hook("prompt", prompt=QUIET_PROMPT),
        )
    compare("a prompt, asking the server", taken["prompt"], taken["bare"], 2.5)


def memory(logs):
    folder = logs.of(FACTS - TRUSTED)
    use_model(folder)
    with peers.stdio_server(SERVE, cwd=folder) as call:
        for number in range(20):
            call("search", query=f"who looks after service {number}?")
        found = subprocess.run(["pgrep", "-nP", str(os.getpid())], capture_output=True, check=True)
        status = Path(f"/proc/{int(found.stdout)}/status").read_text()
    peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1000
    verdict = "met" if peak < MOST_MEGABYTES else "MISSED"
    print(
        f"  the server's peak at {FACTS:,} facts: {peak:.0f} MB, {verdict} (under {MOST_MEGABYTES})"
    )
