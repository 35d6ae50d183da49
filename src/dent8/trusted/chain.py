"""Trusted state: the fold of the trusted chain, checked against the pin before every use.

The store's word is taken for nothing. A cached fold is used only if the pin holds its digest and
the store still holds, byte for byte, the entries that it was folded from.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from types import MappingProxyType

import msgspec

from dent8.core.entry import Entry
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.fold import fold_trusted
from dent8.core.grants import Grant
from dent8.core.rows import Draft, SortedRows
from dent8.core.state import ROWS_VERSION, Table, TrustedState
from dent8.store.protocol import Reader, Stored, whole_chain
from dent8.trusted.pin import HeldPin, Pin, Pins

_CACHE_AT_REST = (
    8  # links beyond the cache that make it worth writing when a process starts or ends
)
_CACHE_IN_USE = 512


class _Cache(msgspec.Struct, array_like=True):
    version: int
    links: int
    digest: bytes
    rows: dict[str, bytes]


class TrustedChain:
    def __init__(self, pins: Pins) -> None:
        self.pins = pins
        self.remedy: str | None = None  # for missing history, if there is a better one than a loss
        self.moved = False  # this machine now keeps the project in another store
        self._reset()

    def _reset(self) -> None:
        self._take(SortedRows())
        self._positions: dict[int, int] = {}
        self.pin_is_behind = False  # it could not be moved, as in a sandbox
        self.last: Stored | None = None
        self._ids: list[bytes] = []
        self._hashes: list[bytes] = []
        self._disputed: str | None = None  # a pinned entry hash that the store contradicts
        self._digest = hashlib.sha256()
        self._cached = 0
        self._grant_changed = False  # since the cache was written
        self._guard_mode = ""

    def _take(self, rows: SortedRows) -> None:
        self._rows = rows
        self.state = TrustedState(rows)  # which can only be read

    @property
    def positions(self) -> Mapping[int, int]:
        """Where the store has each trusted write, by its place in the chain."""
        return MappingProxyType(self._positions)

    def follow(self, reader: Reader, pin: Pin) -> None:
        """Catches up with the store. `pin` must have been read before the reader began."""
        try:
            links = self._unfolded(reader)
            fresh = len(self._ids) == self._cached
            folded = self._fold(links)
            self._check(pin)
        except BaseException:
            self._reset()
            raise
        if folded or pin.entry is None or pin.seq < len(self._ids) - 1 or not self._guard_mode:
            self.pin_is_behind = not self._remember(_CACHE_AT_REST if fresh else _CACHE_IN_USE)

    def close(self) -> None:
        if len(self._ids) - self._cached >= _CACHE_AT_REST:
            self._remember(_CACHE_AT_REST)

    @contextmanager
    def unpinned(self) -> Iterator[Pins]:
        """For `recover`: checks the chain against its founding alone, under a pin in memory."""
        kept = self.pins
        self.pins = HeldPin(Pin.of_founding(kept.read().project))
        try:
            yield self.pins
        finally:
            self.pins = kept
            self._reset()

    def grants_seen(self) -> tuple[int, list[Grant]]:
        """For `recover`: how many writes this machine last cached, and their grants."""
        with suppress(ValueError):
            cache = msgspec.msgpack.decode(self.pins.read_cache() or b"", type=_Cache)
            if cache.version == ROWS_VERSION:
                return cache.links, list(TrustedState(SortedRows(cache.rows)).grants())
        return 0, []

    def holds(self, write_id: str) -> bool:
        return bytes.fromhex(write_id) in reversed(self._ids)

    def pin(self) -> Pin:
        if self.last is None:
            raise _broken("The store holds no trusted write")
        head, position, entry = self.last.write_id.hex(), self.last.position, self.last.hash.hex()
        if self._disputed:
            # Rewritten notes stop no trusted read, but no read may hide them from `verify`.
            entry = self._disputed
        return Pin(self._ids[0].hex(), len(self._ids) - 1, head, position, entry)

    def _unfolded(self, reader: Reader) -> Iterator[Stored]:
        if self.last is not None:
            links = whole_chain(reader, len(self._ids) - 1)
            if next(links, None) == self.last:
                return links
        elif cached := self.pins.read_cache():
            with suppress(ValueError):
                cache = msgspec.msgpack.decode(cached, type=_Cache)
                links = whole_chain(reader)
                for link in islice(links, cache.links):
                    self._add(link)
                if cache.version == ROWS_VERSION and cache.digest == self._digest.digest():
                    self._take(SortedRows(cache.rows))
                    self._cached = cache.links
                    return links
        self._reset()
        return whole_chain(reader)

    def _fold(self, links: Iterator[Stored]) -> bool:
        before = len(self._ids)
        for link in links:
            seq = len(self._ids)
            if link.seq != seq or (self.last and link.position <= self.last.position):
                raise _broken(f"Trusted write {seq} is missing or out of order")
            try:
                entry = Entry.parse(link.data)
            except Refused as error:
                if error.code is Code.UPGRADE_REQUIRED:
                    raise
                raise _broken(f"Trusted write {seq} cannot be read") from error
            draft = Draft(self._rows)
            outcome = fold_trusted(draft, entry.message)
            if isinstance(outcome, Refusal):
                raise _broken(f"Trusted write {seq} does not verify ({outcome.code})")
            stated = (entry.verdict, entry.stamp.position, entry.message.id)
            if stated != (outcome.verdict, link.position, link.write_id.hex()):
                raise _broken(f"Trusted write {seq} has been altered")
            self._apply(draft.changes)
            self._add(link)
        return len(self._ids) > before

    def _apply(self, changes: Mapping[str, bytes]) -> None:
        for key in changes:
            if key.startswith(Table.GRANT) and key in self._rows.values:
                self._grant_changed = True
        self._rows.apply(changes)

    def _add(self, link: Stored) -> None:
        self._digest.update(
            b"%d %a %b %d " % (link.position, link.seq, link.write_id, len(link.data))
        )
        self._digest.update(link.data)
        self._positions[len(self._ids)] = link.position
        self._ids.append(link.write_id)
        self._hashes.append(link.hash)
        self.last = link

    def _check(self, pin: Pin) -> None:
        advice = self.remedy or _RECOVER
        if self._ids and self._ids[0].hex() != pin.project:
            raise _broken("The store holds another project than the pinned one")
        if len(self._ids) <= pin.seq:
            seen = (
                f"this machine has seen {pin.seq + 1} trusted writes and it holds {len(self._ids)}"
            )
            raise _broken(f"The store has been rolled back: {seen}", advice)
        if self._ids[pin.seq].hex() != pin.head:
            raise _broken(f"Trusted write {pin.seq} is not the one that was pinned", advice)
        self._disputed = None if pin.entry == self._hashes[pin.seq].hex() else pin.entry
        if pin.restored:
            advice = self.remedy or "An owner can accept the loss with `dent8 recover`."
            raise _broken("The store was restored to before what this machine has seen", advice)

    def _remember(self, worth_caching: int) -> bool:
        """False if the pin could not move, as in a sandbox. The next writer then moves it."""
        try:
            self.pins.move(self.pin())
        except OSError:
            return False
        with suppress(OSError):
            mode = self.state.policy.guard
            if mode != self._guard_mode:
                self._guard_mode = mode
                self.pins.write_guard_mode(mode)
            # A changed grant is cached at once, for `grants_seen`.
            if self._grant_changed or len(self._ids) - self._cached >= worth_caching:
                self._grant_changed = False
                self._cached = len(self._ids)
                cache = _Cache(ROWS_VERSION, self._cached, self._digest.digest(), self._rows.values)
                self.pins.write_cache(msgspec.msgpack.encode(cache))
        return True


_RECOVER = "If it was restored from a backup, an owner can accept the loss with `dent8 recover`."


def _broken(what: str, advice: str = "`dent8 verify` shows the damage.") -> Refused:
    return Refused(Code.CHAIN_BROKEN, f"{what}, so no trusted fact is served. {advice}")
