import pytest
from signed_logs import SignedLog, signer
from trees import vectors

from dent8.proof.checkpoint import (
    Checkpoint,
    check_quorum,
    cosign,
    cosigners,
    hash_lines,
    parse_hash_lines,
    parse_number,
    verify_checkpoint,
)
from dent8.proof.note import BadNote, Role, SignedNote, Unverified, VerifierKey, sign_note

LOG = SignedLog()
TEXT = LOG.note(5).text


def cosigned(*witnesses):
    """A checkpoint cosigned by each (name, seed), and their keys."""
    note = LOG.note(5)
    lines = [cosign(note, name, signer(seed), 1234) for name, seed in witnesses]
    keys = [VerifierKey.of(name, Role.WITNESS, signer(seed).public_key) for name, seed in witnesses]
    return note.adding(lines), keys


def test_the_published_cosignature_is_made_again_byte_for_byte(shared_data):
    case = vectors(shared_data, "cosignature")
    key = VerifierKey.parse(case["vkey"], Role.WITNESS)
    note = SignedNote.parse(f"{case['checkpoint_text']}\n{case['signature_line']}".encode())
    other = case["published_vkey_for_key_id_check"]

    line = cosign(note, key.name, signer(bytes.fromhex(case["public_test_seed_hex"])), 1234)

    assert bytes(line).decode() == case["signature_line"]
    assert cosigners(note, [key]) == {key: case["timestamp"]}
    assert str(VerifierKey.parse(other, Role.WITNESS)) == other


def test_two_witnesses_make_a_quorum_of_two():
    note, keys = cosigned(("a", b"1"), ("b", b"2"))

    assert check_quorum(note, keys, 2) == dict.fromkeys(keys, 1234)


@pytest.mark.parametrize("second", [("b", b"1"), ("a", b"2"), ("a", b"1")])
def test_one_witness_counts_once_under_two_names_or_two_keys(second):
    note, keys = cosigned(("a", b"1"), second)

    with pytest.raises(Unverified, match="only 1 of the 2"):
        check_quorum(note, keys, 2)


def test_a_cosignature_cannot_move_to_another_checkpoint():
    note, keys = cosigned(("a", b"1"))

    with pytest.raises(Unverified, match="does not match"):
        cosigners(LOG.note(6).adding(note.by(keys[0])), keys)


def test_a_log_is_no_witness_and_a_witness_no_log():
    note, keys = cosigned(("a", b"1"))

    assert cosigners(note, [LOG.key]) == {}
    with pytest.raises(Unverified):
        verify_checkpoint(note, LOG.origin, keys)


def test_a_checkpoint_of_another_log_is_refused_though_the_key_signed_it():
    with pytest.raises(BadNote, match="is of the log"):
        verify_checkpoint(LOG.note(5), "example.com/other", [LOG.key])


def test_extension_lines_are_passed_over():
    note = sign_note(TEXT + "more\n", LOG.origin, LOG.signer)

    assert verify_checkpoint(note, LOG.origin, [LOG.key]).text == TEXT


@pytest.mark.parametrize("size", ["05", "+5", "-5", "5_0", "٥", " 5", "5.0", str(2**63)])
def test_a_size_has_one_spelling(size):
    with pytest.raises(BadNote, match="the size"):
        Checkpoint.parse(TEXT.replace("\n5\n", f"\n{size}\n"))


@pytest.mark.parametrize("text", ["log\n5\n", "log\n5\nAAAA\n", TEXT[:-1], TEXT + "\nx\n"])
def test_a_checkpoint_needs_its_three_lines(text):
    with pytest.raises(BadNote):
        Checkpoint.parse(text)


def test_a_number_and_a_time_stop_at_the_largest_of_63_bits():
    largest, log = 2**63 - 1, SignedLog()
    key = VerifierKey.of("witness", Role.WITNESS, log.signer.public_key)

    def cosigned_at(time):
        note = log.note(1)
        return cosigners(note.adding([cosign(note, key.name, log.signer, time)]), [key])[key]

    assert parse_number(str(largest), "size") == cosigned_at(largest) == largest
    with pytest.raises(Unverified, match="out of range"):
        cosigned_at(largest + 1)


def test_a_proof_has_63_hashes_at_most_and_a_bad_one_is_named():
    assert len(parse_hash_lines(hash_lines([bytes(32)] * 63).strip())) == 63
    with pytest.raises(BadNote, match="more than 63"):
        parse_hash_lines(hash_lines([bytes(32)] * 64).strip())
    with pytest.raises(BadNote, match="hash 1 "):
        parse_hash_lines("!")
