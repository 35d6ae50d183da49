"""The trusted chain, as this process has checked it.

`follow` is called before every use. It reads from the store the trusted writes that it has not
seen, folds each one (`core/fold.py`), and then holds the result against the pin. If anything is
wrong it forgets all that it had, and raises `chain-broken`.

Trusted state is changed by `_fold` alone, though a process may start from a fold that this machine
saved earlier (`cache.py`). A write that this very process has made gets there like any other: it is
stored, read back, and checked. Everyone else is given `state`, which can only be read.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from types import MappingProxyType

from dent8.core.entry import Entry, write_id_in
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.fold import fold_trusted
from dent8.core.rows import Draft, SortedRows
from dent8.core.state import Table, TrustedState
from dent8.store.protocol import PAGE, ChainReader, Stored, whole_chain
from dent8.trusted import cache
from dent8.trusted.pin import HeldPin, Pin, Pins
from dent8.trusted.snapshot import Bodies

# How many unsaved links make the fold worth saving.
_SAVE_AT_REST = 1  # when a process starts or ends, so that the next need check no signature
_SAVE_IN_USE = 512
_SAVE_MIDWAY = 4096  # in a long fold, so that one that is cut short need not start again
_RECOVER = "If it was restored from a backup, an owner can accept the loss with `dent8 recover`."


class TrustedChain:
    def __init__(
        self,
        pins: Pins,
        on_change: Callable[[Bodies], None] | None = None,
        remedy: str | None = None,
    ) -> None:
        """`on_change` is given the reader whenever state has moved on, once that is pinned."""
        self.pins = pins
        self.remedy = remedy  # for missing history, if there is a better one than a loss
        self._on_change = on_change
        self._cache_is_of_another_chain = False
        self._forget()

    @property
    def positions(self) -> Mapping[int, int]:
        """Where the store has each trusted write, by its place in the chain."""
        return MappingProxyType(self._positions)

    def follow(self, reader: ChainReader, pin: Pin) -> None:
        """Catches up with the store. `pin` must have been read before the reader began."""
        starting, known = self.last is None, self.last
        try:
            for link in self._links_to_fold(reader):
                self._fold(link)
                self._save_midway()
            self._check_against(pin)
        except BaseException:
            self._forget()
            raise
        if self.last != known or pin.entry is None or pin.seq < self._length - 1:
            self._remember(_SAVE_AT_REST if starting else _SAVE_IN_USE)
            if self._on_change and not self.pin_is_behind:
                self._on_change(reader)

    def holds(self, write_id: str) -> bool:
        return bytes.fromhex(write_id) in reversed(self._ids)

    def pin(self) -> Pin:
        """The pin that says where the chain now stands."""
        if self.last is None:
            raise _broken("The store holds no trusted write")
        # An entry's hash covers the notes before it too. If the pinned one no longer matches, notes
        # were rewritten. That stops no trusted read, but the pin keeps it, for `verify` to report.
        entry = self._disputed_entry or self.last.hash.hex()
        project, head = self._ids[0].hex(), self.last.write_id.hex()
        return Pin(project, self._length - 1, head, self.last.position, entry)

    def close(self) -> None:
        if self._length - self._saved >= _SAVE_AT_REST:
            self._remember(_SAVE_AT_REST)

    @contextmanager
    def unpinned(self) -> Iterator[Pins]:
        """For `recover`: checks the chain against its founding alone, under a pin in memory."""
        kept, on_change = self.pins, self._on_change
        self.pins, self._on_change = HeldPin(Pin.of_founding(kept.read().project)), None
        try:
            yield self.pins
        finally:
            self.pins, self._on_change = kept, on_change
            self._forget()

    @property
    def _length(self) -> int:
        return len(self._ids)

    def _forget(self) -> None:
        self._start_from(SortedRows())
        self.last: Stored | None = None
        self.pin_is_behind = False  # it could not be moved, as in a sandbox
        self._ids: list[bytes] = []
        self._hashes: list[bytes] = []
        self._positions: dict[int, int] = {}
        self._digest = cache.LinksDigest()
        self._disputed_entry: str | None = None  # a pinned entry hash that the store contradicts
        self._saved = 0  # how many links the cache covers
        self._grant_changed = False  # since the cache was written

    def _start_from(self, rows: SortedRows) -> None:
        self._rows = rows
        self.state = TrustedState(rows)

    def _links_to_fold(self, reader: ChainReader) -> Iterator[Stored]:
        """What comes after the links that are folded already, if the store still has those."""
        if self.last is not None:
            links = whole_chain(reader, self._length - 1)
            if next(links, None) == self.last:
                return links
        else:
            links = whole_chain(reader)
            if self._resume_from_cache(links):
                return links
        self._forget()
        return whole_chain(reader)

    def _resume_from_cache(self, links: Iterator[Stored]) -> bool:
        saved = cache.load(self.pins)
        if saved is None:
            return False
        while page := list(islice(links, min(PAGE, saved.links - self._length))):
            self._add(page)
        if saved.digest != self._digest.value():
            self._cache_is_of_another_chain = True
            return False
        self._start_from(SortedRows(saved.rows))
        self._saved = saved.links
        return True

    def _fold(self, link: Stored) -> None:
        seq = self._length
        # 1. The store has it in the next place.
        goes_back = self.last is not None and link.position <= self.last.position
        if link.seq != seq or goes_back:
            raise _broken(f"Trusted write {seq} is missing or out of order")
        # 2. Its signed bytes follow the last write, under a grant, and pass the rules.
        entry, draft = _parse(link, seq), Draft(self._rows)
        outcome = fold_trusted(draft, entry.message)
        if isinstance(outcome, Refusal):
            raise _broken(f"Trusted write {seq} does not verify ({outcome.code})")
        # 3. What the store says of it is true. None of that has been used, but others may use it.
        stated = (entry.verdict, entry.stamp.position, entry.message.id)
        if stated != (outcome.verdict, link.position, link.write_id.hex()):
            raise _broken(f"Trusted write {seq} has been altered")
        for key in draft.changes:
            if key.startswith(Table.GRANT) and self._rows.get(key):
                self._grant_changed = True
        self._rows.apply(draft.changes)
        self._add([link])

    def _save_midway(self) -> None:
        """Saves a long fold before the pin is checked. It never overwrites another chain's cache.

        That cache is what `recover` has to go by, if this store turns out to be a rollback.
        """
        unsaved = self._length - self._saved
        if unsaved >= max(_SAVE_MIDWAY, self._saved // 4) and not self._cache_is_of_another_chain:
            self._save()

    def _add(self, links: list[Stored]) -> None:
        """Notes links as folded. A start from the cache passes every link here, so in bulk."""
        positions, hashes, write_ids, _, _ = zip(*links, strict=True)
        self._positions.update(enumerate(positions, self._length))
        self._ids += write_ids
        self._hashes += hashes
        self._digest.add(links)
        self.last = links[-1]

    def _check_against(self, pin: Pin) -> None:
        """The chain is this project's, and runs through the last write that this machine saw."""
        advice = self.remedy or _RECOVER
        if self._ids and self._ids[0].hex() != pin.project:
            raise _broken("The store holds another project than the one that this machine expects")
        if self._length <= pin.seq:
            seen = f"this machine has seen {pin.seq + 1} trusted writes and it holds {self._length}"
            raise _broken(f"The store has been rolled back: {seen}", advice)
        if self._ids[pin.seq].hex() != pin.head:
            raise _broken(f"Trusted write {pin.seq} is not the one that this machine saw", advice)
        if pin.restored:
            advice = self.remedy or "An owner can accept the loss with `dent8 recover`."
            raise _broken("The store was restored to before what this machine has seen", advice)
        self._disputed_entry = None
        if pin.entry != self._hashes[pin.seq].hex():
            self._disputed_entry = pin.entry

    def _remember(self, worth_saving: int) -> None:
        """Moves the pin on. Where that is forbidden, the next process that may will do it."""
        try:
            self.pins.move(self.pin())
        except OSError:
            self.pin_is_behind = True
            return
        self.pin_is_behind = False
        # A changed grant is saved at once, so that `recover` can tell if a restore has undone it.
        if self._grant_changed or self._length - self._saved >= worth_saving:
            self._grant_changed = False
            self._save()

    def _save(self) -> None:
        self._saved = self._length
        with suppress(OSError):
            cache.save(self.pins, self._length, self._digest, self._rows.values)


def _parse(link: Stored, seq: int) -> Entry:
    try:
        return Entry.parse(link.data)
    except Refused as error:
        # One flipped bit can look like a field of a later release, but it changes the write's id.
        intact = write_id_in(link.data) == link.write_id.hex()
        if error.code is Code.UPGRADE_REQUIRED and intact:
            raise
        raise _broken(f"Trusted write {seq} cannot be read") from error


def _broken(what: str, advice: str = "`dent8 verify` shows the damage.") -> Refused:
    return Refused(Code.CHAIN_BROKEN, f"{what}, so no decision is served. {advice}")
