"""Who is using a log, and through which door. Every operation takes one as its first argument."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Self, TypeVar

from msgspec.structs import replace

from dent8.core.body import Provenance
from dent8.core.errors import Code, Refused
from dent8.core.fact import short
from dent8.home import Location
from dent8.keys import Signer
from dent8.log.append import Appended, Door
from dent8.log.base import Log
from dent8.log.commit import PlannedWrite
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments
from dent8.memory.as_of import AsOf
from dent8.memory.builder import WriteBuilder
from dent8.memory.refusal_texts import names_a_fact, with_texts

T = TypeVar("T")
LIBRARY = Door("library")


class Caller:
    def __init__(
        self,
        log: Log,
        signer: Signer | None = None,
        source: str | None = None,
        door: Door = LIBRARY,
        location: Location | None = None,
    ) -> None:
        self.log = log
        self.signer = signer
        self.source = arguments.source(source)
        self.door = door
        self.location = location

    def signing_with(self, signer: Signer | None) -> Self:
        """The same open memory, under another key or none."""
        return type(self)(
            self.log, signer, None if signer else self.source, self.door, self.location
        )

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
            yield AsOf(snapshot, then, valid, self.door.for_agents, self.root)

    @contextmanager
    def naming_facts(self) -> Iterator[None]:
        """A refusal that leaves the block gives the text of each fact that it names."""
        try:
            yield
        except Refused as error:
            message = error.message
            if names_a_fact(message):
                # If the log cannot be read now, the refusal still stands, with ids alone.
                with suppress(Refused), self.log.snapshot(patience=0) as snapshot:
                    message = with_texts(snapshot, message)
            if message == error.message:
                raise
            raise Refused(error.code, message, error.holder, error.proposal) from None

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

        def plan(snapshot: Snapshot) -> tuple[PlannedWrite | None, T]:
            builder = self.builder(snapshot, authority, source)
            result = build(builder)
            if not builder.events:
                return None, result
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
        return result, appended

    def provenance(self, given: Provenance | None = None) -> Provenance | None:
        branch = self.location and self.location.branch()
        return replace(given or Provenance(), branch=branch) if branch else given

    def close(self) -> None:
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
