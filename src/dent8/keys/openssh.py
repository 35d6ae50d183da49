"""OpenSSH's private key format (PROTOCOL.key): what stands in clear, unlocking, and writing."""

from collections.abc import Callable
from typing import cast

from dent8.core.errors import Code, Refused
from dent8.keys.signer import KeySigner
from dent8.proof.sshkeys import ED25519, BadKey, decode_key, key_of_blob
from dent8.proof.sshwire import Malformed, Reader, from_base64, to_base64

Ask = Callable[[str], str]

TRIES = 3
_KDF_ROUNDS = 24  # half as many again as cryptography's default
_MOST_KDF_ROUNDS = 20_000
_BEGIN, _END = (f"-----{edge} OPENSSH PRIVATE KEY-----" for edge in ("BEGIN", "END"))
_MAGIC = b"openssh-key-v1\0"
_CIPHERS = (b"none", b"aes256-ctr", b"aes256-cbc", b"aes256-gcm@openssh.com")
# How cryptography's loader meets a wrong passphrase or a damaged private half.
_UNREADABLE = (ValueError, NotImplementedError, IndexError)


class PrivateKey:
    """A private key that may still be locked. Raises BadKey for text that is not one."""

    def __init__(self, text: str) -> None:
        if _BEGIN not in text:
            raise BadKey(
                "the key is in PEM or PuTTY form, not OpenSSH's; "
                "make an Ed25519 key with `ssh-keygen -t ed25519`"
            )
        if text.count(_BEGIN) > 1:
            raise BadKey("there are several keys; give exactly one")
        try:
            self._data = from_base64("".join(text.partition(_BEGIN)[2].partition(_END)[0].split()))
            reader = Reader(self._data)
            if reader.take(len(_MAGIC)) != _MAGIC:
                raise Malformed("has an unknown header")
            self._cipher, _kdf, kdf_options = (reader.string() for _ in range(3))
            # bcrypt's options end with the number of rounds, and a wild one would run for days.
            if int.from_bytes(kdf_options[-4:]) > _MOST_KDF_ROUNDS:
                raise Malformed(f"asks for more than {_MOST_KDF_ROUNDS} rounds of key derivation")
            if reader.uint32() != 1:
                raise Malformed("does not hold exactly one key")
            self.public_key = key_of_blob(reader.string())
            self._secret = reader.string()
        except Malformed as fault:
            raise _damaged(f"it {fault}") from None

    @property
    def encrypted(self) -> bool:
        return self._cipher != b"none"

    def unlock(self, name: str, ask: Ask | None) -> KeySigner:
        from cryptography.exceptions import UnsupportedAlgorithm

        if self.encrypted:
            signer = self._decrypt(name, ask)
        else:
            try:
                is_ed25519 = decode_key(self.public_key).kind == ED25519
                signer = self._load_plain_ed25519() if is_ed25519 else self._load(None)
            except (*_UNREADABLE, UnsupportedAlgorithm):
                raise _damaged("its private half cannot be read") from None
        if signer.public_key != self.public_key:
            raise _damaged("its private half does not match its public half")
        return signer

    def _decrypt(self, name: str, ask: Ask | None) -> KeySigner:
        from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm

        if self._cipher not in _CIPHERS:
            raise BadKey("its cipher is not supported; change it: `ssh-keygen -p -Z aes256-ctr`")
        if ask is None:
            raise BadKey(
                "it needs a passphrase, and there is nobody to ask; run this at a terminal, "
                "or `ssh-add -c` the key and name its .pub file"
            )
        prompt = f"Passphrase for {name}"
        for attempt in range(TRIES):
            passphrase = ask(f"Wrong passphrase. {prompt}" if attempt else prompt)
            if not passphrase:
                raise Refused(Code.SIGNING_CANCELLED, "no passphrase was given; nothing is signed")
            try:
                return self._load(_typed_bytes(passphrase))
            except (*_UNREADABLE, InvalidTag):
                continue
            except UnsupportedAlgorithm as error:
                raise BadKey(f"it cannot be decrypted: {error}") from None
        raise Refused(
            Code.WRONG_PASSPHRASE,
            f"the passphrase for {name} was wrong {TRIES} times; nothing is signed",
        )

    def _load_plain_ed25519(self) -> KeySigner:
        """Scripts sign with such a key on every run, and `serialization` is slow to import."""
        reader = Reader(self._secret)
        reader.take(8)  # two check numbers, which tell a wrong passphrase
        _kind, _point, seed_and_point = (reader.string() for _ in range(3))
        return KeySigner.from_seed(seed_and_point[:32])

    def _load(self, password: bytes | None) -> KeySigner:
        from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        from cryptography.hazmat.primitives.serialization import load_ssh_private_key

        armoured = f"{_BEGIN}\n{to_base64(self._data)}\n{_END}\n".encode()
        key = load_ssh_private_key(armoured, password)
        # The loader holds the private half to the public half's type, which is already checked.
        return KeySigner(cast(Ed25519PrivateKey | EllipticCurvePrivateKey, key))


def new_key(passphrase: str | None) -> tuple[KeySigner, str]:
    """A fresh Ed25519 key, and the text of its private key file."""
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    form = serialization.PrivateFormat.OpenSSH
    encryption = (
        serialization.NoEncryption()
        if passphrase is None
        else form.encryption_builder().kdf_rounds(_KDF_ROUNDS).build(_typed_bytes(passphrase))
    )
    key = Ed25519PrivateKey.generate()
    return KeySigner(key), key.private_bytes(serialization.Encoding.PEM, form, encryption).decode()


def _typed_bytes(passphrase: str) -> bytes:
    return passphrase.encode("utf-8", "surrogateescape")


def _damaged(cause: str) -> BadKey:
    return BadKey(f"the private key is damaged: {cause}; restore it from a backup")
