"""The bytes that are hashed and signed. docs/reference/format.md states the same in prose.

A value has one *canonical* spelling: JSON with sorted keys and no spaces. Before bytes are hashed
or signed they are *framed* with a tag that names their purpose, and with their length. So the hash
of a fact can never pass for the hash of a write, nor a signature on one for a signature on another.
"""

import hashlib
import hmac

import msgspec

# A byte of every entry's hash. It does not follow the log's format: an older dent8 can then check
# the hash of a later entry, and tell a format that it does not know from damage.
LEAF_VERSION = 1
SALT_BYTES = 32

WRITE_TAG = b"dent8.event-attestation.v1"
FACT_TAG = b"dent8.fact.v1"
BODY_TAG = b"dent8.body.v1"

canonical = msgspec.json.Encoder(order="sorted").encode


def frame(tag: bytes, data: bytes) -> bytes:
    """Bytes framed under one tag can never be read as bytes under another."""
    return b"%b\0%b%b" % (tag, len(data).to_bytes(8), data)


def digest(tag: bytes, data: bytes) -> str:
    return hashlib.sha256(frame(tag, data)).hexdigest()


def entry_hash(entry: bytes, previous: bytes | None) -> bytes:
    """Chains an entry to the one before it. The leading zero makes it an RFC 6962 leaf hash."""
    link = b"\0"
    if previous is not None:
        link = b"\1" + previous
    leaf = b"\0%c%b%b%b" % (LEAF_VERSION, len(entry).to_bytes(8), entry, link)
    return hashlib.sha256(leaf).digest()


def commitment(salted: bytes) -> str:
    """Binds a body, given as its salt and then its bytes. Without the salt it reveals nothing."""
    salt = salted[:SALT_BYTES]
    body = salted[SALT_BYTES:]
    return hmac.digest(salt, frame(BODY_TAG, body), "sha256").hex()
