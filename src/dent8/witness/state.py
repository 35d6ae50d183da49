"""A witness: its keys, the logs that it follows, their heads, and evidence against them.

All of it is in one folder. Nothing but private keys is cached, so a change made by another
process, such as a new log or key, applies to a running server's next request.
"""

import secrets
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from apsw import Connection

from dent8.core.errors import Code, Refused, invalid
from dent8.disk import sync_name
from dent8.keys import Signer, create_key, load_signer
from dent8.proof.checkpoint import cosign
from dent8.proof.note import Role, Signature, SignedNote, VerifierKey, check_name, verify_note
from dent8.proof.sshkeys import BadKey, material
from dent8.witness import protocol
from dent8.witness.database import Database
from dent8.witness.protocol import Declined, Disagreement, Request, WitnessedLog

# Of each kind of conflict, a log's first and latest so many are kept. A flood of replayed
# checkpoints can therefore push out neither the first sign of trouble nor any fork.
EVIDENCE_AT_EACH_END = 16
MOST_KEYS = 8

_DATABASE = "witness.sqlite"


@dataclass(frozen=True)
class SignedPair:
    """Two checkpoints that one log signed. Anyone with the log's key can check both."""

    origin: str
    conflict: Disagreement
    time: int  # Unix seconds
    held: SignedNote | None  # what the witness had cosigned by then
    request: Request


class WitnessState:
    """Safe to share between threads. Close it, or use it in a `with`."""

    def __init__(self, folder: Path, name: str | None = None) -> None:
        """Open the witness in `folder`. Given a `name`, make it first if there is none."""
        self._folder = folder.absolute()
        self._signers: dict[str, Signer] = {}
        absent = invalid(f"there is no witness in {folder}; give a name to make one")
        if name is not None:
            _check_name(name)
        try:
            if name is not None:
                folder.mkdir(0o700, parents=True, exist_ok=True)
                sync_name(self._folder)
            elif not (folder / _DATABASE).exists():
                raise absent
        except OSError as error:
            raise invalid(f"cannot use {folder}: {error.strerror}; name another folder") from None
        self._database = Database(self._folder / _DATABASE)
        with self._database.transaction(write=name is not None) as db:
            keys = list(_own_keys(db))
            if not keys and name is None:
                raise absent
            self.name: str = keys[0].name if keys else str(name)
            if name not in (None, self.name):
                raise invalid(f"the witness in {folder} is {self.name}; use that name or none")
            if not keys:
                self._add_key(db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def keys(self) -> list[VerifierKey]:
        """The keys that cosign, oldest first."""
        with self._database.transaction(write=False) as db:
            return list(_own_keys(db))

    def check_keys(self) -> None:
        """Refuse now if a private key is missing, exposed or not the one on record."""
        with self._database.transaction(write=False) as db:
            self._load_signers(db)

    def rotate(self) -> VerifierKey:
        """Make a new key. It cosigns beside the older ones until they are retired."""
        with self._database.transaction(write=True) as db:
            if len(_own_keys(db)) >= MOST_KEYS:
                raise invalid(f"the witness has {MOST_KEYS} keys already; retire one first")
            key, signer = self._add_key(db)
            # Monitors that move to the new key must be able to check a quiet log's head too.
            for log in _logs(db):
                if log.note:
                    line = cosign(log.note, self.name, signer, int(time.time()))
                    _store_head(db, log.origin, log.note.adding([line]))
        return key

    def retire(self, key: VerifierKey) -> None:
        """Stop cosigning with a key, and delete its private half."""
        with self._database.transaction(write=True) as db:
            files = _own_keys(db)
            if key not in files:
                raise Refused(Code.NOT_FOUND, f"{key} is not a key of this witness; list its keys")
            if len(files) == 1:
                raise invalid("this is the witness's only key; rotate first, then retire it")
            db.execute("DELETE FROM own_keys WHERE key = ?", (str(key),))
        for file in (files[key], f"{files[key]}.pub"):
            (self._folder / file).unlink(missing_ok=True)

    def add_log(self, origin: str, key: VerifierKey) -> None:
        """Follow a log, or trust one more key for it. A head that is held stays."""
        if key.role is not Role.LOG:
            raise invalid("this is a witness's key; give the log's verifier key")
        if not origin or origin != origin.strip() or not origin.isprintable():
            raise invalid("an origin is one printable line; copy the checkpoint's first line")
        with self._database.transaction(write=True) as db:
            row = (origin, protocol.origin_hash(origin))
            db.execute("INSERT OR IGNORE INTO logs VALUES (?, ?, NULL)", row)
            db.execute("INSERT OR IGNORE INTO log_keys VALUES (?, ?)", (origin, str(key)))

    def remove_log_key(self, origin: str, key: VerifierKey) -> None:
        """Stop trusting a key. A log itself is never removed: that would forget its head."""
        with self._database.transaction(write=True) as db:
            db.execute("DELETE FROM log_keys WHERE origin = ? AND key = ?", (origin, str(key)))
            if not db.changes():
                raise Refused(Code.NOT_FOUND, f"{origin!a} has no such key here; list the logs")

    def logs(self) -> list[WitnessedLog]:
        with self._database.transaction(write=False) as db:
            return _logs(db)

    def latest(self, origin_hash: str) -> SignedNote | None:
        """The last checkpoint cosigned for a log, with its signature and cosignatures."""
        with self._database.transaction(write=False) as db:
            note = db.execute("SELECT note FROM logs WHERE origin_hash = ?", (origin_hash,)).get
        return _note(note)

    def evidence(self) -> list[SignedPair]:
        """Oldest first. See `Disagreement` for how much each kind proves."""
        with self._database.transaction(write=False) as db:
            query = "SELECT origin, conflict, time, held, request FROM evidence ORDER BY id"
            rows = list(db.execute(query))
        return [
            SignedPair(origin, Disagreement(conflict), seen, _note(held), Request.parse(request))
            for origin, conflict, seen, held, request in rows
        ]

    def add_checkpoint(self, body: bytes) -> list[Signature] | Declined:
        """Answer a request. Cosignatures are returned only once the new head is on disk."""
        request = protocol.parse_request(body)
        if isinstance(request, Declined):
            return request
        with self._database.transaction(write=True) as db:
            log = _log(db, request.checkpoint.origin)
            if log is None:
                return protocol.UNKNOWN_LOG
            decision, now = protocol.decide(request, log), int(time.time())
            if isinstance(decision, Declined):
                if decision.conflict:
                    _keep_evidence(db, log, decision.conflict, request, now)
                return decision
            lines = [cosign(decision, self.name, signer, now) for signer in self._load_signers(db)]
            _store_head(db, log.origin, decision.adding(lines))
        return lines

    def _add_key(self, db: Connection) -> tuple[VerifierKey, Signer]:
        file = f"key-{secrets.token_hex(8)}"
        signer = create_key(str(self._folder / file), None)
        key = VerifierKey.of(self.name, Role.WITNESS, signer.public_key)
        db.execute("INSERT INTO own_keys (key, file) VALUES (?, ?)", (str(key), file))
        return key, signer

    def _load_signers(self, db: Connection) -> list[Signer]:
        signers = {}
        for key, file in _own_keys(db).items():
            path = self._folder / file
            signer = signers[file] = self._signers.get(file) or load_signer(str(path))
            if material(signer.public_key) != key.point:
                raise Refused(Code.KEY_UNUSABLE, f"{path} is not the key {key}; restore the file")
        self._signers = signers
        return list(signers.values())


def _check_name(name: str) -> None:
    try:
        check_name(name)
    except BadKey as fault:
        raise invalid(f"{fault}; name the witness like `witness.example.com`") from None


def _note(data: bytes | None) -> SignedNote | None:
    return None if data is None else SignedNote.parse(data)


def _own_keys(db: Connection) -> dict[VerifierKey, str]:
    rows = db.execute("SELECT key, file FROM own_keys ORDER BY id")
    return {VerifierKey.parse(key, Role.WITNESS): file for key, file in rows}


def _log(db: Connection, origin: str) -> WitnessedLog | None:
    row = db.execute("SELECT origin, note FROM logs WHERE origin = ?", (origin,)).get
    if row is None:
        return None
    keys = db.execute("SELECT key FROM log_keys WHERE origin = ? ORDER BY rowid", (origin,))
    return WitnessedLog(
        origin, tuple(VerifierKey.parse(key, Role.LOG) for (key,) in keys), _note(row[1])
    )


def _logs(db: Connection) -> list[WitnessedLog]:
    origins = list(db.execute("SELECT origin FROM logs ORDER BY origin"))
    return [log for (origin,) in origins if (log := _log(db, origin))]


def _store_head(db: Connection, origin: str, note: SignedNote) -> None:
    db.execute("UPDATE logs SET note = ? WHERE origin = ?", (bytes(note), origin))


def _keep_evidence(
    db: Connection, log: WitnessedLog, conflict: Disagreement, request: Request, now: int
) -> None:
    kept = replace(request, note=verify_note(request.note, log.keys))
    offered, held = request.checkpoint, log.note and bytes(log.note)
    db.execute(
        """INSERT INTO evidence (origin, conflict, size, root, time, held, request)
        VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
        (log.origin, conflict.value, offered.size, offered.root, now, held, bytes(kept)),
    )
    query = "SELECT id FROM evidence WHERE origin = ? AND conflict = ? ORDER BY id"
    ids = list(db.execute(query, (log.origin, conflict.value)))
    for middle in ids[EVIDENCE_AT_EACH_END:-EVIDENCE_AT_EACH_END]:
        db.execute("DELETE FROM evidence WHERE id = ?", middle)
