"""The log of a project on this machine, which may be shared through git now or at any moment.

Once it is, a trusted write is pushed first and only then stored (`commit.py`), and a read first
takes in what `git fetch` has brought. A read that cannot store that is shown it all the same
(`preview.py`). Whether the log is shared is asked at each use, so a program that opened it before
the first `dent8 sync` does all this too.

Reads and notes need none of git, so the modules that run it are imported where they are used.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from dent8 import home
from dent8.core.errors import Code, Refused
from dent8.keys import Signer
from dent8.log.append import Appended, Door, WriteTransaction
from dent8.log.base import ALONE, Surroundings, wall_clock
from dent8.log.commit import Commit, Plan
from dent8.log.local import LocalLog
from dent8.log.scanner import Scanner
from dent8.log.screen import Screened
from dent8.log.snapshot import Snapshot
from dent8.store.protocol import Store
from dent8.sync.record import RecordFile
from dent8.trusted.pin import Pins
from dent8.trusted.snapshot import TrustedSnapshot

if TYPE_CHECKING:
    from dent8.sync.exchange import Exchange
    from dent8.sync.fetched import FetchWatch
    from dent8.sync.preview import Preview

News = tuple[str, str]  # a git folder, and the state of its ref that has not been looked at


class _PerThread(threading.local):
    as_stored = False  # its reads are of the store alone, whatever has been fetched


class SyncedLog(LocalLog):
    def __init__(
        self,
        store: Store,
        pins: Pins,
        clone: str | None,
        scanner: Scanner | None = None,
        clock: Callable[[], int] = wall_clock,
        gate: bool = False,
        surroundings: Surroundings = ALONE,
    ) -> None:
        """With no `clone`, git runs in the one that synced last."""
        self.record = RecordFile(pins.read().project)
        super().__init__(store, pins, scanner, clock, gate, surroundings)
        self._clone = clone
        self._thread = _PerThread()
        self._previews: dict[bool, Preview] = {}  # by whether they show the notes

    @property
    def in_git(self) -> bool:
        return self.record.signature() is not None

    def signs_of_news(self) -> list[str]:
        if not self.in_git:
            return [home.sync_file(self.record.project)]
        return self._watch.files()

    # Reading

    def snapshot(self, patience: float | None = None) -> AbstractContextManager[Snapshot]:
        self.surroundings.check_store()
        news = self._store_news(patience)
        if news is None:
            return self._snapshot_of_store(patience)
        return self._snapshot_ahead(news, patience)

    @contextmanager
    def _snapshot_ahead(self, news: News, patience: float | None) -> Iterator[Snapshot]:
        with (
            self._snapshot_of_store(patience) as stored,
            self._preview(stored, news, with_notes=True).over(stored) as ahead,
        ):
            yield ahead

    @contextmanager
    def trusted_snapshot(self) -> Iterator[TrustedSnapshot]:
        """Storing a write needs the indexes. So if they fall short, the fetch is only previewed."""
        self.surroundings.check_store()
        news = self._news()
        if news and self.indexes_are_current() and self._try_to_store(news):
            news = None
        with self.snapshot_without_indexes() as stored:
            if news is None:
                yield stored
                return
            with self._preview(stored, news, with_notes=False).over(stored) as ahead:
                yield ahead

    @contextmanager
    def stored_snapshot(self) -> Iterator[Snapshot]:
        self._store_news()
        with self.as_stored(), self.snapshot() as snapshot:
            yield snapshot

    @contextmanager
    def as_stored(self) -> Iterator[None]:
        """For work on the store itself: in the block, this thread's reads take nothing in."""
        before, self._thread.as_stored = self._thread.as_stored, True
        try:
            yield
        finally:
            self._thread.as_stored = before

    def has_verified(self, write_id: str) -> bool:
        if super().has_verified(write_id):
            return True
        previews = list(self._previews.values())
        return any(preview.local_log.has_verified(write_id) for preview in previews)

    def take_in_fetched(self, patience: float | None = None) -> None:
        """Refuses if what was fetched can be neither stored nor previewed."""
        news = self._store_news(patience)
        if news:
            with self._snapshot_of_store(patience) as stored:
                self._preview(stored, news, with_notes=True)

    @cached_property
    def _watch(self) -> "FetchWatch":
        from dent8.sync.fetched import FetchWatch

        return FetchWatch(self.record, self._clone)

    def _news(self) -> News | None:
        if self._thread.as_stored:
            return None
        noted = self.record.signature()
        if noted is None:
            return None
        try:
            return self._watch.news(noted, self.chain.pins)
        except OSError as error:
            raise _not_taken_in(error) from None

    def _store_news(self, patience: float | None = None) -> News | None:
        """Returns the news if they are left outside the store."""
        news = self._news()
        if news is None:
            return None
        self.catch_up_indexes(patience)
        if self._try_to_store(news):
            return None
        return news

    def _try_to_store(self, news: News) -> bool:
        """It uses no network and waits for no sync."""
        with suppress(Refused, OSError), self.exchange(online=False) as exchange:
            exchange.catch_up()
            exchange.note_looked_at(*news)
            self._previews = {}
            return True
        return False

    def _preview(self, stored: Snapshot, news: News, with_notes: bool) -> "Preview":
        from dent8.sync.preview import Preview

        preview = self._previews.get(with_notes)
        if preview and preview.fits(stored, news):
            return preview
        try:
            preview = Preview(self, stored, self.record.read(), self._clone, news, with_notes)
        except (Refused, OSError) as error:
            raise _not_taken_in(error) from None
        self._previews[with_notes] = preview
        return preview

    # Writing

    @contextmanager
    def writing(self) -> Iterator[WriteTransaction]:
        self.surroundings.check_store()
        with self.as_stored(), super().writing() as transaction:
            yield transaction

    def batch(self, signer: Signer | None) -> AbstractContextManager[object]:
        """A signed write may need the network, so it shares no hold of the lock."""
        if signer and self.in_git:
            return nullcontext()
        self.take_in_fetched()
        return super().batch(signer)

    def append(self, screened: Screened, door: Door) -> Appended:
        if not screened.message.write.in_trusted_chain:
            return super().append(screened, door)
        if not self.in_git:
            with self.writing() as transaction:
                # Under the lock, a first sync either has begun or will publish this write.
                if not self.in_git:
                    return self.append_in(transaction, screened, door)

        from dent8.sync.commit import push_and_store

        with self.exchange() as exchange:
            return push_and_store(exchange, screened, door)

    @contextmanager
    def _commit_for(self, plan: Plan[object], signer: Signer | None) -> Iterator[Commit]:
        move = self.surroundings.move
        if move and move.leaves_a_copy:
            raise Refused(Code.STORE_UNAVAILABLE, f"Nothing was written. {move.advice}")
        if signer is None:
            # A note is judged by what was fetched too, and is not stored if no read can follow it.
            self.take_in_fetched()
            with self.as_stored(), super()._commit_for(plan, signer) as commit:
                yield commit
            return
        if not self.in_git:
            with super()._commit_for(plan, signer) as commit:
                # Asked again under the lock: here if this commit holds it, and else in `append`.
                if not self.in_git:
                    yield commit
                    return

        from dent8.sync.commit import commit_for_signed

        self._store_news()
        with self.as_stored():
            yield commit_for_signed(self, plan, self.exchange)

    # The branch

    @contextmanager
    def exchange(self, online: bool = True) -> Iterator["Exchange"]:
        """This process's turn with the branch. Offline, it does not wait for one."""
        from dent8.sync.exchange import Exchange

        with self._lock:
            if self._open_transaction:
                message = "In a project that syncs, a trusted write cannot be part of a batch."
                raise Refused(Code.INVALID_ARGUMENT, message)
        with self.record.turn(wait=online), self.as_stored():
            yield Exchange(self, self.record, self._clone, online)

    def exchange_letters(self, chain_too: bool = False) -> None:
        from dent8.sync.branch import Branch
        from dent8.sync.git import Git
        from dent8.sync.post import exchange_letters

        if self.in_git and chain_too:
            with self.exchange() as exchange:
                exchange.catch_up()
        if self.in_git:
            record = self.record.read()
            git = Git(self._clone or record.clone, online=True)
            exchange_letters(self, Branch(git, record.remote))

    def refill(self) -> int | None:
        from dent8.sync.branch import Branch
        from dent8.sync.git import Git
        from dent8.sync.refill import refill

        if not self.in_git:
            return None
        with self.record.turn(), self.as_stored():
            record = self.record.read()
            branch = Branch(Git(self._clone or record.clone, online=True), record.remote)
            return refill(self, branch)

    def _remedy(self) -> str | None:
        if self.in_git and not self.surroundings.move:
            return "`dent8 sync` brings the team's writes back from the branch."
        return super()._remedy()


def _not_taken_in(error: Refused | OSError) -> Refused:
    """What was fetched may retract any fact, so none can be served past it."""
    result = "What `git fetch` brought from your team cannot be taken in, so no fact is served."
    if isinstance(error, Refused):
        return Refused(error.code, f"{result} {error.message}")
    return Refused(Code.OPERATION_FAILED, f"{result} {error}. Run `dent8 sync`.")
