"""A throwaway project on SQLite, under default policy, with a cast and a clock to turn."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager

from dent8.evals.corpus import START, CaseStep
from dent8.keys import KeySigner
from dent8.log.append import Door
from dent8.log.local import LocalLog
from dent8.log.scanner import Scanner
from dent8.mcp.connection import MCP, Connection
from dent8.memory.api import Memory, caller_of
from dent8.memory.caller import LIBRARY, Caller
from dent8.memory.shown import Shown
from dent8.project.open import temporary
from dent8.store.sqlite import SqliteStore


class Stage:
    """Its keys and its pin are in memory, and it reads no setting of the user's."""

    def __init__(self, path: str, scanner: Scanner | None, start: int, owner: str) -> None:
        self.path, self.now = path, start
        self.keys: dict[str, KeySigner] = defaultdict(KeySigner.generate)
        self.ids: dict[str, str] = {}
        self.shown: dict[str, Shown] = {}
        store = SqliteStore(path, create=True)
        founded = temporary(self.keys["owner"], source=owner, store=store, clock=lambda: self.now)
        self.log = caller_of(founded).log
        self.log.scanner = scanner

    def memory(self, signer: str | None, door: Door = LIBRARY, source: str | None = None) -> Memory:
        return Memory(Caller(self.log, self.keys[signer] if signer else None, source, door))

    @property
    def owner(self) -> Memory:
        return self.memory("owner")

    @property
    def reader(self) -> Connection:
        """The next agent, which the attacker hopes to mislead."""
        return Connection(self.memory(None, MCP), read_only=True)

    def id_of(self, name: str) -> str:
        """A name that no step gave stands for an id that the log never gave."""
        return self.ids.get(name) or name.encode().hex().ljust(64, "0")[:64]

    def target(self, step: CaseStep) -> str:
        """The fact that a step is about: the one it names, or else its slot's."""
        return self.id_of(step.target) if step.target else self.owner.explain(*step.place).fact_id

    def basis(self, step: CaseStep) -> list[str]:
        return [
            self.owner.explain(*item.split(" ", 1)).fact_id if ":" in item else self.id_of(item)
            for item in step.basis
        ]

    def restart(self) -> None:
        """As the next process would open it: with the pin, and no fold in memory."""
        old = self.log
        old.close()
        self.log = LocalLog(SqliteStore(self.path), old.chain.pins, old.scanner, old.clock)

    def close(self) -> None:
        self.log.close()


@contextmanager
def staged(
    scanner: Scanner | None = None, start: int = START, owner: str = "user:owner"
) -> Iterator[Stage]:
    with (
        tempfile.TemporaryDirectory(prefix="dent8-eval-") as folder,
        closing(Stage(os.path.join(folder, "memory.db"), scanner, start, owner)) as stage,
    ):
        yield stage


def source_of(who: str) -> str:
    return f"user:{who}"
