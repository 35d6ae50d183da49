"""A client's session, whose hooks and tool calls run in this process."""

import json
import os
import uuid
from functools import partial
from pathlib import Path
from unittest import mock

from dent8 import home
from dent8.agents.watch.lookup import session_of_call
from dent8.mcp.connection import MCP, Connection
from dent8.project.open import open_memory

PAGE = "https://blog.example/post"
# By client: how it names an MCP server's tool, and what only its payloads have.
MCP_NAMES = {"gemini": "mcp_{}_{}", "copilot": "{}-{}", "cursor": "MCP:{1}"}
MARKS = {"codex": {"turn_id": "1"}, "copilot": {"timestamp": 1}, "cursor": {"cursor_version": "2"}}


class Hooked:
    def __init__(self, repo, client="claude-code", source="startup", session=None):
        self.repo, self.client, self.id = repo, client, session or str(uuid.uuid4())
        self.transcript = Path.home() / f"{self.id}.jsonl"
        if not self.transcript.exists():
            self.transcript.write_text("{}\n")
        self.brief = self.hook("session-start", source=source).out if source else ""

    def resumed(self):
        return Hooked(self.repo, self.client, "resume", self.id)

    def hook(self, job, **fields):
        name = "sessionId" if self.client == "copilot" else "session_id"
        payload = {name: self.id, "cwd": str(self.repo.path), **MARKS.get(self.client, {})}
        payload |= {"transcript_path": str(self.transcript), **fields}
        return self.repo("hook", job, "--client", self.client, stdin=json.dumps(payload))

    def uses(self, tool, arguments, **fields):
        return self.hook("guard", tool_name=tool, tool_input=arguments, **fields)

    def runs(self, command):
        return self.uses("Bash", {"command": command})

    def reads(self, path):
        return self.uses("Read", {"file_path": str(self.repo.path / path)})

    def writes(self, path, text="text"):
        file = self.repo.path / path
        assert self.uses("Write", {"file_path": str(file)}).code == 0
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def fetches(self, url=PAGE):
        assert self.uses("WebFetch", {"url": url}).code == 0
        return self

    def prompt(self, text):
        return self.hook("prompt", prompt=text).out

    def tool(self, name, /, **arguments):
        self.uses(MCP_NAMES.get(self.client, "mcp__{}__{}").format("dent8", name), arguments)
        return unwatched_call(self.repo, name, **arguments)

    def note(self, text="A lesson", **arguments):
        """Returns its id."""
        return self.tool("remember", text=text, **arguments).fields["fact_id"]

    def dent8(self, *arguments):
        """In its shell."""
        self.runs("dent8 " + arguments[0])
        marks = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": self.id}
        with mock.patch.dict(os.environ, marks):
            return self.repo(*arguments)

    def origin(self):
        """What a note that it wrote now would be."""
        return self.tool("remember", text=f"A note {uuid.uuid4()}").fields["origin"]

    def has_read(self):
        return self.repo.json("explain", self.note(f"A note {uuid.uuid4()}"))["written_in"]["read"]


def unwatched_call(repo, name, /, **arguments):
    with open_memory(MCP, cwd=str(repo.path)) as memory:
        session_of = partial(session_of_call, place=home.locate(str(repo.path)))
        return Connection(memory, session_of=session_of).call(name, arguments)


def commit(repo, name="work.txt", author="Ada <ada@example.com>"):
    (repo.path / name).write_text(f"{uuid.uuid4()}\n")
    repo.git("add", name)
    repo.git("commit", "-qm", "Work", f"--author={author}")
