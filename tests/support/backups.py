"""What the tests of backups, witnesses and exports do to a repository."""

import contextlib

import apsw

import dent8
from dent8.core import events as ev
from dent8.memory.api import caller_of
from dent8.proof.canonical import entry_hash


def opened(repo, signed=True):
    return dent8.open(repo.key if signed else None, cwd=repo.path)


def erase(repo, fact_id):
    def build(builder):
        builder.notes_only = not builder.snapshot.require_fact(fact_id).trusted
        builder.events.append(ev.Erased(fact_id))

    with opened(repo) as memory:
        caller_of(memory).write(build)


def signs(repo, predicate, value):
    return repo.signed("assert", "repo:shop", predicate, value, "-o", "json").json["fact_id"]


def notes(repo, predicate, value):
    return repo.json("assert", "repo:shop", predicate, value)["fact_id"]


def sql(repo, statement, *values):
    with contextlib.closing(apsw.Connection(str(repo.database))) as db:
        return db.execute(statement, values).fetchall()


def rewrite(repo, position, old, new):
    """Edits an entry and hashes the log forward, as a forger with the file would."""
    previous = None
    for at, data in sql(repo, "SELECT position, data FROM entries ORDER BY position"):
        if at == position:
            assert old in data
            data = data.replace(old, new)
        previous = entry_hash(data, previous)
        sql(repo, "UPDATE entries SET data = ?, hash = ? WHERE position = ?", data, previous, at)


def files_holding(folder, text):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def on_a_new_laptop(monkeypatch, folder):
    for kind in ("data", "config", "state"):
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(folder / "laptop" / kind))
