"""A project on disk, a process that writes to it, and the record of what that process was told.

The record is in shared memory, so it costs the writer no system call and outlives its death.
"""

import io
import json
import mmap
import os
import signal
import tempfile
import time
import traceback
from collections import Counter
from itertools import pairwise
from pathlib import Path

from support.disk import files_holding

import dent8
from dent8 import home
from dent8.keys import KeySigner
from dent8.memory.api import caller_of
from dent8.project.create import create_project

SHOP = "repo:shop"
KEY = KeySigner.generate()
# Each erasure takes the value that the write before it stated.
WRITES = ("signed", "note", "supersession", "batch", "capture", "proposal", "doomed", "erasure")
UNTOUCHED, BEGUN, ACKNOWLEDGED, REFUSED = range(4)
_MOST_WRITES = 4096
_BATCH = 3


class Fault(Exception):
    """An acknowledged write is lost, a write is torn, or the store no longer works."""


def kind_of(number):
    return WRITES[number % len(WRITES)]


def _value(number):
    """A note spans many pages, so that a write can stop in the middle of one."""
    return f"value{number}x" + " long" * (3000 if kind_of(number) == "note" else 1)


def _write(owner, number):
    agent, value, own = owner.signing_with(None), _value(number), f"p{number}"
    match kind_of(number):
        case "signed" | "doomed":
            owner.assert_fact(SHOP, own, value)
        case "note":
            agent.assert_fact(SHOP, own, value)
        case "supersession":
            owner.supersede(SHOP, "database", value)
        case "batch":
            with caller_of(agent).log.batch(None):
                for part in range(_BATCH):
                    agent.assert_fact(SHOP, f"{own}_{part}", value)
        case "capture":  # these notes share one entry
            slots = ({"subject": SHOP, "predicate": f"{own}_{part}"} for part in range(_BATCH))
            lines = "\n".join(json.dumps({**slot, "value": value}) for slot in slots)
            agent.capture(io.BytesIO(lines.encode()))
        case "proposal":
            try:
                agent.supersede(SHOP, "licence", value)
            except dent8.Refused as refused:
                if refused.proposal is None:
                    raise
        case "erasure":
            owner.erase(SHOP, f"p{number - 1}")


class Project:
    def __init__(self, scheme, folder=None):
        self._temporary = tempfile.TemporaryDirectory(dir=folder)
        self.folder = Path(self._temporary.name).resolve()
        self.states = mmap.mmap(-1, _MOST_WRITES)
        self._trace = mmap.mmap(-1, 1 << 16)
        self.next, self.outcomes, self._settled = 0, Counter(), {}
        self._url = f"{scheme}:{self.folder}/store/memory"

    def __enter__(self):
        self._environment = dict(os.environ)
        for kind in ("DATA", "CONFIG", "STATE"):
            os.environ[f"XDG_{kind}_HOME"] = str(self.folder / kind.lower())
        for name in [name for name in os.environ if name.startswith("DENT8_")]:
            del os.environ[name]
        (self.folder / "shop").mkdir()
        create_project(home.Location(str(self.folder / "shop"), None), KEY, "user:ada", self._url)
        with self.open() as owner:
            for predicate in ("database", "licence"):
                owner.assert_fact(SHOP, predicate, "the first")
        return self

    def __exit__(self, *error):
        os.environ.clear()
        os.environ.update(self._environment)
        self._temporary.cleanup()

    def open(self):
        return dent8.open(KEY, cwd=self.folder / "shop")

    def writer(self, writes=None, held=False):
        """Forks a process that makes that many writes, or never ends. If held, it stops first."""
        if child := os.fork():
            return child
        try:
            with self.open() as owner:
                if held:
                    os.kill(os.getpid(), signal.SIGSTOP)
                for number in range(self.next, self.next + (writes or _MOST_WRITES - self.next)):
                    self._attempt(owner, number)
        except dent8.Refused:
            pass
        except BaseException:
            self._trace.write(traceback.format_exc().encode())
        finally:
            os._exit(0)

    def timed(self):
        """Makes one write of each kind in this process, and returns the seconds that each took."""
        moments = []
        with self.open() as owner:
            for number in range(len(WRITES)):
                moments.append(time.monotonic())
                self._attempt(owner, number)
            return [end - start for start, end in pairwise([*moments, time.monotonic()])]

    def _attempt(self, owner, number):
        self.states[number] = BEGUN
        try:
            _write(owner, number)
        except dent8.Refused:
            self.states[number] = REFUSED
        else:
            self.states[number] = ACKNOWLEDGED

    def check(self):
        """Opens the store as the next command would, and holds it to all that was ever promised."""
        if trace := self._trace[:].rstrip(b"\0"):
            raise Fault(f"the writer ended in a traceback:\n{trace.decode()}")
        attempted = self.states[:].rstrip(b"\0")
        try:
            with self.open() as owner:
                if findings := owner.verify().findings:
                    raise Fault(f"verify finds: {findings[0].message}")
                self._check_writes(owner, attempted)
        except dent8.Refused as refused:
            raise Fault(f"the store is unusable: {refused}") from refused
        self.next = len(attempted)

    def _check_writes(self, owner, attempted):
        facts = owner.facts(include_closed=True).facts
        values = Counter(one.value for one in (*facts, *owner.inbox(kind="proposal").items))
        erased = {fact.predicate for fact in facts if fact.erased}
        if sum(fact.trusted and fact.predicate == "database" for fact in facts) != 1:
            raise Fault("a supersession is torn")
        for number, state in enumerate(attempted):
            kind, copies = kind_of(number), values[_value(number)]
            if copies not in (0, _BATCH if kind in ("batch", "capture") else 1):
                raise Fault(f"write {number}, a {kind}, is torn or repeated")
            there = bool(copies) or f"p{number - (kind == 'erasure')}" in erased
            if state == ACKNOWLEDGED and not there:
                raise Fault(f"write {number}, a {kind}, was acknowledged and is lost")
            if number in self._settled:
                if self._settled[number] != there:
                    raise Fault(f"write {number}, a {kind}, has come or gone since it was read")
                continue
            done = kind == "erasure" and state == ACKNOWLEDGED
            if done and files_holding(self.folder, f"value{number - 1}x"):
                raise Fault(f"erasure {number} was acknowledged, and its value is in a file")
            self._settled[number] = there
            told = {BEGUN: "cut off", ACKNOWLEDGED: "acknowledged", REFUSED: "refused"}[state]
            self.outcomes[f"{told}, {'kept' if there else 'absent'}"] += 1

    def check_it_goes_on(self):
        """With the fault gone, the next write is acknowledged and kept."""
        self.check()
        with self.open() as owner:
            owner.assert_fact(SHOP, f"after{self.next}", "It goes on")
        self.check()
