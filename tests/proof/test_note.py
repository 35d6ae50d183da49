from base64 import b64encode

import pytest
from signed_logs import SignedLog, signer
from trees import vectors

from dent8.proof.note import (
    LARGEST,
    BadNote,
    Role,
    Signature,
    SignedNote,
    Unverified,
    VerifierKey,
    sign_note,
    verify_note,
)
from dent8.proof.sshkeys import BadKey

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
