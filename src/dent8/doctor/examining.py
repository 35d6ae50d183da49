"""`examine`: all the checks, in the order that a person reads them. It makes no write itself."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import Literal

from dent8 import home, rules_file
from dent8.agents.files.changes import FileChanges
from dent8.core import formats
from dent8.core.errors import Code, Refused
from dent8.doctor import protections
from dent8.doctor.brief import check_brief
from dent8.doctor.checks import Check, Finding, Suggestion, fail, ok, suggest, tried, warn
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

_PROBE = ("dent8:doctor", "probe")


class Diagnosis(Result, frozen=True, kw_only=True):
    status: Literal["ok", "failed"]
    ok: bool
    project_id: str
    checks: tuple[Check, ...]
    optional: tuple[Suggestion, ...] = ()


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

        found = [
            *tried("pin", "Do as the message says.", lambda: _pin(project)),
            *tried("store", "Do as it says. `dent8 verify` shows any damage.", store),
            *tried("write", "Check that the temporary folder has room.", _scratch_write),
        ]
        memory = sound[0] if sound else None
        found += tried("scanner", "Correct DENT8_CONTENT_CHECK.", lambda: _scanner(memory))
        found += check_clients(location, store_works=memory is not None)
        if memory:
            found += _contents(memory)
            found += check_fetch(project, location)
            found += protections.check_protections(memory, url)
    found += tried("personal", "Do as it says. `dent8 verify --me` shows any damage.", _personal)
    checks = tuple(each for each in found if isinstance(each, Check))
    passed = all(check.level != "fail" for check in checks)
    return Diagnosis(
        status="ok" if passed else "failed",
        ok=passed,
        project_id=project,
        checks=checks,
        optional=tuple(each for each in found if isinstance(each, Suggestion)),
    )


def _contents(memory: Memory) -> Iterator[Finding]:
    caller, verify = caller_of(memory), "Run `dent8 verify`."
    yield from tried("format", verify, partial(_format, memory))
    yield from tried("clock", verify, partial(_clock, memory))
    yield from tried("brief", verify, partial(check_brief, caller))
    yield from tried("rules", verify, partial(_rules, memory))
    yield from tried("notes", verify, partial(check_notes, caller))
    yield from tried("search", "Run `dent8 init`.", partial(check_search, caller))
    yield from tried("seals", verify, partial(_seals, memory))
    yield from tried("imports", verify, partial(check_imports, caller))


def _pin(project: str) -> Iterator[Check]:
    pins, folder = PinFile(project), home.project_folder(project)
    pin = pins.read()
    obstacle = pins.obstacle() or Erasures(pins).obstacle()
    if obstacle:
        yield fail("pin", f"{obstacle}, so a rollback could go unseen.", MAKE_WRITABLE)
    elif not os.access(folder, os.W_OK):
        yield fail("pin", f"The pin's folder {folder} cannot be written.", MAKE_WRITABLE)
    else:
        writes = counted(pin.seq + 1, "signed write")
        yield ok("pin", f"The pin, this machine's record of what it has seen, covers {writes}.")


def _chain(memory: Memory) -> Check:
    facts = counted(memory.context().count, "fact")
    return ok("store", f"Every signed write verifies, and the brief has {facts}.")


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


def _format(memory: Memory) -> Iterator[Finding]:
    with caller_of(memory).log.snapshot() as snapshot:
        current = snapshot.head.format
    if current == formats.LATEST:
        yield ok("format", f"The project is in log format {current}, the newest.")
    else:
        yield suggest(
            "format",
            f"The project is in log format {current}, which has no scopes and no rules.",
            "Once nobody uses dent8 0.1.0, an owner runs `dent8 upgrade`.",
        )


def _clock(memory: Memory) -> Iterator[Check]:
    with caller_of(memory).log.snapshot() as snapshot:
        fault = find_fault(snapshot.reader, snapshot.head.seq, snapshot.now)
    if fault is None:
        yield ok("clock", "No signed write is dated ahead of this machine's clock.")
    elif fault.lasting:
        yield fail("clock", fault.message, "Check the date here and on the signer's machine first.")
    else:
        yield warn("clock", fault.message, "Check the time here and on the signer's machine.")


def _scratch_write() -> Iterator[Check]:
    with tempfile.TemporaryDirectory(prefix="dent8-") as folder:
        store = SqliteStore(os.path.join(folder, "scratch.db"), create=True)
        with temporary(store=store) as owner:
            owner.assert_fact(*_PROBE, "signed")
            try:
                owner.signing_with(None).supersede(*_PROBE, "unsigned")
            except Refused as error:
                if error.code is not Code.INSUFFICIENT_AUTHORITY:
                    raise
            held = owner.explain(*_PROBE).value == "signed" and owner.verify().ok
    if held:
        yield ok("write", "In a scratch project, a signed fact withstood an unsigned overwrite.")
    else:
        yield fail("write", "A scratch project lost its signed fact.", "Install dent8 again.")


def _scanner(memory: Memory | None) -> Iterator[Check]:
    scanner = Scanner.from_environment(os.environ)
    if scanner:
        with temporary() as scratch:
            caller_of(scratch).log.scanner = scanner
            scratch.assert_fact(*_PROBE, "The tests run on every push.")
        yield ok("scanner", f"{scanner.name} answered, and let a harmless fact in.")
        return
    if memory:
        with caller_of(memory).log.snapshot() as snapshot:
            required = snapshot.trusted.policy.require_scanner
        if required:
            message = "Policy requires a content scanner, and none is set, so writes are refused."
            yield fail("scanner", message, "Set DENT8_CONTENT_CHECK to its command.")
            return
    yield ok("scanner", "No scanner is set. The checks for secrets and hidden text still run.")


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
