import sys

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import fail, null

from dent8.keys import create_key, load_signer, protection, read_public_key
from dent8.proof.signatures import check_signature


class MemoryKeyring(KeyringBackend):
    priority = 1

    def __init__(self):
        super().__init__()
        self.secrets = {}
        self.locked = False

    def get_password(self, service, username):
        if self.locked:
            raise keyring.errors.KeyringLocked("the collection is locked")
        return self.secrets.get((service, username))

    def set_password(self, service, username, password):
        self.secrets[service, username] = password


@pytest.fixture(autouse=True)
def keychain(monkeypatch):
    backend = MemoryKeyring()
    # Asking keyring for its present backend, in order to restore it, would probe the real one.
    monkeypatch.setattr(keyring.core, "_keyring_backend", backend)
    return backend


def test_a_key_made_in_the_keychain_signs_and_is_in_no_file(home, keychain):
    before = set(home.rglob("*"))

    made = create_key("keychain:ada", None)

    check_signature(made.public_key, b"hello", load_signer("keychain:ada").sign(b"hello"))
    assert read_public_key("keychain:ada") == made.public_key
    assert protection("keychain:ada") == "keychain"
    assert list(keychain.secrets) == [("dent8", "ada")]
    assert set(home.rglob("*")) == before


def test_a_passphrase_holds_in_the_keychain_too(refusal):
    made = create_key("keychain:ada", "right")

    assert "needs a passphrase" in refusal(load_signer, "keychain:ada")
    assert load_signer("keychain:ada", lambda prompt: "right").public_key == made.public_key
    assert protection("keychain:ada") == "passphrase"


def test_an_account_is_never_overwritten(refusal):
    first = create_key("keychain:ada", None)

    assert "already exists" in refusal(create_key, "keychain:ada", None)
    assert read_public_key("keychain:ada") == first.public_key


def test_a_wrong_account_is_refused_without_showing_what_it_holds(keychain, refusal):
    keychain.set_password("dent8", "mail", "hunter2")

    assert "no key for the account 'bob'" in refusal(load_signer, "keychain:bob")
    assert "needs an account name" in refusal(load_signer, "keychain:")
    assert "hunter2" not in refusal(load_signer, "keychain:mail")


def test_a_locked_absent_or_forgetful_keychain_is_named(keychain, refusal):
    keychain.locked = True
    assert "the collection is locked" in refusal(load_signer, "keychain:ada")

    keyring.set_keyring(fail.Keyring())
    assert "has no keychain" in refusal(load_signer, "keychain:ada")

    keyring.set_keyring(null.Keyring())
    assert "did not keep the key" in refusal(create_key, "keychain:ada", None)


def test_without_the_extra_the_refusal_says_how_to_install_it(monkeypatch, refusal):
    monkeypatch.setitem(sys.modules, "keyring", None)

    message = refusal(load_signer, "keychain:ada")

    assert message.startswith("missing-extra")
    assert "keyring>=25" in message


def test_a_teammates_keychain_key_is_made_granted_and_signs(repo):
    made = repo.json("identity", "keygen", "--out", "keychain:grace", "--no-passphrase")
    repo.signed("identity", "grant", "user:grace", made["public_key"])

    written = repo.json("assert", "repo:shop", "database", "postgres", "--key", "keychain:grace")

    assert (written["source"], written["trusted"]) == ("user:grace", True)
    assert repo.json("identity", "use", "keychain:grace")["key"] == "keychain:grace"
