"""The two forms of signature, and their check.

`ed25519:<base64>` is a bare signature over the message. `sshsig:<base64>` is the blob that
`ssh-keygen -Y sign -n dent8` writes (OpenSSH's PROTOCOL.sshsig), which any accepted key can make.
There the key signs a hash of the message together with a *namespace*, which names the purpose. So
a signature that the same key made for git or for a login is worth nothing here.

Anybody can turn one valid ECDSA signature into another, so a signature's text is no identity:
compare signed messages instead.

Long work meets one signature several times. Inside `checking_once`, one that has passed is not
checked again. It is known by a digest of all that the check is given, so another key, message or
namespace is checked afresh. Whether that key may sign is not asked here, and is never remembered.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from dent8.proof.sshkeys import (
    ED25519,
    BadKey,
    PublicKey,
    decode_key,
    fingerprint,
    material,
    parse_public_key,
)
from dent8.proof.sshwire import Malformed, Reader, from_base64, strings, to_base64, uint32

__all__ = [
    "BadKey",
    "BadSignature",
    "check_signature",
    "checking_once",
    "digest_of_check",
    "ed25519_signature",
    "fingerprint",
    "material",
    "parse_public_key",
    "sshsig_payload",
    "sshsig_signature",
]

NAMESPACE = b"dent8"
_MAGIC = b"SSHSIG"
_HEADER = _MAGIC + uint32(1)
_HASHES = {b"sha256": hashlib.sha256, b"sha512": hashlib.sha512}
_OUR_HASH = b"sha512"
_TOUCHED = 0x01  # a hardware (FIDO) key sets this flag when a person touched it
_MOST_REMEMBERED = 100_000

_passed: ContextVar[set[bytes] | None] = ContextVar("passed", default=None)


class BadSignature(ValueError):
    """The key did not sign the message. The message names the cause."""


def check_signature(
    public_key: str, message: bytes, signature: str, *, namespace: bytes = NAMESPACE
) -> None:
    """Raise BadSignature unless the holder of the canonical `public_key` signed `message`."""
    passed = _passed.get()
    if passed is None:
        _check(public_key, message, signature, namespace)
        return
    if len(passed) > _MOST_REMEMBERED:
        passed.clear()
    digest = digest_of_check(public_key, message, signature, namespace)
    if digest not in passed:
        _check(public_key, message, signature, namespace)
        passed.add(digest)


@contextmanager
def checking_once() -> Iterator[set[bytes]]:
    """Gives the digests of the checks that have passed in this thread's outermost such block."""
    passed = _passed.get()
    if passed is None:
        passed = set()
    outside = _passed.set(passed)
    try:
        yield passed
    finally:
        _passed.reset(outside)


def digest_of_check(
    public_key: str, message: bytes, signature: str, namespace: bytes = NAMESPACE
) -> bytes:
    key, text = (part.encode(errors="surrogatepass") for part in (public_key, signature))
    return hashlib.sha256(strings(key, message, text, namespace)).digest()


def ed25519_signature(raw: bytes) -> str:
    return f"ed25519:{to_base64(raw)}"


def sshsig_payload(
    message: bytes, namespace: bytes = NAMESPACE, hash_name: bytes = _OUR_HASH
) -> bytes:
    """The bytes that a key signs in order to sign `message`."""
    message_hash = _HASHES[hash_name](message).digest()
    return _MAGIC + strings(namespace, b"", hash_name, message_hash)


def sshsig_signature(public_key: str, ssh_signature: bytes) -> str:
    """Wrap an SSH signature, as an agent returns it, over `sshsig_payload(message)`."""
    fields = strings(decode_key(public_key).blob, NAMESPACE, b"", _OUR_HASH, ssh_signature)
    return f"sshsig:{to_base64(_HEADER + fields)}"


def _check(public_key: str, message: bytes, signature: str, namespace: bytes) -> None:
    from cryptography.exceptions import InvalidSignature  # most commands check no signature

    form, _, encoded = signature.partition(":")
    try:
        key = decode_key(public_key)
        if form == "ed25519":
            _check_bare(key, message, from_base64(encoded))
        elif form == "sshsig":
            _check_sshsig(key, message, from_base64(encoded), namespace)
        else:
            raise BadSignature("the signature starts with neither `ed25519:` nor `sshsig:`")
    except BadKey as fault:
        raise BadSignature(f"the signer's key is unusable: {fault}") from None
    except Malformed as fault:
        raise BadSignature(f"the signature {fault}") from None
    except InvalidSignature:
        raise BadSignature("the signature does not match the message and the key") from None


def _check_bare(key: PublicKey, message: bytes, raw: bytes) -> None:
    # A bare signature has no touch flag, so a FIDO key may not make one.
    if key.kind != ED25519:
        raise BadSignature(f"a key of type {key.kind} must sign in the `sshsig:` form")
    key.verify(raw, message)


def _check_sshsig(key: PublicKey, message: bytes, blob: bytes, namespace: bytes) -> None:
    reader = Reader(blob)
    if reader.take(len(_HEADER)) != _HEADER:
        raise BadSignature("the signature is not SSHSIG version 1")
    signer = reader.string()
    signed_for = reader.string()
    reserved = reader.string()
    hash_name = reader.string()
    ssh_signature = reader.string()
    reader.end()
    # The blob names its own key and namespace. Neither is taken on its word.
    if signer != key.blob:
        raise BadSignature("the signature was made by another key")
    if signed_for != namespace:
        raise BadSignature(f"the signature is for a namespace other than `{namespace.decode()}`")
    if reserved:
        raise BadSignature("the signature's reserved field is not empty")
    if hash_name not in _HASHES:
        raise BadSignature("the signature's hash is neither sha256 nor sha512")
    _check_ssh_signature(key, sshsig_payload(message, namespace, hash_name), ssh_signature)


def _check_ssh_signature(key: PublicKey, payload: bytes, ssh_signature: bytes) -> None:
    reader = Reader(ssh_signature)
    if reader.string() != key.kind.encode():
        raise BadSignature("the signature's algorithm is not that of the key")
    raw = reader.string()
    if key.application is not None:
        # What a token signs is laid out in OpenSSH's PROTOCOL.u2f.
        flags = reader.take(1)
        counter = reader.take(4)
        if not flags[0] & _TOUCHED:
            raise BadSignature("the security key signed without a touch")
        application = hashlib.sha256(key.application).digest()
        payload = application + flags + counter + hashlib.sha256(payload).digest()
    reader.end()
    key.verify(raw, payload)
