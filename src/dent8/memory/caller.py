"""Who is using a log, and through which door. Every operation takes one as its first argument."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.body import Provenance
from dent8.core.errors import Code, Refused
from dent8.core.fact import short
from dent8.home import Location, personal_project
from dent8.keys import Signer
from dent8.log.append import Appended, Door
from dent8.log.base import Log
from dent8.log.commit import PlannedWrite
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments
from dent8.memory.as_of import AsOf
from dent8.memory.builder import WriteBuilder
from dent8.memory.refusal_texts import ids_named, names_a_fact, with_texts
from dent8.memory.results import Effects

if TYPE_CHECKING:
    from dent8.memory.branches.watch import Watched

T = TypeVar("T")
LIBRARY = Door("library")


class Announcer(NamedTuple):
    """Tells a person what a write will do to the brief, before it is signed."""

    show: Callable[[Effects], None]  # a lock may be held, so it must not wait
    # Comes first, and may wait or raise. `show` then follows only if another write has landed.
    ask: Callable[[Effects], None] | None = None


class PersonalMemory:
    """Opens the user's personal memory when it is first asked for, and keeps it open."""

    def __init__(self, open_it: "Callable[[], Caller | None] | None" = None) -> None:
        self._open_it = open_it
        self._opened: dict[str, Caller] = {}
        self._lock = threading.Lock()

    def __call__(self) -> "Caller | None":
        """It has no key. None if the user has none, or if this door is not theirs alone."""
        if self._open_it is None:
            return None
        # Asked each time, since a long-running server may outlast the first `--me` write.
        project = personal_project()
        if not project:
            return None
        with self._lock:
            if project not in self._opened:
                opened = self._open_it()
                if opened is None:
                    return None
                self._opened[project] = opened
            return self._opened[project]

    def close(self) -> None:
        with self._lock:
            while self._opened:
                self._opened.popitem()[1].close()


class Caller:
    def __init__(
        self,
        log: Log,
        signer: Signer | None = None,
        source: str | None = None,
        door: Door = LIBRARY,
        location: Location | None = None,
        personal: PersonalMemory | None = None,
        announcer: Announcer | None = None,
    ) -> None:
        self.log = log
        self.signer = signer
        self.source = arguments.source(source)
        self.door = door
        self.location = location
        self.personal = personal or PersonalMemory()
        self.announcer = announcer

    def signing_with(self, signer: Signer | None) -> Self:
        """The same open memory, under another key or none."""
        source = None if signer else self.source
        rest = self.door, self.location, self.personal
        return type(self)(self.log, signer, source, *rest, self.announcer)

    def announcing(self, announcer: Announcer) -> Self:
        """The same open memory, which shows what each signed write will do before it signs."""
        rest = self.door, self.location, self.personal
        return type(self)(self.log, self.signer, self.source, *rest, announcer)

    @property
    def project_id(self) -> str:
        return self.log.chain.pins.read().project

    @property
    def root(self) -> str | None:
        """The checkout whose files facts may cite."""
        return self.location.root if self.location else None

    @contextmanager
    def view(
        self,
        as_of: arguments.When | None = None,
        valid_at: arguments.When | None = None,
        patience: float | None = None,
    ) -> Iterator[AsOf]:
        """`patience` is the most seconds to spend on indexes that are behind."""
        with self.naming_facts(), self.log.snapshot(patience) as snapshot:
            then, valid = (arguments.moment(when, snapshot.now) for when in (as_of, valid_at))
            yield AsOf(snapshot, then, valid, self.door.for_agents, self.location)

    @contextmanager
    def naming_facts(self) -> Iterator[None]:
        """A refusal that leaves the block gives the text of each fact that it names."""
        try:
            yield
        except Refused as error:
            if error.code is Code.NOT_FOUND:
                self.refuse_if_personal(*ids_named(error.message))
            message = error.message
            if names_a_fact(message):
                # If the log cannot be read now, the refusal still stands, with ids alone.
                with suppress(Refused), self.log.snapshot(patience=0) as snapshot:
                    message = with_texts(snapshot, message)
            if message == error.message:
                raise
            raise Refused(error.code, message, error.holder, error.proposal) from None

    def has_fact(self, typed: str) -> bool:
        """Whether this log can be read, and has a fact with this id or short id."""
        with suppress(Refused, OSError), self.log.snapshot() as snapshot:
            return snapshot.resolve(typed) is not None
        return False

    def is_personal_fact(self, typed: str) -> bool:
        """Whether the id is of a fact in the user's personal memory, and so in no project's."""
        with suppress(Refused, OSError):
            personal = self.personal()
            return personal is not None and personal.has_fact(typed)
        return False

    def refuse_if_personal(self, *ids: str) -> None:
        for typed in filter(self.is_personal_fact, ids):
            raise Refused(
                Code.NOT_FOUND,
                f"{short(typed)} is in personal memory, and nothing in a project can change it, "
                "rest on it or record it. Its owner can, at their terminal, with a command such as "
                f"`dent8 retract --me {short(typed)}`.",
            ) from None

    def builder(
        self, snapshot: Snapshot, authority: str | None = None, source: str | None = None
    ) -> WriteBuilder:
        by_token = None if self.signer else self.log.source
        name = arguments.source(source) or by_token or self.source
        return WriteBuilder(snapshot, self.signer, self.door, name, arguments.level(authority))

    def write(
        self,
        build: Callable[[WriteBuilder], T],
        authority: str | None = None,
        source: str | None = None,
    ) -> tuple[T, Appended]:
        """Makes one write. `build` adds its events, and runs again if another write came first."""
        result, appended = self.write_if_any(build, authority, source)
        if appended is None:
            raise Refused(Code.INVALID_EVENT, "A write needs at least one event.")
        return result, appended

    def write_if_any(
        self,
        build: Callable[[WriteBuilder], T],
        authority: str | None = None,
        source: str | None = None,
    ) -> tuple[T, Appended | None]:
        """Like `write`, but if `build` adds no event, nothing is signed or written."""
        announced_on = {self._ask_ahead(build, authority, source)}
        for_branches: list[Watched] = []

        def plan(snapshot: Snapshot) -> tuple[PlannedWrite | None, T]:
            builder = self.builder(snapshot, authority, source)
            result = build(builder)
            if not builder.events:
                return None, result
            _check_always_fit(builder)
            for_branches[:] = _for_branches(builder)
            if self.announcer and snapshot.head.id not in announced_on:
                from dent8.memory.effects import foresee

                announced_on.add(snapshot.head.id)
                self.announcer.show(foresee(builder))
            return builder.prepared(), result

        try:
            with self.naming_facts():
                result, appended = self.log.write(plan, self.signer, self.door)
                if appended and appended.refusal:
                    raise Refused.of(appended.refusal)
        except Refused as error:
            if error.proposal is None:
                raise
            kept = f"It is kept as proposal {short(error.proposal)} for a person to review."
            message = f"{error.message} {kept}"
            raise Refused(error.code, message, error.holder, error.proposal) from None
        if for_branches and self.location and self.location.git:
            from dent8.memory.branches.watch import begin_watching

            begin_watching(self.location, self.project_id, for_branches)
        return result, appended

    def _ask_ahead(
        self, build: Callable[[WriteBuilder], object], authority: str | None, source: str | None
    ) -> str | None:
        """Asks the person with no lock held. Returns the head that the write was tried on."""
        if self.announcer is None or self.announcer.ask is None or self.signer is None:
            return None
        from dent8.memory.effects import foresee

        try:
            with self.log.snapshot() as snapshot:
                builder = self.builder(snapshot, authority, source)
                build(builder)
                _check_always_fit(builder)
                foreseen, head = foresee(builder), snapshot.head.id
        except Refused:
            return None  # the write itself will meet it again, unless a teammate's news lifts it
        self.announcer.ask(foreseen)
        return head

    def provenance(self, given: Provenance | None = None) -> Provenance | None:
        branch = self.location and self.location.branch()
        return replace(given or Provenance(), branch=branch) if branch else given

    def close(self) -> None:
        self.personal.close()
        self.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()


def _for_branches(builder: WriteBuilder) -> "list[Watched]":
    scopes = (e.scope for e in builder.events if isinstance(e, ev.Asserted | ev.Scoped))
    if not (builder.in_trusted_chain and any(scope and scope.branches for scope in scopes)):
        return []
    from dent8.memory.branches.watch import watched_in  # few writes need it

    return list(watched_in(builder))


def _check_always_fit(builder: WriteBuilder) -> None:
    if builder.in_trusted_chain and any(map(_bears_on_always, builder.events)):
        from dent8.memory.effects import check_always_fit  # few writes need it

        check_always_fit(builder)


def _bears_on_always(event: ev.Event) -> bool:
    if isinstance(event, ev.Asserted | ev.Scoped):
        return event.scope is not None and event.scope.always
    return isinstance(event, ev.PolicySet)
