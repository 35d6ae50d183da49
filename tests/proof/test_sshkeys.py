import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.ssh import SoftToken, key_line, keygen, public_key_of, run

from dent8.keys import KeySigner
from dent8.proof.signatures import BadKey, fingerprint, material, parse_public_key
from dent8.proof.sshkeys import key_of_blob

ADA = KeySigner.from_seed(bytes(32)).public_key
BOB = KeySigner.from_seed(b"b" * 32).public_key
PRIME = 2**255 - 19
FIDO = "sk-ssh-ed25519@openssh.com"
P256 = "ecdsa-sha2-nistp256"
ORDER_EIGHT = 2707385501144840649318225287225658788936804267575313519463743609750303402022


def point(y, sign=0):
    return (y | sign << 255).to_bytes(32, "little")


@pytest.mark.parametrize(
    "text",
    [
        ADA,
        f"{ADA} Ada Lovelace <ada@example.com> 艾达\n",
        f"\ufeff{ADA} ada\r\n",
        f"\n\n  {ADA}  \n\n",
        f"# was {BOB}\n{ADA}\n",
        ADA.replace(" ", " \t"),
    ],
)
def test_a_key_reads_the_same_however_it_was_saved(text):
    assert parse_public_key(text) == ADA


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "ed25519-sk", "ecdsa-sk"])
def test_fingerprints_are_those_of_ssh_keygen(home, kind):
    if kind.endswith("-sk"):
        (home / "key.pub").write_text(SoftToken(kind.removesuffix("-sk")).public_key)
    else:
        keygen(home / "key", kind)

    key = parse_public_key((home / "key.pub").read_text())

    assert key == public_key_of(home / "key")
    assert fingerprint(key) == run("ssh-keygen", "-lf", "key.pub").stdout.decode().split()[1]


def test_one_key_under_two_type_names_has_one_material():
    disguised = key_line(FIDO, material(ADA), b"ssh:")
    token = SoftToken("ecdsa").public_key

    assert material(disguised) == material(ADA) != material(BOB)
    assert fingerprint(disguised) != fingerprint(ADA)
    assert material(key_line(P256, b"nistp256", material(token))) == material(token)


@given(st.binary(min_size=32, max_size=32))
def test_every_honest_ed25519_key_is_accepted(seed):
    key = KeySigner.from_seed(seed).public_key

    assert parse_public_key(key) == key


@pytest.mark.parametrize("y", [0, 1, PRIME - 1, ORDER_EIGHT, PRIME - ORDER_EIGHT])
def test_every_small_order_point_is_refused(y):
    for sign in (0, 1):
        for key in (key_line("ssh-ed25519", point(y, sign)), key_line(FIDO, point(y, sign), b"")):
            with pytest.raises(BadKey, match="small-order"):
                parse_public_key(key)


def test_every_second_spelling_of_a_point_is_refused():
    for y in range(PRIME, 2**255):
        with pytest.raises(BadKey, match="non-canonical"):
            parse_public_key(key_line("ssh-ed25519", point(y)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "empty"),
        ("hello", "not an OpenSSH key"),
        (f'command="ls" {ADA}', "not an OpenSSH key"),
        (f"{ADA[:50]}\n{ADA[50:]}", "one line"),
        (f"{ADA}\n{BOB}\n", "several keys"),
        (f"{ADA} ada@laptop{BOB} bob", "several keys"),
        (ADA[:-4], "cut short"),
        (ADA[:-1] + "é", "not valid base64"),
        (ADA.replace("ssh-ed25519", P256), "holds another type"),
        (key_line("ssh-ed25519", material(ADA), b""), "trailing bytes"),
        (key_line("ssh-ed25519", material(ADA)[:31]), "32 bytes"),
        (key_line("ssh-ed25519", point(2)), "not on the Ed25519 curve"),
        (key_line(P256, b"nistp256", b"\x04" + b"\x01" * 64), "not on the P-256 curve"),
        (key_line(P256, b"nistp256", b"\x02" + bytes(32)), "uncompressed"),
        (key_line(P256, b"nistp384", b"\x04" + bytes(64)), "holds another type"),
        (key_line("ecdsa-sha2-nistp384", b"nistp384", b""), "nistp384' are not supported"),
    ],
)
def test_text_that_is_not_one_sound_key_is_refused_by_name(text, cause):
    with pytest.raises(BadKey, match=cause):
        parse_public_key(text)


def test_other_things_that_ssh_keygen_writes_are_refused_by_name(home):
    keygen(home / "rsa", "rsa", "", "-b", "1024")
    run("ssh-keygen", "-s", keygen(home / "ca"), "-I", "ada", f"{keygen(home / 'key')}.pub")
    (home / "ssh2").write_bytes(run("ssh-keygen", "-e", "-f", "key.pub").stdout)
    causes = {"rsa.pub": "RSA", "key-cert.pub": "certificates", "key": "private", "ssh2": "SSH2"}

    for name, cause in causes.items():
        with pytest.raises(BadKey, match=cause):
            parse_public_key((home / name).read_text())


@pytest.mark.parametrize("blob", [b"\0", b"\0\0\0\x0bssh-ed25519"])
def test_a_blob_that_is_cut_short_is_no_key(blob):
    with pytest.raises(BadKey):
        key_of_blob(blob)
