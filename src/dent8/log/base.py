"""A log as a writer meets it, whether the store is here or behind a server."""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from dent8.core.copies import Sought, Swept
from dent8.core.custody import true_path
from dent8.core.entry import Envelope, Message, Stamp
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.events import Erased, Write
from dent8.core.notes.fold import fold_before_signing
from dent8.keys import Signer
from dent8.log.append import Appended, Door
from dent8.log.beside_pin import Erasures, GuardMode
from dent8.log.scanner import Scanner
from dent8.log.screen import scan, screen
from dent8.log.snapshot import DraftSnapshot, Snapshot
from dent8.proof.canonical import WRITE_TAG, canonical, frame
from dent8.store.protocol import Reader
from dent8.store.residue import Residue
from dent8.trusted.chain import TrustedChain
from dent8.trusted.pin import PinFile, Pins, require_movable
from dent8.trusted.snapshot import TrustedSnapshot

ATTEMPTS = 50
# What a write that passed its rehearsal can meet if another write lands first.
_OVERTAKEN = (Code.WRITE_CONFLICT, Code.TERMINAL_FACT, Code.UNIQUENESS_VIOLATION)


class PlannedWrite(Struct, frozen=True):
    """A write that is ready to be signed."""

    write: Write
    bodies: dict[int, bytes]

    def sealed(self, signer: Signer | None) -> Envelope:
        data = canonical(self.write)
        return Envelope(data, signer.sign(frame(WRITE_TAG, data)) if signer else None, self.bodies)


Compose = Callable[[Snapshot], PlannedWrite]


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


class Observer(Protocol):
    """Hears of each durable commit of a log that has witnesses. It must not keep one waiting."""

    def committed(self, trusted: bool) -> None: ...

    def close(self) -> None: ...


class Log(ABC):
    def __init__(
        self, pins: Pins, scanner: Scanner | None = None, clock: Callable[[], int] = wall_clock
    ) -> None:
        follow_mode = GuardMode(pins.project).follow if isinstance(pins, PinFile) else None
        self.chain = TrustedChain(pins, on_change=follow_mode)
        self.erasures = Erasures(pins)
        self.moved = False  # this machine now keeps the project in another store
        self.scanner = scanner
        self.clock = clock
        self.observe: Callable[[], Observer] | None = None  # called when one is first needed
        # Given the caller, what was erased and whether it is a dry run: the copies in files.
        self.sweep: Callable[[Any, Sought, bool], Swept] | None = None
        self._observer: Observer | None = None
        self.source: str | None = None  # the name that a server's token gives unsigned writes
        self.check_store: Callable[[], None] = lambda: None  # refuses once the project has left it
        self._lock = threading.RLock()

    @property
    def in_git(self) -> bool:
        """Whether its trusted writes are pushed to a branch, whose history no erasure reaches."""
        return False

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Snapshot]:
        """A view whose trusted chain has just been checked against the pin."""

    @abstractmethod
    def trusted_snapshot(self) -> AbstractContextManager[TrustedSnapshot]:
        """Its trusted half alone, which needs no index and so waits for none."""

    def stored_snapshot(self) -> AbstractContextManager[Snapshot]:
        """For backups and witnesses. `reading` may also show fetched writes that are not stored."""
        return self.snapshot()

    def has_verified(self, write_id: str) -> bool:
        """Whether a write is in the trusted chain that the last read checked."""
        return self.chain.holds(write_id)

    def refill(self) -> int | None:
        """Takes back from a team's branch what the store has lost, and counts the trusted writes.

        None if it has lost nothing, or there is no branch to ask.
        """
        return None

    @abstractmethod
    def submit(self, envelope: Envelope, door: Door) -> Appended:
        """Arbitrates a finished write. A refusal that stores nothing is raised."""

    @abstractmethod
    def found(self, envelope: Envelope, door: Door) -> None:
        """Appends a project's first write to an empty store."""

    @abstractmethod
    def unchecked(self) -> AbstractContextManager[Reader]:
        """The store as it is, for what must work on a log that does not verify."""

    @abstractmethod
    def rebuild_indexes(self) -> None: ...

    @abstractmethod
    def scrub(self) -> None:
        """Clears erased text out of the store's files. Every erasure ends with this."""

    def residue(self) -> Residue | None:
        """What a scrub leaves for a database's operator."""
        return None

    def close(self) -> None:
        """Call it with no lock held: the observer may have a last head to read and send."""
        if self._observer:
            self._observer.close()
            self._observer = None
        with self._lock:
            self.chain.close()

    def _announce(self, trusted: bool) -> None:
        """Call it once a write is durable, and the chain has followed it."""
        if self.observe and self.chain.state.policy.witnesses:
            self._observer = self._observer or self.observe()
            self._observer.committed(trusted)

    def batch(self, signer: Signer | None) -> AbstractContextManager[object]:
        """Lets the writes in the block share one commit, where the log can do that."""
        return nullcontext()

    def write(self, compose: Compose, signer: Signer | None, door: Door) -> Appended:
        """Composes, scans and signs with no lock held. The loser of a race starts again."""
        for attempt in range(ATTEMPTS):
            with self.snapshot() as snapshot:
                prepared = compose(snapshot)
                # A retry is rehearsed too, which tells a true refusal from a lost race.
                if attempt or self._may_wait(signer):
                    rehearse(snapshot.draft(), prepared, signed=signer is not None, door=door)
            screened = screen(prepared.sealed(None))
            warnings = scan(self.scanner, screened) if self.scanner else {}
            prepared = replace(prepared, write=replace(prepared.write, tainted=tuple(warnings)))
            try:
                appended = self._submit_scanned(prepared.sealed(signer), door)
            except Refused as error:
                if error.code not in _OVERTAKEN:
                    raise
                time.sleep(os.urandom(1)[0] / 255 * min(0.002 * 2**attempt, 0.25))
            else:
                return replace(appended, warnings=tuple(warnings.values()))
        message = f"Other writes came first {ATTEMPTS} times running. Try again."
        raise Refused(Code.WRITE_CONFLICT, message)

    def _check_machine(self, write: Write) -> None:
        """What this machine must be fit for, before a write of its own is stored or sent."""
        if any(isinstance(event, Erased) for event in write.events):
            require_movable(self.chain.pins, also=self.erasures.obstacle())
        elif write.in_trusted_chain:
            require_movable(self.chain.pins)

    def _may_wait(self, signer: Signer | None) -> bool:
        return bool(self.scanner or (signer and not signer.instant))

    def _submit_scanned(self, envelope: Envelope, door: Door) -> Appended:
        return self.submit(envelope, door)


def rehearse(
    snapshot: DraftSnapshot, prepared: PlannedWrite, signed: bool, door: Door
) -> Refusal | None:
    """Folds a write into the view alone, so that nobody is asked to sign one that is doomed.

    Returns the refusal if the write would be kept as a proposal, and raises any other.
    """
    message = Message.parse(canonical(prepared.write), None)
    path = true_path(prepared.write.path, door.paths)
    stamp = Stamp(snapshot.size, snapshot.now, door.name, path)
    outcome = fold_before_signing(snapshot.drafts, message, stamp, signed)
    if isinstance(outcome, Refusal):
        raise Refused.of(outcome)
    return outcome.refusal
