"""Takes in the fetched writes that continue the trusted chain. Nothing fetched is believed.

The files are sifted first, with no lock held, so that one bad file does not keep out the good ones
before it. What is left then goes through the write path like any other write.

Sifting folds each write once more, and a long run of writes that erases nothing can do without it.
Such a run goes straight to the write path, which checks everything. If that refuses a write, its
page is given up, and the files from there on are sifted.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby, islice

from msgspec import Struct
from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.entry import Envelope
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.fold import fold_trusted
from dent8.core.rows import Draft
from dent8.core.state import Head, Table, order_key
from dent8.log.local import LocalLog
from dent8.log.screen import Screened, screen_relayed
from dent8.log.signatures_ahead import SignaturesAhead
from dent8.log.snapshot import Snapshot
from dent8.sync.branch import Branch, Changes
from dent8.sync.layout import FILE_BYTES, seq_of, write_in

# What the write path finds in a write that the fold alone lets pass.
_FALSE_CLAIMS = (Code.WRITE_CONFLICT, Code.INVALID_EVENT)
# With these, this machine is stricter than the team. That stops a sync, and is no alarm.
_OVER_ONE_WRITE = (*_FALSE_CLAIMS, Code.CONTENT_REJECTED, Code.WEAKER_ENTRENCHMENT)
_PER_COMMIT = 500  # so that a long first sync neither keeps notes waiting nor starts again from nil
_MOST_UNSIFTED_BYTES = 128 * 1024 * 1024  # that are in memory before any signature is checked
_OF_NOTES = (Table.LIVE, Table.PROPOSAL, Table.VALUE)  # a new store has nothing in these
_ERASURE = b'"kind":"fact.erased"'  # a write has one spelling, so every erasure holds these bytes


class _Sifted(Struct):
    envelope: Envelope
    places: dict[int, str]  # by event: the row that says when its body is erased


class _Files:
    """Every version of the files from `start` on: in order, and the oldest first.

    A commit that drops or replaces a write therefore hides it from nobody.
    """

    def __init__(self, branch: Branch, versions: Iterable[Changes], start: int) -> None:
        distinct = dict.fromkeys(chain.from_iterable(changes.items() for changes in versions))
        found = [
            (seq, blob)
            for path, blob in distinct
            if blob and (seq := seq_of(path)) is not None and seq >= start
        ]
        self._branch = branch
        self._sizes = sizes = branch.sizes(blob for _, blob in found)
        self._small = [file for file in found if sizes.get(file[1], FILE_BYTES + 1) <= FILE_BYTES]
        self._small.sort(key=lambda file: file[0])
        self.count = len(self._small)
        self.bytes = sum(sizes[blob] for _, blob in self._small)

    def read(self, start: int) -> Iterator[tuple[int, bytes]]:
        wanted = [(seq, blob) for seq, blob in self._small if seq >= start]
        contents = self._branch.read([blob for _, blob in wanted], self._sizes)
        return zip([seq for seq, _ in wanted], contents, strict=True)


def offered(
    branch: Branch, versions: Iterable[Changes], start: int
) -> Iterator[tuple[int, Envelope]]:
    """Every readable version of the writes from `start` on."""
    return _readable(_Files(branch, versions, start).read(start))


def take_in(local_log: LocalLog, branch: Branch, versions: Iterable[Changes]) -> int:
    """Returns how many writes are new here."""
    with local_log.snapshot() as snapshot:
        head, grants = snapshot.head, list(snapshot.trusted.grants())
    files = _Files(branch, versions, head.seq + 1)
    if not files.count:
        return 0
    with SignaturesAhead(grants) as ahead:
        return _take_unsifted(local_log, files, head, ahead) + _take_sifted(local_log, files)


def _readable(files: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, Envelope]]:
    for seq, data in files:
        if envelope := write_in(data):
            yield seq, envelope


def _take_unsifted(local_log: LocalLog, files: _Files, head: Head, ahead: SignaturesAhead) -> int:
    # A scanner is the user's program, and is shown no text until its signature has passed.
    if local_log.scanner or files.count < _PER_COMMIT or files.bytes > _MOST_UNSIFTED_BYTES:
        return 0
    contents = list(files.read(head.seq + 1))
    if any(_ERASURE in data for _, data in contents):
        return 0
    run = ahead.of(_run_after(head, _readable(contents)), lambda screened: screened.message)
    taken = 0
    try:
        while page := list(islice(run, _PER_COMMIT)):
            with local_log.writing() as transaction:
                transaction.look_ahead(_OF_NOTES)
                for screened in page:
                    transaction.append_relayed(screened)
            taken += len(page)
    except Refused as error:
        # Sifting meets any other refusal again, and knows what to make of it.
        if error.code is Code.STORE_LOCKED:
            raise
    return taken


def _run_after(head: Head, versions: Iterable[tuple[int, Envelope]]) -> Iterator[Screened]:
    """The oldest version of each write, for as long as each names the one before it."""
    last_id = head.id
    by_place = groupby(versions, key=lambda version: version[0])
    for expected, (seq, group) in enumerate(by_place, head.seq + 1):
        _, envelope = next(group)
        screened = screen_relayed(envelope)
        if seq != expected or screened.message.write.prev != last_id:
            return
        last_id = screened.message.id
        yield screened


def _take_sifted(local_log: LocalLog, files: _Files) -> int:
    with local_log.snapshot() as snapshot:
        batches = _sift(snapshot, _readable(files.read(snapshot.head.seq + 1)))
    taken = 0
    try:
        for first in range(0, len(batches), _PER_COMMIT):
            page = batches[first : first + _PER_COMMIT]
            try:
                taken += len(local_log.append_relayed(chain.from_iterable(page)))
            except Refused as error:
                if error.code not in _OVER_ONE_WRITE:
                    raise
                for batch in page:
                    taken += len(local_log.append_relayed(batch))
    except Refused as error:
        if error.code not in _FALSE_CLAIMS:
            raise
    return taken


def _sift(snapshot: Snapshot, versions: Iterable[tuple[int, Envelope]]) -> list[list[Envelope]]:
    """The writes that fold, in the smallest batches that hold each missing body's erasure."""
    rows, start = Draft(snapshot.trusted.rows), snapshot.head.seq + 1
    sifted: list[_Sifted] = []
    erased_by: dict[str, int] = {}
    for seq, group in groupby(versions, key=lambda version: version[0]):
        if seq != start + len(sifted):
            break
        found = _first_sound(rows, (envelope for _, envelope in group), seq)
        if found is None:
            break
        write, changes = found
        rows.apply(changes)
        for key in changes:
            if key.startswith(Table.ERASED):
                erased_by.setdefault(key, len(sifted))
        sifted.append(write)
    return _batches(sifted, erased_by)


def _first_sound(
    rows: Draft, versions: Iterable[Envelope], seq: int
) -> tuple[_Sifted, Mapping[str, bytes]] | None:
    found = None
    for envelope in versions:
        if found and envelope.write != found[0].envelope.write:
            continue
        try:
            message = screen_relayed(envelope).message
        except Refused:
            continue
        if found:
            found[0].envelope.bodies.update(envelope.bodies)
            continue
        step = Draft(rows)
        if not isinstance(fold_trusted(step, message), Refusal):
            places = {
                index: Table.ERASED + order_key(seq, index)
                for index, event in enumerate(message.write.events)
                if ev.body_of(event)
            }
            found = _Sifted(envelope, places), step.changes
    return found


def _batches(sifted: list[_Sifted], erased_by: dict[str, int]) -> list[list[Envelope]]:
    """Text that is erased further on is left out, and so never reaches this store."""
    batches: list[list[Envelope]] = []
    batch, until = [], 0
    for number, write in enumerate(sifted):
        bodies = {}
        for index, place in write.places.items():
            if place in erased_by:
                until = max(until, erased_by[place])
            elif index in write.envelope.bodies:
                bodies[index] = write.envelope.bodies[index]
            else:
                return batches
        batch.append(replace(write.envelope, bodies=bodies))
        if until <= number:
            batches.append(batch)
            batch = []
    return batches
