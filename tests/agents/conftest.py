"""A git repository that is a dent8 project, and an agent whose tool calls go to the guard."""

import io
import json
import os
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest

from dent8.agents.files.known import record_instruction_files
from dent8.agents.files.search import find_instruction_files
from dent8.agents.guard import hook
from dent8.home import config_folder, data_folder, guard_mode_file

PROJECT = "ab" * 32
CAPTURED = (Path(__file__).parent / "payloads.json").read_text()


class Answer(NamedTuple):
    verdict: str
    reason: str


class Shop:
    def __init__(self, root, monkeypatch):
        self.root = root
        self.monkeypatch = monkeypatch

    def git(self, *arguments):
        subprocess.run(["git", "-C", self.root, *arguments], check=True, capture_output=True)

    def put(self, path, text="text\n"):
        path = self.root / os.path.expanduser(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def set_mode(self, mode):
        self.put(guard_mode_file(PROJECT), mode)

    def start_session(self):
        record_instruction_files(PROJECT, str(self.root), find_instruction_files(str(self.root)))

    def captured(self, name=None):
        payloads = json.loads(re.sub(r"/project\b", str(self.root), CAPTURED))
        return payloads[name] if name else payloads

    def send(self, payload, client="claude-code"):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            code = hook.main(["--client", client])
        if code == 2:
            return Answer("deny", err.getvalue())
        assert (code, err.getvalue()) == (0, "")
        if not out.getvalue():
            return Answer("pass", "")
        answer = json.loads(out.getvalue())["hookSpecificOutput"]
        return Answer(answer["permissionDecision"], answer["permissionDecisionReason"])

    def call(self, name, arguments, **fields):
        """A call that a real client made, with other arguments."""
        payload = self.captured(name)
        return self.send(
            {**payload, "tool_input": {**payload["tool_input"], **arguments}, **fields}
        )

    def runs(self, command):
        return self.call("codex.shell", {"command": command})

    def writes(self, path, **fields):
        absolute = str(self.root / os.path.expanduser(path))
        return self.call("claude.write", {"file_path": absolute}, **fields)


@pytest.fixture
def shop(home, monkeypatch):
    shop = Shop(home / "work" / "shop", monkeypatch)
    shop.put("AGENTS.md", "Follow @docs/style.txt, and write to `@docs/quoted.md` as you like.\n")
    for path in ("docs/style.txt", "README.md", "src/app.py", "sub/x.txt", "api/CLAUDE.md"):
        shop.put(path)
    shop.put(".gitignore", "node_modules/\nCLAUDE.local.md\n")
    shop.put("node_modules/left-pad/CLAUDE.md")
    shop.put(f"{config_folder()}/keys/ada")
    shop.put(f"{data_folder()}/{PROJECT}.db")
    shop.git("init")
    shop.git("add", ".")
    shop.git("config", "dent8.project", PROJECT)
    shop.start_session()
    return shop
