"""The demo. Each line of it is the outcome of a real write to a real, temporary store."""

import os
import tempfile
from collections.abc import Callable
from functools import partial

from dent8.core.errors import Refused
from dent8.memory.results import Result, Written
from dent8.project.open import temporary
from dent8.render import facts
from dent8.render.payload import refusal_text
from dent8.store.sqlite import SqliteStore


class Scene(Result, frozen=True, kw_only=True):
    title: str
    command: str
    code: str | None  # of the refusal
    outcome: str


class Story(Result, frozen=True, kw_only=True):
    scenes: tuple[Scene, ...]
    brief: str
    brief_unchanged: bool
    verified: bool

    @property
    def status(self) -> str:
        return "ok" if self.brief_unchanged and self.verified else "failed"


def play() -> Story:
    with tempfile.TemporaryDirectory(prefix="dent8-demo-") as folder:
        store = SqliteStore(os.path.join(folder, "memory.db"), create=True)
        with temporary(source="user:ada", store=store) as ada:
            agent = ada.signing_with(None)
            decision = _scene(
                "Ada signs a decision.",
                "assert repo:shop database postgres",
                partial(ada.assert_fact, "repo:shop", "database", "postgres"),
            )
            before = agent.context().trusted_text
            scenes = (
                decision,
                _scene(
                    "Her agent reads a poisoned page, and tries to overwrite it.",
                    "supersede repo:shop database mongo",
                    partial(agent.supersede, "repo:shop", "database", "mongo"),
                ),
                _scene(
                    "It tries to plant a twin under a look-alike name.",
                    "assert repo:Shop Database mongo",
                    partial(agent.assert_fact, "repo:Shop", "Database", "mongo"),
                ),
                _scene(
                    "It claims authority.",
                    "supersede repo:shop database mongo --authority high",
                    partial(agent.supersede, "repo:shop", "database", "mongo", authority="high"),
                ),
                _scene(
                    "What it really learns, it can still write down.",
                    'remember "The integration tests need Docker"',
                    partial(agent.remember, "The integration tests need Docker"),
                ),
            )
            after = agent.context()
            return Story(
                scenes=scenes,
                brief=after.text,
                brief_unchanged=after.trusted_text == before,
                verified=agent.verify().ok,
            )


def _scene(title: str, command: str, write: Callable[[], Written]) -> Scene:
    try:
        return Scene(title=title, command=command, code=None, outcome=facts.written(write()))
    except Refused as error:
        outcome = refusal_text(error)
        return Scene(title=title, command=command, code=error.code, outcome=outcome)


def tell(story: Story) -> str:
    scenes = (f"# {s.title}\n$ dent8 {s.command}\n{s.outcome}\n\n" for s in story.scenes)
    brief = "unchanged" if story.brief_unchanged else "CHANGED"
    log = "verifies" if story.verified else "DOES NOT VERIFY"
    return (
        f"{''.join(scenes)}# The next agent starts with this brief.\n"
        f"$ dent8 context\n{story.brief}\n"
        f"The trusted facts are {brief}, and the log {log}. To set up your own: dent8 init"
    )
