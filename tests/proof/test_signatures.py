import json
from base64 import b64decode, b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from support.ssh import (
    SoftToken,
    key_line,
    keygen,
    openssh_accepts,
    openssh_signs,
    public_key_of,
    unarmour,
)

from dent8.keys import KeySigner
from dent8.proof.signatures import (
    BadSignature,
    check_signature,
    checking_once,
    ed25519_signature,
    material,
    parse_public_key,
    sshsig_payload,
    sshsig_signature,
)
from dent8.proof.sshwire import Reader, strings

MESSAGE = b"repo:shop database postgres"
ADA = KeySigner.from_seed(bytes(32))
CURVES = ["ed25519", "ecdsa"]


def token_signs(token):
    return sshsig_signature(token.public_key, token.sign(sshsig_payload(MESSAGE)))


def rejection(public_key, signature, message=MESSAGE):
    with pytest.raises(BadSignature) as caught:
        check_signature(public_key, message, signature)
    return str(caught.value)


def test_the_signatures_of_opensshs_own_test_suite_verify(shared_data):
    vectors = json.loads((shared_data / "tlog-vectors" / "sshsig.json").read_text())

    assert len(vectors) == 4
    for vector in vectors:
        key, signature = parse_public_key(vector["public_key"]), unarmour(vector["signature"])
        message = vector["message"].encode()
        check_signature(key, message, signature, namespace=vector["namespace"].encode())
        assert "namespace" in rejection(key, signature, message)


def test_a_bare_signature_is_plain_ed25519_over_the_message():
    signature = ADA.sign(MESSAGE)
    raw = b64decode(signature.removeprefix("ed25519:"))

    Ed25519PublicKey.from_public_bytes(material(ADA.public_key)).verify(raw, MESSAGE)
    check_signature(ADA.public_key, MESSAGE, signature)
    assert "does not match" in rejection(ADA.public_key, signature, MESSAGE + b"!")
    assert "does not match" in rejection(KeySigner.generate().public_key, signature)


@pytest.mark.parametrize("hash_name", ["sha256", "sha512"])
@pytest.mark.parametrize("kind", CURVES)
def test_what_ssh_keygen_signs_holds_for_that_key_message_and_namespace_only(home, kind, hash_name):
    path = keygen(home / "key", kind)
    key = public_key_of(path)

    signature = openssh_signs(path, MESSAGE, "dent8", "-O", f"hashalg={hash_name}")

    check_signature(key, MESSAGE, signature)
    assert "does not match" in rejection(key, signature, MESSAGE + b"!")
    assert "another key" in rejection(ADA.public_key, signature)
    assert "namespace" in rejection(key, openssh_signs(path, MESSAGE, "git"))


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("flags", [0x01, 0x05])
def test_a_touched_token_satisfies_us_and_ssh_keygen(curve, flags):
    token = SoftToken(curve, flags)
    signature = token_signs(token)

    check_signature(token.public_key, MESSAGE, signature)
    assert openssh_accepts(token.public_key, MESSAGE, signature)
    assert not openssh_accepts(token.public_key, MESSAGE + b"!", signature)


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("flags", [0x00, 0x04])
def test_an_untouched_token_is_refused_and_the_flag_cannot_be_added_later(curve, flags):
    token = SoftToken(curve, flags)
    signed = token.sign(sshsig_payload(MESSAGE))
    edited = signed[:-5] + bytes([flags | 0x01]) + signed[-4:]

    assert "without a touch" in rejection(token.public_key, token_signs(token))
    assert "does not match" in rejection(
        token.public_key, sshsig_signature(token.public_key, edited)
    )


def test_a_fido_key_cannot_avoid_the_touch_by_signing_as_a_plain_key():
    token = SoftToken()
    bare = ed25519_signature(token.key.sign(MESSAGE))
    plain = strings(b"ssh-ed25519", token.key.sign(sshsig_payload(MESSAGE)))

    assert "must sign in the `sshsig:` form" in rejection(token.public_key, bare)
    assert "algorithm" in rejection(token.public_key, sshsig_signature(token.public_key, plain))


def test_the_signature_that_fits_every_message_under_the_identity_point_is_refused():
    identity = (1).to_bytes(32, "little")

    cause = rejection(key_line("ssh-ed25519", identity), ed25519_signature(identity + bytes(32)))

    assert "small-order" in cause


@pytest.mark.parametrize("kind", ["bare", "ed25519", "ecdsa", "ed25519-sk", "ecdsa-sk"])
def test_no_byte_of_a_signature_can_be_changed_dropped_or_added(home, kind):
    if kind == "bare":
        key, signature = ADA.public_key, ADA.sign(MESSAGE)
    elif kind in CURVES:
        path = keygen(home / "key", kind)
        key, signature = public_key_of(path), openssh_signs(path, MESSAGE)
    else:
        token = SoftToken(kind.removesuffix("-sk"))
        key, signature = token.public_key, token_signs(token)
    check_signature(key, MESSAGE, signature)
    form, encoded = signature.split(":")
    blob = b64decode(encoded)

    edits = [blob + b"\0"]
    for at, byte in enumerate(blob):
        edits += [
            blob[:at],
            *(blob[:at] + bytes([byte ^ bit]) + blob[at + 1 :] for bit in (1, 128)),
        ]

    for edit in edits:
        assert rejection(key, f"{form}:{b64encode(edit).decode()}")


def test_nothing_can_ride_inside_a_signature_unsigned():
    token = SoftToken("ecdsa")
    signed = token.sign(sshsig_payload(MESSAGE))
    outer = Reader(signed)
    kind, numbers, tail = outer.string(), outer.string(), outer.take(5)
    inner = Reader(numbers)
    r, s = inner.string(), inner.string()
    reserved = b"SSHSIG\0\0\0\1" + strings(token.blob, b"dent8", b"rider", b"sha512", signed)

    assert "reserved" in rejection(token.public_key, f"sshsig:{b64encode(reserved).decode()}")
    for edit, cause in [
        (signed + b"rider", "trailing"),
        (strings(kind, numbers + b"rider") + tail, "trailing"),
        (strings(kind, strings(b"\0" + r, s)) + tail, "padded"),
    ]:
        assert cause in rejection(token.public_key, sshsig_signature(token.public_key, edit))


def test_a_signature_has_one_spelling():
    signature = ADA.sign(MESSAGE)
    spare_bit_set = signature[:-3] + chr(ord(signature[-3]) + 1) + "=="

    assert "not canonical" in rejection(ADA.public_key, spare_bit_set)
    for respelt in (signature + "\n", signature.rstrip("="), "ed25519:é"):
        assert "not valid base64" in rejection(ADA.public_key, respelt)
    for unlabelled in ("", signature.upper(), signature.removeprefix("ed25519:")):
        assert "neither" in rejection(ADA.public_key, unlabelled)


def test_a_check_that_has_passed_vouches_for_no_other_key_message_or_namespace():
    signature = ADA.sign(MESSAGE)
    token = SoftToken("ed25519")
    for_dent8 = token_signs(token)

    with checking_once() as passed:
        check_signature(ADA.public_key, MESSAGE, signature)
        check_signature(token.public_key, MESSAGE, for_dent8)

        for _ in range(2):
            assert rejection(KeySigner.generate().public_key, signature)
            assert rejection(ADA.public_key, signature, b"repo:shop database mongo")
            assert rejection(ADA.public_key, ADA.sign(b"something else"))
        with pytest.raises(BadSignature, match="namespace"):
            check_signature(token.public_key, MESSAGE, for_dent8, namespace=b"git")
        assert len(passed) == 2
    with checking_once() as later:
        assert not later
