"""`verify --new` goes on from where this machine stopped, and says what it leaves out."""

import errno
import os
from pathlib import Path
from unittest import mock

import pytest
from support.backups import erase, notes, opened, rewrite, signs, sql
from support.team import Team
from support.world import refusal

import dent8
from dent8.core.entry import write_id_in
from dent8.home import project_folder
from dent8.keys import KeySigner

OLD_NOTE, FIRST_NEW = 2, 3


@pytest.fixture
def verified(repo):
    signs(repo, "database", "postgres")
    repo.old_note = notes(repo, "cache", "redis")
    assert repo.json("verify")["ok"]
    return repo


def new(repo):
    return repo.json("verify", "--new")


def codes(found):
    return [finding["code"] for finding in found]


def test_it_checks_what_was_added_and_names_what_it_left_out(verified):
    notes(verified, "queue", "kafka")
    signs(verified, "runner", "pnpm")

    said = verified("verify", "--new")

    assert said.code == 0
    assert said.out.startswith("Verified 2 new entries, after the 3 that were verified before.")
    assert "Not checked this time: the earlier notes" in said.out
    again = new(verified)
    assert (again["entries"], again["trusted_writes"], again["checked_from"]) == (5, 3, 5)
    assert "indexes" in again["not_rechecked"] and again["why_full"] is None


def test_plain_verify_still_checks_everything(verified):
    sql(verified, "UPDATE bodies SET data = zeroblob(40) WHERE position = ?", OLD_NOTE)
    assert new(verified)["ok"]

    full = verified.json("verify")

    assert codes(full["findings"]) == ["body-tampered"]
    assert (full["checked_from"], full["not_rechecked"]) == (0, [])


def test_an_old_decision_that_no_read_would_serve_does_not_pass(verified):
    sql(verified, "UPDATE bodies SET data = zeroblob(40) WHERE position = ?", OLD_NOTE - 1)

    assert codes(new(verified)["findings"]) == ["body-tampered"]


def test_damage_that_was_found_is_not_passed_over_next_time(verified):
    sql(verified, "UPDATE bodies SET data = zeroblob(40) WHERE position = ?", OLD_NOTE)
    verified("verify")

    assert codes(new(verified)["findings"]) == ["body-tampered"]
    assert verified("verify", "--new").code == 1


@pytest.mark.parametrize("kept", [None, b"", b'{"position":-1,"entry":""}', b"\xff"])
def test_with_no_earlier_check_to_go_by_it_checks_everything(verified, kept):
    place = Path(project_folder(verified.project), "verified")
    place.unlink() if kept is None else place.write_bytes(kept)

    report = new(verified)

    assert report["ok"] and (report["why_full"], report["not_rechecked"]) == ("never-verified", [])
    assert new(verified)["checked_from"] == 3


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("UPDATE entries SET hash = zeroblob(32) WHERE position = ?", "hash-mismatch"),
        ("DELETE FROM entries WHERE position = ?", "entry-missing"),
        ("UPDATE bodies SET data = zeroblob(40) WHERE position = ?", "body-tampered"),
        ("DELETE FROM bodies WHERE position = ?", "body-missing"),
    ],
)
def test_damage_among_the_new_entries_is_found(verified, statement, code):
    notes(verified, "queue", "kafka")
    notes(verified, "editor", "vim")
    sql(verified, statement, FIRST_NEW)

    report = new(verified)

    assert report["why_full"] == "sign-of-damage" and code in codes(report["findings"])


def test_a_new_signed_note_must_bear_its_signature(verified):
    with opened(verified) as memory:
        memory.assert_fact("repo:shop", "queue", "kafka", authority="low")
    rewrite(verified, FIRST_NEW, b'"predicate":"queue"', b'"predicate":"queen"')
    ((data,),) = sql(verified, "SELECT data FROM entries WHERE position = ?", FIRST_NEW)
    write_id = bytes.fromhex(write_id_in(data))
    sql(verified, "UPDATE entries SET write_id = ? WHERE position = ?", write_id, FIRST_NEW)

    assert codes(new(verified)["findings"]) == ["signature-invalid"]


def test_a_rewrite_before_the_place_is_told_though_no_pin_covers_it(verified):
    rewrite(verified, OLD_NOTE, b'"door":"cli"', b'"door":"mcp"')

    report = new(verified)

    assert report["why_full"] == "log-changed" and codes(report["advisories"]) == ["log-changed"]


def test_after_a_restore_to_before_the_place_it_checks_everything(verified, tmp_path):
    verified("backup", tmp_path / "copy")
    notes(verified, "queue", "kafka")
    new(verified)
    assert verified("restore", tmp_path / "copy").code == 0

    report = new(verified)

    assert report["ok"] and (report["why_full"], report["entries"]) == ("log-changed", 3)


def test_an_erasure_passes_and_an_old_text_that_comes_back_does_not(verified):
    (body,) = sql(verified, "SELECT * FROM bodies WHERE position = ?", OLD_NOTE)
    erase(verified, verified.old_note)
    erase(verified, notes(verified, "queue", "kafka"))
    erase(verified, signs(verified, "runner", "pnpm"))
    assert new(verified)["checked_from"] == FIRST_NEW

    sql(verified, "INSERT INTO bodies VALUES (?, ?, ?)", *body)

    assert codes(new(verified)["findings"]) == ["body-unexpected"]


def test_a_change_of_grants_has_it_check_everything_once(verified):
    with opened(verified) as memory:
        memory.grant("user:bob", KeySigner.generate().public_key)

        assert [memory.verify(new=True).why_full for _ in range(2)] == ["rules-changed", None]


def test_where_the_place_cannot_be_kept_it_says_so_and_passes(verified):
    notes(verified, "queue", "kafka")
    read_only = OSError(errno.EROFS, os.strerror(errno.EROFS))

    with mock.patch("dent8.memory.check.new_entries.write_whole", side_effect=read_only):
        report, plain = new(verified), verified.json("verify")

    assert report["ok"] and codes(report["advisories"]) == ["place-not-kept"]
    assert plain["ok"] and not plain["advisories"]
    assert new(verified)["checked_from"] == FIRST_NEW


def test_a_repair_is_never_of_the_new_entries_alone(verified):
    with opened(verified) as memory:
        assert refusal(memory.verify, new=True, repair=True).code == "invalid-argument"


def test_a_project_in_memory_is_always_checked_whole():
    with dent8.temporary() as memory:
        memory.verify()

        assert memory.verify(new=True).why_full == "never-verified"


def test_a_client_goes_on_through_a_servers_log(hosted):
    hosted.repo("verify")
    signs(hosted.repo, "database", "postgres")
    notes(hosted.repo, "cache", "redis")

    report = new(hosted.repo)

    assert report["ok"] and (report["checked_from"], report["entries"]) == (1, 3)


def test_a_teammates_fetched_write_is_among_the_new_entries(tmp_path):
    team = Team(tmp_path).published()
    bob = team.joined("bob")
    before = bob.json("verify")["entries"]
    team.ada.decides("runner", "pnpm")
    bob.git("fetch")

    report = new(bob)

    assert report["ok"] and (report["checked_from"], report["entries"]) == (before, before + 1)
