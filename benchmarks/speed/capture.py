"""`capture` of 100,000 notes, against a bare batched insert with a full-text index."""

import json

import apsw
from speed.logs import sentence, slot
from speed.measuring import compare, process, seconds

_BATCH = 1000


def bare(path, database):
    db = apsw.Connection(str(database))
    db.execute(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
        "CREATE TABLE notes (subject, predicate, value);"
        "CREATE INDEX slot ON notes (subject, predicate);"
        "CREATE VIRTUAL TABLE search USING fts5(value)"
    ).fetchall()
    notes = [json.loads(line) for line in path.read_bytes().splitlines()]
    for first in range(0, len(notes), _BATCH):
        with db:
            batch = notes[first : first + _BATCH]
            db.executemany("INSERT INTO notes VALUES (:subject, :predicate, :value)", batch)
            db.executemany("INSERT INTO search VALUES (:value)", batch)
    db.close()


def run(logs):
    folder, count = logs.of(0), logs.largest // 10
    with (path := folder / "notes.jsonl").open("w") as file:
        for number in range(count):
            subject, predicate = slot(number)
            note = {"subject": subject, "predicate": predicate, "value": sentence(number)}
            print(json.dumps(note), file=file)
    ours = seconds(lambda: process("dent8", "capture", path, cwd=folder))
    compare(
        f"{count:,} notes, against a bare insert", ours, seconds(bare, path, folder / "bare.db"), 15
    )
