"""A project with an owner, an agent and a clock that the test turns, over the real write path."""

import dent8
from dent8.core.origins import NoteOrigin, Session
from dent8.core.typed_times import parse_duration
from dent8.keys import KeySigner
from dent8.memory.api import caller_of, in_session

PAGE = "page:https://blog.example/post"
START = 1_772_323_200_000  # 2026-03-01


class World:
    def __init__(self, **options):
        self.now = START
        self.owner = dent8.temporary(clock=lambda: self.now, **options)
        self.agent = self.owner.signing_with(None)

    def wait(self, duration):
        self.now += parse_duration(duration)

    def enrol(self, source, level="high", **grant):
        """A member with a key of their own."""
        key = KeySigner.generate()
        self.owner.grant(source, key.public_key, max_authority=level, **grant)
        return self.owner.signing_with(key)

    def session(self, name, *read, origin=None):
        """An agent whose hooks have watched it. `read` is what it has read from outside."""
        session = Session(
            origin or NoteOrigin("outside" if read else "local"), (name,), "codex", read
        )
        return in_session(self.agent, lambda: session)

    def believes(self, subject, predicate):
        found = self.agent.facts(**_filter(subject, predicate)).facts
        return found[0].value if found else None

    def history(self, subject="repo:shop", predicate="database"):
        return [event.kind for event in self.agent.replay(subject, predicate).events]

    def entries(self):
        with caller_of(self.agent).view() as view:
            return view.snapshot.reader.last().position + 1


def refusal(write, *args, **kwargs):
    """The refusal that a call must meet."""
    try:
        result = write(*args, **kwargs)
    except dent8.Refused as refused:
        return refused
    raise AssertionError(f"not refused: {result}")


def _filter(subject, predicate):
    kind, _, key = subject.partition(":")
    return {"kind": kind, "key": key, "predicate": predicate}
