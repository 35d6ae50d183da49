"""Opens a project's log, on a store or on a server, with what this machine puts around it."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from dent8 import home
from dent8.core.errors import invalid
from dent8.log.base import ALONE, Log, Observer, Surroundings
from dent8.log.scanner import Scanner
from dent8.memory.caller import Caller
from dent8.project.binding import shared_through_git, syncs
from dent8.project.moved_store import MoveWatch
from dent8.store.protocol import Store
from dent8.store.urls import absolute_url, is_server, open_store
from dent8.sync.log import SyncedLog
from dent8.trusted.pin import PinFile

if TYPE_CHECKING:
    from dent8.core.copies import RulesInFiles, RuleText, Sought, Swept
    from dent8.core.fact import Fact
    from dent8.log.snapshot import Snapshot

_OFF = ("", "0", "false", "no", "off")


def open_log(
    project: str,
    url: str,
    location: home.Location | None = None,
    create: bool = False,
    wait_seconds: int | None = None,
) -> Log:
    """`wait_seconds` is the longest wait for a lock, for a caller that has less time than most."""
    surroundings = Surroundings(observe=witness_sender(project, url), sweep=partial(_sweep, url))
    if location:
        watch = MoveWatch(project, url)
        surroundings = surroundings._replace(
            check_store=watch.check,
            move=watch.earlier_move(),
            rule_files=_rule_files,
            edit_texts=_edit_texts,
        )
    if not is_server(url):
        store = open_store(url, project, create, wait_seconds)
        return local_log_over(store, project, location, surroundings, wait_seconds)
    if syncs(project):
        raise shared_through_git(project)
    return _remote_log(PinFile(project, wait_seconds), url, create, surroundings)


def _sweep(url: str, caller: Caller, sought: "Sought", dry_run: bool) -> "Swept":
    from dent8.project.erased_copies import sweep

    return sweep(url, caller, sought, dry_run)


def _rule_files(
    caller: Caller, rules: "Sequence[RuleText]", taken: "Sequence[Fact]" = ()
) -> "RulesInFiles":
    from dent8.agents.rule_files import RuleFiles

    return RuleFiles(caller, rules, taken)


def _edit_texts(snapshot: "Snapshot", edit: "Fact") -> list[str]:
    from dent8.agents.edits import Proposal
    from dent8.keys.machine import Machine

    return Proposal.read(snapshot, edit, Machine(snapshot.head.project)).texts()


def witness_sender(project: str, url: str) -> Callable[[Log], Observer]:
    """Has a log's commits sent to the project's witnesses, if policy names any."""
    return partial(_sender, project, url)


def _remote_log(pins: PinFile, url: str, create: bool, surroundings: Surroundings) -> Log:
    from dent8.remote.connection import ServerConnection
    from dent8.remote.credentials import find_token
    from dent8.remote.log import RemoteLog

    if create and not url.startswith("unix:"):
        raise invalid("A token is for one project. Found it on the server's socket or database.")
    token = None if url.startswith("unix:") else find_token(pins.project)
    connection = ServerConnection(absolute_url(url), token)
    scanner = Scanner.from_environment(os.environ)
    return RemoteLog(connection, pins, scanner, surroundings)


def _sender(project: str, url: str, log: Log) -> Observer:
    from dent8.project.witness_sender import Sender

    return Sender(log, project, url)


def local_log_over(
    store: Store,
    project: str,
    location: home.Location | None = None,
    surroundings: Surroundings = ALONE,
    wait_seconds: int | None = None,
) -> SyncedLog:
    """A log under this machine's pin, and whatever the environment adds to policy."""
    gate = os.environ.get("DENT8_ENTRENCHMENT_GATE", "").strip().lower() not in _OFF
    pins, scanner = PinFile(project, wait_seconds), Scanner.from_environment(os.environ)
    clone = location.root if location and location.git else None
    return SyncedLog(store, pins, clone, scanner, gate=gate, surroundings=surroundings)
