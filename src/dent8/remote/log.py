"""A log behind a server, which is believed about notes and about nothing else.

Each read opens a snapshot on the server, and has this machine's own chain follow it. A write is
planned and signed here and arbitrated there, and a trusted one is acknowledged only once it has
come back in the verified chain.
"""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from dent8.core.authority import UNSIGNED_PATHS
from dent8.core.entry import Envelope, Message
from dent8.core.errors import Code, Refused, invalid
from dent8.core.state import TrustedState
from dent8.keys import Signer
from dent8.log.append import Appended, Door
from dent8.log.base import ALONE, Log, Surroundings
from dent8.log.commit import Commit, Plan
from dent8.log.scanner import Scanner
from dent8.log.snapshot import Snapshot
from dent8.remote import wire
from dent8.remote.connection import ServerConnection
from dent8.remote.reader import LONG_SECONDS, RemoteReader, Watched
from dent8.store.residue import Residue
from dent8.trusted.pin import Pins
from dent8.trusted.snapshot import TrustedSnapshot


class RemoteLog(Log):
    def __init__(
        self,
        connection: ServerConnection,
        pins: Pins,
        scanner: Scanner | None = None,
        surroundings: Surroundings = ALONE,
    ) -> None:
        super().__init__(pins, scanner, surroundings=surroundings)
        self._connection = connection
        self._path = wire.project_path(pins.read().project) + "/log"

    def snapshot(self, patience: float | None = None) -> AbstractContextManager[Snapshot]:
        return self._checked(indexed=True, patience=patience)

    def trusted_snapshot(self) -> AbstractContextManager[TrustedSnapshot]:
        return self._checked(indexed=False)

    @contextmanager
    def unchecked(self) -> Iterator[RemoteReader]:
        with self._lock, self._reading(wire.Begin(indexed=False)) as reader:
            yield reader

    def submit(self, envelope: Envelope, door: Door) -> Appended:
        paths = [] if door.paths == UNSIGNED_PATHS else list(door.paths)
        with self._lock:
            self._check_machine(Message.parse(envelope.write, envelope.signature).write)
            request = wire.Submit(envelope, paths, door.origin)
            appended = self._connection.call("POST", f"{self._path}/writes", request, Appended)
            self._forget_erased(appended.erased)
            is_trusted = appended.refusal is None and self._confirm(envelope)
            self._announce(is_trusted)
        return appended

    def append_relayed(self, envelopes: Iterable[Envelope]) -> list[Appended]:
        # Relayed writes may be dated in the past, which would outlive any grant's expiry.
        raise invalid("A server takes no writes from another log. Run this on its store.")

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

    def _commit_for(
        self, plan: Plan[object], signer: Signer | None
    ) -> AbstractContextManager[Commit]:
        return nullcontext(ServerCommit(self))

    def _confirm(self, envelope: Envelope) -> bool:
        """Whether it is a trusted write. One is acknowledged only from the verified chain."""
        message = Message.parse(envelope.write, envelope.signature)
        if not message.write.in_trusted_chain:
            return False
        try:
            with self.trusted_snapshot():
                held = self.chain.holds(message.id)
        except Refused as error:
            if error.code is Code.CHAIN_BROKEN:
                raise
            doubt = "The server took the write, but that could not be checked."
            raise Refused(Code.COMMIT_FAILED, f"{doubt} {error.message}") from error
        if not held:
            lie = "The server says that it stored the write, but its log lacks it."
            raise Refused(Code.CHAIN_BROKEN, f"{lie} Tell whoever runs it.")
        return True

    @contextmanager
    def _checked(self, indexed: bool, patience: float | None = None) -> Iterator[Snapshot]:
        self.surroundings.check_store()
        with self._lock:
            pin, newest = self.chain.pins.read(), self.chain.last
            begin = wire.Begin(indexed, chain_from=newest.seq if newest else 0, patience=patience)
            with self._reading(begin) as reader:
                self.chain.follow(reader, pin)
                positions = self.chain.positions
                trusted = TrustedState(Watched(self.chain.state.rows, positions, reader))
                yield Snapshot(reader, trusted, positions, self.clock())

    @contextmanager
    def _reading(self, begin: wire.Begin) -> Iterator[RemoteReader]:
        begun = self._connection.call("POST", f"{self._path}/reads", begin, wire.Begun)
        self.source = begun.source
        path = f"{self._path}/reads/{begun.read}"
        try:
            yield RemoteReader(self._connection, path, begin, begun)
        finally:
            self._connection.tell("DELETE", path)


class ServerCommit(Commit):
    def __init__(self, log: RemoteLog) -> None:
        self._log = log

    def snapshot(self) -> AbstractContextManager[Snapshot]:
        return self._log.snapshot()

    def append(self, envelope: Envelope, door: Door) -> Appended:
        message = Message.parse(envelope.write, envelope.signature)
        with self._log.refusals.counting(lambda: message.write.source, door.name, message.id):
            return self._log.submit(envelope, door)
