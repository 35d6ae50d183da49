"""A log as its readers and writers meet it, whether the store is here or behind a server.

A read takes a snapshot. A write is `Log.write`: plan, sign, append. The subclasses say how a
snapshot is taken and which `Commit` a write goes to, and none of them has a `write` of its own.
"""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from msgspec.structs import replace

from dent8 import home
from dent8.core.entry import Envelope
from dent8.core.errors import Code, Refused
from dent8.core.events import Erased, Write
from dent8.keys import Signer
from dent8.log.append import Appended, Door
from dent8.log.beside_pin import Erasures, HookFiles, LastVerdict
from dent8.log.commit import Commit, Plan, PlannedWrite, preview
from dent8.log.links import Links
from dent8.log.refusals import Refusals
from dent8.log.scanner import Scanner
from dent8.log.screen import scan, screen
from dent8.log.snapshot import Snapshot
from dent8.store.protocol import Distant, Reader
from dent8.trusted.chain import TrustedChain
from dent8.trusted.pin import PinFile, Pins, require_movable
from dent8.trusted.snapshot import Bodies, TrustedSnapshot

if TYPE_CHECKING:
    from dent8.core.copies import RulesInFiles, Sought, Swept
    from dent8.meaning.vectors import Vectors
    from dent8.store.residue import Residue

T = TypeVar("T")
ATTEMPTS = 50


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


class Observer(Protocol):
    """Hears of each durable commit of a log that has witnesses. It must not keep one waiting."""

    def committed(self, trusted: bool) -> None: ...

    def close(self) -> None: ...


class Move(NamedTuple):
    """This machine now keeps the project in another store."""

    advice: str
    leaves_a_copy: bool  # which must take no write, since nobody else would read it


class Surroundings(NamedTuple):
    """What a log needs of the machine that it is opened on. One in memory needs none of it."""

    # Makes the log's observer, when one is first needed.
    observe: Callable[["Log"], Observer] | None = None
    # Given the caller, what was erased and whether it is a dry run: the copies in files.
    sweep: "Callable[[Any, Sought, bool], Swept] | None" = None
    # Given the caller, some rules and the facts that are being erased: those rules in a checkout.
    rule_files: "Callable[..., RulesInFiles] | None" = None
    # Given a snapshot and a proposed edit: its texts, which for a personal file are in no log.
    edit_texts: Callable[[Snapshot, Any], list[str]] = lambda snapshot, edit: []
    # Refuses once the project has left the store, while the log is open.
    check_store: Callable[[], None] = lambda: None
    # Set if the project had left it before.
    move: Move | None = None
    # Opens a second view of the store, so that a long check keeps no other thread waiting.
    second_reader: Callable[[], AbstractContextManager[Reader]] | None = None


ALONE = Surroundings()


class Log(ABC):
    def __init__(
        self,
        pins: Pins,
        scanner: Scanner | None = None,
        clock: Callable[[], int] = wall_clock,
        surroundings: Surroundings = ALONE,
    ) -> None:
        self.scanner = scanner
        self.clock = clock
        self.surroundings = surroundings
        self._hook_files = HookFiles(pins) if isinstance(pins, PinFile) else None
        self.chain = TrustedChain(pins, on_change=self._tell_hooks, remedy=self._remedy())
        self.erasures = Erasures(pins)
        self.links = Links(pins)
        self.last_verdict = LastVerdict(pins)
        self.refusals = Refusals(pins, clock)
        self.vectors: Vectors | None = None  # opened by the first search that has a model
        self.vectors_file = home.vectors_file(pins.project) if isinstance(pins, PinFile) else None
        self.source: str | None = None  # the name that a server's token gives unsigned writes
        self.distant: Distant | None = None  # its store, if that gains by knowing what will be read
        self._observer: Observer | None = None
        self._is_observed = True
        self._lock = threading.RLock()

    @property
    def in_git(self) -> bool:
        """Whether its trusted writes are pushed to a branch, whose history no erasure reaches."""
        return False

    def signs_of_news(self) -> list[str]:
        """The files that change when there are teammates' writes to take in."""
        return []

    def exchange_letters(self, chain_too: bool = False) -> None:
        """With teammates' clones, through git. Those who share a store need no exchange."""
        return

    # Reading

    @abstractmethod
    def snapshot(self, patience: float | None = None) -> AbstractContextManager[Snapshot]:
        """Both layers, with the trusted chain just checked against the pin.

        Indexes that are behind are first brought up to date. If that takes more than `patience`
        seconds the read is refused, and the next one goes on from where this one stopped.
        """

    @abstractmethod
    def trusted_snapshot(self) -> AbstractContextManager[TrustedSnapshot]:
        """The trusted layer alone, which needs no index and so waits for none."""

    def stored_snapshot(self) -> AbstractContextManager[Snapshot]:
        """For backups and witnesses. `snapshot` may also show fetched writes that are unstored."""
        return self.snapshot()

    @abstractmethod
    def unchecked(self) -> AbstractContextManager[Reader]:
        """The store as it is, for what must work on a log that does not verify."""

    def has_verified(self, write_id: str) -> bool:
        """Whether a write is in the trusted chain that the last read checked."""
        return self.chain.holds(write_id)

    # Writing

    def write(self, plan: Plan[T], signer: Signer | None, door: Door) -> tuple[T, Appended | None]:
        """Makes one write, unless the plan finds none to make. The loser of a race starts again."""
        with self._commit_for(plan, signer) as commit:
            for attempt in range(ATTEMPTS):
                # 1. Plan. The dry run spares a person from signing a write that is doomed, and on a
                # retry it tells a true refusal from a lost race.
                with commit.snapshot() as snapshot:
                    planned, result = commit.run(plan, snapshot)
                    if planned is None:
                        return result, None
                    if attempt or self._may_wait(signer):
                        preview(snapshot, planned, signer is not None, door)
                # 2. Sign. Under the lock there is no scanner, and the append screens at once.
                warnings: dict[int, str] = {}
                if not commit.holds_lock:
                    planned, warnings = self._screen_and_scan(planned)
                envelope = planned.sealed(signer)
                # 3. Append.
                try:
                    appended = commit.append(envelope, door)
                except Refused as error:
                    next_commit = commit.after_refusal(error, (planned, result))
                    if next_commit is None:
                        raise
                    commit = next_commit
                    _back_off(attempt)
                else:
                    return result, replace(appended, warnings=tuple(warnings.values()))
        message = f"Other writes came first {ATTEMPTS} times running. Try again."
        raise Refused(Code.WRITE_CONFLICT, message)

    def batch(self, signer: Signer | None) -> AbstractContextManager[object]:
        """Lets the writes in the block share one commit, where the log can do that."""
        return nullcontext()

    @abstractmethod
    def submit(self, envelope: Envelope, door: Door) -> Appended:
        """Arbitrates a write that was signed elsewhere. A refusal that stores nothing is raised."""

    @abstractmethod
    def append_relayed(self, envelopes: Iterable[Envelope]) -> list[Appended]:
        """Stores trusted writes that another log has acknowledged: all of them, or none."""

    @abstractmethod
    def found(self, envelope: Envelope, door: Door) -> None:
        """Appends a project's first write to an empty store."""

    # Upkeep

    @abstractmethod
    def rebuild_indexes(self) -> None: ...

    def refill(self) -> int | None:
        """Takes back from a team's branch what the store has lost, and counts the trusted writes.

        None if it has lost nothing, or there is no branch to ask.
        """
        return None

    @abstractmethod
    def scrub(self) -> None:
        """Clears erased text out of the store's files. Every erasure ends with this."""

    def forget_vectors(self, fact_ids: Collection[str]) -> None:
        if fact_ids and self.vectors_file and os.path.exists(self.vectors_file):
            from dent8.meaning.vector_file import forget_in_file

            forget_in_file(self.vectors_file, fact_ids)
        if fact_ids and self.vectors is not None:
            self.vectors.forget(fact_ids)

    def residue(self) -> "Residue | None":
        """What a scrub leaves for a database's operator."""
        return None

    @contextmanager
    def unobserved(self) -> Iterator[None]:
        """No witness hears of the commits in the block."""
        before, self._is_observed = self._is_observed, False
        try:
            yield
        finally:
            self._is_observed = before

    def close(self) -> None:
        """Call it with no lock held: the observer may have a last head to read and send."""
        if self._observer:
            self._observer.close()
            self._observer = None
        with self._lock:
            self.chain.close()
        self.links.close()

    @abstractmethod
    def _commit_for(
        self, plan: Plan[object], signer: Signer | None
    ) -> AbstractContextManager[Commit]:
        """Where a write is to go. It may hold the store's lock only if `_may_wait` is false."""

    def _may_wait(self, signer: Signer | None) -> bool:
        """Whether scanning and signing can wait for a program or a person."""
        if self.scanner is not None:
            return True
        return signer is not None and not signer.instant

    def _screen_and_scan(self, planned: PlannedWrite) -> tuple[PlannedWrite, dict[int, str]]:
        """Comes before the signature, which covers the list of events that were warned of."""
        screened = screen(planned.sealed(None))
        if self.scanner is None:
            return planned, {}
        warnings = scan(self.scanner, screened)
        write = replace(planned.write, tainted=tuple(warnings))
        return replace(planned, write=write), warnings

    def _check_machine(self, write: Write) -> None:
        """What this machine must be fit for, before a write of its own is stored or sent."""
        if any(isinstance(event, Erased) for event in write.events):
            require_movable(self.chain.pins, also=self.erasures.obstacle())
        elif write.in_trusted_chain:
            require_movable(self.chain.pins)

    def _tell_hooks(self, bodies: Bodies) -> None:
        if self._hook_files:
            chain = self.chain
            self._hook_files.follow(
                TrustedSnapshot(chain.state, chain.positions, bodies, self.clock())
            )

    def _announce(self, trusted: bool) -> None:
        """Call it once a write is durable, and the chain has followed it."""
        if self._hook_files:
            self._hook_files.outdate_notes()
        observe = self.surroundings.observe
        if observe is None or not self._is_observed or not self.chain.state.policy.witnesses:
            return
        if self._observer is None:
            self._observer = observe(self)
        self._observer.committed(trusted)

    def _forget_erased(self, fact_ids: Sequence[str]) -> None:
        """Their links and vectors go, and the hooks' copies of their texts."""
        self.forget_vectors(fact_ids)
        with suppress(OSError):  # a sandbox may forbid it
            self.links.forget(fact_ids)
        if fact_ids and self._hook_files:
            self._hook_files.drop()

    def _remedy(self) -> str | None:
        """The way back to history that the store lacks, if there is a better one than a loss."""
        move = self.surroundings.move
        return move.advice if move else None


def _back_off(attempt: int) -> None:
    """For a random time, so that the losers of one race do not meet again."""
    longest = min(0.002 * 2**attempt, 0.25)
    time.sleep(longest * os.urandom(1)[0] / 255)
