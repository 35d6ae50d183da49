"""Keys, signatures and proofs. What parses has one spelling, and what verifies is genuine."""

import json
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import cache
from pathlib import Path

from assurance.targets import target, typed
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from golden.answers import ANSWERS, RECEIPT, entries
from golden.story import key_of
from signed_logs import SignedLog

from dent8.core import events as ev
from dent8.core.entry import Entry
from dent8.core.errors import Refused
from dent8.keys.openssh import PrivateKey, new_key
from dent8.memory.witnessed.check_proof import check_proof
from dent8.proof import sshkeys
from dent8.proof.canonical import WRITE_TAG, frame
from dent8.proof.checkpoint import cosign, cosigners, verify_checkpoint
from dent8.proof.note import BadNote, Role, SignedNote, VerifierKey
from dent8.proof.signatures import BadSignature, check_signature
from dent8.proof.sshkeys import BadKey
from dent8.proof.tlog_proof import TlogProof
from dent8.witness import protocol, published

WITNESS = VerifierKey.of("witness.example", Role.WITNESS, key_of("witness").public_key)
PROJECT = json.loads(ANSWERS.read_text())["project"]
_log = cache(SignedLog)


@cache
def _signed():
    """For each type of key in the golden log: the key, a message and its signature."""
    keys, found = {}, {}
    for entry in (Entry.parse(link.data) for link, _ in entries()):
        message = entry.message
        keys |= {e.source: e.key for e in message.write.events if isinstance(e, ev.Granted)}
        if message.signature:
            key = keys[message.write.source]
            found.setdefault(
                key.split()[0], (key, frame(WRITE_TAG, message.data), message.signature)
            )
    return list(found.values())


@target(lambda: [f"# Mine\r\n{key} ada@laptop\n" for key, _, _ in _signed()], BadKey)
def public_key(data):
    key = sshkeys.parse_public_key(typed(data))
    assert sshkeys.key_of_blob(sshkeys.decode_key(key).blob) == key


@target(lambda: [b64decode(key.split()[1]) for key, _, _ in _signed()], BadKey, cost=2)
def ssh_wire(data):
    assert sshkeys.decode_key(sshkeys.key_of_blob(data)).blob == data


@target(lambda: [b64decode(one[2].partition(":")[2]) for one in _signed()], cost=4)
def signature(data):
    for key, message, genuine in _signed():
        for form in ("ed25519", "sshsig"):
            with suppress(BadSignature):
                check_signature(key, message, given := f"{form}:{b64encode(data).decode()}")
                assert given == genuine


def _private_keys():
    p256 = ec.generate_private_key(ec.SECP256R1())
    other = p256.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()
    texts = new_key(None)[1], new_key("a passphrase")[1], other
    return [b64decode("".join(text.splitlines()[1:-1])) for text in texts]


@target(_private_keys, BadKey, cost=2)
def private_key(data):
    begin, end = (f"-----{edge} OPENSSH PRIVATE KEY-----" for edge in ("BEGIN", "END"))
    key = PrivateKey(f"{begin}\n{b64encode(data).decode()}\n{end}\n")
    check_signature(key.public_key, b"message", key.unlock("the key", None).sign(b"message"))


@target(lambda: [str(WITNESS)], BadKey)
def verifier_key(data):
    key = VerifierKey.parse(typed(data), Role.WITNESS)
    assert VerifierKey.parse(str(key), Role.WITNESS) == key


def _cosigned():
    note = _log().note(13)
    return [bytes(note.adding([cosign(note, WITNESS.name, key_of("witness"), 1)]))]


@target(_cosigned, BadNote, cost=2)
def signed_note(data):
    note, log = SignedNote.parse(data), _log()
    assert bytes(note) == data
    assert verify_checkpoint(note, log.origin, [log.key]).root == log.tree.root(13)
    assert cosigners(note, [WITNESS]) in ({}, {WITNESS: 1})


@target(
    lambda: [_log().request(5, 13), _log().request(5, 5), _log().forked(2).request(5, 9)], cost=2
)
def witness_request(data):
    request, log = protocol.parse_request(data), _log()
    if isinstance(request, protocol.Request):
        answer = protocol.decide(
            request, protocol.WitnessedLog(log.origin, (log.key,), log.note(5))
        )
        if isinstance(answer, SignedNote):
            assert request.checkpoint.root == log.tree.root(request.checkpoint.size)


def _heads():
    path, tree = Path("heads.jsonl"), _log().tree
    for size in (5, 13):
        published.publish(path, "log", lambda size=size: size, tree.root, _log().signer, [])
    return [path.read_bytes()]


@target(_heads, Refused, cost=4)
def published_heads(data):
    (path := Path("given.jsonl")).write_bytes(data)
    log = _log()
    keys = [log.signer.public_key, published.HmacAnchor(bytes(32))]
    report = published.verify_published(path, "log", lambda: 13, log.tree.root, keys)
    assert report.size in (5, 13)


@cache
def _proved():
    return check_proof(RECEIPT.read_bytes(), PROJECT)


@target(lambda: [RECEIPT.read_bytes()], Refused, cost=10)
def proof_file(data):
    assert check_proof(data, PROJECT) == _proved()


@target(lambda: [TlogProof.parse(RECEIPT.read_bytes()).extra], Refused, cost=20)
def receipt(data):
    """The JSON that a proof file carries in base64, where the other target could not reach."""
    proof = TlogProof.parse(RECEIPT.read_bytes())
    proved = check_proof(bytes(TlogProof(proof.index, proof.hashes, proof.note, data)), PROJECT)
    assert (proved.fact_id, proved.value) == (_proved().fact_id, _proved().value)
