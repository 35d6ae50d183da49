"""`make crashes`: kills a writer, fails its system calls and fills its disk, on both file stores.

After each, every acknowledged write must be there, every other whole or absent, and `verify` pass.
The errors come from the kernel by way of strace, and the full disk is a small private tmpfs.
"""

import argparse
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager

from assurance.ledger import WRITES, Fault, Project

SCHEMES = ("sqlite", "file")
CALLS = (
    "write pwrite64 fsync fdatasync ftruncate rename renameat unlink unlinkat read pread64 openat"
)
# What strace does to the nth such call. A `+` fails every later one too, as a dead disk would.
INJECTIONS = ("error=EIO:when={}", "error=EIO:when={}+", "signal=KILL:when={}")
_KILLS_PER_PROJECT = 10
_PAGE = 4096


@contextmanager
def saying(what):
    try:
        yield
    except Fault as fault:
        fault.add_note(what)
        raise


def _wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise Fault("the writer makes no progress")
        time.sleep(0.0001)


def _durations(scheme):
    """How long each kind of write takes here. It also loads all that a fork would have to."""
    with Project(scheme) as project:
        project.timed()
        project.check()
    with Project(scheme) as project:
        return project.timed()


def kills(scheme, count, seed=0):
    """A writer that never rests is killed at a random moment of a randomly chosen write."""
    chance, durations, outcomes = random.Random(seed), _durations(scheme), Counter()
    for first in range(0, count, _KILLS_PER_PROJECT):
        with Project(scheme) as project:
            for number in range(first, min(count, first + _KILLS_PER_PROJECT)):
                chosen = project.next + chance.randrange(len(WRITES))
                child = project.writer()
                try:
                    _wait_for(lambda chosen=chosen: project.states[chosen])
                    time.sleep(chance.random() * durations[chosen % len(WRITES)])
                finally:
                    os.kill(child, signal.SIGKILL)
                    status = os.waitpid(child, 0)[1]
                with saying(f"{scheme}: kill {number}"):
                    project.check()
                outcomes["kills"] += os.WIFSIGNALED(status)
            project.check_it_goes_on()
            outcomes += project.outcomes
    return outcomes


def traced(project, *options):
    """Has one write of each kind made under strace, and returns the calls that it saw."""
    child = project.writer(len(WRITES), held=True)
    os.waitpid(child, os.WUNTRACED)
    with tempfile.NamedTemporaryFile("r") as output:
        command = ["strace", "-o", output.name, "-s", "0", "-p", str(child), *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
            said = tracer.stderr.readline()
            os.kill(child, signal.SIGCONT if "attached" in said else signal.SIGKILL)
        os.waitpid(child, 0)
        if "attached" not in said:
            raise PermissionError(said)
        return output.read()


def injections(scheme, sample=None, seed=0):
    """Every call that those writes make to a file is failed in each way, or a sample of them."""
    _durations(scheme)
    with Project(scheme) as project:
        wanted = ",".join(f"?{call}" for call in CALLS.split())
        made = Counter(re.findall(r"(?m)^(\w+)\(", traced(project, f"--trace={wanted}")))
    points = [(call, nth) for call in sorted(made) for nth in range(1, made[call] + 1)]
    cases = [(call, how.format(nth)) for call, nth in points for how in INJECTIONS]
    outcomes = Counter()
    for call, how in random.Random(seed).sample(cases, sample) if sample else cases:
        with Project(scheme) as project, saying(f"{scheme}: {call} with {how}"):
            seen = traced(project, f"--trace={call}", f"--inject={call}:{how}")
            project.check_it_goes_on()
            outcomes += project.outcomes
        outcomes["errors"] += "(INJECTED)" in seen
        outcomes["kills"] += "killed by SIGKILL" in seen
    return outcomes


def full_disks(scheme, folder, step=1):
    """The disk has one page more each time, until there is room for every write."""
    _durations(scheme)
    outcomes, ballast = Counter(), os.path.join(folder, "ballast")
    free = 0
    while True:
        with Project(scheme, folder) as project, saying(f"{scheme}: {free} pages free"):
            disk = os.statvfs(folder)
            with open(ballast, "wb") as file:
                file.write(bytes(disk.f_bavail * disk.f_frsize - free * _PAGE))
            os.waitpid(project.writer(len(WRITES)), 0)
            os.remove(ballast)
            project.check_it_goes_on()
        if project.outcomes == {"acknowledged, kept": len(WRITES)}:
            return outcomes
        outcomes += project.outcomes + Counter(["full disks"])
        free += step


def on_a_small_disk(*command):
    """The disk is the last argument. Nobody else sees it, and it goes when the command ends."""
    script = 'mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@" "$0"'
    with tempfile.TemporaryDirectory() as folder:
        mounting = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
        return subprocess.run([*mounting, *command], capture_output=True, text=True)


def _report(title, outcomes):
    counts = "; ".join(f"{count:,} {what}" for what, count in sorted(outcomes.items()) if count)
    print(f"{title}: {counts}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="kills, calls or disk; by default all three")
    parser.add_argument("--store", choices=SCHEMES)
    parser.add_argument("--kills", type=int, default=1000, help="for each store")
    parser.add_argument("--sample", type=int, help="fail only this many calls, drawn at random")
    parser.add_argument("--step", type=int, default=1, help="pages between two sizes of disk")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--disk", help=argparse.SUPPRESS)  # how it calls itself on the small disk
    options = parser.parse_args()
    parts, schemes = options.parts or ["kills", "calls", "disk"], [options.store]
    for scheme in schemes if options.store else SCHEMES:
        if "kills" in parts:
            _report(f"{scheme}, random kills", kills(scheme, options.kills, options.seed))
        if "calls" in parts:
            _report(f"{scheme}, failed calls", injections(scheme, options.sample, options.seed))
        if "disk" in parts and options.disk:
            _report(f"{scheme}, full disk", full_disks(scheme, options.disk, options.step))
        elif "disk" in parts:
            again = f"-m assurance.crashes disk --store {scheme} --step {options.step} --disk"
            done = on_a_small_disk(sys.executable, *again.split())
            print(done.stdout + done.stderr, end="", flush=True)
            if done.returncode:
                return done.returncode
    return 0


if __name__ == "__main__":
    sys.exit(main())
