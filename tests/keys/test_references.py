import os
import sys
from base64 import b64decode

import pytest
from support.ssh import keygen, openssh_accepts, public_key_of, run, write_private_key

from dent8.core.errors import Code, Refused
from dent8.keys import create_key, load_signer, protection, read_public_key
from dent8.proof.signatures import check_signature

MESSAGE = b"repo:shop database postgres"


class Person:
    def __init__(self, *answers):
        self.answers = list(answers)
        self.prompts = []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.answers.pop(0)


def content(path):
    return b64decode("".join(path.read_text().splitlines()[1:-1]))


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
@pytest.mark.parametrize("passphrase", ["", "pâté 密码 " * 10], ids=["plain", "encrypted"])
def test_a_key_from_ssh_keygen_signs(home, kind, passphrase):
    path = keygen(home / "key", kind, passphrase)
    person = Person(passphrase)

    signer = load_signer("~/key", person)

    check_signature(public_key_of(path), MESSAGE, signer.sign(MESSAGE))
    assert signer.instant
    assert person.prompts == (["Passphrase for ~/key"] if passphrase else [])
    assert protection("~/key") == ("passphrase" if passphrase else "none")
    for reference in ("~/key", "key.pub", (home / "key.pub").read_text()):
        assert read_public_key(reference) == signer.public_key == public_key_of(path)


def test_ssh_keygen_accepts_what_a_p256_key_file_signs(home):
    keygen(home / "key", "ecdsa")
    signer = load_signer("key")

    # Half of all ECDSA numbers need a leading zero byte, so one signature would prove little.
    assert all(openssh_accepts(signer.public_key, MESSAGE, signer.sign(MESSAGE)) for _ in range(8))


@pytest.mark.parametrize("cipher", ["aes256-ctr", "aes256-cbc", "aes256-gcm@openssh.com"])
def test_a_person_gets_three_tries(home, refusal, cipher):
    path = keygen(home / "key", "ed25519", "right", "-Z", cipher)
    lucky, unlucky = Person("a", "b", "right"), Person("a", "b", "c", "right")

    assert load_signer("key", lucky).public_key == public_key_of(path)
    assert lucky.prompts[1].startswith("Wrong passphrase.")
    assert refusal(load_signer, "key", unlucky).startswith("wrong-passphrase")
    assert unlucky.answers == ["right"]


def test_an_empty_answer_or_a_closed_prompt_cancels(home, refusal):
    keygen(home / "key", "ed25519", "right")

    def walk_away(prompt):
        raise Refused(Code.SIGNING_CANCELLED, "walked away")

    assert refusal(load_signer, "key", Person("wrong", "")).startswith("signing-cancelled")
    assert refusal(load_signer, "key", walk_away) == "signing-cancelled: walked away"


def test_an_unsupported_cipher_is_named_before_anyone_is_asked(home, refusal):
    keygen(home / "key", "ed25519", "right", "-Z", "chacha20-poly1305@openssh.com")

    assert "cipher is not supported" in refusal(load_signer, "key", Person())


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
def test_a_private_key_that_passed_through_windows_still_signs(home, kind):
    path = keygen(home / "key", kind)
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n").rstrip())

    assert load_signer("key").public_key == public_key_of(path)


@pytest.mark.parametrize("mode", [0o640, 0o604, 0o620])
def test_a_private_key_that_others_can_reach_does_not_sign(home, refusal, mode):
    keygen(home / "key").chmod(mode)

    assert "`chmod 600`" in refusal(load_signer, "key")
    assert read_public_key("key") == public_key_of(home / "key")


def test_a_key_can_arrive_through_a_pipe(home):
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        pipe.write(keygen(home / "key").read_bytes())

    with open(reading, "rb"):
        assert load_signer(f"/dev/fd/{reading}").public_key == public_key_of(home / "key")


def test_what_is_not_a_usable_key_is_refused_by_name(home, refusal):
    keygen(home / "rsa", "rsa", "", "-b", "1024")
    keygen(home / "p384", "ecdsa", "", "-b", "384")
    keygen(home / "pem", "ecdsa", "", "-m", "PEM")
    text = keygen(home / "key").read_text()
    (home / "two").write_text(text * 2)
    (home / "half").write_text("\n".join(text.splitlines()[:3]))
    (home / "garbage").write_bytes(bytes(range(256)))
    (home / "huge").write_bytes(bytes(100_000))
    causes = {
        "absent": "there is no key at absent",
        "~nobody-of-this-name/key": "there is no key at",
        "~": "Is a directory",
        "": "no key was named",
        "rsa": "RSA keys",
        "rsa.pub": "RSA keys",
        "p384": "nistp384",
        "pem": "PEM",
        "two": "several keys",
        "half": "damaged",
        "garbage": "not an OpenSSH key",
        "huge": "too large",
    }

    for reference, cause in causes.items():
        for function in (load_signer, read_public_key, protection):
            message = refusal(function, reference)
            assert message.startswith("key-unusable") and cause in message


def test_a_pasted_private_key_is_not_repeated_in_the_refusal(home, refusal):
    text = keygen(home / "key").read_text()
    lines = text.splitlines()

    for pasted in (text, "".join(lines[1:-1])):
        message = refusal(load_signer, pasted)
        assert "save it to a file" in message and lines[3] not in message


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
def test_a_damaged_key_file_is_refused_or_still_signs_as_itself(home, kind):
    path = keygen(home / "key", kind)
    data = content(path)
    codes = set()

    for at, byte in enumerate(data):
        write_private_key(path, data[:at] + bytes([byte ^ 1]) + data[at + 1 :])
        try:
            check_signature(public_key_of(path), MESSAGE, load_signer("key").sign(MESSAGE))
        except Refused as refused:
            codes.add(refused.code)

    assert codes == {Code.KEY_UNUSABLE}


def test_a_key_that_would_take_days_to_unlock_is_refused(home, refusal):
    path = keygen(home / "key", "ed25519", "right", "-a", "2")
    write_private_key(path, content(path).replace(b"\0\0\0\2\0\0\0\1", b"\x7f\0\0\0\0\0\0\1", 1))

    assert "rounds" in refusal(load_signer, "key", Person())


def test_signing_with_a_plain_ed25519_file_imports_nothing_slow(home):
    keygen(home / "key")
    script = "import sys, dent8.keys; dent8.keys.load_signer('key').sign(b''); print(*sys.modules)"

    modules = run(sys.executable, "-c", script).stdout.decode().split()

    assert "dent8.keys.openssh" in modules
    slow = {"serialization", "ec", "bcrypt", "keyring", "socket"}
    assert [name for name in modules if slow & set(name.split("."))] == []


@pytest.mark.parametrize("passphrase", [None, "correct horse"])
def test_a_new_key_is_private_and_ssh_keygen_reads_it(home, passphrase):
    umask = os.umask(0)
    try:
        signer = create_key("~/dent8/keys/owner", passphrase)
    finally:
        os.umask(umask)

    path = home / "dent8" / "keys" / "owner"
    derived = run("ssh-keygen", "-y", "-P", passphrase or "", "-f", path).stdout.decode()
    assert derived.strip() == signer.public_key == public_key_of(path)
    modes = [entry.stat().st_mode & 0o777 for entry in (path, *path.parents[:2])]
    assert modes == [0o600, 0o700, 0o700]
    assert protection(str(path)) == ("passphrase" if passphrase else "none")
    assert load_signer(str(path), Person(passphrase)).public_key == signer.public_key


@pytest.mark.parametrize("taken", ["key", "key.pub"])
def test_a_new_key_overwrites_nothing_and_leaves_no_half(home, refusal, taken):
    (home / taken).write_text("mine")

    assert f"{taken} already exists" in refusal(create_key, "key", None)
    assert {path.name: path.read_text() for path in home.glob("key*")} == {taken: "mine"}


def test_a_new_key_is_not_written_through_a_link_or_into_a_file(home, refusal):
    (home / "link").symlink_to(home / "elsewhere")
    (home / "file").touch()

    assert "already exists" in refusal(create_key, "link", None)
    assert "cannot write the key" in refusal(create_key, "file/key", None)
    assert not (home / "elsewhere").exists()


def test_an_empty_passphrase_never_makes_an_unprotected_key(home, refusal):
    assert refusal(create_key, "key", "").startswith("invalid-argument")
    assert not (home / "key").exists()
