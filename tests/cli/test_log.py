"""`dent8 log`."""

import os

import pexpect
import pytest

import dent8
from dent8.keys import KeySigner

SLOT = ("repo:shop", "database")


@pytest.fixture
def busy(repo):
    with dent8.open(repo.key, cwd=repo.path) as ada:
        ada.grant("user:bob", (key := KeySigner.generate()).public_key)
        bob, agent = ada.signing_with(key), ada.signing_with(None)
        ada.assert_fact(*SLOT, "postgres")
        bob.supersede(*SLOT, "mongo", reason="Cheaper")
        rule = ada.remember("No raw SQL\n2020-01-01 00:00  user:bob added", path="api/**").fact_id
        bob.scope(rule, deny="run:psql *")
        ada.approve(agent.remember("Tests need Redis").fact_id)
        agent.remember("Only a note")
        ada.set_policy("guard", "block")
        ada.erase(ada.remember("A mistake").fact_id)
        ada.retract(*SLOT)
        ada.revoke("user:bob")
    return repo


def sentences(repo, *options):
    return [line.partition("  ")[2].strip() for line in repo("log", *options).out.splitlines()]


def test_it_tells_each_change_in_a_sentence_with_its_texts(busy):
    starts = [
        "user:ada revoked user:bob.",
        'user:ada retracted repo:shop database = "mongo"',
        "user:ada erased a decision whose text is gone",
        "user:ada added a decision whose text is gone",
        "user:ada changed policy guard: block (was ask).",
        'user:ada approved "Tests need Redis"',
        'user:bob changed "No raw SQL\\n2020',
        'user:ada added "No raw SQL',
        'user:bob replaced repo:shop database = "postgres"',
        'user:ada added repo:shop database = "postgres"',
        "user:ada enrolled user:bob as a member, up to high",
        "user:ada founded the project.",
        "user:ada enrolled user:ada as an owner",
    ]
    said = sentences(busy)

    assert [line[: len(start)] for line, start in zip(said, starts, strict=True)] == starts
    assert said[6].endswith('so that it denies "run:psql *".')
    assert said[8].endswith('Reason: "Cheaper"')


def test_a_text_that_is_signed_again_with_other_terms_is_not_called_replaced(repo):
    with dent8.open(repo.key, cwd=repo.path) as ada:
        ada.assert_fact(*SLOT, "sqlite")
        ada.supersede(*SLOT, "sqlite", ttl="30d")
        ada.supersede(*SLOT, "sqlite", authority="canonical")

    raised, timed, *_ = sentences(repo)

    assert timed.startswith('user:ada changed the terms of repo:shop database = "sqlite"')
    assert timed.endswith(", for 30d.")
    assert raised.endswith(", now at canonical, with no end.")


def test_it_can_be_narrowed(busy):
    assert len(sentences(busy, "--source", "user:bob")) == 2
    assert len(sentences(busy, "--path", "api/orders.py")) == 2
    assert busy("log", "--since", "+1d").out == "No change matches.\n"
    assert busy.json("log", "--since", "-1h", "-n", "3")["more"]
    assert "no grant" in busy("log", "--source", "user:nobody").err


def test_at_a_terminal_a_long_log_goes_through_the_pager(busy):
    environment = {**os.environ, "PAGER": "sed s/user:/paged:/"}
    child = pexpect.spawn("dent8", ["log"], cwd=busy.path, env=environment, dimensions=(5, 80))

    assert b"paged:ada revoked" in child.read()
