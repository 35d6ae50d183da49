"""Receipts: made in a project, and checked where there is none."""

import base64
import json
from dataclasses import replace

import pytest
from support.backups import erase, notes, on_a_new_laptop, opened, signs
from support.shell import Repo
from support.witness import serving
from support.world import refusal

import dent8
from dent8.core import events as ev
from dent8.core.body import Body, Evidence, Value
from dent8.keys import KeySigner
from dent8.memory.api import caller_of
from dent8.memory.witnessed.check_proof import check_proof
from dent8.project import witness_sender
from dent8.proof.canonical import canonical
from dent8.proof.checkpoint import cosign
from dent8.proof.tlog_proof import TlogProof


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(witness_sender, "CLOSING_WAIT", 30)


@pytest.fixture
def receipt(repo, served, home):
    """Of a fact by Cy, whom Bo enrolled, whom the owner enrolled, after Cy changed keys."""
    served.watches(repo)
    bo, cy, cy_later = (KeySigner.generate() for _ in range(3))
    with opened(repo) as owner:
        owner.assert_fact("repo:shop", "contact", "zanzibar")
        owner.grant("user:bo", bo.public_key)
        owner.grant("user:unrelated", KeySigner.generate().public_key)
        owner.signing_with(bo).grant("user:cy", cy.public_key)
        owner.signing_with(cy).rotate(cy_later)
        fact = owner.signing_with(cy_later).assert_fact("repo:shop", "database", "postgres")
        owner.prove(fact.fact_id[:12], home / "receipt")
    return home / "receipt"


def edited(receipt, change):
    proof = TlogProof.parse(receipt.read_bytes())
    change(extra := json.loads(proof.extra))
    return bytes(replace(proof, extra=canonical(extra)))


def test_a_stranger_checks_it_with_the_project_id_alone(repo, receipt, home, monkeypatch):
    on_a_new_laptop(monkeypatch, home)
    command = "verify", "--proof", receipt, "--project", repo.project

    shown, text = Repo(home).json(*command), Repo(home)(*command).out

    assert (shown["source"], shown["granted_by"], shown["witnessed"]) == (
        "user:cy",
        "user:bo",
        True,
    )
    assert shown["value"]["text"] == "postgres" and not (home / "laptop").exists()
    assert "cannot show that the fact is still believed" in text and "revoked" in text


def test_it_is_small_and_tells_nothing_of_other_facts(receipt):
    extra = TlogProof.parse(receipt.read_bytes()).extra

    assert not any(word in extra for word in (b"zanzibar", b"contact", b"user:unrelated"))
    assert len(receipt.read_bytes()) < 10_000


def test_one_fact_of_a_write_of_two_discloses_one_value(repo, home):
    def both(builder):
        said = (Evidence(ev.EvidenceKind.USER_STATEMENT, "test"),)
        for predicate, value in (("contact", "zanzibar"), ("database", "postgres")):
            body = builder.commit(Body(Value.of(value), said))
            event = ev.Asserted("repo:shop", predicate, body, 900, (said[0].kind,), ev.FOREVER)
            builder.events.append(event)
        return builder.id_of(event)

    with opened(repo) as owner:
        assert owner.prove(caller_of(owner).write(both)[0], home / "receipt").value == "postgres"

    assert b"zanzibar" not in TlogProof.parse((home / "receipt").read_bytes()).extra


def test_another_projects_receipt_is_refused_by_name(receipt):
    refused = refusal(dent8.verify_proof, receipt, "0" * 64)

    assert refused.code == "bad-proof" and "is for project" in refused.message


def test_no_part_of_it_can_be_changed_or_left_out(repo, receipt):
    proof = TlogProof.parse(receipt.read_bytes())
    flipped = [
        proof.extra[:at] + bytes([proof.extra[at] ^ 1]) + proof.extra[at + 1 :]
        for at in range(8, len(proof.extra), 23)
    ]
    forged = [
        *(bytes(replace(proof, extra=extra)) for extra in (*flipped, None, b"[" * 9999, b"\xff")),
        *(edited(receipt, lambda extra, n=n: extra["governance"].pop(n)) for n in (0, 2, 3, 4)),
        edited(receipt, lambda extra: extra["governance"].reverse()),
        edited(receipt, lambda extra: extra.update(event=7)),
        bytes(replace(proof, index=proof.index - 1)),
        bytes(replace(proof, hashes=proof.hashes[::-1])),
        receipt.read_bytes()[:-20],
        base64.b64encode(receipt.read_bytes()),
    ]

    codes = {refusal(check_proof, data, repo.project).code for data in forged}

    assert codes - {"upgrade-required"} == {"bad-proof"}


def test_only_the_witnesses_of_an_owners_policy_count(repo, receipt, served):
    proof = TlogProof.parse(receipt.read_bytes())
    bare = replace(proof.note, signatures=proof.note.signatures[:1])
    impostor = cosign(bare, served.key.split("+")[0], KeySigner.generate(), 1)

    for data in (
        bytes(replace(proof, note=bare.adding([impostor]))),
        edited(receipt, lambda extra: extra["governance"].pop(1)),
    ):
        assert not check_proof(data, repo.project).witnessed


def test_a_quorum_of_two_needs_both_on_one_checkpoint(repo, served, home):
    served.watches(repo)
    with serving(home / "second") as second:
        second.watches(repo, "--quorum", "2")
        assert len(repo.json("prove", signs(repo, "database", "postgres"))["cosigners"]) == 2

    assert "Unwitnessed: 1 of the 2" in repo("prove", signs(repo, "queue", "kafka")).out


def test_with_no_witness_it_says_so(repo):
    fact = signs(repo, "database", "postgres")

    assert "Unwitnessed: its policy names no witness" in repo("prove", fact).out
    assert not dent8.verify_proof(repo.path / f"{fact[:12]}.tlog-proof", repo.project).witnessed


def test_notes_and_erased_facts_have_no_receipt(repo):
    erase(repo, gone := signs(repo, "contact", "zanzibar"))

    assert "is erased" in repo("prove", gone).err
    assert "is not trusted" in repo("prove", notes(repo, "cache", "redis")).err
