from base64 import b64decode

import pytest
from trees import Tree, leaf_hash, vectors

from dent8.proof import merkle
from dent8.proof.merkle import BadProof, Frontier, check_consistency, check_inclusion

TREE = Tree.of(64)


def passes(check, *arguments):
    try:
        check(*arguments)
    except BadProof:
        return False
    return True


def flipped(digest):
    return bytes([digest[0] ^ 1]) + digest[1:]


def corruptions(proof):
    yield [*proof, merkle.EMPTY_ROOT]
    for at, digest in enumerate(proof):
        yield [*proof[:at], flipped(digest), *proof[at + 1 :]]
        yield [*proof[:at], *proof[at + 1 :]]


@pytest.fixture
def published(shared_data):
    leaves = vectors(shared_data, "merkle-tree")["leaves_hex"]
    return Tree(leaf_hash(bytes.fromhex(data)) for data in leaves)


def test_roots_and_nodes_match_the_published_tree(shared_data, published):
    known = vectors(shared_data, "merkle-tree")
    frontier = Frontier()
    completed = [node for leaf in published.leaves for node in frontier.append(leaf)]

    roots = [merkle.root(size, published.node).hex() for size in range(9)]

    assert roots == known["roots_hex_by_size"]
    assert len(completed) == 7
    for level, index, digest in completed:
        assert digest.hex() == known["nodes_hex_by_level"][level][index]


def test_published_inclusion_proofs_get_the_published_verdicts(shared_data, published):
    cases = vectors(shared_data, "merkle-inclusion")
    assert len(cases) == 98
    for case in cases:
        leaf, root = b64decode(case["leafHash"]), b64decode(case["root"])
        index, size = case["leafIdx"], case["treeSize"]
        proof = [b64decode(line) for line in case["proof"] or ()]
        assert passes(check_inclusion, leaf, index, size, proof, root) != case["wantErr"], case
        if not case["wantErr"]:
            assert merkle.inclusion_proof(index, size, published.node) == proof


def test_published_consistency_proofs_get_the_published_verdicts(shared_data, published):
    cases = vectors(shared_data, "merkle-consistency")
    assert len(cases) == 98
    for case in cases:
        old, old_root = case["size1"], b64decode(case["root1"])
        size, root = case["size2"], b64decode(case["root2"])
        proof = [b64decode(line) for line in case["proof"] or ()]
        assert passes(check_consistency, old, old_root, size, root, proof) != case["wantErr"], case
        if not case["wantErr"]:
            assert published.consistency(old, size) == proof


@pytest.mark.parametrize("size", range(65))
def test_every_way_to_a_root_agrees(size):
    assert merkle.root(size, TREE.node) == TREE.root(size)
    assert merkle.subtree_root(TREE.leaves[:size]) == TREE.root(size)


def test_corrupting_any_hash_of_any_inclusion_proof_is_caught():
    for size in range(1, 65):
        root = TREE.root(size)
        for index, leaf in enumerate(TREE.leaves[:size]):
            proof = merkle.inclusion_proof(index, size, TREE.node)
            check_inclusion(leaf, index, size, proof, root)
            assert not passes(check_inclusion, flipped(leaf), index, size, proof, root)
            assert not passes(check_inclusion, leaf, index, size, proof, flipped(root))
            assert not passes(check_inclusion, leaf, index ^ 1, size, proof, root)
            for bad in corruptions(proof):
                assert not passes(check_inclusion, leaf, index, size, bad, root)


def test_corrupting_any_hash_of_any_consistency_proof_is_caught():
    for size in range(1, 65):
        root = TREE.root(size)
        for old in range(1, size + 1):
            old_root, proof = TREE.root(old), TREE.consistency(old, size)
            check_consistency(old, old_root, size, root, proof)
            assert not passes(check_consistency, old, flipped(old_root), size, root, proof)
            assert not passes(check_consistency, old, old_root, size, flipped(root), proof)
            for bad in corruptions(proof):
                assert not passes(check_consistency, old, old_root, size, root, bad)


def test_proofs_in_a_huge_tree_read_few_subtrees_and_only_complete_ones():
    size, leaf = 2**40 - 3, TREE.leaves[0]
    by_level = [leaf]
    for _ in range(40):
        by_level.append(merkle.node_hash(by_level[-1], by_level[-1]))
    asked = []

    def node(level, index):
        asked.append((index + 1) << level)
        return by_level[level]

    inclusion = merkle.inclusion_proof(12345, size, node)
    consistency = merkle.consistency_proof(12345, size, node)

    assert len(asked) <= 2 * (2 * 40)
    assert max(asked) <= size
    check_inclusion(leaf, 12345, size, inclusion, merkle.root(size, node))
    check_consistency(12345, merkle.root(12345, node), size, merkle.root(size, node), consistency)


@pytest.mark.parametrize(
    ("old", "old_root", "size", "root", "proof", "cause"),
    [
        (0, TREE.root(0), 7, TREE.root(7), [], "empty tree"),
        (8, TREE.root(8), 7, TREE.root(7), [], "does not extend"),
        (7, TREE.root(6), 7, TREE.root(7), [], "different roots"),
        (3, TREE.root(3), 7, TREE.root(7), [], "too short"),
        (7, TREE.root(7), 7, TREE.root(7), [TREE.root(1)], "too long"),
        (1, TREE.root(1), 2, TREE.root(2), [b"short"], "not 32 bytes"),
        (3, TREE.root(2), 7, TREE.root(7), TREE.consistency(3, 7), "old root"),
        (3, TREE.root(3), 7, TREE.root(6), TREE.consistency(3, 7), "new root"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_proof_names_its_cause(old, old_root, size, root, proof, cause):
    with pytest.raises(BadProof, match=cause):
        check_consistency(old, old_root, size, root, proof)


def test_a_frontier_gives_each_subtree_as_it_is_completed():
    frontier = Frontier()
    *_, completed = map(frontier.append, TREE.leaves[:4])

    assert completed == [(1, 1, TREE.node(1, 1)), (2, 0, TREE.node(2, 0))]


def test_no_proof_is_made_for_what_is_not_in_the_tree():
    for prove, *sizes in [
        (merkle.root, -1),
        (merkle.inclusion_proof, 4, 4),
        (merkle.consistency_proof, 5, 4),
    ]:
        with pytest.raises(ValueError, match="a tree"):
            prove(*sizes, TREE.node)
    assert merkle.consistency_proof(0, 4, TREE.node) == []
