"""A server that lies about the trusted chain, or about what it has stored."""

import base64
import json

import pytest
from support.world import refusal

from dent8.core.entry import Entry
from dent8.proof.canonical import WRITE_TAG, digest


@pytest.fixture
def pinned(hosted, relay):
    """The client has seen the founding, the token, and these three."""
    for value in ("mysql", "postgres"):
        hosted.repo.signed("supersede", "repo:shop", "database", value)
    hosted.repo.signed("assert", "repo:shop", "runtime", "node")
    return hosted.repo


def with_chain(relay, lie):
    def answer(path, body, forward):
        status, reply = forward()
        if reply.get("chain"):
            reply["chain"] = lie(reply["chain"])
        # A client that finds its saved fold contradicted asks for the chain again.
        if reply.get("answers") and json.loads(body)["queries"][0]["ask"] == "chain":
            reply["answers"][0]["entries"] = lie(reply["answers"][0]["entries"])
        return status, reply

    relay.answer = answer


def renumbered(links):
    return [[n, link[1], link[2], n, link[4]] for n, link in enumerate(links)]


def invented(links):
    """One more write on the true head, with the right id and labels and a borrowed signature."""
    position, hashed, write_id, seq, data = links[-1]
    entry = json.loads(base64.b64decode(data))
    entry["write"] |= {"prev": base64.b64decode(write_id).hex(), "nonce": "0" * 32}
    entry["write"]["events"][0]["predicate"] = "deploy"
    entry["stamp"]["position"] += 1
    forged = json.dumps(entry, sort_keys=True, separators=(",", ":")).encode()
    forged_id = bytes.fromhex(digest(WRITE_TAG, Entry.parse(forged).message.data))
    encoded = [base64.b64encode(part).decode() for part in (forged_id, forged)]
    return [*links, [position + 1, hashed, encoded[0], seq + 1, encoded[1]]]


LIES = {
    "drops the newest": (lambda links: links[:-1], "rolled back"),
    "drops one between": (lambda links: renumbered(links[:3] + links[4:]), "does not verify"),
    "reorders": (lambda links: renumbered([*links[:3], links[4], links[3]]), "does not verify"),
    "invents": (invented, "does not verify (identity-rejected)"),
}


@pytest.mark.parametrize("lie", LIES)
def test_a_lie_about_the_chain_is_caught(pinned, relay, lie):
    change, finding = LIES[lie]
    with_chain(relay, change)

    for command in (("context",), ("explain", "repo:shop", "database"), ("remember", "More")):
        refused = pinned.json(*command)
        assert refused["code"] == "chain-broken" and finding in refused["message"]

    with_chain(relay, list)
    assert "postgres" in pinned("context").out


def test_another_value_for_a_trusted_fact_is_not_served(pinned, relay):
    def answer(path, body, forward):
        status, reply = forward()
        for found in reply.get("answers", ()):
            if "data" in found:
                swapped = base64.b64decode(found["data"]).replace(b"postgres", b"mongodb!")
                found["data"] = base64.b64encode(swapped).decode()
        return status, reply

    relay.answer = answer

    assert pinned.json("explain", "repo:shop", "database")["code"] == "corrupt-event"
    brief = pinned("context")
    assert "mongodb" not in brief.out + brief.err
    assert brief.code == 1 and "corrupt-event" in brief.err


@pytest.mark.parametrize("status", ["accepted", "refused"])
def test_a_trusted_write_that_the_server_only_says_it_stored_is_not_acknowledged(
    hosted, relay, status
):
    stored = 200, {"position": 2, "verdict": {"status": status}}
    relay.answer = lambda path, body, forward: stored if path.endswith("/writes") else forward()

    with hosted.open(signed=True) as owner:
        assert refusal(owner.remember, "Use pnpm").code == "chain-broken"


@pytest.mark.parametrize("reply", [{}, {"answers": []}, {"answers": [{"rows": [["zz", "AA=="]]}]}])
def test_an_answer_to_another_question_is_refused_by_name(hosted, relay, reply):
    relay.answer = lambda path, body, forward: (200, reply) if "/reads/" in path else forward()

    assert hosted.repo.json("facts")["code"] in ("store-unavailable", "store-unreachable")
