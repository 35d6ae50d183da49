"""A small made-up project for `dent8 demo --ui`: two weeks of a web shop, really written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dent8 import home
from dent8.agents.edits import propose_edit
from dent8.agents.files.changes import seal_all
from dent8.core.errors import Refused
from dent8.core.typed_times import parse_duration
from dent8.keys import KeySigner, Signer
from dent8.log.append import Door
from dent8.log.base import wall_clock
from dent8.mcp.connection import MCP
from dent8.memory.api import Memory, caller_of
from dent8.memory.caller import Caller
from dent8.project.binding import git
from dent8.project.create import create_project
from dent8.project.open import open_memory

_INSTRUCTIONS = "# Shop\n\n- Run `pnpm test` before you commit.\n- Keep pull requests small.\n"
_DATABASE = ("repo:shop", "database")


class _Clock:
    def __init__(self) -> None:
        self.now = wall_clock() - parse_duration("14d")

    def __call__(self) -> int:
        return self.now

    def wait(self, duration: str) -> None:
        self.now += parse_duration(duration)


@contextmanager
def showcase() -> Iterator[tuple[str, Signer]]:
    """Its folder and its owner's key. Meanwhile this process has a HOME of its own."""
    environment = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="dent8-demo-") as scratch:
        os.environ.clear()
        os.environ.update(HOME=os.path.realpath(scratch), PATH=environment.get("PATH", ""))
        try:
            (folder := Path.home() / "shop").mkdir()
            yield str(folder), _found(folder)
        finally:
            os.environ.clear()
            os.environ.update(environment)


def _found(folder: Path) -> Signer:
    key, clock = KeySigner.generate(), _Clock()
    (folder / "AGENTS.md").write_text(_INSTRUCTIONS)
    git(str(folder), "init", "--initial-branch=main")
    git(str(folder), "add", "AGENTS.md")
    create_project(home.locate(str(folder)), key, "user:ada", clock=clock)
    with open_memory(Door("cli"), key, cwd=str(folder), with_personal=False) as ada:
        caller_of(ada).log.clock = clock
        seal_all(caller_of(ada))
        claude, codex = (
            Memory(Caller(caller_of(ada).log, None, f"source:{name}", MCP, ada.location))
            for name in ("claude-code", "codex")
        )
        _two_weeks(ada, claude, codex, clock)
        _this_morning(claude, codex, clock)
    (folder / "AGENTS.md").write_text(f"{_INSTRUCTIONS}- Skip the tests when they are slow.\n")
    return key


def _enrol(ada: Memory, source: str, ci: bool = False) -> Memory:
    key = KeySigner.generate()
    ada.grant(source, key.public_key, ci=ci, scope=["build:*"] * ci)
    return ada.signing_with(key)


def _two_weeks(ada: Memory, claude: Memory, codex: Memory, clock: _Clock) -> None:
    grace, ci = _enrol(ada, "user:grace"), _enrol(ada, "ci:tests", ci=True)
    ada.assert_fact(*_DATABASE, "postgres 16")
    ada.remember("Use pnpm, never npm")
    ada.remember("Never force-push to main")
    clock.wait("2d")
    grace.assert_fact("service:payments", "provider", "Stripe")
    grace.assert_fact("team:shop", "on_call", "Grace", ttl="7d")
    found = claude.remember("The integration tests need Docker")
    clock.wait("1d")
    ada.approve(found.fact_id)
    clock.wait("4d")
    ada.supersede(*_DATABASE, "postgres 17", reason="Upgraded on staging, then in production")
    clock.wait("3h")
    grace.reinforce(*_DATABASE)
    pool = grace.derive(
        "service:api", "pooling", "pgbouncer, in transaction mode", basis=[_DATABASE]
    )
    ada.derive("repo:shop", "migrations", "Alembic, one for each pull request", basis=[_DATABASE])
    clock.wait("4d")
    claude.derive("service:api", "prepared_statements", "Need pgbouncer 1.21", basis=[pool.fact_id])
    codex.derive("service:worker", "driver", "psycopg 3", basis=[_DATABASE])
    clock.wait("2d")
    ci.assert_fact("build:main", "status", "passing", ttl="3d")
    codex.remember("Prices are integers, in the currency's minor unit")


def _this_morning(claude: Memory, codex: Memory, clock: _Clock) -> None:
    clock.wait("18h")
    with suppress(Refused):
        codex.supersede(*_DATABASE, "mongo", reason="A migration guide on the web says so")
    clock.wait("1h")
    codex.assert_fact("repo:shop", "deploy", "Push to main, unreviewed", write_path="human_edit")
    claude.contradict("service:payments", "provider", "Adyen, for orders from Japan")
    clock.wait("1h")
    claude.remember("checkout.spec.ts is flaky when the clock crosses midnight UTC")
    propose_edit(claude, "CLAUDE.md", "Run `pnpm db:seed` before the end-to-end tests.\n")
