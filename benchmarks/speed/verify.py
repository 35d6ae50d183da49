"""`verify`: of signed entries against Ed25519 alone on every core, and of notes against 0.1.0."""

import os
from concurrent.futures import ProcessPoolExecutor

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from speed.clones import Clone, bare_remote, released
from speed.logs import sentence, slot
from speed.measuring import compare, medians, process, seconds

SIZE = 20_000
NEW = 100


def raw(count):
    key, message = Ed25519PrivateKey.generate(), os.urandom(600)
    public, signature = key.public_key(), key.sign(message)
    for _ in range(count):
        public.verify(signature, message)


def signed_entries(logs):
    cores = os.cpu_count()
    with ProcessPoolExecutor(cores) as pool, logs.open(logs.of(0, SIZE)) as memory:

        def verify(n):
            if not memory.verify().ok:
                raise SystemExit("The log does not verify, so its time would mean nothing.")

        taken = medians(3, ours=verify, raw=lambda n: list(pool.map(raw, [SIZE // cores] * cores)))
    compare(f"{SIZE:,} signed entries, against raw Ed25519", taken["ours"], taken["raw"], 2.5)


def notes(logs):
    """As whole commands, each of which fails unless the log verifies."""
    folder, old = logs.of(SIZE, trusted=0), Clone(bare_remote(logs.folder()), "old", released())
    old.dent8("init", "--key", logs.key, "--agent", "none")
    old.fill_as_released([(*slot(number), sentence(number)) for number in range(SIZE)])
    taken = medians(
        3,
        ours=lambda n: process("dent8", "verify", cwd=folder),
        old=lambda n: old.dent8("verify"),
    )
    if f"{SIZE + 1:,} entries" not in old.said:
        raise SystemExit("Release 0.1.0 verified another log, so its time would mean nothing.")
    compare(f"{SIZE:,} notes, against release 0.1.0", taken["ours"], taken["old"], 0.45)
    with logs.open(folder) as memory:
        for number in range(SIZE, SIZE + NEW):
            memory.signing_with(None).assert_fact(*slot(number), sentence(number))
    new = seconds(lambda: process("dent8", "verify", "--new", cwd=folder))
    compare(f"verify --new after {NEW} more, against a full one", new, taken["ours"])


def run(logs):
    signed_entries(logs)
    notes(logs)
