from dataclasses import replace

import pytest
from signed_logs import SignedLog

from dent8.core.errors import Refused
from dent8.proof.checkpoint import Checkpoint, cosigners, sign_checkpoint, verify_checkpoint
from dent8.proof.note import Signature
from dent8.witness.protocol import Request, origin_hash
from dent8.witness.state import EVIDENCE_AT_EACH_END, WitnessState


def status(witness, body):
    return getattr(witness.add_checkpoint(body), "status", 200)


def test_a_fork_is_declined_and_kept_as_two_signed_checkpoints(witness, log):
    witness.add_checkpoint(log.request(0, 9))

    assert status(witness, log.forked(2).request(9, 9)) == 422

    [evidence] = witness.evidence()
    held = verify_checkpoint(evidence.held, log.origin, [log.key])
    offered = verify_checkpoint(evidence.request.note, log.origin, [log.key])
    assert (evidence.conflict, held.size, offered.size) == ("fork", 9, 9)
    assert offered.root != held.root == witness.logs()[0].head.root


@pytest.mark.parametrize(
    ("old", "size", "expected", "conflict"),
    [
        (9, 12, 422, "failed-proof"),
        (0, 5, 409, "rollback"),
        (9, 5, 400, "rollback"),
        (0, 9, 409, "fork"),
    ],
)
def test_a_signed_conflict_is_kept_once(witness, log, old, size, expected, conflict):
    witness.add_checkpoint(log.request(0, 9))
    body = log.forked(2).request(old, size)

    assert [status(witness, body), status(witness, body)] == [expected, expected]
    assert [evidence.conflict for evidence in witness.evidence()] == [conflict]


def test_neither_a_stale_client_nor_a_stranger_leaves_evidence(witness, log):
    witness.add_checkpoint(log.request(0, 9))

    assert status(witness, log.request(0, 12)) == 409
    assert status(witness, SignedLog(rewritten=1, seed=b"stranger").request(9, 9)) == 403
    assert witness.evidence() == []


def test_replayed_checkpoints_cannot_push_out_a_fork(witness, log):
    witness.add_checkpoint(log.request(0, 99))
    witness.add_checkpoint(log.forked(2).request(99, 99))

    for size in range(1, 41):
        witness.add_checkpoint(log.request(0, size))

    fork, *rest = witness.evidence()
    sizes = [evidence.request.checkpoint.size for evidence in rest]
    assert fork.conflict == "fork"
    assert (len(sizes), sizes[0], sizes[-1]) == (2 * EVIDENCE_AT_EACH_END, 1, 40)


def test_an_empty_log_has_one_root_and_needs_no_proof(witness, log):
    wrong = sign_checkpoint(Checkpoint(log.origin, 0, bytes(32)), log.signer)

    assert status(witness, bytes(Request(0, (), wrong))) == 422
    assert status(witness, bytes(Request(0, (bytes(32),), log.note(3)))) == 422
    assert status(witness, log.request(0, 0)) == 200
    assert status(witness, log.request(0, 3)) == 200


def test_lines_that_the_witness_cannot_verify_are_not_served_on(witness, log):
    padded = log.note(3).adding([Signature("stranger", b"1234", b"anything")])

    witness.add_checkpoint(bytes(Request(0, (), padded)))

    served = witness.latest(origin_hash(log.origin))
    assert [line.name for line in served.signatures] == [log.origin, witness.name]


def test_one_logs_key_cannot_move_another_logs_head(witness, log):
    other = SignedLog("example.com/other", seed=b"other")
    witness.add_log(other.origin, other.key)

    assert status(witness, SignedLog(other.origin).request(0, 50)) == 403
    assert status(witness, other.request(0, 3)) == status(witness, log.request(0, 7)) == 200
    assert [known.head.size for known in witness.logs()] == [7, 3]


def test_a_log_keeps_its_head_across_a_change_of_key(witness, log):
    witness.add_checkpoint(log.request(0, 9))
    renewed = SignedLog(seed=b"renewed")

    witness.remove_log_key(log.origin, log.key)
    witness.add_log(log.origin, renewed.key)

    assert status(witness, log.request(9, 12)) == 403
    assert status(witness, renewed.request(0, 12)) == 409
    assert status(witness, renewed.request(9, 12)) == 200


def test_both_keys_cosign_until_the_old_one_is_retired(witness, log, tmp_path):
    witness.add_checkpoint(log.request(0, 3))
    [old], new = witness.keys(), witness.rotate()

    def cosigning(old_size, size):
        lines = witness.add_checkpoint(log.request(old_size, size))
        return list(cosigners(log.note(size).adding(lines), [old, new]))

    assert new in cosigners(witness.latest(origin_hash(log.origin)), [new])
    assert cosigning(3, 4) == [old, new]
    witness.retire(old)
    assert cosigning(4, 5) == [new]
    assert len(list((tmp_path / "witness").glob("key-*"))) == 2  # one private half, one public
    with pytest.raises(Refused, match="only key"):
        witness.retire(new)
    with pytest.raises(Refused, match="not a key of this witness"):
        witness.retire(replace(new, name="other"))


def test_a_witness_that_cannot_sign_does_not_move_its_head(witness, log, tmp_path):
    for file in (tmp_path / "witness").glob("key-*"):
        file.unlink()

    with pytest.raises(Refused, match="no key at"):
        witness.add_checkpoint(log.request(0, 3))

    assert witness.logs()[0].note is None


def test_opening_makes_no_witness_by_accident(witness, tmp_path):
    with pytest.raises(Refused, match="no witness in"):
        WitnessState(tmp_path / "typo")
    with pytest.raises(Refused, match="no space"):
        WitnessState(tmp_path / "typo", "my witness")
    with pytest.raises(Refused, match="use that name"):
        WitnessState(tmp_path / "witness", "another.example")
    with WitnessState(tmp_path / "witness", witness.name) as again:
        assert again.keys() == witness.keys()
    assert not (tmp_path / "typo").exists()


def test_a_damaged_database_is_refused_and_left_alone(tmp_path):
    file = tmp_path / "witness.sqlite"
    file.write_bytes(b"damaged" * 1000)

    with pytest.raises(Refused, match="store-unavailable"):
        WitnessState(tmp_path, "witness.example")

    assert file.read_bytes() == b"damaged" * 1000
