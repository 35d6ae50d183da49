"""Whole commands, against a Python that only imports the four libraries that they need."""

import sys

from speed.logs import TRUSTED, slot, unused
from speed.measuring import compare, medians, process

IMPORTS = (
    "import click, msgspec, apsw; from cryptography.hazmat.primitives.asymmetric import ed25519"
)


def measure(logs, size, trusted, most):
    folder = logs.of(size - trusted, trusted)

    def dent8(*arguments):
        process("dent8", *arguments, cwd=folder, given=b"{}")

    taken = medians(
        30,
        imports=lambda n: process(sys.executable, "-c", IMPORTS),
        explain=lambda n: dent8("explain", *slot(n, "team")),
        **{
            "assert": lambda n: dent8("assert", *slot(unused()), "8080"),
            "assert, signed": lambda n: dent8(
                "supersede", "team:a", "b", str(n), "--key", logs.key
            ),
            "hook session-start": lambda n: dent8("hook", "session-start"),
        },
    )
    imports = taken.pop("imports")
    for command, ours in taken.items():
        compare(f"{command} at {size:,}, {trusted:,} trusted", ours, imports, most)


def run(logs):
    measure(logs, logs.largest // 10, TRUSTED, 1.6)
    measure(logs, logs.largest, TRUSTED, 1.6)
    measure(logs, logs.largest // 10, 10 * TRUSTED, 3)
