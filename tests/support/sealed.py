"""A repository whose instruction files `dent8 init` has sealed, and the person who reviews them."""

import os

from support.shell import Repo

import dent8
from dent8.agents import review
from dent8.memory.api import caller_of

RULES = "# Rules\n\nRun the tests.\nUse pnpm.\n"


class SealedRepo(Repo):
    def put(self, name, text):
        path = self.path / os.path.expanduser(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def read(self, name):
        return (self.path / os.path.expanduser(name)).read_bytes().decode()

    def commit(self, name=None, text=None):
        if name:
            self.put(name, text)
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")

    def memory(self, signed=True):
        return dent8.open(self.key if signed else None, cwd=self.path)

    def items(self):
        with self.memory(signed=False) as memory:
            return review.review(memory).files

    def changes(self):
        return {item.path: (item.kind, item.arrived_by) for item in self.items()}

    def approve(self, *ids):
        with self.memory() as memory:
            return review.approve(memory, ids or [item.id for item in self.items()]).files

    def reject(self, *ids):
        with self.memory() as memory:
            return review.reject(memory, ids or [item.id for item in self.items()]).files

    def told(self):
        """What the person is told when an agent starts."""
        return self("hook", "session-start").json.get("systemMessage", "")

    def chain_text(self):
        """All the text that teammates get."""
        with self.memory(signed=False) as memory, caller_of(memory).log.snapshot() as snapshot:
            links = snapshot.reader.chain(0, 1000)
            bodies = (snapshot.reader.bodies(link.position, link.position + 1) for link in links)
            return repr([links, list(bodies)])


def sealed_repo(path, files=None):
    repo = SealedRepo.made(path)
    for name, text in {
        ".gitignore": "CLAUDE.local.md\n",
        "AGENTS.md": RULES,
        **(files or {}),
    }.items():
        repo.put(name, text)
    repo.commit()
    repo.founded = repo.signed("init", "--agent", "none")
    assert repo.founded.code == 0
    return repo
