"""Asking a witness to cosign a checkpoint, and asking what it last cosigned.

Nothing that the witness or the network does raises: every case is a `WitnessReply`.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from dent8.core.errors import invalid
from dent8.net import Reply
from dent8.proof.checkpoint import Checkpoint, cosigners, parse_number, verify_checkpoint
from dent8.proof.note import BadNote, Role, SignedNote, Unverified, VerifierKey, parse_signatures
from dent8.witness.protocol import Request, origin_hash
from dent8.witness.transport import Unreachable, exchange, witness_url

TIME_LIMIT = 3.0  # seconds, for all the requests of one call
_MOST_REQUESTS = 8

# (old size, new size) -> the consistency proof, as `merkle.consistency_proof` makes it.
Prove = Callable[[int, int], Sequence[bytes]]


class Status(StrEnum):
    COSIGNED = "cosigned"
    UNREACHABLE = "unreachable"  # down, slow or busy: try later
    UNKNOWN_LOG = "unknown-log"
    UNKNOWN_KEY = "unknown-key"  # it knows the log under other keys
    BAD_REPLY = "bad-reply"  # outside the protocol, or not cosigned by the key we know
    TAMPER = "tamper"  # it holds a history that ours does not extend
    ROLLBACK = "rollback"  # it holds more entries than we do


@dataclass(frozen=True)
class WitnessReply:
    """Only `cosigned` is proved by a signature. The rest is the word of whoever answered."""

    status: Status
    message: str
    size: int | None = None  # what the witness holds, where known
    note: SignedNote | None = None  # if cosigned: the checkpoint, with verified cosignatures
    time: int | None = None  # if cosigned: when, in Unix seconds by the witness's clock


class WitnessClient:
    def __init__(
        self,
        url: str,
        keys: Iterable[VerifierKey],
        time_limit: float = TIME_LIMIT,
        *,
        monitor: str | None = None,
    ) -> None:
        """`keys` are this one witness's: a cosignature by any of them is enough.

        `monitor` is where it shows its checkpoints, if that is not where it takes them.
        """
        self.url = witness_url(url)
        self._monitor = witness_url(monitor or url)
        self._keys = tuple(keys)
        self._time_limit = time_limit
        if {key.role for key in self._keys} != {Role.WITNESS}:
            raise invalid("give the witness's own verifier key, which its operator can list")

    def submit(
        self, head: Callable[[], SignedNote], prove: Prove, last_size: int = 0
    ) -> WitnessReply:
        """Have the log's head cosigned.

        `head` signs the log as it is at that moment. It is called again if the witness is ahead,
        since another writer may just have overtaken us, which is no rollback. `last_size` is what
        the witness held last time; it only saves a request.
        """
        deadline = time.monotonic() + self._time_limit
        note = head()
        size = _size(note)
        old = last_size if last_size <= size else 0
        try:
            for _ in range(_MOST_REQUESTS):
                proof = tuple(prove(old, size)) if 0 < old < size else ()
                request = bytes(Request(old, proof, note))
                reply = exchange(f"{self.url}/add-checkpoint", request, deadline)
                held = _held_size(reply)
                if held is None:
                    return self._answer(reply, note, old)
                if held == old == size:
                    return self._tamper(old)
                if held > size:
                    note = head()
                    size = _size(note)
                if held > size:
                    lost = f"has seen {held} entries, and the log has only {size}"
                    return self._outcome(Status.ROLLBACK, f"{lost}; restore the rest", held)
                old = held
            raise Unreachable("its size kept changing")
        except Unreachable as cause:
            return self._unreachable(cause)

    def latest(self, origin: str, log_keys: Iterable[VerifierKey]) -> WitnessReply:
        """The last checkpoint that the witness cosigned, verified. Pass it to `verdict.compare`.

        Witnesses need not serve this, and those that do not give `unknown-log` for every log.
        """
        url = f"{self._monitor}/{origin_hash(origin)}/checkpoint"
        try:
            reply = exchange(url, None, time.monotonic() + self._time_limit)
        except Unreachable as cause:
            return self._unreachable(cause)
        if reply.status == 404:
            return self._outcome(Status.UNKNOWN_LOG, "shows no checkpoint of this log; send one")
        if reply.status != 200:
            return self._unexpected(reply)
        try:
            note = SignedNote.parse(reply.body)
            verify_checkpoint(note, origin, log_keys)
            return self._cosigned(note)
        except BadNote as fault:
            return self._bad_reply(fault)

    def _answer(self, reply: Reply, note: SignedNote, old: int) -> WitnessReply:
        match reply.status:
            case 200:
                try:
                    # Only the reply's own lines count, and only those that we can verify are kept.
                    answer = SignedNote(note.text, parse_signatures(reply.body))
                    outcome = self._cosigned(answer)
                except BadNote as fault:
                    return self._bad_reply(fault)
                lines = (line for key in self._keys for line in answer.by(key))
                return replace(outcome, note=note.adding(lines))
            case 404:
                return self._outcome(
                    Status.UNKNOWN_LOG, "does not know this log; ask its operator to add it"
                )
            case 403:
                return self._outcome(
                    Status.UNKNOWN_KEY,
                    "does not accept the log's key; find out why the key changed",
                )
            case 422 if old:
                return self._tamper(old)
            # Version 1.0 of the protocol answers a fork of the same size with 409.
            case 409 if old == _size(note):
                return self._tamper(old)
        return self._unexpected(reply)

    def _cosigned(self, note: SignedNote) -> WitnessReply:
        times = cosigners(note, self._keys)
        if not times:
            raise Unverified("no cosignature is by a known key of this witness")
        size = _size(note)
        message = f"the witness {self.url} cosigned {size} entries"
        return WitnessReply(Status.COSIGNED, message, size, note, max(times.values()))

    def _tamper(self, size: int) -> WitnessReply:
        finding = f"has seen other entries among the first {size}; restore the log from a backup"
        return self._outcome(Status.TAMPER, finding, size)

    def _unexpected(self, reply: Reply) -> WitnessReply:
        said = f"it answered {reply.status}, {reply.body[:200].decode(errors='replace').strip()!a}"
        busy = reply.status in (408, 429) or reply.status >= 500
        return self._unreachable(said) if busy else self._bad_reply(said)

    def _unreachable(self, cause: object) -> WitnessReply:
        return self._outcome(Status.UNREACHABLE, f"cannot be reached: {cause}; try again later")

    def _bad_reply(self, cause: object) -> WitnessReply:
        return self._outcome(Status.BAD_REPLY, f"gave a bad reply: {cause}; check its URL and key")

    def _outcome(self, status: Status, finding: str, size: int | None = None) -> WitnessReply:
        return WitnessReply(status, f"the witness {self.url} {finding}", size)


def _size(note: SignedNote) -> int:
    return Checkpoint.parse(note.text).size


def _held_size(reply: Reply) -> int | None:
    if reply.status != 409:
        return None
    try:
        return parse_number(reply.body.decode("ascii", "replace").removesuffix("\n"), "size")
    except BadNote:
        return None
