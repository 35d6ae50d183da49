"""`examine`: all the checks, in the order that a person reads them. It makes no write itself."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Literal

from dent8 import home, rules_file
from dent8.agents.files.changes import FileChanges
from dent8.core import formats
from dent8.core.errors import Code, Refused
from dent8.doctor import protections
from dent8.doctor.brief import check_brief
from dent8.doctor.checks import Check, fail, ok, tried, warn
from dent8.doctor.clients import check_clients
from dent8.doctor.fetching import check_fetch
from dent8.doctor.imports import check_imports
from dent8.doctor.origins import check_notes
from dent8.doctor.search import check_search
from dent8.log import personal
from dent8.log.beside_pin import Erasures
from dent8.log.clocks import find_fault
from dent8.log.local import LocalLog
from dent8.log.scanner import Scanner
from dent8.memory import read
from dent8.memory.api import Memory, caller_of
from dent8.memory.caller import LIBRARY, Caller
from dent8.memory.results import Result
from dent8.project.binding import pinned_project, store_url
from dent8.project.logs import open_log
from dent8.project.mine import open_personal, store_path
from dent8.project.open import temporary, watch_for
from dent8.render.facts import counted
from dent8.render.me_commands import with_me
from dent8.shell_quoting import shell
from dent8.store.sqlite import SqliteStore
from dent8.trusted.pin import MAKE_WRITABLE, PinFile

_SLOT = ("dent8:doctor", "probe")


class Diagnosis(Result, frozen=True, kw_only=True):
    status: Literal["ok", "failed"]
    ok: bool
    project_id: str
    checks: tuple[Check, ...]


def examine(cwd: str | None = None) -> Diagnosis:
    location = home.locate(cwd)
    project = pinned_project(location)
    url = store_url(location, project)
    with ExitStack() as stack:
        sound: list[Memory] = []

        def store() -> Iterator[Check]:
            # Not `open_memory`, which may join the project that DENT8_PROJECT names.
            log = stack.enter_context(closing(open_log(project, url, location)))
            memory = Memory(Caller(log, location=location, watch=watch_for(LIBRARY, location)))
            yield _chain(memory)
            sound.append(memory)
            if isinstance(log, LocalLog):
                with log.store.writing():
                    yield ok("lock", "The store's write lock can be taken.")

        checks = [
            *tried("pin", "Do as the message says.", lambda: _pin(project)),
            *tried("store", "Do as it says. `dent8 verify` shows any damage.", store),
            *tried("write", "Check that the temporary folder has room.", _scratch_write),
        ]
        memory = sound[0] if sound else None
        checks += tried("scanner", "Correct DENT8_CONTENT_CHECK.", lambda: _scanner(memory))
        checks += check_clients(location, store_works=memory is not None)
        if memory:
            checks += tried("format", "Run `dent8 verify`.", lambda: _format(memory))
            checks += tried("clock", "Run `dent8 verify`.", lambda: _clock(memory))
            checks += tried("brief", "Run `dent8 verify`.", lambda: check_brief(caller_of(memory)))
            checks += check_fetch(project, location)
            checks += tried("rules", "Run `dent8 verify`.", lambda: _rules(memory))
            checks += tried("notes", "Run `dent8 verify`.", lambda: check_notes(caller_of(memory)))
            checks += tried("search", "Run `dent8 init`.", lambda: check_search(caller_of(memory)))
            checks += tried("seals", "Run `dent8 verify`.", lambda: _seals(memory))
            checks += tried(
                "imports", "Run `dent8 verify`.", lambda: check_imports(caller_of(memory))
            )
            checks += protections.check_protections(memory, url)
    checks += tried("personal", "Do as it says. `dent8 verify --me` shows any damage.", _personal)
    passed = all(check.level != "fail" for check in checks)
    status: Literal["ok", "failed"] = "ok" if passed else "failed"
    return Diagnosis(status=status, ok=passed, project_id=project, checks=tuple(checks))


def _pin(project: str) -> Iterator[Check]:
    pins, folder = PinFile(project), home.project_folder(project)
    pin = pins.read()
    obstacle = pins.obstacle() or Erasures(pins).obstacle()
    if obstacle:
        yield fail("pin", f"{obstacle}, so a rollback could go unseen.", MAKE_WRITABLE)
    elif not os.access(folder, os.W_OK):
        yield fail("pin", f"The pin's folder {folder} cannot be written.", MAKE_WRITABLE)
    else:
        yield ok("pin", f"This machine has pinned {counted(pin.seq + 1, 'trusted write')}.")


def _chain(memory: Memory) -> Check:
    facts = counted(memory.context().count, "fact")
    return ok("store", f"The trusted chain verifies against the pin, and the brief has {facts}.")


def _rules(memory: Memory) -> Iterator[Check]:
    """Opening a log has made its file again, if that could be done."""
    count = memory.rules().count
    for each in caller_of(memory).and_personal():
        if rules_file.load(each.project_id) is None:
            path = home.rules_file(each.project_id)
            yield fail("rules", f"The guard's rules in {path} cannot be made.", "Remove that file.")
            return
    if count:
        yield ok("rules", f"The guard enforces the patterns of {counted(count, 'decision')}.")


def _personal() -> Iterator[Check]:
    try:
        memory = open_personal(LIBRARY)
        if memory is None:
            return
        with memory:
            facts = counted(memory.facts(limit=read.MOST).count, "fact")
            where = store_path(memory.project_id)
    except Refused as error:
        raise Refused(error.code, with_me(error.message)) from None
    yield ok("personal", f"Your personal memory, {where}, verifies and holds {facts}.")


def _format(memory: Memory) -> Iterator[Check]:
    with caller_of(memory).log.snapshot() as snapshot:
        current = snapshot.head.format
    if current == formats.LATEST:
        yield ok("format", f"The project is in log format {current}, the newest.")
    else:
        yield ok(
            "format",
            f"The project is in log format {current}, which dent8 0.1.0 reads too. Once nobody "
            f"uses that, an owner can move it to format {formats.LATEST} with `dent8 upgrade`.",
        )


def _clock(memory: Memory) -> Iterator[Check]:
    with caller_of(memory).log.snapshot() as snapshot:
        fault = find_fault(snapshot.reader, snapshot.head.seq, snapshot.now)
    if fault is None:
        yield ok("clock", "No trusted write is dated ahead of this machine's clock.")
    elif fault.lasting:
        yield fail("clock", fault.message, "Check the date here and on the signer's machine first.")
    else:
        yield warn("clock", fault.message, "Check the time here and on the signer's machine.")


def _scratch_write() -> Iterator[Check]:
    with tempfile.TemporaryDirectory(prefix="dent8-") as folder:
        store = SqliteStore(os.path.join(folder, "scratch.db"), create=True)
        with temporary(store=store) as owner:
            owner.assert_fact(*_SLOT, "signed")
            try:
                owner.signing_with(None).supersede(*_SLOT, "unsigned")
            except Refused as error:
                if error.code is not Code.INSUFFICIENT_AUTHORITY:
                    raise
            held = owner.explain(*_SLOT).value == "signed" and owner.verify().ok
    if held:
        yield ok("write", "In a scratch project, a signed fact withstood an unsigned overwrite.")
    else:
        yield fail("write", "A scratch project lost its signed fact.", "Install dent8 again.")


def _scanner(memory: Memory | None) -> Iterator[Check]:
    if scanner := Scanner.from_environment(os.environ):
        with temporary() as scratch:
            caller_of(scratch).log.scanner = scanner
            scratch.assert_fact(*_SLOT, "The tests run on every push.")
        yield ok("scanner", f"{scanner.name} answered, and let a harmless fact in.")
        return
    if memory:
        with caller_of(memory).log.snapshot() as snapshot:
            required = snapshot.trusted.policy.require_scanner
        if required:
            message = "Policy requires a content scanner, and none is set, so writes are refused."
            yield fail("scanner", message, "Set DENT8_CONTENT_CHECK to its command.")
            return
    yield ok("scanner", "None is set. The built-in checks for secrets and hidden text still run.")


def _seals(memory: Memory) -> Iterator[Check]:
    with caller_of(memory).log.snapshot() as snapshot:
        exposed = personal.personal_texts(snapshot)
    if exposed:
        yield warn("seals.personal", personal.FOUND, f"Run `{personal.COMMAND}`.")
    checkout = FileChanges(caller_of(memory))
    changes = checkout.changes()
    for name in checkout.outdated_blocks(changes):
        message = f"The block in {name} states a fact that has been withdrawn."
        yield warn("seals.block", message, f"Run `dent8 export --target {shell(name)}`.")
    unsealed = [change for change in changes if change.arrived_by is None]
    if unsealed:
        message = f"Nobody has approved what is in {counted(len(unsealed), 'instruction file')}."
        yield warn("seals", message, "Run `dent8 review`.")
    else:
        yield ok("seals", "No instruction file has an unapproved change.")
