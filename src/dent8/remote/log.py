"""A log behind a server, which is believed about notes and about nothing else."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from dent8.core.authority import UNSIGNED_PATHS
from dent8.core.entry import Envelope, Message
from dent8.core.errors import Code, Refused, invalid
from dent8.core.state import TrustedState
from dent8.log.append import Appended, Door
from dent8.log.base import Log
from dent8.log.scanner import Scanner
from dent8.log.snapshot import Snapshot
from dent8.remote import wire
from dent8.remote.connection import Connection
from dent8.remote.reader import LONG_SECONDS, RemoteReader, Watched
from dent8.store.protocol import PAGE
from dent8.store.residue import Residue
from dent8.trusted.pin import Pins
from dent8.trusted.snapshot import TrustedSnapshot


class RemoteLog(Log):
    def __init__(self, connection: Connection, pins: Pins, scanner: Scanner | None = None) -> None:
        super().__init__(pins, scanner)
        self._connection = connection
        self._path = wire.project_path(pins.read().project) + "/log"

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        self.check_store()
        with self._lock:
            pin, newest = self.chain.pins.read(), self.chain.last
            with self._snapshot(wire.Begin(chain_from=newest.seq if newest else 0)) as reader:
                self.chain.follow(reader, pin)
                reader.trusted_positions = self.chain.positions
                trusted = TrustedState(Watched(self.chain.state.rows, reader))
                yield Snapshot(reader, trusted, self.chain.positions, self.clock())

    def trusted_snapshot(self) -> AbstractContextManager[TrustedSnapshot]:
        return self.snapshot()

    @contextmanager
    def unchecked(self) -> Iterator[RemoteReader]:
        with self._lock, self._snapshot(wire.Begin(indexed=False)) as reader:
            yield reader

    def submit(self, envelope: Envelope, door: Door) -> Appended:
        if door.relays:
            # Relayed writes may be dated in the past, which would outlive any grant's expiry.
            raise invalid("A server takes no writes from another log. Run this on its store.")
        paths = [] if door.paths == UNSIGNED_PATHS else list(door.paths)
        with self._lock:
            self._check_machine(Message.parse(envelope.write, envelope.signature).write)
            request = wire.Submit(envelope, paths)
            appended = self._connection.call("POST", f"{self._path}/writes", request, Appended)
            self._announce(trusted=appended.refusal is None and self._confirm(envelope))
        return appended

    def found(self, envelope: Envelope, door: Door) -> None:
        with self._lock:
            self._connection.call("POST", f"{self._path}/founding", envelope, wire.Done)
            self._confirm(envelope)

    def rebuild_indexes(self) -> None:
        with self._lock:
            self._connection.call("POST", f"{self._path}/repair", None, wire.Done, LONG_SECONDS)

    def scrub(self) -> None:
        with self._lock:
            self._connection.call("POST", f"{self._path}/scrub", None, wire.Done, LONG_SECONDS)

    def residue(self) -> Residue | None:
        with self._lock:
            return self._connection.call("GET", f"{self._path}/residue", None, wire.Left).residue

    def close(self) -> None:
        super().close()
        with self._lock:
            self._connection.close()

    def _confirm(self, envelope: Envelope) -> bool:
        """Whether it is a trusted write. One is acknowledged only from the verified chain."""
        message = Message.parse(envelope.write, envelope.signature)
        if not message.write.in_trusted_chain:
            return False
        try:
            with self.snapshot():
                held = self.chain.holds(message.id)
        except Refused as error:
            if error.code is Code.CHAIN_BROKEN:
                raise
            doubt = "The server took the write, but that could not be checked."
            raise Refused(Code.COMMIT_FAILED, f"{doubt} {error.message}") from error
        if not held:
            lie = "The server says that it stored the write, but its trusted chain lacks it."
            raise Refused(Code.CHAIN_BROKEN, f"{lie} Tell whoever runs it.")
        return True

    @contextmanager
    def _snapshot(self, begin: wire.Begin) -> Iterator[RemoteReader]:
        begun = self._connection.call("POST", f"{self._path}/reads", begin, wire.Begun)
        self.source = begun.source
        path = f"{self._path}/reads/{begun.read}"
        reader = RemoteReader(self._connection, path, begun, guess=begin.indexed)
        if begun.chain is not None:
            reader.knows(wire.Chain(begin.chain_from or 0, PAGE), wire.Answer(entries=begun.chain))
        try:
            yield reader
        finally:
            self._connection.tell("DELETE", path)
