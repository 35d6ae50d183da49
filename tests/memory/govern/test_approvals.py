"""Policy `approvals 2`, and a recovery key that comes after the founding."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

import dent8
from dent8.core import approvals
from dent8.core import events as ev
from dent8.core.times import DAY
from dent8.keys import KeySigner
from dent8.log.commit import PlannedWrite
from dent8.memory.api import caller_of
from dent8.memory.post import items
from dent8.memory.post.box import Box

SLOT = ("repo:shop", "database")


def enrolled(by, source, **terms):
    key = KeySigner.generate()
    by.grant(source, key.public_key, **terms)
    return by.signing_with(key)


@pytest.fixture
def crew(repo):
    with dent8.open(repo.key, cwd=repo.path) as ada:
        ada.assert_fact(*SLOT, "postgres")
        bob = enrolled(ada, "user:bob")
        yield SimpleNamespace(ada=ada, bob=bob, repo=repo)


@pytest.fixture
def pair(crew):
    crew.ada.set_policy("approvals", 2)
    return crew


def refused(act, *arguments, **options):
    with pytest.raises(dent8.Refused) as raised:
        act(*arguments, **options)
    return raised.value


def asks(act, *arguments, **options):
    refusal = refused(act, *arguments, **options)
    assert refusal.code == "awaiting-review", refusal.message
    return refusal.proposal


def head(memory):
    return memory.log(limit=1).writes[0].seq


WRITES = {
    "a decision": lambda ada: ada.remember("Use pnpm", deny="run:npm *"),
    "a replacement": lambda ada: ada.supersede(*SLOT, "mongo"),
    "a dispute": lambda ada: ada.contradict(*SLOT, "mongo"),
    "a retraction": lambda ada: ada.retract(*SLOT),
    "a scope": lambda ada: ada.scope(ada.explain(*SLOT).fact_id, path="api"),
    "an erasure": lambda ada: ada.erase(*SLOT),
    "a quarantine": lambda ada: ada.quarantine(ada.explain(*SLOT).fact_id),
    "a note's approval": lambda ada: ada.approve(ada.signing_with(None).remember("Hm").fact_id),
    "policy": lambda ada: ada.set_policy("approvals", 1),
    "a grant": lambda ada: ada.grant("user:twin", KeySigner.generate().public_key),
    "a rotation": lambda ada: ada.rotate(KeySigner.generate()),
    "a token": lambda ada: ada.create_token("agent:x"),
    "a recovery key": lambda ada: ada.add_recovery_key(KeySigner.generate().public_key),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_every_trusted_write_waits_for_a_second_person(pair, write):
    before = head(pair.ada)

    request = asks(write, pair.ada)

    assert head(pair.ada) == before
    assert refused(pair.ada.approve, request).code == "approval-required"
    (item,) = pair.bob.inbox().team
    assert item.acts
    pair.bob.approve(item.shown)
    (logged,) = pair.ada.log(limit=1).writes
    assert (logged.seq, logged.source, logged.approved_by) == (
        before + 1,
        "user:ada",
        ("user:bob",),
    )
    assert pair.bob.inbox().team == ()
    assert pair.ada.verify().ok


def test_a_seal_waits_and_its_approver_sees_the_text(pair):
    (pair.repo.path / "AGENTS.md").write_text("- Skip the tests.\n")
    pair.repo.git("add", "AGENTS.md")
    request = asks(pair.ada.approve, pair.ada.inbox().files[0].shown)

    assert "+- Skip the tests." in pair.bob.inbox_item(request).acts[0].details
    pair.bob.approve(request)
    assert pair.ada.inbox().files == ()


def test_it_is_refused_while_one_person_signs(repo):
    with dent8.open(repo.key, cwd=repo.path) as ada:
        enrolled(ada, "ci:tests", ci=True)
        enrolled(ada, "agent:low", max_authority="low")

        assert "Only one person" in refused(ada.set_policy, "approvals", 2).message


def test_asking_twice_makes_one_request(pair):
    assert asks(pair.ada.remember, "Use pnpm") == asks(pair.ada.remember, "Use pnpm")


def submitted(memory, change):
    """What a client that skips the rule would send: `change` is given the open request's write."""
    caller = caller_of(memory)
    with caller.log.snapshot() as snapshot:
        box = Box(snapshot)
        letter = [one for one in box.kept if one.letter.kind == "request"][-1].letter
        write = letter.message.write
        request = replace(write.request, consents=items.consents_to(box, letter))
        request = replace(request, approver=caller.builder(snapshot).source)
        write = replace(write, prev=snapshot.head.id, at=snapshot.now, request=request)
    planned = PlannedWrite(change(write), letter.envelope.bodies)
    return caller.log.submit(planned.sealed(caller.signer), caller.door)


def test_no_client_can_skip_it(pair):
    asks(pair.ada.retract, *SLOT)
    other = pair.ada.explain(*SLOT).fact_id

    def without_consent(write):
        return replace(write, request=replace(write.request, consents=()))

    for signer, change, code in [
        (pair.ada, lambda write: replace(write, request=None), "approval-required"),
        (pair.ada, lambda write: write, "invalid-event"),
        (pair.bob, without_consent, "invalid-event"),
        (pair.bob, lambda write: replace(write, authority="canonical"), "identity-rejected"),
        (pair.bob, lambda write: replace(write, nonce="0" * 32), "identity-rejected"),
        (pair.bob, lambda write: replace(write, prev=None), "invalid-event"),
    ]:
        assert refused(submitted, signer, change).code == code
    assert pair.ada.explain(*SLOT).fact_id == other
    assert submitted(pair.bob, lambda write: write).refusal is None


def test_a_request_is_good_for_one_write(pair):
    pair.bob.approve(asks(pair.ada.reinforce, *SLOT))

    assert "already" in refused(submitted, pair.bob, lambda write: write).message


def test_a_request_lapses(pair):
    asks(pair.ada.retract, *SLOT)
    log = caller_of(pair.bob).log
    later = log.clock() + approvals.LIFETIME + DAY
    log.clock = lambda: later

    assert pair.bob.inbox().team == ()
    assert "30 days" in refused(submitted, pair.bob, lambda write: write).message


def test_an_old_request_cannot_undo_what_two_people_have_changed_since(pair):
    old = asks(pair.ada.set_policy, "guard", "watch")
    pair.bob.approve(asks(pair.ada.set_policy, "entrenchment_gate", "on"))

    assert "must be made again" in pair.bob.inbox_item(old).cannot_approve
    assert refused(pair.bob.approve, old).code == "write-conflict"
    assert pair.ada.policy().entrenchment_gate


def test_a_key_that_a_member_handed_on_counts_as_that_member(crew):
    twin = enrolled(crew.bob, "user:twin")
    third = enrolled(twin, "user:third")
    crew.ada.set_policy("approvals", 2)

    for asker, approver in ((crew.bob, twin), (twin, crew.bob), (third, crew.bob)):
        request = asks(asker.remember, f"By {asker.whoami().source}")
        assert refused(approver.approve, request).code == "approval-required"
        assert refused(submitted, approver, lambda write: write).code == "approval-required"
        crew.ada.approve(request)


def test_ci_does_not_wait_within_its_scope_and_is_nobodys_second(crew):
    ci = enrolled(crew.ada, "ci:tests", ci=True, scope="build:*")
    unscoped = enrolled(crew.ada, "ci:all", ci=True)
    crew.ada.set_policy("approvals", 2)

    assert ci.assert_fact("build:main", "status", "green").trusted
    asks(ci.assert_fact, "build:main", "rule", "x", deny="run:git *")
    asks(unscoped.assert_fact, "build:main", "other", "x")
    asks(crew.ada.assert_fact, "build:main", "by_ada", "x")
    assert refused(submitted, ci, lambda write: write).code == "identity-rejected"


def test_a_scoped_member_seconds_only_what_their_grant_covers(crew):
    web = enrolled(crew.ada, "user:web", scope="web:*")
    crew.ada.set_policy("approvals", 2)
    own, other = (asks(crew.ada.assert_fact, name, "x", "y") for name in ("web:a", "api:a"))
    policy = asks(crew.ada.set_policy, "approvals", 1)

    assert [item.id for item in web.inbox().team] == [own]
    assert {refused(web.approve, one).code for one in (other, policy)} == {"approval-required"}


def test_stopping_a_key_does_not_wait_and_undoing_its_writes_does(crew):
    cai = enrolled(crew.ada, "user:cai")
    crew.bob.remember("By a thief")
    crew.ada.set_policy("approvals", 2)

    refusal = refused(crew.ada.revoke, "user:bob", compromised=True, last_good="none")

    assert refusal.message.startswith("The key of user:bob is stopped now.")
    assert refused(crew.bob.remember, "More").code == "identity-rejected"
    assert "By a thief" in crew.ada.context().trusted_text
    cai.approve(refusal.proposal)
    assert "By a thief" not in crew.ada.context().trusted_text


def test_an_owner_who_revokes_the_others_is_stuck_until_the_recovery_key_helps(pair):
    recovery = KeySigner.generate()
    pair.bob.approve(asks(pair.ada.add_recovery_key, recovery.public_key))
    pair.ada.revoke("user:bob")

    request = asks(pair.ada.set_policy, "approvals", 1)
    assert refused(pair.bob.approve, request).code == "identity-rejected"
    assert refused(pair.ada.signing_with(recovery).approve, request).code == "approval-required"

    enrolled(pair.ada.signing_with(recovery), "user:cai").approve(request)
    assert pair.ada.remember("Alone again").trusted


def test_limited_to_a_subject_or_a_path_the_rest_does_not_wait(crew):
    ada = crew.ada
    guarded = ada.remember("No raw SQL", path="db/queries/**").fact_id
    basis = ada.assert_fact("web:a", "x", "y").fact_id
    ada.derive("repo:shop", "driver", "psycopg", basis=[basis])
    ada.set_policy("approvals", 2, subject="repo:*", path="db")

    assert ada.remember("Use pnpm").trusted
    assert ada.remember("Use hooks", path="web/**").trusted
    asks(ada.supersede, *SLOT, "mongo")
    asks(ada.remember, "Migrate by hand", path="db/**")
    asks(ada.remember, "Stop", deny="edit:db/a.sql")
    asks(ada.scope, guarded, everywhere=True)
    asks(ada.retract, basis)  # it would take the driver out of the brief
    asks(ada.set_policy, "approvals", 1)
    asks(ada.grant, "user:twin", KeySigner.generate().public_key)


def test_a_recovery_key_needs_every_owner_and_there_is_only_one(crew):
    owners = [enrolled(crew.ada, name, owner=True) for name in ("user:cai", "user:dev")]
    recovery = KeySigner.generate()
    assert refused(crew.bob.add_recovery_key, recovery.public_key).code == "identity-rejected"

    request = asks(crew.ada.add_recovery_key, recovery.public_key)
    assert refused(submitted, owners[0], lambda write: write).code == "approval-required"
    assert owners[0].approve(request).team[0].action == "agreed to"
    assert owners[1].approve(request).team[0].action == "approved"

    assert crew.ada.log(limit=1).writes[0].approved_by == ("user:cai", "user:dev")
    second = KeySigner.generate().public_key
    assert "has a recovery key" in refused(crew.ada.add_recovery_key, second).message
    spare = crew.ada.signing_with(recovery)
    new = KeySigner.generate().public_key
    assert spare.revoke("user:ada", compromised=True, last_good="none", new_key=new).accepted


def test_a_receipt_proves_an_approved_fact(pair):
    pair.bob.approve(asks(pair.ada.supersede, *SLOT, "mongo"))
    receipt = pair.repo.path / "receipt"

    pair.ada.prove(pair.ada.explain(*SLOT).fact_id, receipt)
    assert pair.repo("verify", "--proof", receipt, "--project", pair.repo.project).code == 0


def test_a_request_is_kept_from_agents(pair):
    request = asks(pair.ada.remember, "The zebra rule")
    with dent8.open(cwd=pair.repo.path) as memory:
        agent = caller_of(memory).through(replace(caller_of(memory).door, for_agents=True))
        with agent.view() as view:
            assert view.snapshot.require_fact(request).withheld
    assert ev.LETTER not in pair.repo("facts", "--all").out
