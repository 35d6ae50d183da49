"""A team's month, over a real git remote."""

import json
import time
from unittest import mock

from support.hooked import Hooked
from support.team import SLOT, TRACKED, around_the_push

from dent8.keys import create_key

MAIN = "Never push to main"


def waiting(member):
    member("sync")
    return member.json("review")["team"]


def told_at_a_start(member):
    return json.loads(Hooked(member).brief).get("systemMessage", "")


def test_four_people_end_with_one_brief(published):
    team, ada = published, published.ada
    recovery = str(team.folder / "recovery")
    assert ada.signed("identity", "add-recovery", recovery).code == 0

    # Joining is a request and an approval.
    bob, cai, dev = others = [team.clone(name) for name in ("bob", "cai", "dev")]
    team.members = (ada, *others)
    for member in others:
        asked = member.signs(
            "join", team.project[:20], "--source", member.source, "--agent", "none"
        )
        (item,) = waiting(ada)
        assert item["fingerprint"] == asked["request"]["fingerprint"]
        assert ada.signs("approve", item["id"])["status"] == "accepted"
        assert "user:ada approved your request to join" in member("sync").out
    ada.signs("identity", "grant", dev.source, "--max", "medium")

    # Everyone hears of a replaced decision, once.
    rule = ada.signs("remember", MAIN)["fact_id"]
    team.converges()
    for member in team.members:
        told_at_a_start(member)
    bob.signs("remember", "Push where you like", "--replaces", rule)
    news = f'user:bob replaced "{MAIN}" ({rule[:12]}) with "Push where you like"'
    assert news in ada("sync").out
    assert news not in ada("sync").out
    for member in (cai, dev):
        member.git("fetch", "--quiet")
        assert news in told_at_a_start(member)
        assert news not in told_at_a_start(member)
    assert news not in told_at_a_start(bob)
    subject = ada.git("log", "-1", "--format=%s|%ce", TRACKED)
    assert subject == f"user:bob replaced the decision {rule[:12]}|dent8@localhost"

    # One proposal is approved and another rejected, each from another clone.
    ada.decides("queue", "nats")
    dev("sync")
    assert "has been sent" in dev.signed("supersede", *SLOT, "postgres 17").err
    dev.signed("supersede", "repo:shop", "queue", "kafka")
    first, second = waiting(ada)
    assert ada.signs("approve", first["id"])["status"] == "accepted"
    assert [item["id"] for item in waiting(cai)] == [second["id"]]
    cai.signs("reject", second["id"], "--reason", "We have no JVM")
    heard = dev("sync").out
    assert "user:ada approved your proposal" in heard
    assert "user:cai rejected your proposal" in heard
    assert 'Reason: "We have no JVM"' in heard
    assert waiting(bob) == []

    # Two approvals race, and the request takes effect once.
    assert ada.signs("policy", "set", "approvals", "2")["status"] == "accepted"
    request = bob.signs("remember", "Squash on merge")["proposal"]
    assert waiting(ada) and waiting(cai)
    with around_the_push(before=lambda: cai.signs("approve", request)):
        lost = ada.signs("approve", request)
    assert "approved by user:cai already" in lost["message"]
    assert ada("log").out.count("Squash on merge") == 1

    # Cai is offline for a week, and what she signed meanwhile still gets through.
    with cai.offline():
        late = cai.signs("remember", "Deploy on Tuesdays")
    assert "could not be sent yet" in late["message"]
    ended = ada.signs("retract", "repo:shop", "queue")["proposal"]
    assert waiting(bob) and bob.signs("approve", ended)["status"] == "accepted"
    week = 7 * 86400 * 10**9
    real = time.time_ns
    with (
        mock.patch("time.time_ns", lambda: real() + week),
        mock.patch("dent8.log.clocks.refuse_fast"),
    ):
        assert "user:ada retracted repo:shop queue" in cai("sync").out
        assert [item["id"] for item in waiting(bob)] == [late["proposal"]]
        assert bob.signs("approve", late["proposal"])["status"] == "accepted"

        # The only owner's laptop is lost.
        create_key(new_key := str(team.folder / "new"), None)
        rotation = "identity", "rotate", "--source", ada.source, f"{new_key}.pub"
        assert bob.json(*rotation, "--key", recovery)["status"] == "accepted"
        assert ada.signs("remember", "By a finder")["code"] == "identity-rejected"
        assert ada.json("remember", "By Ada", "--key", new_key)["code"] == "awaiting-review"

        brief = team.converges()
        assert [member.json("verify")["findings"] for member in team.members] == [[]] * 4
    assert all(text in brief for text in ("postgres 17", "Squash on merge", "Deploy on Tuesdays"))
    assert not any(text in brief for text in (MAIN, "nats", "kafka", "By Ada"))
