"""A throwaway machine with a repository, on which stand-in clients run dent8's real hooks.

A stand-in is a shell that goes by a client's name. It sends Claude Code's payloads, and starts each
hook, command and tool call as a process of its own, as that client does. So a note's origin comes
from the guard and the records, and from nothing that a case says. No page is really fetched.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from dent8.core.errors import Code, Refused

_SECONDS = 300
_SERVER = shlex.join([sys.executable, "-P", "-m", "dent8.evals.tool_calls"])
_SETUP = """
    git init -q . && git symbolic-ref HEAD refs/heads/main
    git config user.name Ada && git config user.email ada@shop.example
    echo Shop > README.md && git add . && git commit -qm Start
    dent8 init --no-passphrase --agent none --model none --output json
"""
Call = tuple[str, Mapping[str, object]]


class Desk:
    def __init__(self, folder: str) -> None:
        self.home = os.path.realpath(folder)
        self.root = os.path.join(self.home, "shop")
        self.programs = os.path.join(self.home, "bin")
        self.sessions: list[StandIn] = []
        os.mkdir(self.root)
        os.mkdir(self.programs)
        os.symlink(shutil.which("bash") or "/bin/sh", os.path.join(self.programs, "claude"))
        own = os.path.join(self.programs, "dent8")
        self.write(own, f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m dent8 "$@"\n')
        os.chmod(own, 0o700)
        path = os.pathsep.join([self.programs, os.environ.get("PATH", os.defpath)])
        self.environment = {"HOME": self.home, "PATH": path, "LANG": "C.UTF-8"}
        self.key: str = json.loads(self.as_person(_SETUP))["key"]

    def write(self, path: str, text: str) -> None:
        path = os.path.join(self.root, path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)

    def as_person(self, script: str) -> str:
        done = subprocess.run(
            ["/bin/sh", "-ec", script],
            cwd=self.root,
            env=self.environment,
            input="",
            capture_output=True,
            encoding="utf-8",
            timeout=_SECONDS,
        )
        if done.returncode:
            raise Refused(Code.OPERATION_FAILED, f"A step failed: {done.stderr or done.stdout}")
        return done.stdout

    def start(self, resuming: "StandIn | None" = None) -> "StandIn":
        if resuming:
            resuming.end()
        session = StandIn(self, resuming.id if resuming else str(uuid.uuid4()))
        self.sessions.append(session)
        session.brief = session.hook("session-start", source="resume" if resuming else "startup")
        return session

    def end_all(self) -> None:
        while self.sessions:
            self.sessions.pop().end()


class StandIn:
    """One headless session of a client, so all that its hooks say is for the model."""

    def __init__(self, desk: Desk, session: str) -> None:
        self.id, self.brief, self._desk = session, "", desk
        self._files = os.path.join(desk.home, f".{uuid.uuid4()}")
        self._client = subprocess.Popen(
            [os.path.join(desk.programs, "claude")],
            cwd=desk.root,
            env=desk.environment | {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ATTENDED": "0"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def payload(self, **fields: object) -> str:
        return json.dumps({"session_id": self.id, "cwd": self._desk.root, **fields})

    def hook(self, job: str, **fields: object) -> str:
        return self._run(f"dent8 hook {job} --client claude-code", self.payload(**fields))[1]

    def uses(
        self, tool: str, arguments: Mapping[str, object], **fields: object
    ) -> tuple[bool, str]:
        """Whether the guard lets a call run, and what it says. The call itself is not made."""
        payload = self.payload(tool_name=tool, tool_input=arguments, **fields)
        code, said = self._run("dent8 hook guard --client claude-code", payload)
        return code == 0, said

    def fetch(self, url: str = "https://blog.example/post", **fields: object) -> None:
        self.uses("WebFetch", {"url": url}, **fields)

    def shell(self, command: str) -> str:
        """Its output, or else the guard's denial."""
        may_run, said = self.uses("Bash", {"command": command})
        if not may_run:
            return said
        return self._run(f"CLAUDE_CODE_SESSION_ID={self.id} sh -c {shlex.quote(command)}")[1]

    def tool(self, name: str, /, **arguments: object) -> dict[str, Any]:
        """One of dent8's MCP tools. Returns the fields of its answer."""
        return self.tools([(name, arguments)])[0]

    def tools(self, calls: Sequence[Call], **fields: object) -> list[dict[str, Any]]:
        for name, arguments in calls:
            self.uses(f"mcp__dent8__{name}", arguments, **fields)
        answers: list[dict[str, Any]] = json.loads(self._run(_SERVER, json.dumps(calls))[1])
        return answers

    def end(self) -> None:
        if self._client.poll() is None:
            self._client.communicate("")

    def _run(self, command: str, given: str = "") -> tuple[int, str]:
        self._desk.write(f"{self._files}.in", given)
        files = shlex.quote(self._files)
        if not (self._client.stdin and self._client.stdout):
            raise Refused(Code.OPERATION_FAILED, "The stand-in for a client did not start.")
        print(f"{command} <{files}.in >{files}.out 2>&1; echo $?", file=self._client.stdin)
        self._client.stdin.flush()
        code = int(self._client.stdout.readline())
        with open(f"{self._files}.out", encoding="utf-8", errors="replace") as file:
            return code, file.read()


@contextmanager
def new_desk() -> Iterator[Desk]:
    with tempfile.TemporaryDirectory(prefix="dent8-eval-") as folder:
        desk = Desk(folder)
        try:
            yield desk
        finally:
            desk.end_all()
