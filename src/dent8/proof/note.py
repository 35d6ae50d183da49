"""Signed notes and verifier keys (c2sp.org/signed-note), for Ed25519 and a witness's ML-DSA-44.

This is the standard's "note": a text with signature lines under it. It has nothing to do with an
agent's notes. A line names its key by a name and a short id. Those only say which key to try: a
reader brings the keys that it trusts, and passes over every other line.

Parsing accepts one spelling only, so `bytes(SignedNote.parse(data)) == data`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from hashlib import sha256
from typing import Protocol

from cryptography.exceptions import InvalidSignature

from dent8.proof.sshkeys import ED25519, BadKey, PublicKey, decode_key, key_of_blob
from dent8.proof.sshwire import Malformed, from_base64, strings, to_base64

LARGEST = 128 * 1024  # room for 32 post-quantum cosignatures
MOST_SIGNATURES = 100
LONGEST_NAME = 1024
LONGEST_ML_DSA_NAME = 255  # bytes, of a witness or a log: their length is signed as one byte

_ID_BYTES = 4
_ML_DSA_WITNESS = 0x06  # the signature type that stands in for `Role.WITNESS`
_ML_DSA_KEY_BYTES = 1312
_DASH = "\N{EM DASH} "
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f]")
_NAME = re.compile(rf"[^\s+\x00-\x1f\ud800-\udfff]{{1,{LONGEST_NAME}}}")


class BadNote(ValueError):
    """A note, checkpoint or proof file cannot be accepted. The message names the cause."""


class Unverified(BadNote):
    """The fault lies in the signatures: one is wrong, or one that is needed is missing."""


class Signer(Protocol):
    """The part of `dent8.keys.Signer` that notes need. It must make bare Ed25519 signatures."""

    @property
    def public_key(self) -> str: ...

    def sign(self, message: bytes) -> str: ...


class Role(IntEnum):
    """The standard's signature type. It is hashed into a key's id, so roles cannot be swapped."""

    LOG = 0x01
    WITNESS = 0x04


@dataclass(frozen=True)
class VerifierKey:
    """A named public key, written `name+id+base64`. A bad one raises `BadKey`."""

    name: str
    role: Role
    point: bytes  # the bare public key
    is_ml_dsa: bool = False

    def __post_init__(self) -> None:
        check_name(self.name)
        if not self.is_ml_dsa:
            self._decoded()  # raises if the point is no usable key
        elif len(self.point) != _ML_DSA_KEY_BYTES:
            raise BadKey(f"an ML-DSA-44 key is {_ML_DSA_KEY_BYTES} bytes long")
        elif len(self.name.encode()) > LONGEST_ML_DSA_NAME:
            raise BadKey(f"an ML-DSA-44 key's name is at most {LONGEST_ML_DSA_NAME} bytes long")

    @classmethod
    def of(cls, name: str, role: Role, public_key: str) -> "VerifierKey":
        """Name an OpenSSH public key."""
        key = decode_key(public_key)
        if key.kind != ED25519:
            raise BadKey(f"checkpoints need a plain Ed25519 key, and this is {key.kind}")
        return cls(name, role, key.point)

    @classmethod
    def parse(cls, text: str, role: Role) -> "VerifierKey":
        parts = text.strip().split("+", 2)
        if len(parts) != 3:
            raise BadKey("a verifier key has the form `name+8 hex digits+base64`")
        name, key_id, encoded = parts
        try:
            data = from_base64(encoded)
        except Malformed as fault:
            raise BadKey(f"the verifier key {fault}") from None
        is_ml_dsa = role is Role.WITNESS and data[:1] == bytes([_ML_DSA_WITNESS])
        if data[:1] != bytes([role]) and not is_ml_dsa:
            raise BadKey(f"this is not a {role.name.lower()}'s Ed25519 key (type {role:#04x})")
        key = cls(name, role, data[1:], is_ml_dsa)
        if key.id.hex() != key_id.lower():
            raise BadKey("the verifier key's id does not match its name and key")
        return key

    @property
    def id(self) -> bytes:
        named_key = self.name.encode() + b"\n" + self._typed()
        return sha256(named_key).digest()[:_ID_BYTES]

    def check(self, message: bytes, signature: bytes) -> None:
        try:
            if self.is_ml_dsa:
                from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PublicKey

                MLDSA44PublicKey.from_public_bytes(self.point).verify(signature, message)
            else:
                self._decoded().verify(signature, message)
        except InvalidSignature:
            raise Unverified(f"the signature of {self.name!a} does not match the text") from None

    def _typed(self) -> bytes:
        signature_type = _ML_DSA_WITNESS if self.is_ml_dsa else self.role
        return bytes([signature_type]) + self.point

    def _decoded(self) -> PublicKey:
        return decode_key(key_of_blob(strings(ED25519.encode(), self.point)))

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{to_base64(self._typed())}"


@dataclass(frozen=True)
class Signature:
    """One signature line, not yet verified."""

    name: str
    key_id: bytes
    value: bytes

    def __bytes__(self) -> bytes:
        return f"{_DASH}{self.name} {to_base64(self.key_id + self.value)}\n".encode()


@dataclass(frozen=True)
class SignedNote:
    """A text that ends in a newline, and its signature lines. Holding one proves nothing."""

    text: str
    signatures: tuple[Signature, ...]

    @classmethod
    def parse(cls, data: bytes) -> "SignedNote":
        text, gap, lines = _decode(data).rpartition("\n\n")
        if not gap:
            raise BadNote("the signed note has no empty line before its signatures")
        return cls(text + "\n", parse_signatures(lines.encode()))

    def __bytes__(self) -> bytes:
        return self.text.encode() + b"\n" + b"".join(map(bytes, self.signatures))

    def by(self, key: VerifierKey) -> list[Signature]:
        """The distinct lines that claim to be this key's."""
        claim = (key.name, key.id)
        distinct = dict.fromkeys(self.signatures)
        return [line for line in distinct if (line.name, line.key_id) == claim]

    def adding(self, signatures: Iterable[Signature]) -> "SignedNote":
        """The note with these lines too. Each replaces any earlier line of its key."""
        by_key = {(line.name, line.key_id): line for line in (*self.signatures, *signatures)}
        return SignedNote(self.text, tuple(by_key.values()))


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise BadKey(f"a key's name has 1 to {LONGEST_NAME} characters, and no space or `+`")


def parse_signatures(data: bytes) -> tuple[Signature, ...]:
    *lines, unfinished = _decode(data).split("\n")
    if unfinished:
        raise BadNote("the last signature line does not end in a newline")
    if not lines:
        raise Unverified("there is no signature line")
    if len(lines) > MOST_SIGNATURES:
        raise BadNote(f"there are more than {MOST_SIGNATURES} signature lines")
    return tuple(map(_parse_signature, lines))


def sign_note(text: str, name: str, signer: Signer) -> SignedNote:
    if not _decode(text.encode()).endswith("\n"):
        raise BadNote("the text to sign does not end in a newline")
    key = VerifierKey.of(name, Role.LOG, signer.public_key)
    line = Signature(name, key.id, bare_signature(signer, text.encode()))
    return SignedNote(text, (line,))


def verify_note(note: SignedNote, keys: Iterable[VerifierKey]) -> SignedNote:
    """The note with only these log keys' lines. There must be one, and all must verify."""
    verified = []
    for key in keys:
        if key.role is not Role.LOG:
            continue
        for line in note.by(key):
            key.check(note.text.encode(), line.value)
            verified.append(line)
    if not verified:
        raise Unverified("no signature is by a known key of the log")
    return SignedNote(note.text, ()).adding(verified)


def bare_signature(signer: Signer, message: bytes) -> bytes:
    form, _, encoded = signer.sign(message).partition(":")
    if form != "ed25519":
        raise BadKey("this key cannot sign checkpoints; use an Ed25519 key file")
    return from_base64(encoded)


def _decode(data: bytes) -> str:
    if len(data) > LARGEST:
        raise BadNote(f"the signed note is larger than {LARGEST} bytes")
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise BadNote("the signed note is not UTF-8") from None
    control = _CONTROL.search(text)
    if control:
        raise BadNote(f"the signed note holds the control character {control[0]!a}")
    return text


def _parse_signature(line: str) -> Signature:
    name, space, encoded = line.removeprefix(_DASH).partition(" ")
    if not (line.startswith(_DASH) and space and _NAME.fullmatch(name)):
        raise BadNote("a signature line is not an em dash, a name and base64, with spaces between")
    try:
        data = from_base64(encoded)
    except Malformed as fault:
        raise Unverified(f"the signature of {name!a} {fault}") from None
    if len(data) <= _ID_BYTES:
        raise Unverified(f"the signature of {name!a} is cut short")
    return Signature(name, data[:_ID_BYTES], data[_ID_BYTES:])
