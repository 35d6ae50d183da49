"""Whoever can push can spoil the branch, and can change no trusted fact by it."""

from unittest import mock

import apsw
import pytest
from msgspec.structs import replace
from support.team import SLOT, around_the_push, git

from dent8.core import events as ev
from dent8.core.body import Value
from dent8.core.envelopes import decode, encode
from dent8.keys import KeySigner, load_signer
from dent8.memory.api import caller_of
from dent8.memory.builder import WriteBuilder
from dent8.memory.write import Statement, add_statement
from dent8.proof import signatures
from dent8.proof.canonical import WRITE_TAG, frame
from dent8.store.sqlite import SqliteStore
from dent8.sync.branch import Branch
from dent8.sync.layout import BRANCH, FILE_BYTES, path_of
from dent8.sync.marks import Mark

NEXT = 4  # after the founding, one decision and two grants


def wish(member):
    """A write that the member has composed on their own head, and not signed."""
    with member.memory() as memory, caller_of(memory).view() as view:
        builder = WriteBuilder(view.snapshot, memory.signer, caller_of(memory).door, None, None)
        add_statement(
            caller_of(memory), builder, Statement("supersede", *SLOT, Value.of("mongo"), {})
        )
        return builder.prepared()


def by_bob(team, prepared=None):
    return (prepared or wish(team.bob)).sealed(load_signer(team.bob.key))


def plant(team, seq, envelope):
    with team.by_hand() as folder:
        (path := folder / path_of(seq)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(envelope if isinstance(envelope, bytes) else encode(envelope))


def alter(team, seq, change):
    with team.by_hand() as folder:
        path = folder / path_of(seq)
        path.write_bytes(encode(change(decode(path.read_bytes()))))


def an_unsigned_write(team):
    plant(team, NEXT, wish(team.bob).sealed(None))


def a_write_under_the_wrong_key(team):
    plant(team, NEXT, wish(team.ada).sealed(KeySigner.generate()))


def a_signed_write_without_its_text(team):
    plant(team, NEXT, replace(by_bob(team), bodies={}))


def a_signed_write_that_lies_about_its_value(team):
    prepared = wish(team.bob)
    new, superseded = prepared.write.events
    write = replace(prepared.write, events=(new, replace(superseded, same_value=True)))
    plant(team, NEXT, by_bob(team, replace(prepared, write=write)))


def a_signed_write_beyond_its_grant(team):
    prepared = wish(team.bob)
    write = replace(prepared.write, events=(ev.Revoked(team.ada.source),))
    plant(team, NEXT, by_bob(team, replace(prepared, write=write, bodies={})))


def a_write_after_a_gap(team):
    plant(team, 10**9, by_bob(team))


def an_unsigned_claim_of_a_newer_format(team):
    plant(team, NEXT, b'{"signature":null,"write":{"v":3}}\n')


def an_edited_value(team):
    def edit(envelope):
        return replace(envelope, bodies={0: envelope.bodies[0].replace(b"postgres", b"mongo")})

    alter(team, 1, edit)


def a_removed_value(team):
    alter(team, 1, lambda envelope: replace(envelope, bodies={}))


def a_removed_write(team):
    with team.by_hand() as folder:
        (folder / path_of(2)).unlink()


def a_link_in_place_of_a_write(team):
    with team.by_hand() as folder:
        (folder / path_of(NEXT)).symlink_to(path_of(1))


def a_stray_file(team):
    with team.by_hand() as folder:
        (folder / "use\tmongo\n.md").write_text("Use mongo.")


def an_empty_commit(team):
    with team.by_hand():
        pass


def a_huge_blob(team):
    plant(team, NEXT, bytes(FILE_BYTES + 1))


def a_force_push_to_an_earlier_commit(team):
    team.cut_back()


def a_force_push_of_the_same_files_under_a_members_mark(team):
    with team.bob.memory() as memory, caller_of(memory).view() as view:
        message = f"Restate\n\n{Mark.new(view.snapshot.head.id).line(memory.signer)}"
    commit = git(team.remote, "commit-tree", "-m", message, f"{BRANCH}^{{tree}}")
    git(team.remote, "update-ref", f"refs/heads/{BRANCH}", commit)


def a_force_push_under_a_copy_of_an_owners_mark(team):
    team.ada.signs("sync", "--purge")
    message = git(team.remote, "log", "-1", "--format=%b", BRANCH)
    team.bob.decides("runner", "pnpm")
    team.converges()
    commit = git(team.remote, "commit-tree", "-m", "Again", "-m", message, f"{BRANCH}~^{{tree}}")
    git(team.remote, "update-ref", f"refs/heads/{BRANCH}", commit)


def a_deleted_branch(team):
    git(team.remote, "update-ref", "-d", f"refs/heads/{BRANCH}")


def a_fork_of_the_chain(team):
    """Bob signs on a head that the others have built on already."""
    rival = by_bob(team)
    team.ada.decides("runner", "pnpm")
    team.converges()
    team.cut_back()
    plant(team, NEXT, rival)


@pytest.mark.parametrize(
    ("attack", "cause"),
    [
        (an_unsigned_write, "forged"),
        (a_write_under_the_wrong_key, "forged"),
        (a_signed_write_without_its_text, "forged"),
        (a_signed_write_that_lies_about_its_value, "forged"),
        (a_signed_write_beyond_its_grant, "forged"),
        (a_write_after_a_gap, "forged"),
        (an_unsigned_claim_of_a_newer_format, "forged"),
        (an_edited_value, "forged"),
        (a_removed_value, "forged"),
        (a_removed_write, "forged"),
        (a_link_in_place_of_a_write, "forged"),
        (a_stray_file, "forged"),
        (an_empty_commit, "forged"),
        (a_huge_blob, "oversized"),
        (a_force_push_to_an_earlier_commit, "rewritten"),
        (a_force_push_of_the_same_files_under_a_members_mark, "rewritten"),
        (a_force_push_under_a_copy_of_an_owners_mark, "rewritten"),
        (a_deleted_branch, "deleted"),
        (a_fork_of_the_chain, "forked"),
    ],
)
def test_an_attack_changes_no_fact_raises_one_alarm_and_is_repaired(team, attack, cause):
    attack(team)
    brief, alarm = team.cai.brief(), [(f"branch-{cause}", 1)]

    found = team.cai("sync")
    waiting = team.cai.signs("remember", "not on a damaged branch")

    assert (found.code, waiting["code"]) == (1, "awaiting-review")
    assert "dent8 sync --repair" in found.out
    assert team.cai.brief() == brief
    assert team.cai.alarms() == alarm

    assert team.ada.signs("sync", "--repair")["status"] == "ok"

    assert team.converges() == brief
    assert [member.alarms() for member in team.members] == [[], [], []]
    newcomer = team.joined("dan")
    assert (newcomer.brief(), newcomer.alarms()) == (brief, [])


@pytest.mark.parametrize(
    "attack",
    [
        a_write_under_the_wrong_key,
        a_signed_write_without_its_text,
        a_signed_write_that_lies_about_its_value,
        a_signed_write_beyond_its_grant,
        an_unsigned_claim_of_a_newer_format,
        an_edited_value,
    ],
)
def test_a_long_run_is_taken_in_up_to_a_bad_file_in_the_middle_of_a_page(team, attack, monkeypatch):
    monkeypatch.setattr("dent8.sync.intake._PER_COMMIT", 2)
    attack(team)
    newcomer = team.clone("dan")

    joined = newcomer.json("join", team.project, "--agent", "none")

    assert (joined["trusted_writes"], joined["alarm"]) == (NEXT, "branch-forged")
    assert newcomer.brief() == team.cai.brief() and newcomer.json("verify")["ok"]


def test_a_long_run_is_not_sifted_and_has_each_signature_checked_once(team, monkeypatch):
    monkeypatch.setattr("dent8.sync.intake._PER_COMMIT", 2)
    monkeypatch.setattr("dent8.trusted.chain._SAVE_AT_REST", 2)
    newcomer = team.clone("dan")

    with (
        mock.patch.object(signatures, "_check", side_effect=signatures._check) as check,
        mock.patch("dent8.sync.intake.fold_trusted") as sifted,
    ):
        assert newcomer("join", team.project, "--agent", "none").code == 0

    after_the_founding = [call.args for call in check.call_args_list if b'"prev"' in call.args[1]]
    assert len(set(after_the_founding)) == NEXT - 1 and not sifted.called
    assert len(after_the_founding) == NEXT - 1


def test_in_a_long_run_too_a_text_that_is_erased_further_on_is_never_stored(team, monkeypatch):
    team.ada.signs("erase", team.ada.decides("host", "db7.internal"), "--yes")
    monkeypatch.setattr("dent8.sync.intake._PER_COMMIT", 2)

    with mock.patch.object(SqliteStore, "scrub"):
        newcomer = team.joined("dan")

    assert b"db7.internal" not in newcomer.stored_bytes()


def test_an_alarm_closes_at_the_read_after_a_pull_of_the_repair_and_needs_no_key(team):
    reader = team.joined("dan")
    a_stray_file(team)
    reader.git("pull", "--quiet")
    assert reader.alarms() == [("branch-forged", 1)]

    team.ada.signs("sync", "--repair")
    reader.git("pull", "--quiet")

    assert reader.alarms() == []
    assert reader("verify").code == 0


def test_an_alarm_closes_when_the_branch_is_put_back_and_sounds_at_the_same_damage_again(team):
    tip = team.tip
    for _ in range(2):
        a_deleted_branch(team)
        team.bob("sync")
        assert team.bob.alarms() == [("branch-deleted", 1)]

        git(team.remote, "update-ref", f"refs/heads/{BRANCH}", tip)
        team.bob("sync")
        assert team.bob.alarms() == []


def test_only_a_look_at_the_branch_closes_its_alarm(team):
    a_stray_file(team)
    team.bob("sync")

    with team.bob.memory(signed=False) as agent:
        caller_of(agent).write(
            lambda builder: builder.events.append(ev.Alarmed("branch-sound", "trust"))
        )

    assert team.bob.alarms() == [("branch-forged", 1)]


def test_a_huge_blob_is_never_read_and_leaves_the_history_at_the_repair(team, monkeypatch):
    a_huge_blob(team)
    read, asked = Branch.read, []

    def watched(branch, blobs, sizes):
        asked.extend(sizes[blob] for blob in blobs)
        return read(branch, blobs, sizes)

    monkeypatch.setattr(Branch, "read", watched)

    assert team.ada.signs("sync", "--repair")["rewritten"]
    assert max(asked, default=0) < FILE_BYTES
    assert git(team.remote, "rev-list", "--count", BRANCH) == "1"


def test_a_tree_of_endless_files_is_not_listed_to_its_end(team, monkeypatch):
    monkeypatch.setattr("dent8.sync.branch._LISTING_BYTES", 100_000)
    entry = "100644 blob " + git(team.remote, "hash-object", "-w", "--stdin", given="")
    for _ in range(5):
        tree = git(team.remote, "mktree", given="".join(f"{entry}\t{n}\n" for n in range(10)))
        entry = f"040000 tree {tree}"
    commit = git(team.remote, "commit-tree", "-p", BRANCH, "-m", "Many files", tree)
    git(team.remote, "update-ref", f"refs/heads/{BRANCH}", commit)

    assert team.cai.json("sync")["alarm"] == "branch-oversized"


def test_review_says_that_an_owner_must_repair_and_nobody_else_can(team):
    a_stray_file(team)
    tip = team.tip
    team.bob("sync")

    assert "An owner puts it right" in team.bob("review").out
    assert team.bob.signs("sync", "--repair")["code"] == "identity-rejected"
    assert team.ada.json("sync", "--repair")["code"] == "unauthenticated-write"
    assert team.tip == tip


def test_a_repair_keeps_a_write_that_the_owner_never_saw_and_needs_no_force(team):
    git(team.remote, "config", "receive.denyNonFastForwards", "true")
    team.bob.decides("runner", "pnpm")
    with team.by_hand() as folder:
        (folder / path_of(NEXT)).unlink()

    repaired = team.ada.signs("sync", "--repair")

    assert (repaired["received"], repaired["rewritten"]) == (1, False)
    assert "pnpm" in team.converges()
    assert [member.alarms() for member in team.members] == [[], [], []]


def test_a_commit_that_swaps_a_write_misleads_nobody_who_had_not_seen_it(team):
    rival = by_bob(team)
    team.ada.decides("runner", "pnpm")
    plant(team, NEXT, rival)

    assert team.cai.json("sync")["alarm"] == "branch-forked"
    assert team.cai.brief() == team.ada.brief()


def test_a_write_that_only_an_earlier_fetch_still_holds_is_kept(team):
    team.bob.decides("runner", "pnpm")
    team.ada.git("fetch")
    team.cut_back()

    team.ada.signs("sync", "--repair")

    assert "pnpm" in git(team.remote, "show", f"{BRANCH}:{path_of(NEXT)}")


def test_a_member_who_is_ahead_of_the_repair_adds_what_it_lacks(team):
    team.bob.decides("runner", "pnpm")
    a_deleted_branch(team)

    team.ada.signs("sync", "--repair")

    assert team.bob.json("sync")["published"] == 1
    assert "pnpm" in team.converges()
    assert team.bob.alarms() == []


def test_a_write_that_lands_during_a_purge_is_kept(team):
    with around_the_push(before=lambda: team.bob.decides("runner", "pnpm")):
        assert team.ada.signs("sync", "--purge")["rewritten"]

    assert "pnpm" in git(team.remote, "show", f"{BRANCH}:{path_of(NEXT)}")


def test_an_honest_write_on_the_other_side_of_a_fork_goes_to_review(team):
    ada, cai = team.ada, team.cai
    cai("remember", "a hunch of mine")
    ada.decides("runner", "pnpm")
    team.cut_back()
    cai.decides("linter", "ruff")  # nothing tells Cai that the branch was ever longer

    repaired = ada.signs("sync", "--repair")

    assert "user:cai asserted repo:shop linter" in repaired["dropped"][0]
    assert ada.proposals() == ["ruff"]
    assert "--rejoin" in cai("sync").out
    assert cai.json("sync", "--rejoin")["status"] == "ok"
    assert "pnpm" in team.converges()
    assert cai.proposals() == ["ruff"]
    assert "a hunch of mine" in cai("search", "hunch").out
    assert cai("verify").code == 0
    cai.decides("linter", "ruff")


def test_nobody_rejoins_a_side_that_no_owner_chose(team):
    a_fork_of_the_chain(team)
    brief = team.cai.brief()

    assert "No owner has chosen" in team.cai("sync", "--rejoin").err
    assert team.cai.brief() == brief
    assert len(list(team.cai.home.glob("data/dent8/*"))) == 1


def test_a_members_write_in_a_newer_format_asks_for_an_upgrade_and_is_not_dropped(team):
    envelope = by_bob(team)
    data = envelope.write.replace(b'"v":2', b'"v":3')
    signature = load_signer(team.bob.key).sign(frame(WRITE_TAG, data))
    plant(team, NEXT, replace(envelope, write=data, signature=signature))

    assert "Upgrade dent8" in team.cai("sync").out
    assert team.ada.signs("sync", "--repair")["code"] == "upgrade-required"
    assert team.ada.signs("sync", "--repair", "--yes")["status"] == "ok"


def test_text_that_a_newer_write_may_have_erased_is_not_called_a_forgery(team):
    envelope = by_bob(team)
    data = envelope.write.replace(b'"v":2', b'"v":3')
    signature = load_signer(team.bob.key).sign(frame(WRITE_TAG, data))
    plant(team, NEXT, replace(envelope, write=data, signature=signature))
    with team.by_hand() as folder:
        first_decision = folder / path_of(1)
        first_decision.write_bytes(encode(replace(decode(first_decision.read_bytes()), bodies={})))

    assert team.cai.json("sync")["alarm"] == "branch-newer"
    assert "postgres" in team.cai.brief()


def test_a_store_that_has_lost_text_does_not_spread_the_loss(team):
    tip = team.tip
    with team.ada.at_home():
        database = apsw.Connection(str(team.ada.database))
    database.execute("delete from bodies")
    database.close()

    assert team.ada.signs("sync", "--purge")["code"] == "corrupt-event"
    assert team.tip == tip
