"""A signed write with its texts, as one JSON object: how it travels through git."""

import msgspec
from msgspec import Raw

from dent8.core.entry import Envelope
from dent8.core.wire import Count, Hash, Signature, Wire
from dent8.proof.canonical import SALT_BYTES, canonical


class _Body(Wire, frozen=True):
    event: Count
    salt: Hash
    body: Raw


class _File(Wire, frozen=True):
    write: Raw
    signature: Signature | None
    bodies: tuple[_Body, ...] = ()


_DECODE = msgspec.json.Decoder(_File).decode


def encode(envelope: Envelope) -> bytes:
    bodies = tuple(
        _Body(index, salted[:SALT_BYTES].hex(), Raw(salted[SALT_BYTES:]))
        for index, salted in sorted(envelope.bodies.items())
    )
    return canonical(_File(Raw(envelope.write), envelope.signature, bodies)) + b"\n"


def decode(data: bytes) -> Envelope | None:
    """Only the bytes that `encode` makes pass, so a file has no room for anything else."""
    try:
        file = _DECODE(data)
    except (ValueError, RecursionError):
        return None
    bodies = {item.event: bytes.fromhex(item.salt) + bytes(item.body) for item in file.bodies}
    envelope = Envelope(bytes(file.write), file.signature, bodies)
    return envelope if encode(envelope) == data else None
