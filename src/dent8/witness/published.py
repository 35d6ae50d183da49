"""Witnessing with no server: a file of signed heads that never goes back.

Each line is a JSON object with `origin`, `size`, `root` and a `signature` over the checkpoint's
text. The file protects a log only if it is kept where the log's writer cannot shorten it.
"""

import hmac
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from dent8.core.errors import Code, Refused, invalid
from dent8.disk import lock, sync_name
from dent8.proof.checkpoint import Checkpoint, parse_hash, parse_number
from dent8.proof.note import Signer
from dent8.proof.signatures import BadSignature, check_signature
from dent8.proof.sshwire import to_base64
from dent8.witness.verdict import HeadVerdict, RootAt, compare

LONGEST_LINE = 16 * 1024
SHORTEST_SECRET = 16
LOCK_WAIT = 10.0  # seconds


@dataclass(frozen=True)
class HmacAnchor:
    """A shared secret in place of a key pair. Whoever can check its heads can forge them too."""

    secret: bytes = field(repr=False)

    def __post_init__(self) -> None:
        if len(self.secret) < SHORTEST_SECRET:
            raise invalid(f"an HMAC secret needs {SHORTEST_SECRET} bytes or more; use a random one")

    def sign(self, message: bytes) -> str:
        return f"hmac-sha256:{to_base64(hmac.digest(self.secret, message, 'sha256'))}"


Key = str | HmacAnchor  # a canonical OpenSSH public key, or the shared secret


@dataclass(frozen=True)
class HeadsReport:
    verdict: HeadVerdict
    message: str
    heads: int  # how many the file holds
    size: int  # of the largest; later entries of the log are not covered


class _Record(msgspec.Struct, forbid_unknown_fields=True):
    origin: str
    size: int
    root: str
    signature: str


class _Head(NamedTuple):
    place: str
    checkpoint: Checkpoint
    signature: str


def publish(
    path: Path,
    origin: str,
    size: Callable[[], int],
    root_at: RootAt,
    signer: Signer | HmacAnchor,
    other_keys: Sequence[Key] = (),
) -> HeadsReport:
    """Append the log's head durably, if it extends the largest in the file.

    Nothing is written unless the verdict is `ok` and the log has grown. `size` is asked under the
    file's lock, so publishers that race see no false rollback. `other_keys` may have signed before.
    """
    keys = [signer if isinstance(signer, HmacAnchor) else signer.public_key, *other_keys]
    with _locked(path, write=True) as file:
        count, largest = 0, None
        for head in _read(file, path):
            count += 1
            if largest is None or head.checkpoint.size >= largest.checkpoint.size:
                largest = head
        now = size()
        if largest:
            report = _judge([largest], origin, now, root_at, keys)
            if report.verdict is not HeadVerdict.OK:
                return replace(report, heads=count)
            if report.size == now:
                return HeadsReport(
                    HeadVerdict.OK, f"{path} already covers all {now} entries", count, now
                )
        new = Checkpoint(origin, now, root_at(now))
        record = _Record(origin, now, to_base64(new.root), signer.sign(new.text.encode()))
        _append(file.fileno(), path, msgspec.json.encode(record) + b"\n")
    return HeadsReport(
        HeadVerdict.OK, f"published the head of {now} entries to {path}", count + 1, now
    )


def verify_published(
    path: Path, origin: str, size: Callable[[], int], root_at: RootAt, keys: Sequence[Key]
) -> HeadsReport:
    """Check the log against every head in the file.

    A file that is missing, empty, damaged, of another log or signed by none of `keys` proves
    nothing either way, and is refused as `cannot-verify`.
    """
    with _locked(path, write=False) as file:
        report = _judge(_read(file, path), origin, size(), root_at, keys)
    if not report.heads:
        raise _cannot_verify(f"{path} holds no head; publish one first")
    return report


def _judge(
    heads: Iterable[_Head], origin: str, size: int, root_at: RootAt, keys: Sequence[Key]
) -> HeadsReport:
    findings: dict[HeadVerdict, str] = {}
    count = largest = 0
    for head in heads:
        _authenticate(head, origin, keys)
        covered = head.checkpoint.size
        verdict = compare(head.checkpoint, size, root_at)
        if verdict is HeadVerdict.TAMPER:
            finding = f"the first {covered} entries are not those published at {head.place}"
            findings.setdefault(verdict, f"{finding}; restore the log from a backup")
        elif verdict is HeadVerdict.ROLLBACK:
            finding = f"{head.place} covers {covered} entries, and the log has only {size}"
            findings.setdefault(verdict, f"{finding}; restore the rest")
        elif covered < largest:
            finding = f"{head.place} goes back from {largest} entries to {covered}"
            findings.setdefault(HeadVerdict.ROLLBACK, f"{finding}; find out who changed the file")
        count, largest = count + 1, max(largest, covered)
    for verdict in (HeadVerdict.TAMPER, HeadVerdict.ROLLBACK):
        if verdict in findings:
            return HeadsReport(verdict, findings[verdict], count, largest)
    message = f"every published head matches; they cover {largest} of {size} entries"
    return HeadsReport(HeadVerdict.OK, message, count, largest)


def _authenticate(head: _Head, origin: str, keys: Sequence[Key]) -> None:
    if head.checkpoint.origin != origin:
        other = ascii(head.checkpoint.origin[:200])
        raise _cannot_verify(f"{head.place} is of another log, {other}; check the path")
    message = head.checkpoint.text.encode()
    for key in keys:
        if isinstance(key, HmacAnchor):
            if hmac.compare_digest(key.sign(message).encode(), head.signature.encode()):
                return
        else:
            with suppress(BadSignature):
                check_signature(key, message, head.signature)
                return
    raise _cannot_verify(
        f"{head.place} is signed by none of the keys given; give its key, or suspect the file"
    )


def _read(file: BinaryIO, path: Path) -> Iterator[_Head]:
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), b""), 1):
        place = f"line {number} of {path}"
        try:
            if len(line) > LONGEST_LINE:
                raise ValueError(f"it is longer than {LONGEST_LINE} bytes")
            if not (text := line.decode("utf-8-sig").strip()):
                continue
            record = msgspec.json.decode(text, type=_Record)
            size, root = parse_number(str(record.size), "size"), parse_hash(record.root, "root")
        except (ValueError, msgspec.DecodeError) as fault:
            raise _cannot_verify(
                f"{place} is not a whole signed head: {str(fault)[:200]!a}; restore the file, "
                "or remove the line if a crash cut it short"
            ) from None
        yield _Head(place, Checkpoint(record.origin, size, root), record.signature)


def _append(descriptor: int, path: Path, line: bytes) -> None:
    end = os.fstat(descriptor).st_size
    if end and os.pread(descriptor, 1, end - 1) != b"\n":
        line = b"\n" + line
    try:
        while line:
            line = line[os.write(descriptor, line) :]
        os.fsync(descriptor)
    except OSError:
        os.ftruncate(descriptor, end)
        raise
    sync_name(path)


@contextmanager
def _locked(path: Path, *, write: bool) -> Iterator[BinaryIO]:
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT if write else os.O_RDONLY
    flags |= os.O_NONBLOCK  # or opening a named pipe would wait for ever
    try:
        with open(path, "rb", opener=lambda name, _: os.open(name, flags, 0o666)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise invalid(f"{path} is not a regular file; name one")
            _lock(file, path, shared=not write)
            yield file
    except OSError as error:
        code, verb = (Code.COMMIT_FAILED, "write") if write else (Code.CANNOT_VERIFY, "read")
        raise Refused(code, f"cannot {verb} {path}: {error.strerror}; check the path") from None


def _lock(file: BinaryIO, path: Path, shared: bool) -> None:
    try:
        lock(file, shared, seconds=LOCK_WAIT)
    except BlockingIOError:
        raise Refused(Code.STORE_LOCKED, f"another process holds {path}; try again") from None


def _cannot_verify(message: str) -> Refused:
    return Refused(Code.CANNOT_VERIFY, message)
