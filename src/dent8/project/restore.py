"""`restore`: checks a backup in a scratch store, and only then puts it in a store's place."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from dent8 import home
from dent8.core import events as ev
from dent8.core.entry import Entry
from dent8.core.errors import Code, Refused, invalid
from dent8.disk import sync_name
from dent8.log import personal
from dent8.log.beside_pin import Erasures
from dent8.log.local import LocalLog
from dent8.log.replay import fold_whole_log
from dent8.log.scanner import Scanner
from dent8.log.walk import Progress
from dent8.memory.api import Memory, caller_of
from dent8.memory.caller import Caller
from dent8.memory.check.verify import verify_log
from dent8.memory.recover import holds
from dent8.memory.results import Result
from dent8.project import mine
from dent8.project.binding import bind, is_guest, left_behind, own_project, store_url
from dent8.project.create import chosen_url
from dent8.project.other_log import is_a_teammates, is_as_witnessed, let_go
from dent8.proof.canonical import commitment
from dent8.store import lines
from dent8.store.postgres_url import is_database
from dent8.store.protocol import Reader, Store, Writer, entries_with_bodies, log_size
from dent8.store.sqlite import SqliteStore
from dent8.store.urls import default_url, has_default_store, open_or_create_store, open_store
from dent8.trusted.pin import HeldPin, Pin, PinFile, require_movable

_SIDE_FILES = ("", "-wal", "-shm")


class Restored(Result, frozen=True, kw_only=True):
    project_id: str
    entries: int
    trusted_writes: int
    newest: int  # when its last entry was recorded
    attached: bool  # the folder had no project before
    first_seen: bool  # this machine had no pin, so it cannot tell what came after the backup
    replaced: str | None  # where the store that was there now is
    dropped: int  # how many entries that store has beyond the backup's number
    moved_from: str | None  # the folder's earlier store, if it now uses another
    withheld: tuple[str, ...]  # facts that were erased after the backup was taken
    needs_recovery: bool
    personal: bool = False
    set_aside: str | None = None  # the id of the personal memory that this one has displaced


class _Checked(NamedTuple):
    """A backup that verifies, loaded into a scratch store."""

    scratch: Store
    project: str
    newest: int
    entries: int
    trusted_writes: int


def _refuse_personal_text(backup: Memory) -> None:
    with caller_of(backup).log.snapshot() as snapshot:
        personal.require_private(snapshot, "dent8 restore FILE --store URL --key PATH")


def restore_backup(
    location: home.Location,
    path: str,
    store: str | None = None,
    progress: Progress | None = None,
    before_sharing: Callable[[Memory], object] = _refuse_personal_text,
) -> Restored:
    """`before_sharing` is given the scratch copy, to write to, if it is bound for a database."""
    with ExitStack() as held:
        own = own_project(location) or location.project
        checked = _check(held, path, progress, partial(_require_project, path, own))
        project = checked.project
        in_use = location.project and location.store
        url = chosen_url(store or (store_url(location, project) if in_use else None), project)
        if is_database(url):
            scanner = Scanner.from_environment(os.environ)
            log = LocalLog(checked.scratch, HeldPin(Pin.of_founding(project)), scanner)
            before_sharing(held.enter_context(Memory(Caller(log))))
        if not store and is_guest(location) and _size(url, project) > checked.entries:
            _refuse_a_mounted_store(url, project)
        done = _put_in_place(checked, url)
    bind(location, project, url)
    _move_pin(done, url)
    return replace(done, attached=location.project is None, moved_from=left_behind(location))


def restore_personal(
    path: str, set_aside: bool = False, progress: Progress | None = None
) -> Restored:
    """Makes a backup this user's personal memory. Only with `set_aside` can it displace another."""
    earlier = home.personal_project()
    if earlier and not has_default_store(earlier):
        earlier = ""  # nothing of it is left to displace
    in_the_way = "" if set_aside else earlier
    with ExitStack() as held:
        checked = _check(held, path, progress, partial(_require_personal, path, in_the_way))
        url = default_url(checked.project)
        done = _put_in_place(checked, url)
    mine.adopt(checked.project)
    _move_pin(done, url)
    displaced = earlier not in ("", checked.project)
    return replace(done, personal=True, set_aside=earlier if displaced else None)


def _require_project(path: str, own: str | None, project: str, is_personal: bool) -> None:
    if is_personal:
        raise Refused(
            Code.BAD_BACKUP,
            f"The backup {path} is of a personal memory, which can be no folder's project. "
            "Nothing was changed. Restore it with --me.",
        )
    if own not in (None, project):
        raise Refused(
            Code.BAD_BACKUP,
            f"The backup {path} is of project {project}, and this folder's is {own}. "
            "Nothing was changed. Restore it in its own repository.",
        )


def _require_personal(path: str, own: str, project: str, is_personal: bool) -> None:
    if not is_personal:
        raise Refused(
            Code.BAD_BACKUP,
            f"The backup {path} is of a project, not of a personal memory. Nothing was changed. "
            "Restore it in its own repository, without --me.",
        )
    if own not in ("", project):
        raise Refused(
            Code.BAD_BACKUP,
            f"The backup {path} is of another personal memory than the one on this machine. "
            "Nothing was changed. To use it, and keep that one aside, add --replace.",
        )


def _check(
    held: ExitStack, path: str, progress: Progress | None, require: Callable[[str, bool], None]
) -> _Checked:
    """`require` is told the backup's project and whether it is personal, and may refuse it."""
    scratch = held.enter_context(closing(SqliteStore("", create=True)))
    with scratch.writing() as loaded:
        project, newest, is_personal = _load(path, loaded)
        require(project, is_personal)
        report = verify_log(loaded, Pin.of_founding(project), progress)
    if not report.ok:
        raise _bad(path, f"does not verify: {report.findings[0].message.rstrip('.')}")
    return _Checked(scratch, project, newest, report.entries, report.trusted_writes)


def _put_in_place(checked: _Checked, url: str) -> Restored:
    project = checked.project
    pins = PinFile(project)
    pin = pins.read() if pins.exists() else None
    with checked.scratch.reading() as backup:
        erased = {**_erased_in(url, project), **Erasures(pins).read()}
        withheld: dict[str, str] = {}
        teammates = pin is not None and is_a_teammates(backup, pin)
        holds_the_pin = pin is None or holds(backup, pin)
        behind = not (teammates or (holds_the_pin and is_as_witnessed(backup, project)))
        dropped = max(_size(url, project) - checked.entries, 0)
        if pin is not None:
            require_movable(pins, also=Erasures(pins).obstacle())
        replaced = install(url, project, _without(backup, erased, withheld))
        pins.create()
        if withheld:
            Erasures(pins).add(withheld)
        behind = behind or bool(withheld)
        if teammates:
            let_go(pins)
        pins.move(replace(pins.read(), restored=behind))
    return Restored(
        project_id=project,
        entries=checked.entries,
        trusted_writes=checked.trusted_writes,
        newest=checked.newest,
        attached=False,
        first_seen=pin is None,
        replaced=replaced,
        dropped=dropped,
        moved_from=None,
        withheld=tuple(dict.fromkeys(withheld.values())),
        needs_recovery=behind,
    )


def _move_pin(done: Restored, url: str) -> None:
    """A read moves it to the backup's newest trusted write."""
    if done.needs_recovery:
        return
    project = done.project_id
    with closing(LocalLog(open_store(url, project), PinFile(project))) as log, log.snapshot():
        pass


def _load(path: str, backup: Writer) -> tuple[str, int, bool]:
    """What the backup says: its project, the time of its last entry, and if it is personal."""
    try:
        with open(path, "rb") as file:
            for item in lines.read_log(file):
                if item is None:
                    raise _bad(path, "is cut short: its last line is not the `end` line")
                if not isinstance(item, lines.CommitLine):
                    backup.append(*item)
        if (last := backup.last()) is None:
            raise _bad(path, "holds no entry")
        newest = Entry.parse(last.data).stamp.recorded_at
        is_personal = mine.is_personal_log(backup)
    except OSError as error:
        raise invalid(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except lines.BadLine as fault:
        raise _bad(path, f"cannot be read: {fault}") from None
    except Refused as error:
        if error.code not in (Code.STORE_UNAVAILABLE, Code.INVALID_EVENT):
            raise
        raise _bad(path, "holds an entry that is repeated or malformed") from None
    return backup.entries(0, 1)[0].write_id.hex(), newest, is_personal


def _refuse_a_mounted_store(url: str, project: str) -> None:
    """Setting it back would take the brief from the host, whose pin is ahead of the backup."""
    if url == default_url(project) and home.comes_from_outside(url.partition(":")[2]):
        raise invalid(
            "Nothing was changed: the store is newer than the backup, and may be shared with "
            "another home folder, such as a container's host. Restore it from there, or name "
            "the store to replace with --store."
        )


def _bad(path: str, what: str) -> Refused:
    message = f"The backup {path} {what}. Nothing was changed. Use another copy."
    return Refused(Code.BAD_BACKUP, message)


def _size(url: str, project: str) -> int:
    with suppress(Refused), closing(open_store(url, project)) as store, store.reading() as reader:
        return log_size(reader)
    return 0


def _erased_in(url: str, project: str) -> dict[str, str]:
    """What the present store shows to be erased, by any machine, if it can still be read."""
    erased = {}
    with (
        suppress(Refused, LookupError),
        closing(LocalLog(open_store(url, project), HeldPin(Pin.of_founding(project)))) as log,
        log.snapshot() as snapshot,
    ):
        for position, index, fact_id in snapshot.erased_bodies():
            write = Entry.parse(snapshot.reader.entries(position, 1)[0].data).message.write
            erased[ev.body_of(write.events[index]) or ""] = fact_id
    return erased


def _without(
    backup: Reader, erased: Mapping[str, str], withheld: dict[str, str]
) -> Iterator[lines.Whole]:
    """The backup's entries, less the bodies that were erased since. Those go in `withheld`."""
    for stored, bodies in entries_with_bodies(backup):
        for index, salted in list(bodies.items()) if erased else ():
            committed = commitment(salted)
            if committed in erased:
                withheld[committed] = erased[committed]
                del bodies[index]
        yield stored, bodies


def install(url: str, project: str, entries: Iterable[lines.Whole]) -> str | None:
    """Puts a new store in place, and returns where the old one now is."""
    scheme, _, path = url.partition(":")
    if scheme not in ("sqlite", "file"):
        with closing(open_or_create_store(url, project)) as store:
            _fill(store, entries)
        return None
    path = os.path.realpath(path)
    if os.path.isdir(path):
        raise invalid(f"The store {path} is a folder. Name a file.")
    new = f"{path}.{os.urandom(4).hex()}.partial"
    try:
        with closing(open_store(f"{scheme}:{new}", project, create=True)) as store:
            _fill(store, entries)
        return _swap(url, project, path, new)
    finally:
        for side in _SIDE_FILES:
            with suppress(FileNotFoundError):
                os.remove(new + side)


def _fill(store: Store, entries: Iterable[lines.Whole]) -> None:
    with store.writing() as writer:
        if writer.last() is not None:
            raise Refused(
                Code.STORE_UNAVAILABLE,
                "That database holds this project already, and a restore destroys nothing. "
                "Name an empty one with --store.",
            )
        for stored, bodies in entries:
            writer.append(stored, bodies)
        fold_whole_log(writer, writer)


def _swap(url: str, project: str, path: str, new: str) -> str | None:
    """Moves the old store aside under its write lock, so that no write in flight is lost."""
    aside = (
        f"{path}.replaced-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(2).hex()}"
    )
    existed = os.path.exists(path)
    with ExitStack() as held:
        try:
            held.enter_context(held.enter_context(closing(open_store(url, project))).writing())
        except Refused as error:
            if error.code is Code.STORE_LOCKED:
                raise
        for side in _SIDE_FILES:
            with suppress(FileNotFoundError):
                os.rename(path + side, aside + side)
        for side in reversed(_SIDE_FILES):
            if os.path.exists(new + side):
                os.rename(new + side, path + side)
        sync_name(path)
    return aside if existed else None
