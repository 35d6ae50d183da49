"""OpenSSH public keys: which are accepted, and the one spelling that the log holds.

A key is Ed25519 or ECDSA on P-256, either plain or held in a hardware (FIDO) token. Its *canonical*
spelling is `<type> <base64>`, with no comment, so two keys are the same if their texts are. The
base64 holds the *blob*, in SSH's wire encoding, and the blob holds the curve *point*.

`parse_public_key` reads what a person gives. `decode_key` is the only way to a key that can verify
anything, and it refuses a point under which somebody else could sign.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from dent8.proof.sshwire import Malformed, Reader, from_base64, to_base64

ED25519 = "ssh-ed25519"
P256 = "ecdsa-sha2-nistp256"
FIDO_ED25519 = "sk-ssh-ed25519@openssh.com"
FIDO_P256 = "sk-ecdsa-sha2-nistp256@openssh.com"
P256_CURVE = b"nistp256"

_KEY_WORDS = r"((?:ssh|ecdsa|sk)-[a-z0-9@.-]{1,60})[ \t]+(AAAA\S*)"
_MAKE_ONE = "make an Ed25519 key with `ssh-keygen -t ed25519`"

# The field and the constant d of edwards25519 (RFC 8032, section 5.1).
_PRIME = 2**255 - 19
_D = -121665 * pow(121666, -1, _PRIME) % _PRIME

# Takes a signature as SSH encodes it and the signed bytes. Raises InvalidSignature or Malformed.
Verify = Callable[[bytes, bytes], None]


class BadKey(ValueError):
    """Not a public key that may be trusted. The message names the cause."""


class PublicKey(NamedTuple):
    kind: str
    blob: bytes
    point: bytes
    application: bytes | None  # a FIDO token signs this too; other keys have none
    verify: Verify


def parse_public_key(text: str) -> str:
    """Turn the text of a `.pub` file into the canonical `<type> <base64>`."""
    if not text.strip():
        raise BadKey("the key is empty; check the step that saved it")
    if looks_private(text):
        raise BadKey("this is a private key; keep it secret, and give its .pub file instead")
    if "-----BEGIN" in text or "---- BEGIN" in text:
        raise BadKey("the key is in PEM or SSH2 form; convert it with `ssh-keygen -i`")
    lines = (line.strip() for line in text.removeprefix("\ufeff").splitlines())
    content = "\n".join(line for line in lines if line and not line.startswith("#"))
    if len(re.findall(_KEY_WORDS, content)) > 1:
        raise BadKey("there are several keys; give exactly one")
    words = re.match(_KEY_WORDS, content)
    if words is None or "\n" in content:
        raise BadKey("this is not an OpenSSH key; a public key is one line: `ssh-ed25519 AAAA...`")
    public_key = " ".join(words.groups())
    decode_key(public_key)
    return public_key


def looks_private(text: str) -> bool:
    return "PRIVATE KEY-----" in text or "PuTTY-User-Key-File" in text


def is_fido(public_key: str) -> bool:
    return decode_key(public_key).application is not None


def key_of_blob(blob: bytes) -> str:
    """The canonical form of a key in wire encoding."""
    try:
        kind = Reader(blob).string().decode("ascii", "replace")
    except Malformed as fault:
        raise BadKey(f"the key {fault}") from None
    public_key = f"{kind} {to_base64(blob)}"
    decode_key(public_key)
    return public_key


def fingerprint(public_key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    return "SHA256:" + to_base64(sha256(decode_key(public_key).blob).digest()).rstrip("=")


def material(public_key: str) -> bytes:
    """The bare curve point, which is the same for one key under two type names."""
    return decode_key(public_key).point


@lru_cache(maxsize=1024)
def decode_key(public_key: str) -> PublicKey:
    """Take a canonical key apart, and check every part."""
    kind, _, encoded = public_key.partition(" ")
    _check_kind(kind)
    on_p256 = kind in (P256, FIDO_P256)
    try:
        blob = from_base64(encoded)
        reader = Reader(blob)
        _expect(reader, kind.encode(), kind)
        if on_p256:
            _expect(reader, P256_CURVE, kind)
        point = reader.string()
        application = None
        if kind in (FIDO_ED25519, FIDO_P256):
            application = reader.string()
        reader.end()
    except Malformed as fault:
        raise BadKey(f"the key {fault}; copy the whole line of the .pub file") from None
    if on_p256:
        return PublicKey(kind, blob, point, application, _p256_verifier(point))
    return PublicKey(kind, blob, point, application, _ed25519_verifier(point))


def _expect(reader: Reader, field: bytes, kind: str) -> None:
    """The blob repeats the key's type, and must agree with the label before it."""
    if reader.string() != field:
        raise BadKey(f"the key is labelled {kind} but holds another type")


def _check_kind(kind: str) -> None:
    if "-cert-" in kind:
        raise BadKey("SSH certificates are not supported; give the key that was certified")
    if kind == "ssh-rsa":
        raise BadKey(f"RSA keys are not supported; {_MAKE_ONE}")
    if kind not in (ED25519, P256, FIDO_ED25519, FIDO_P256):
        raise BadKey(f"keys of type {kind[:64]!a} are not supported; {_MAKE_ONE}")


def _ed25519_verifier(point: bytes) -> Verify:
    """OpenSSL takes any 32 bytes as a key, even one under which anybody can sign."""
    if len(point) != 32:
        raise BadKey(f"an Ed25519 point has 32 bytes, and this one has {len(point)}")
    y = int.from_bytes(point, "little") % 2**255  # the top bit is the sign of x
    if y >= _PRIME:
        raise BadKey("the key's Ed25519 point is non-canonical")
    # The curve's equation, solved for x².
    x_squared = (y * y - 1) * pow(_D * y * y + 1, -1, _PRIME) % _PRIME
    # Orders 1 and 2 have x = 0, order 4 has y = 0, and order 8 doubles to a point with y = 0.
    if x_squared == 0 or y == 0 or (x_squared + y * y) % _PRIME == 0:
        raise BadKey("the key is a small-order Ed25519 point, for which anybody can sign")
    has_square_root = pow(x_squared, (_PRIME - 1) // 2, _PRIME) == 1  # Euler's criterion
    if not has_square_root:
        raise BadKey("the key's point is not on the Ed25519 curve")
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    return Ed25519PublicKey.from_public_bytes(point).verify


def _p256_verifier(point: bytes) -> Verify:
    # Imported here, so that a project with only Ed25519 keys does not pay for them at start-up.
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
    from cryptography.hazmat.primitives.hashes import SHA256

    if len(point) != 65 or point[0] != 4:
        raise BadKey("the key's P-256 point is not in uncompressed form")
    try:
        key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
    except ValueError:
        raise BadKey("the key's point is not on the P-256 curve") from None

    def verify(signature: bytes, data: bytes) -> None:
        reader = Reader(signature)
        r = reader.positive_mpint()
        s = reader.positive_mpint()
        reader.end()
        key.verify(encode_dss_signature(r, s), data, ec.ECDSA(SHA256()))

    return verify
