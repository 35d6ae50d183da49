"""Lays out a machine as release 0.1.0 left it, from the files in v0_1_0.

The paths are spelt out here and not asked of dent8, so that a change to one of them fails a test.
"""

import gzip
import json
import os
import shutil
from hashlib import sha256
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from support.shell import Repo

from dent8.core.times import DAY

FOLDER = Path(__file__).with_name("v0_1_0")
BUNDLE = FOLDER / "sqlite/branch.bundle"
RECEIPT = FOLDER / "sqlite/receipt.tlog-proof"
AGENTS_MD = "# Rules\n\n## Git\n\n- Never push to main.\n- Rebase.\n"
PERSONAL_TEXT = "I am looking for another job"  # sealed from ~/.claude/CLAUDE.md


def unpacked(name, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(gzip.decompress((FOLDER / f"{name}.gz").read_bytes()))
    return target


def answers_given(store="sqlite"):
    return json.loads(gzip.decompress((FOLDER / store / "answers.json.gz").read_bytes()))


def answers_due(store="sqlite"):
    """The answers that it gave, but for those that the changelog says were wrong."""
    due = answers_given(store)
    facts = {name[5:17]: fact for name, fact in due.items() if name.startswith("fact ")}
    ids = {fact["value"]: name for name, fact in facts.items() if isinstance(fact["value"], str)}
    # A note that differs from an earlier one in case and spacing is no item of its own.
    due["inbox"].remove(["note", ids["tests need  docker"]])
    # The broker is to be kafka in 30 days, and is rabbit until then.
    begins = facts[ids["kafka"]]["recorded_at"] + 30 * DAY
    facts[ids["rabbit"]] |= {
        "label": "trusted",
        "lifecycle": "Active",
        "freshness": "fresh",
        "expires_at": begins,
    }
    for brief in ("brief after 25 h", "brief after 72 h"):
        due[brief][0].insert(2, ids["rabbit"])
        # What was imported from a file comes after what people wrote.
        due[brief][0].sort(key=lambda name: facts[name]["subject"].startswith("file:"))
    return due


def checkout(path):
    """The repository that the project was made in, with no project yet. Its key is the owner's."""
    repo = Repo.made(path)
    key = Ed25519PrivateKey.from_private_bytes(sha256(b"user:owner").digest())
    Path(repo.key).write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
    )
    Path(f"{repo.key}.pub").unlink(missing_ok=True)
    (path / "AGENTS.md").write_text(AGENTS_MD)
    (path / "db.py").write_text("PORT = 5432\n")
    repo.git("add", ".")
    repo.git("commit", "--quiet", "-m", "Start")
    return repo


def machine(home, store="sqlite"):
    """A repository whose project is in a SQLite or a `file:` store, with its pin and cache."""
    repo, project = checkout(home / "shop"), answers_given(store)["project"]
    state = Path(os.environ["XDG_STATE_HOME"], "dent8")
    shutil.copytree(FOLDER / store / "state", state / "projects" / project)
    repo.git("config", "dent8.project", project)
    if store == "sqlite":
        url = ""
        unpacked(
            "sqlite/memory.db", Path(os.environ["XDG_DATA_HOME"], "dent8", project, "memory.db")
        )
    else:
        url = f"file:{unpacked('file/memory.jsonl', home / 'memory.jsonl')}"
        repo.git("config", "dent8.store", url)
    (state / "projects" / project / "store").write_text(url)
    binding = state / "folders" / str(repo.path.resolve()).lstrip("/") / ".git/.dent8-project"
    binding.parent.mkdir(parents=True)
    binding.write_text(f"{project}\n{url}")
    return repo
