"""What the write path asks of a key, and the signer that holds its key in memory.

`cryptography` is imported where it is used, since a command that signs nothing has no need of it.
"""

from typing import TYPE_CHECKING, Protocol

from dent8.proof.signatures import ed25519_signature, sshsig_payload, sshsig_signature
from dent8.proof.sshkeys import ED25519, P256, P256_CURVE, key_of_blob
from dent8.proof.sshwire import magnitude, strings

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey


class Signer(Protocol):
    @property
    def public_key(self) -> str:
        """In canonical form."""

    @property
    def instant(self) -> bool:
        """True only if signing never waits on a person, an agent or a device."""

    def sign(self, message: bytes) -> str:
        """Return a signature that `check_signature` accepts, or raise Refused."""


class KeySigner:
    """An Ed25519 or P-256 private key in this process's memory."""

    def __init__(self, key: "Ed25519PrivateKey | EllipticCurvePrivateKey") -> None:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        self._key = key
        if isinstance(key, Ed25519PrivateKey):
            blob = strings(ED25519.encode(), key.public_key().public_bytes_raw())
        else:
            point = key.public_key().public_numbers()
            uncompressed = b"\x04" + point.x.to_bytes(32) + point.y.to_bytes(32)
            blob = strings(P256.encode(), P256_CURVE, uncompressed)
        self._public_key = key_of_blob(blob)

    @classmethod
    def generate(cls) -> "KeySigner":
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        return cls(Ed25519PrivateKey.generate())

    @classmethod
    def from_seed(cls, seed: bytes) -> "KeySigner":
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        return cls(Ed25519PrivateKey.from_private_bytes(seed))

    @property
    def public_key(self) -> str:
        return self._public_key

    @property
    def instant(self) -> bool:
        return True

    def sign(self, message: bytes) -> str:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        if isinstance(self._key, Ed25519PrivateKey):
            return ed25519_signature(self._key.sign(message))
        return sshsig_signature(self._public_key, _sign_p256(self._key, sshsig_payload(message)))


def _sign_p256(key: "EllipticCurvePrivateKey", payload: bytes) -> bytes:
    from cryptography.hazmat.primitives.asymmetric.ec import ECDSA
    from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
    from cryptography.hazmat.primitives.hashes import SHA256

    r, s = decode_dss_signature(key.sign(payload, ECDSA(SHA256())))
    return strings(P256.encode(), strings(magnitude(r), magnitude(s)))
