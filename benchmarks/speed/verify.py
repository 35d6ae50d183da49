"""`verify` of a log of signed entries, against Ed25519 alone on every core."""

import os
from concurrent.futures import ProcessPoolExecutor

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from speed.measuring import compare, medians

SIZE = 20_000


def raw(count):
    key, message = Ed25519PrivateKey.generate(), os.urandom(600)
    public, signature = key.public_key(), key.sign(message)
    for _ in range(count):
        public.verify(signature, message)


def run(logs):
    cores = os.cpu_count()
    with ProcessPoolExecutor(cores) as pool, logs.open(logs.of(0, SIZE)) as memory:

        def verify(n):
            if not memory.verify().ok:
                raise SystemExit("The log does not verify, so its time would mean nothing.")

        taken = medians(3, ours=verify, raw=lambda n: list(pool.map(raw, [SIZE // cores] * cores)))
    compare(f"{SIZE:,} signed entries, against raw Ed25519", taken["ours"], taken["raw"], 1 / 0.6)
