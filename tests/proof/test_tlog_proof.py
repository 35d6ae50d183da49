import pytest
from signed_logs import SignedLog
from trees import leaf_hash, vectors

from dent8.proof import tlog_proof
from dent8.proof.merkle import BadProof, inclusion_proof
from dent8.proof.note import BadNote, Role, Unverified, VerifierKey
from dent8.proof.tlog_proof import TlogProof

LOG = SignedLog()
PROOF = TlogProof(3, tuple(inclusion_proof(3, 9, LOG.tree.node)), LOG.note(9), b"the entry")
FILE = bytes(PROOF)


def test_a_proof_cosigned_by_litewitness_verifies_for_its_leaf_alone(shared_data):
    case = vectors(shared_data, "generated-litewitness")
    log = VerifierKey.parse(case["log_vkey"], Role.LOG)
    witness = VerifierKey.parse(case["witness_vkey"], Role.WITNESS)
    proof = TlogProof.parse(case["tlog_proof"].encode())

    checkpoint, counted = proof.verify(leaf_hash(b"event 7"), log.name, [log], [witness], 1)

    assert (checkpoint.size, counted) == (13, {witness: case["timestamp"]})
    assert bytes(proof).decode() == case["tlog_proof"]
    with pytest.raises(BadProof):
        proof.verify(leaf_hash(b"event 8"), log.name, [log], [witness], 1)


def test_a_proof_short_of_its_quorum_is_refused():
    with pytest.raises(Unverified, match="only 0 of the 1"):
        PROOF.verify(LOG.tree.leaves[3], LOG.origin, [LOG.key], [], 1)


def test_the_only_leaf_has_a_proof_with_no_hashes():
    proof = TlogProof.parse(bytes(TlogProof(0, (), LOG.note(1))))

    assert proof.verify(LOG.tree.leaves[0], LOG.origin, [LOG.key], [], 0)[0].size == 1


@pytest.mark.parametrize(
    "saved",
    [
        FILE,
        b"\xef\xbb\xbf" + FILE,
        FILE.replace(b"\n", b"\r\n"),
        FILE.replace(b"\n", b" \n"),
        FILE[:-1],
        b"\n" + FILE + b"\n\n",
    ],
    ids=["clean", "bom", "crlf", "trailing spaces", "no final newline", "blank lines"],
)
def test_a_proof_reads_the_same_however_it_was_saved(saved):
    assert TlogProof.parse(saved) == PROOF


def test_a_file_of_endless_lines_is_refused_before_it_is_split():
    with pytest.raises(BadNote, match="more than 1000 lines"):
        TlogProof.parse(FILE + b"\n" * 1000)


def test_a_proof_cut_anywhere_is_refused():
    for length in range(len(FILE) - 1):
        with pytest.raises(BadNote):
            TlogProof.parse(FILE[:length]).verify(LOG.tree.leaves[3], LOG.origin, [LOG.key], [], 0)


def test_a_proof_holds_for_its_own_leaf_alone():
    with pytest.raises(BadProof):
        PROOF.verify(LOG.tree.leaves[4], LOG.origin, [LOG.key], [], 0)


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (FILE.replace(b"@v1", b"@v2"), "first line"),
        (FILE.partition(b"\n\n")[0], "ends before"),
        (FILE.replace(b"extra ", b"extra !"), "`extra` line"),
        (FILE.replace(b"index ", b""), "no `index` line"),
    ],
)
def test_each_fault_of_form_is_named(data, fault):
    with pytest.raises(BadNote, match=fault):
        TlogProof.parse(data)


def test_a_proof_may_reach_its_limits_and_not_pass_them(monkeypatch):
    longest = FILE + b"\n" * (tlog_proof.MOST_LINES - FILE.count(b"\n"))
    monkeypatch.setattr(tlog_proof, "LARGEST", len(longest))

    assert TlogProof.parse(longest) == PROOF
    with pytest.raises(BadNote, match="larger"):
        TlogProof.parse(longest + b" ")
