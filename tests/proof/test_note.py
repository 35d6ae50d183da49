from base64 import b64encode
from types import SimpleNamespace

import pytest
from signed_logs import SignedLog, signer
from support.ssh import key_line
from trees import vectors

from dent8.proof.note import (
    LARGEST,
    BadNote,
    Role,
    Signature,
    SignedNote,
    Unverified,
    VerifierKey,
    parse_signatures,
    sign_note,
    verify_note,
)
from dent8.proof.sshkeys import BadKey, decode_key

LOG = SignedLog()
NOTE = bytes(LOG.note(5))
LINE = bytes(LOG.note(5).signatures[0])


def test_published_notes_verify_and_are_signed_again_byte_for_byte(shared_data):
    cases = vectors(shared_data, "signed-note")
    assert len(cases) == 5
    for case in cases:
        keys = [VerifierKey.parse(text, Role.LOG) for text in case["vkeys"]]
        note = SignedNote.parse(case["note"].encode())

        assert [str(key) for key in keys] == case["vkeys"]
        assert len(verify_note(note, keys).signatures) == len(keys)
        assert bytes(note) == case["note"].encode()
        if seed := case.get("public_test_seed_hex"):
            assert sign_note(note.text, keys[0].name, signer(bytes.fromhex(seed))) == note


def test_no_byte_of_a_note_can_change():
    for at in range(len(NOTE)):
        changed = NOTE[:at] + bytes([NOTE[at] ^ 1]) + NOTE[at + 1 :]
        with pytest.raises(BadNote):
            verify_note(SignedNote.parse(changed), [LOG.key])


def test_a_text_may_hold_empty_lines():
    note = sign_note("one\n\ntwo\n", LOG.origin, LOG.signer)

    assert verify_note(SignedNote.parse(bytes(note)), [LOG.key]).text == "one\n\ntwo\n"


def test_a_bad_line_of_a_known_key_rejects_the_note_even_beside_a_good_one():
    bad = bytes(Signature(LOG.origin, LOG.key.id, bytes(64)))

    with pytest.raises(Unverified, match="does not match"):
        verify_note(SignedNote.parse(NOTE + bad), [LOG.key])


def test_a_stranger_under_the_same_name_is_not_the_log():
    with pytest.raises(Unverified, match="known key"):
        verify_note(SignedLog(seed=b"stranger").note(5), [LOG.key])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no empty line"),
        (b"text\n\n", "no signature"),
        (NOTE[:-1], "newline"),
        (NOTE.replace(b"\n", b"\r\n"), "control character"),
        (b"\xff" + NOTE, "UTF-8"),
        (NOTE.replace("—".encode(), b"-"), "em dash"),
        (NOTE + "— other AAAAAAB=\n".encode(), "canonical"),
        (NOTE + "— other AAAA\n".encode(), "cut short"),
        (NOTE + LINE * 100, "more than 100"),
        (b"x" * LARGEST + NOTE, "larger than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_note_is_refused_by_name(data, cause):
    with pytest.raises(BadNote, match=cause):
        SignedNote.parse(data)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ssh-ed25519 AAAA", "has the form"),
        (str(LOG.key)[:-1], "base64"),
        (str(LOG.key).replace("example", "sample"), "id does not match"),
        (str(LOG.key).replace("example", "an example"), "no space"),
        (str(VerifierKey("w", Role.WITNESS, LOG.key.point)), "not a log's"),
        ("weak+00000000+" + b64encode(b"\x01\x01" + bytes(31)).decode(), "small-order"),
    ],
)
def test_a_bad_verifier_key_is_refused_by_name(text, cause):
    with pytest.raises(BadKey, match=cause):
        VerifierKey.parse(text, Role.LOG)


def test_only_whole_lines_are_signed_and_only_with_a_plain_ed25519_key():
    key = signer(b"log")
    through_agent = SimpleNamespace(public_key=key.public_key, sign=lambda message: "sshsig:AAAA")

    with pytest.raises(BadNote, match="newline"):
        sign_note("unfinished", "log", key)
    with pytest.raises(BadKey, match="cannot sign checkpoints"):
        sign_note("text\n", "log", through_agent)
    with pytest.raises(BadKey, match="plain Ed25519"):
        VerifierKey.of(
            "log",
            Role.LOG,
            key_line("sk-ssh-ed25519@openssh.com", decode_key(key.public_key).point, b"ssh:"),
        )


def test_a_note_may_reach_its_limits():
    assert len(parse_signatures("— a AAAAAAA=\n".encode() * 100)) == 100
    assert sign_note("a" * (LARGEST - 1) + "\n", "log", signer(b"log"))
    with pytest.raises(Unverified, match="cut short"):
        parse_signatures("— a AAAAAA==\n".encode())
