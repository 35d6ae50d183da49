"""Who gets a signature, tried in a real pseudo-terminal."""

import pytest
from support.shell import Repo
from support.terminal import terminal

PASSPHRASE = "correct horse"
SLOT = ("repo:shop", "database")


@pytest.fixture
def locked(home):
    """A project whose owner's key is under a passphrase."""
    repo = Repo.made(home / "shop")
    typed = PASSPHRASE + "\n"
    answers = [("New passphrase", typed), ("again", typed), ("recovery key", "n\n")]
    status, shown = terminal(repo, "init", answers=answers)
    assert status == 0
    assert PASSPHRASE not in shown
    return repo


def test_only_the_passphrase_gets_a_signature(locked):
    wrong = [("Passphrase", "guess\n")] * 3
    status, shown = terminal(locked, "assert", *SLOT, "mongo", answers=wrong)
    assert (status, "wrong-passphrase" in shown) == (1, True)
    assert locked("explain", *SLOT).code == 1

    status, shown = terminal(locked, "assert", *SLOT, "sqlite", answers=[("Passphrase", "\x03")])
    assert (status, locked.json("explain", *SLOT)["label"]) == (0, "note")
    assert "cancelled" in shown

    status, shown = terminal(locked, "supersede", *SLOT, "mysql", CODEX_THREAD_ID="1")
    assert (status, locked.json("explain", *SLOT)["label"]) == (0, "note")
    assert "CODEX_THREAD_ID" in shown

    terminal(locked, "assert", *SLOT, "postgres", answers=[("Passphrase", PASSPHRASE + "\n")])
    assert locked.json("explain", *SLOT)["authority"] == "high"


def test_a_key_with_no_unlock_is_never_used_unasked(home):
    repo = Repo.made(home / "shop")
    assert repo("init", "--no-passphrase").code == 0

    assert repo.json("assert", *SLOT, "mongo")["authority"] == "low"
    terminal(repo, "supersede", *SLOT, "mysql", answers=[("Sign with", "n\n")])
    assert repo.json("explain", *SLOT)["label"] == "note"

    terminal(repo, "assert", *SLOT, "postgres", answers=[("Sign with", "y\n")])
    assert repo.json("explain", *SLOT)["label"] == "trusted"


def test_with_no_terminal_init_needs_a_choice_of_key(home):
    ran = Repo.made(home / "shop")("init")

    assert ran.code == 2
    assert "--no-passphrase" in ran.err
    assert not (home / "data").exists()


def test_a_key_can_be_named_in_the_environment(repo, monkeypatch):
    monkeypatch.setenv("DENT8_KEY", repo.key)

    assert repo.json("assert", *SLOT, "postgres")["authority"] == "high"


def test_a_strangers_key_signs_nothing(repo, home):
    stranger = Repo.made(home / "other").key

    assert repo.json("assert", *SLOT, "x", "--key", stranger)["code"] == "identity-rejected"
