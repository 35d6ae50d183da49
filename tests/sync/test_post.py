"""What travels apart from the trusted chain, and what becomes of a hostile ref."""

import os
import re
import time

import pytest
from msgspec.structs import replace
from support.hooked import Hooked
from support.team import SLOT, TRACKED, all_objects, git
from support.terminal import at_terminal, terminal

from dent8 import home
from dent8.core import envelopes, letters
from dent8.core import events as ev
from dent8.core.body import Body, Evidence, Value
from dent8.fetch_record import FetchRecord, start_if_due
from dent8.keys import KeySigner, load_signer
from dent8.memory.api import caller_of
from dent8.sync.post import MOST_KEPT, REF

LESSON = "The zebra tests need Redis"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def waiting(member):
    assert member("sync").code == 0
    return member.json("review")["team"]


def shares(member, text=LESSON, *options):
    note = member.json("remember", text, *options)["fact_id"]
    return member.signs("share", note)["item"]["id"]


def on_the_ref(team):
    if not git(team.remote, "for-each-ref", REF):
        return {}
    names = git(team.remote, "ls-tree", "--name-only", REF).split()
    return {name: git(team.remote, "show", f"{REF}:{name}") for name in names}


def plant(team, files):
    """As anyone who can push could."""
    stream = f"commit {REF}\ncommitter x <x@example.com> 0 +0000\ndata 0\n".encode()
    for name, data in files.items():
        stream += b"M 100644 inline %b\ndata %d\n%b\n" % (name.encode(), len(data), data)
    git(team.remote, "update-ref", "-d", REF)
    git(team.remote, "fast-import", "--quiet", given=stream.decode())


def named(*files):
    return {f"{letters.name_of(data)}.json": data for data in files}


def note_by(member, text, signer=None):
    """A letter that no check on the sender's machine has seen."""
    with member.memory() as memory, caller_of(memory).log.snapshot() as snapshot:
        builder = caller_of(memory).builder(snapshot)
        builder.proposed = True
        evidence = Evidence(ev.EvidenceKind.USER_STATEMENT, "x")
        body = builder.commit(Body(Value("text", text), (evidence,)))
        builder.events.append(ev.Asserted("repo:shop", "x", body, 1, (evidence.kind,), ev.FOREVER))
        return envelopes.encode(builder.prepared().sealed(signer or load_signer(member.key)))


def test_a_shared_note_is_held_from_agents_until_a_teammate_signs_it(team):
    team.bob("remember", "A note that stays here")
    sent = shares(team.bob, LESSON, "--path", "api/**")

    (item,) = waiting(team.ada)
    assert (item["id"], item["source"], item["kind"]) == (sent, "user:bob", "note")
    assert b"stays here" not in all_objects(team.remote)
    agent = Hooked(team.ada)
    with team.ada.at_home():
        asked = [agent.tool("search", query="zebra"), agent.tool("explain", subject=sent[:12])]
    asked += [
        agent.dent8(*words) for words in (("review", "--list"), ("facts", "--all"), ("sync",))
    ]
    assert "zebra" not in f"{agent.brief}{asked}"

    assert team.ada.signs("approve", sent, "--value", "Tests need Redis")["status"] == "accepted"
    assert "user:ada approved your note" in team.bob("sync").out
    (fact,) = [one for one in team.bob.json("facts")["facts"] if "Redis" in one["value"]["text"]]
    assert (fact["trusted"], fact["scope"]["paths"]) == (True, ["api/**"])
    assert "zebra" not in str(on_the_ref(team))


def test_sharing_twice_sends_one_letter_and_its_sender_can_withdraw_it(team):
    note = team.bob.json("remember", LESSON)["fact_id"]
    (sent,) = {team.bob.signs("share", note)["item"]["id"] for _ in range(2)}
    assert len(waiting(team.ada)) == 1
    assert "somebody else must approve" in team.bob.signed("approve", sent).err

    assert "Withdrew your note" in team.bob.signed("reject", sent).out
    assert waiting(team.ada) == []
    assert "withdrawn by user:bob" in team.ada.signed("approve", sent).err


def test_a_proposal_reaches_only_those_who_could_approve_it(team):
    team.ada.signs("supersede", *SLOT, "postgres 17", "--authority", "canonical")
    team.bob("sync")
    mine = team.bob.signs("retract", *SLOT, "--reason", "Too slow")["proposal"]

    team.cai("identity", "use", team.cai.key)
    assert waiting(team.cai) == []
    (item,) = waiting(team.ada)
    assert (item["acts"][0]["verb"], item["acts"][0]["reason"]) == ("retracted", "Too slow")
    team.bob.signs("reject", mine)
    assert waiting(team.ada) == []


def test_a_verdict_outlasts_a_teammate_who_never_saw_its_letter(team):
    sent = shares(team.bob)
    waiting(team.ada)
    team.ada.signs("reject", sent, "--reason", "Not true")

    assert waiting(team.cai) == []
    assert "Not true" in team.bob("sync").out


def test_an_approval_is_held_to_the_decision_that_was_shown(team):
    note = team.bob.json("assert", "repo:shop", "queue", "kafka")["fact_id"]
    team.bob.signs("share", note)
    waiting(team.ada)
    with team.ada.memory() as memory:
        (item,) = memory.inbox().team
        memory.assert_fact("repo:shop", "queue", "nats")

        with pytest.raises(Exception, match="has changed since it was shown"):
            memory.approve(item.shown)
        assert memory.inbox().team[0].acts[0].verb == "replaced"


def test_what_has_arrived_can_be_erased_and_does_not_come_back(team):
    sent = shares(team.bob)
    waiting(team.ada)

    assert team.ada.signed("erase", sent).code == 0

    assert "zebra" not in str(on_the_ref(team))
    assert "It has been erased" in team.bob("sync").out
    assert waiting(team.ada) == []
    assert b"zebra" not in team.ada.stored_bytes()
    assert team.ada.json("verify")["ok"]


def test_erasing_a_decision_erases_the_letter_that_asked_for_it_on_every_machine(team):
    sent = shares(team.bob)
    waiting(team.ada), waiting(team.cai)
    team.ada.signs("approve", sent)
    team.bob("sync")  # Cai gets the decision only once it is erased
    fact = team.ada.json("search", "zebra")["facts"][0]["fact_id"]

    assert team.ada.signed("erase", fact).code == 0

    team.converges()
    assert [member.source for member in team.members if b"zebra" in member.stored_bytes()] == []


def test_forged_and_unfit_letters_are_never_stored(team):
    honest = note_by(team.bob, "An honest one")
    with team.ada.memory() as memory, caller_of(memory).log.snapshot() as snapshot:
        verdict = letters.Slip("rejected", team.project, "user:ada", snapshot.now)
    verdict = replace(verdict, about=letters.name_of(honest))
    forged = [
        note_by(team.bob, "zebra by a stranger", KeySigner.generate()),
        note_by(team.bob, f"zebra {TOKEN}"),
        note_by(team.bob, "zebra \U000e0041 hidden"),
        note_by(team.bob, "zebra " * 20_000),
        note_by(team.bob, "plain").replace(b"plain", b"zebra"),
        letters.of_slip(verdict, KeySigner.generate().sign(verdict.signed_bytes)),
        b"zebra" * letters.MOST_BYTES,
        b"[" * 100_000,
        git(team.remote, "show", "dent8-memory:000/00/0000001.json").encode() + b"\n",
    ]
    plant(team, {**named(honest, *forged), "a/b": b"zebra", "0" * 64 + ".json": honest})
    before = team.converges()

    assert [item["acts"][0]["value"]["text"] for item in waiting(team.cai)] == ["An honest one"]
    assert b"zebra" not in team.cai.stored_bytes()
    assert on_the_ref(team).keys() == named(honest).keys()
    assert team.converges() == before


def test_a_flood_stops_no_signed_write_and_loses_no_letter(team):
    sent = shares(team.bob)
    now = int(time.time() * 1000)
    joins = []
    for number in range(60):
        key = KeySigner.generate()
        slip = letters.Slip("join", team.project, f"user:x{number}", now, key.public_key)
        joins.append(letters.of_slip(slip, key.sign(slip.signed_bytes)))
    plant(team, named(*joins, *(b"%d" % number for number in range(3000))))

    assert team.cai.decides("queue", "nats")
    assert len(waiting(team.ada)) == MOST_KEPT["joins"]
    assert team.bob("sync").code == 0
    assert sent in [item["id"] for item in waiting(team.ada)]
    assert "nats" in team.converges()


def test_a_remote_that_refuses_the_ref_costs_only_the_letters(team):
    team.hook("update", f'test "$1" != {REF}')

    note = team.bob.json("remember", LESSON)["fact_id"]
    assert "could not be sent yet" in team.bob.signed("share", note).out
    synced = team.bob("sync")
    assert (synced.code, "Proposals could not be exchanged" in synced.out) == (0, True)
    assert team.bob.decides("queue", "nats")


def test_a_short_or_wrong_prefix_joins_nothing(published):
    dev = published.clone("dev")

    assert "at least 20 digits" in dev("join", published.project[:12]).err
    assert "does not hold project" in dev("join", "0" * 20).err
    assert dev("facts").code == 2
    assert dev.json()["next_step"] == "dent8 join PROJECT_ID"


def test_someone_who_ran_init_by_mistake_is_led_to_the_team_and_can_go_back(published):
    dev = published.clone("dev")
    own = dev.signs("init", "--new", "--agent", "none")["project_id"]
    dev.signs("remember", LESSON)
    joining = "join", published.project, "--agent", "none"

    assert "dent8 join ID --switch" in dev("sync", "--yes").err
    assert "--switch" in dev(*joining).err
    assert f"dent8 init --project {own}" in dev(*joining, "--switch").out
    assert dev.brief() == published.ada.brief()

    assert dev("init", "--project", own, "--agent", "none").code == 0
    assert LESSON in dev.brief()


def test_at_a_terminal_join_makes_a_key_and_an_owner_compares_its_fingerprint(published):
    ada, dev = published.ada, published.clone("dev")
    answers = [("sign too", "y"), ("New passphrase", "pw"), ("again", "pw")]
    with dev.at_home():
        joining = "join", published.project, "--agent", "none", "--model", "none"
        code, shown = at_terminal(dev, *joining, answers=answers)
    (item,) = waiting(ada)
    assert (code, item["fingerprint"] in shown) == (0, True)

    keys = [("uit", "a"), ("told you", "n\n"), ("uit", "a"), ("told you", "y\n")]
    with ada.at_home():
        assert "1 approved" in terminal(ada, "review", "--key", ada.key, answers=keys)[1]
    assert item["source"] in ada("identity").out


def test_with_no_terminal_join_names_the_new_key_which_signs_once_approved(published):
    ada, dev = published.ada, published.clone("dev")
    key = dev.home / "config" / "dent8" / "keys" / "id_ed25519_unprotected"

    joined = dev("join", published.project, "--request", "--no-passphrase", "--agent", "none")
    assert f"with the key {key}." in joined.out
    (item,) = waiting(ada)
    ada.signs("approve", item["id"])
    dev("sync")

    assert dev("remember", LESSON, "--key", key).out.startswith("Signed")


def test_commits_bear_the_persons_git_identity_and_no_value(team):
    team.bob.git("config", "user.name", "Bob B")
    team.bob.git("config", "user.email", "bob@example.com")
    team.bob.signs("supersede", *SLOT, "zebra", "--reason", "zebra")

    commit = team.bob.git("log", "-1", "--format=%an %ce %B", TRACKED)
    assert commit.startswith("Bob B bob@example.com user:bob replaced repo:shop database\n")
    assert "zebra" not in commit


def test_the_first_sync_of_a_sole_owner_offers_a_way_back_once(unshared):
    assert "add-recovery" in unshared.ada("sync", "--yes").err
    unshared.bob = unshared.joined("bob")

    assert unshared.ada.signed("identity", "grant", "user:bob", f"{unshared.bob.key}.pub").err == ""


def test_the_second_owner_that_sync_advises_can_replace_the_founders_key(unshared):
    ada = unshared.ada
    advised = re.search(r"`dent8 (identity grant .*?)`", ada("sync", "--yes").err)[1]
    bob = unshared.joined("bob")
    ada.enrols(bob)
    ada.signs(*advised.replace("NAME", bob.source).split())
    bob("sync")

    new_key = unshared.clone("ada2").key
    assert bob.signed("identity", "rotate", "--source", ada.source, f"{new_key}.pub").code == 0


@pytest.fixture
def fetching(monkeypatch):
    """Lets fetches start, and gives a function that waits for those that did."""
    started, spawn = [], os.posix_spawn
    monkeypatch.delenv("DENT8_FETCH")
    monkeypatch.setattr(os, "posix_spawn", lambda *a, **k: started.append(spawn(*a, **k)))

    def finished():
        count = len([os.waitpid(process, 0) for process in started])
        started.clear()
        return count

    return finished


def record_of(member, minutes_ago=None):
    with member.at_home():
        record = FetchRecord(member.project, home.locate(member.path))
    if minutes_ago is not None:
        os.utime(record._path, (0, time.time() - 60 * minutes_ago))
    return record


def test_a_running_agent_hears_of_a_retraction_that_nobody_pulled(team, fetching):
    team.ada.signs("retract", *SLOT)
    sent = shares(team.ada)
    record_of(team.bob, minutes_ago=1)

    agent = Hooked(team.bob)
    assert fetching() == 1

    assert "withdrawn" in agent.prompt("Go on").lower()
    assert fetching() == 0
    assert [item["id"] for item in team.bob.json("review")["team"]] == [sent]
    record_of(team.bob, minutes_ago=4)
    agent.runs("ls")
    assert fetching() == 1


def test_offline_it_backs_off_and_doctor_says_how_old_the_last_fetch_is(team, fetching):
    def fetches_after(minutes):
        record_of(team.bob, minutes)
        with team.bob.at_home():
            start_if_due(home.locate(team.bob.path))
        return fetching()

    with team.bob.offline():
        assert [fetches_after(minutes) for minutes in (4, 4, 7, 7, 13)] == [1, 0, 1, 0, 1]

    (check,) = [one for one in team.bob.json("doctor")["checks"] if one["name"] == "fetch"]
    assert "was last fetched" in check["message"]
    assert "3 attempts in a row failed" in check["message"]


def test_it_can_be_turned_off_and_runs_none_of_the_repositorys_hooks(team, fetching):
    team.ada.signs("retract", *SLOT)
    hook = team.bob.path / "hooks/reference-transaction"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\ntouch ran\n")
    hook.chmod(0o755)
    team.bob.git("config", "core.hooksPath", "hooks")
    for setting in ("false", "true"):
        team.bob.git("config", "dent8.fetch", setting)
        record_of(team.bob, minutes_ago=10)
        Hooked(team.bob)
        fetching()

        assert ("postgres" in team.bob.brief()) == (setting == "false")
    assert not (team.bob.path / "ran").exists()


def test_a_verdict_first_hears_what_others_have_done_since_the_last_sync(team):
    team.ada.signs("policy", "set", "approvals", "2")
    withdrawn, approved = (team.bob.signs("remember", text)["proposal"] for text in "AB")
    waiting(team.ada), waiting(team.cai)
    team.bob.signs("reject", withdrawn)
    team.ada.signs("approve", approved)

    assert "withdrawn by user:bob" in team.cai.signed("approve", withdrawn).err
    assert "approved by user:ada" in team.cai.signed("reject", approved).err


def test_a_rejected_newcomer_is_told_why_and_is_shown_nobodys_proposals(team):
    shares(team.bob)
    dev = team.clone("dev")
    asked = dev.signs("join", team.project, "--source", "user:dev", "--agent", "none")
    assert "not answered yet" in dev("sync").out
    assert waiting(dev) == []

    waiting(team.ada)
    team.ada.signs("reject", asked["request"]["id"], "--reason", "Who are you?")

    assert "Who are you?" in dev("sync").out


def test_its_authors_review_says_that_a_proposal_was_rejected(team):
    team.ada.signs("supersede", *SLOT, "postgres 17", "--authority", "canonical")
    team.bob("sync")
    team.bob.signs("supersede", *SLOT, "mongo")
    team.ada.signs("reject", waiting(team.ada)[0]["id"], "--reason", "No")
    team.bob("sync")

    assert 'Reason: "No" Reject closes your copy' in team.bob("review").out


@pytest.mark.parametrize("how", ["revoked", "rotated"])
def test_a_rejection_outlasts_the_key_that_signed_it(team, how):
    sent = shares(team.bob)
    waiting(team.cai)
    team.cai.signs("reject", sent, "--reason", "Untrue")
    assert waiting(team.ada) == waiting(team.bob) == []

    if how == "revoked":
        team.ada.signs("identity", "revoke", "user:cai")
    else:
        with team.cai.memory() as memory:
            memory.rotate(KeySigner.generate())

    assert waiting(team.ada) == []
    assert "not answered" not in team.bob("sync").out
    assert 'Reason: "Untrue" Reject closes your copy' in team.bob("review").out
    explained = team.bob("explain", sent).out
    assert "user:cai rejected" in explained and LESSON in explained and "Untrue" in explained


def test_revoking_the_last_who_could_approve_is_warned_of(team):
    team.ada.signs("policy", "set", "approvals", "2")

    assert "Warning" not in team.ada.signed("identity", "revoke", "user:bob").out
    assert "nobody to approve" in team.ada.signed("identity", "revoke", "user:cai").out
    assert "no recovery key" in team.ada.signed("remember", "Alone").err
    assert "nobody is left to approve" in team.ada("doctor").out
