"""Private keys in the OS keychain, as OpenSSH text under the service `dent8`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dent8.core.errors import Code, Refused, invalid
from dent8.extras import needing

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

SERVICE = "dent8"


def fetch(account: str) -> str:
    with _keychain(account) as keychain:
        secret = keychain.get_password(SERVICE, account)
    if secret is None:
        raise Refused(
            Code.KEY_UNUSABLE,
            f"the keychain has no key for the account {account!r} under the service {SERVICE}; "
            "check the account's name",
        )
    return secret


def add(account: str, secret: str) -> None:
    with _keychain(account) as keychain:
        if keychain.get_password(SERVICE, account) is not None:
            raise Refused(
                Code.KEY_UNUSABLE,
                f"keychain:{account} already exists; use that key, or choose another account",
            )
        keychain.set_password(SERVICE, account, secret)
        # keyring's null backend takes a secret and drops it.
        if keychain.get_password(SERVICE, account) != secret:
            raise Refused(Code.KEY_UNUSABLE, "the keychain did not keep the key; use a key file")


@contextmanager
def _keychain(account: str) -> Iterator["KeyringBackend"]:
    if not account.strip():
        raise invalid("`keychain:` needs an account name, as in `keychain:ada`")
    with needing("keychain"):
        import keyring
    try:
        yield keyring.get_keyring()
    except Refused:
        raise
    except keyring.errors.NoKeyringError:
        raise Refused(Code.KEY_UNUSABLE, "this machine has no keychain; use a key file") from None
    except Exception as error:  # backends let the errors of D-Bus and the like through
        raise Refused(
            Code.KEY_UNUSABLE, f"cannot use the keychain: {error}; unlock it, or use a key file"
        ) from None
