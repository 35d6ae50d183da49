"""A clone under a HOME of its own, in which today's dent8 runs, or release 0.1.0."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

TODAY = Path(sys.executable).parent
_FILL_RELEASED = Path(__file__).with_name("fill_released.py")


def released() -> Path:
    if "BENCH_RELEASED" not in os.environ:
        sys.exit("BENCH_RELEASED must name the bin folder of release 0.1.0. `make bench` sets it.")
    return Path(os.environ["BENCH_RELEASED"])


def bare_remote(folder: Path) -> Path:
    subprocess.run(["git", "init", "--quiet", "--bare", folder / "shop.git"], check=True)
    return folder / "shop.git"


class Clone:
    def __init__(self, remote: Path, name: str, programs: Path = TODAY) -> None:
        self.programs = programs
        self.home = remote.parent / name
        self.path = self.home / "shop"
        self.path.mkdir(parents=True)
        self.run("git", "clone", "--quiet", remote.as_uri(), ".")

    def run(self, *command: str | Path, given: bytes = b"") -> float:
        environment = {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=self.path, env=environment, input=given, capture_output=True
        )
        if done.returncode:
            sys.exit(f"{command} failed: {done.stdout + done.stderr!r}")
        self.said = done.stdout.decode()
        return time.perf_counter() - start

    def dent8(self, *arguments: str) -> float:
        return self.run(self.programs / "dent8", *arguments)

    def fill_as_released(self, facts: list[tuple[str, str, str]], *key: str) -> None:
        given = json.dumps(facts).encode()
        self.run(self.programs / "python", "-P", _FILL_RELEASED, *key, given=given)
