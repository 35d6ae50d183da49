"""Signing through ssh-agent (draft-miller-ssh-agent), which also fronts security keys."""

import os
import socket

from dent8.core.errors import Code, Refused
from dent8.proof.signatures import (
    BadSignature,
    check_signature,
    fingerprint,
    sshsig_payload,
    sshsig_signature,
)
from dent8.proof.sshkeys import decode_key
from dent8.proof.sshwire import Malformed, Reader, strings, uint32

# A person may have to unlock a password manager, or find their security key and touch it.
PATIENCE_SECONDS = 120.0
_LONGEST_REPLY = 256 * 1024  # OpenSSH's own limit
_LIST_KEYS, _KEYS, _SIGN, _SIGNATURE = b"\x0b", b"\x0c", b"\x0d", b"\x0e"


class AgentSigner:
    def __init__(self, public_key: str) -> None:
        """Check now that the agent holds the key: later, its refusal would not say why."""
        self._public_key = public_key
        self._blob = decode_key(public_key).blob
        self._address = os.environ.get("SSH_AUTH_SOCK", "")
        if not self._address:
            raise Refused(
                Code.KEY_UNUSABLE,
                "a public key or a security key signs through ssh-agent, and SSH_AUTH_SOCK is not "
                "set; start an agent and `ssh-add` the key, or name a private key file",
            )
        if self._blob not in self._held_keys():
            raise Refused(
                Code.KEY_UNUSABLE,
                f"ssh-agent does not hold the key {fingerprint(public_key)}, or is locked; "
                "add the private key with `ssh-add -c`",
            )

    @property
    def public_key(self) -> str:
        return self._public_key

    @property
    def instant(self) -> bool:
        return False

    def sign(self, message: bytes) -> str:
        reply = self._request(_SIGN + strings(self._blob, sshsig_payload(message)) + uint32(0))
        try:
            if reply.take(1) != _SIGNATURE:
                raise Refused(
                    Code.SIGNING_CANCELLED,
                    "ssh-agent declined to sign. If it asked you, try again, and confirm or touch "
                    "the key. If it did not, it has no way to ask: install an askpass program, and "
                    "start the agent with SSH_ASKPASS naming it",
                )
            signature = sshsig_signature(self._public_key, reply.string())
            check_signature(self._public_key, message, signature)
        except Malformed as fault:
            raise self._broken(f"its reply {fault}") from None
        except BadSignature as fault:
            raise Refused(
                Code.KEY_UNUSABLE,
                f"ssh-agent's signature is not valid here: {fault}; use another key",
            ) from None
        return signature

    def _held_keys(self) -> list[bytes]:
        reply = self._request(_LIST_KEYS)
        try:
            if reply.take(1) != _KEYS:
                raise self._broken("it would not list its keys")
            blobs_and_comments = [reply.string() for _ in range(2 * reply.uint32())]
        except Malformed as fault:
            raise self._broken(f"its reply {fault}") from None
        return blobs_and_comments[::2]

    def _request(self, request: bytes) -> Reader:
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(PATIENCE_SECONDS)
                connection.connect(self._address)
                connection.sendall(strings(request))
                with connection.makefile("rb") as stream:
                    length = int.from_bytes(stream.read(4))
                    if length > _LONGEST_REPLY:
                        raise self._broken("its reply is too long")
                    return Reader(stream.read(length))
        except TimeoutError:
            raise Refused(
                Code.SIGNING_CANCELLED,
                f"ssh-agent gave no answer in {PATIENCE_SECONDS:g} seconds; "
                "try again, and confirm or touch the key",
            ) from None
        except OSError as error:
            raise self._broken(error.strerror or str(error)) from None

    def _broken(self, cause: str) -> Refused:
        return Refused(
            Code.KEY_UNUSABLE,
            f"cannot use the ssh-agent at {self._address}: {cause}; "
            "check SSH_AUTH_SOCK with `ssh-add -l`",
        )
