"""Wrote the folder v0_1_0_names, which must never be written again: 0.1.0 on several Pythons.

Release 0.1.0 used each Python's own Unicode tables, so the same typing gave other names, verdicts
and index rows on each. Run this with a Python that has that release installed:

    python tests/golden/names_by_0_1_0.py tests/golden/v0_1_0_names
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from hashlib import sha256
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import dent8
from dent8.keys import KeySigner, load_signer

# Each holds a code point that Unicode 14 lacks.
TEXTS = [
    "\U0001e030",  # 15 normalises it to a Cyrillic letter
    "x\u0301\U00011f41",  # 15 sorts it before the accent
    "я\U0001df25",  # a Latin letter in 15, and so a mix of scripts
    "字\U00031350",  # an ideograph in 15
    "ship\U0001fae8it",  # an emoji in 15
    "\U00010d50\U00010d51",  # capitals in 16
    "\ua7cb",  # in 16, the capital of an old letter
    "\U000105d2\u0307",  # 16 composes the two
    "\U0001ccd6pp",  # 16 normalises it to A
    "\ua7ce",  # a capital in 17
    "\U00050000",  # in no version so far
]


def write_owners_key(path):
    key = Ed25519PrivateKey.from_private_bytes(sha256(b"user:owner").digest())
    form = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH
    path.write_bytes(key.private_bytes(*form, serialization.NoEncryption()))
    path.chmod(0o600)


def tell(owner):
    agent = owner.signing_with(None)
    for number, text in enumerate(TEXTS):
        agent.remember(f"Note {number} says {text} twice")
        owner.reject(agent.remember(f"Rumour {number} says {text}").fact_id)
        agent.remember(f"Pasted {number}: a\u200b{text}")
        owner.remember(f"Decision {number} says {text}")
        try:
            agent.assert_fact(f"note:{text}", text, f"noted {number}")
        except dent8.Refused:
            continue  # this Python takes it for a mix of scripts
        owner.assert_fact(f"team:{text}", text, f"decided {number}")
        owner.set_policy("many-valued", True, predicate=text, kind=text)
        key = KeySigner.generate()
        owner.grant(f"user:{text}", key.public_key, scope=[f"own:{text}*"])
        member = owner.signing_with(key)
        member.assert_fact(f"own:{text}", "motto", f"signed {number}")


def write(folder, work):
    subprocess.run(["git", "init", "--quiet"], check=True)
    write_owners_key(work / "key")
    init = ["init", "--key", work / "key", "--source", "user:owner", "--agent", "none"]
    subprocess.run([Path(sys.executable).with_name("dent8"), *init], check=True)
    with dent8.open(load_signer(str(work / "key"))) as owner:
        tell(owner)
        owner.backup(work / "backup.jsonl")
        facts = [
            [fact.fact_id, fact.subject, fact.predicate, fact.value, fact.label]
            for fact in owner.facts(limit=200).facts
        ]
    [database] = work.rglob("memory.db")
    folder.mkdir(parents=True)
    for file in (database, work / "backup.jsonl"):
        (folder / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), mtime=0))
    (folder / "facts.json").write_text("[\n" + ",\n".join(map(json.dumps, facts)) + "\n]\n")


if __name__ == "__main__":
    target = Path(sys.argv[1], "python{}.{}".format(*sys.version_info)).resolve()
    with tempfile.TemporaryDirectory() as home:
        kept = {"PATH": os.environ["PATH"], "HOME": home}
        os.environ.clear()
        os.environ.update(kept)
        os.mkdir(f"{home}/shop")
        os.chdir(f"{home}/shop")
        write(target, Path(home))
