import pytest
from support.ssh import SoftToken, keygen, openssh_accepts, public_key_of, run

from dent8.keys import load_signer, protection, read_public_key
from dent8.proof.signatures import check_signature
from dent8.proof.sshwire import strings, uint32

MESSAGE = b"repo:shop database postgres"


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
def test_the_agent_signs_once_the_private_file_is_gone(home, ssh_agent, kind):
    ssh_agent.add(keygen(home / "other"))
    public = ssh_agent.add(keygen(home / "key", kind))
    (home / "key").unlink()

    signer = load_signer(public)
    signature = signer.sign(MESSAGE)

    check_signature(public_key_of(home / "key"), MESSAGE, signature)
    assert openssh_accepts(signer.public_key, MESSAGE, signature)
    assert not signer.instant
    assert protection(public) == "agent"


def test_declining_the_agents_question_cancels(home, ssh_agent, refusal):
    signer = load_signer(ssh_agent.add(keygen(home / "key"), confirm=True))
    check_signature(signer.public_key, MESSAGE, signer.sign(MESSAGE))

    ssh_agent.decline()

    assert refusal(signer.sign, MESSAGE).startswith("signing-cancelled")


def test_an_agent_that_has_no_way_to_ask_is_not_just_to_be_tried_again(home, ssh_agent, refusal):
    signer = load_signer(ssh_agent.add(keygen(home / "key"), confirm=True))

    ssh_agent.lose_askpass()

    assert "install an askpass program" in refusal(signer.sign, MESSAGE)


def test_an_encrypted_key_is_never_swapped_for_its_copy_in_the_agent(home, ssh_agent, refusal):
    ssh_agent.add(keygen(home / "key"))
    run("ssh-keygen", "-p", "-a", "1", "-P", "", "-N", "right", "-f", "key")

    assert refusal(load_signer, "key").startswith("key-unusable: cannot use key: it needs a pass")
    assert refusal(load_signer, "key", lambda prompt: "wrong").startswith("wrong-passphrase")


def test_a_missing_key_a_dead_agent_and_no_agent_are_told_apart(
    home, ssh_agent, refusal, monkeypatch
):
    keygen(home / "key")

    assert "does not hold the key SHA256:" in refusal(load_signer, "key.pub")
    monkeypatch.setenv("SSH_AUTH_SOCK", str(home / "gone"))
    assert "cannot use the ssh-agent at" in refusal(load_signer, "key.pub")
    monkeypatch.delenv("SSH_AUTH_SOCK")
    assert "SSH_AUTH_SOCK is not set" in refusal(load_signer, "key.pub")


@pytest.mark.parametrize("curve", ["ed25519", "ecdsa"])
def test_a_fido_handle_signs_through_the_agent(home, token_agent, curve):
    token = token_agent.token = SoftToken(curve)
    token.write_handle(home / "key")
    assert run("ssh-keygen", "-y", "-f", "key").stdout.decode().startswith(token.public_key)

    signer = load_signer("key")

    assert openssh_accepts(token.public_key, MESSAGE, signer.sign(MESSAGE))
    assert not signer.instant
    assert read_public_key("key") == token.public_key
    assert protection("key") == protection(token.public_key) == "hardware"


def test_a_token_that_asks_for_no_touch_is_refused_as_it_signs(token_agent, refusal):
    token_agent.token.flags = 0

    message = refusal(load_signer(token_agent.token.public_key).sign, MESSAGE)

    assert message.startswith("key-unusable") and "without a touch" in message


def test_an_agent_that_never_answers_cancels(token_agent, refusal, monkeypatch):
    signer = load_signer(token_agent.token.public_key)
    token_agent.fault = "silence"
    monkeypatch.setattr("dent8.keys.ssh_agent.PATIENCE_SECONDS", 0.05)

    assert refusal(signer.sign, MESSAGE).startswith("signing-cancelled: ssh-agent gave no answer")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"", "cut short"),
        (uint32(99) + b"\x0e\0", "cut short"),
        (b"HTTP/1.1 400", "too long"),
        (strings(b"\x0e" + strings(strings(b"ssh-rsa", b""))), "not valid here"),
    ],
)
def test_a_broken_reply_never_becomes_a_signature(token_agent, refusal, reply, cause):
    token_agent.fault = reply

    message = refusal(load_signer(token_agent.token.public_key).sign, MESSAGE)

    assert message.startswith("key-unusable") and cause in message
