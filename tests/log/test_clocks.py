"""A clock that is a year fast: what it may sign, what that does, and the way back."""

import contextlib
import time
from unittest import mock

from support.shell import Repo
from support.team import Team
from support.world import START, refusal

import dent8
from dent8.console.activity import timeline
from dent8.core import events as ev
from dent8.core.times import DAY
from dent8.log.commit import PlannedWrite
from dent8.memory.api import caller_of
from dent8.memory.caller import Caller
from dent8.trusted.pin import PinFile

YEAR = 365 * DAY
HOUR = DAY // 24
FREEZE = ("repo:shop", "freeze")
BUILD = ("build:main", "status")


@contextlib.contextmanager
def ahead(world, by=YEAR):
    world.now += by
    yield
    world.now -= by


@contextlib.contextmanager
def process_ahead(by=YEAR):
    """This process reads a wrong time, and the file system keeps the right one."""
    real = time.time_ns
    with mock.patch("time.time_ns", lambda: real() + by * 1_000_000):
        yield


@contextlib.contextmanager
def machine_ahead(by=YEAR):
    """The file system has the wrong time too, as a local disk does."""
    with process_ahead(by), mock.patch.object(PinFile, "clock", lambda _: time.time_ns() // 10**6):
        yield


def poison(world, signer=None, **details):
    with ahead(world):
        return (signer or world.owner).assert_fact("repo:shop", "cache", "redis", **details)


def clock_set(memory, at, *more):
    """The write as a signer would make it by hand, at any date."""
    with caller_of(memory).view() as view:
        head, grant = view.snapshot.head, caller_of(memory).source
    events = (ev.ClockSet(), *more)
    write = ev.Write(
        2, "0" * 32, at, grant, dent8.Authority.HIGH, "human_edit", events, head.project, head.id
    )
    return PlannedWrite(write, {}).sealed(memory.signer)


def named(memory, source):
    return dent8.Memory(Caller(caller_of(memory).log, memory.signer, source))


def codes(found):
    return [each.code for each in found]


def test_a_clock_that_the_file_system_contradicts_signs_nothing(repo):
    with process_ahead():
        refused = repo.signed("assert", *FREEZE, "no deploys")

    assert refused.code == 1 and "the file system's clock says" in refused.err
    assert repo("verify").code == 0 and "no deploys" not in repo("context").out


def test_a_clock_that_the_file_system_contradicts_founds_no_project(home):
    repo = Repo.made(home / "shop")

    with process_ahead():
        assert "the file system's clock says" in repo.signed("init").err

    assert repo.signed("init").code == 0


def test_a_clock_that_the_database_contradicts_signs_nothing(home, database):
    repo = Repo.made(home / "shop")
    repo.signed("init", "--store", database)

    with machine_ahead():
        refused = repo.signed("assert", *FREEZE, "no deploys")

    assert refused.code == 1 and "the database's clock says" in refused.err


def test_a_clock_that_the_server_contradicts_signs_nothing(hosted):
    with machine_ahead():
        refused = hosted.repo.signed("assert", *FREEZE, "no deploys")

    assert refused.code == 1 and "Check the clock" in refused.err


def test_a_project_that_slept_for_a_year_is_written_to_as_ever(home):
    repo = Repo.made(home / "shop")
    with machine_ahead(-YEAR):
        repo.signed("init")

    assert repo.signed("assert", *FREEZE, "no deploys").code == 0


def test_a_file_system_whose_clock_stands_in_1970_stops_nobody(repo):
    with process_ahead(3 * DAY), mock.patch.object(PinFile, "clock", lambda _: 0):
        assert repo.signed("assert", *FREEZE, "no deploys").code == 0


def test_after_a_long_gap_a_person_is_shown_the_date_before_signing(repo):
    with machine_ahead(), mock.patch("dent8.cli.signing.why_no_person", lambda: None):
        ran = repo("assert", *FREEZE, "no deploys", stdin="n\n")

    assert ran.err.index("365 days after the last") < ran.err.index("Sign with")
    assert repo("verify").code == 0


def test_a_note_under_a_fast_clock_dates_nothing_else(world):
    with ahead(world):
        world.agent.remember("Written while the clock was wrong")

    note = world.agent.assert_fact(*BUILD, "green", ttl="1h").fact_id
    decision = world.owner.assert_fact(*FREEZE, "no deploys", ttl="1h").fact_id

    for fact in (note, decision):
        assert world.agent.explain(fact).expires_at == START + HOUR
    assert world.agent.verify().ok


def test_while_the_log_is_ahead_a_ttl_and_its_renewal_count_from_now(world):
    poison(world)
    world.owner.assert_fact(*FREEZE, "no deploys", ttl="1h")
    world.wait("2h")
    assert world.agent.explain(*FREEZE).freshness == "stale"

    world.owner.reinforce(*FREEZE)

    assert world.agent.explain(*FREEZE).expires_at == START + 3 * HOUR


def test_while_the_log_is_ahead_a_fresh_decision_is_not_taken_for_stale(world):
    world.owner.assert_fact(*FREEZE, "no deploys", ttl="7d")
    poison(world)

    assert refusal(world.owner.assert_fact, *FREEZE, "deploy away").code == "uniqueness-violation"


def test_verify_names_the_write_that_is_ahead_and_the_way_back(world):
    poison(world, world.enrol("user:grace"))
    world.owner.assert_fact(*FREEZE, "no deploys")

    (found,) = world.agent.verify().findings

    assert found.code == "clock-ahead"
    for part in ("365d ahead", "user:grace signed trusted write 2", "dent8 recover"):
        assert part in found.message


def test_a_few_hours_ahead_is_an_advisory_that_passes_by_itself(world):
    with ahead(world, 8 * HOUR):
        world.owner.assert_fact(*FREEZE, "no deploys")

    assert codes(world.agent.verify().advisories) == ["clock-ahead"]
    assert "Nothing is lost" in refusal(world.owner.recover).message
    world.wait("8h")
    assert world.agent.verify().advisories == ()


def test_recovery_gives_back_live_grants_and_no_others(world):
    live = world.enrol("ci:tests", expires_at="+90d")
    expired, revoked = world.enrol("ci:old", expires_at="+1d"), world.enrol("user:mallory")
    poison(world)
    world.owner.revoke("user:mallory")
    world.wait("2d")
    assert "dent8 recover" in refusal(live.assert_fact, *BUILD, "green").message

    world.owner.recover()

    assert live.assert_fact(*BUILD, "green").trusted
    assert "expired" in refusal(expired.supersede, *BUILD, "red").message
    assert "revoked" in refusal(revoked.supersede, *BUILD, "red").message


def test_recovery_brings_dates_back_so_that_ttls_and_history_work(world):
    note = world.agent.assert_fact("repo:shop", "cache", "memcached").fact_id
    first = poison(world, ttl="1h").fact_id
    world.wait("1d")

    world.owner.recover()
    world.wait("2h")
    world.owner.supersede("repo:shop", "cache", "valkey")

    then = world.agent.explain("repo:shop", "cache", as_of=START + DAY)
    assert then.fact_id == first
    assert (then.recorded_at, then.expires_at) == (START + DAY, START + DAY + HOUR)
    assert world.agent.explain(note, as_of=START + DAY).label == "closed"
    report = world.agent.verify()
    assert report.ok and codes(report.advisories) == ["clock-set"]
    assert world.agent.verify(repair=True).ok


def test_a_project_that_was_founded_under_a_fast_clock_recovers(home):
    repo = Repo.made(home / "shop")
    with machine_ahead():
        repo.signed("init")
    assert "trusted write 0" in repo("verify").out

    assert repo.signed("recover").code == 0

    assert repo("verify").code == 0


def test_a_member_cannot_set_the_time_back(world):
    grace = world.enrol("user:grace")
    poison(world)

    assert "Only an owner" in refusal(grace.recover).message


def test_an_expired_owner_cannot_come_back_by_setting_the_time(world):
    grace = named(world.enrol("user:grace", owner=True, expires_at="+7d"), "user:grace")
    world.wait("30d")
    world.owner.assert_fact(*FREEZE, "no deploys")

    refused = refusal(caller_of(grace).log.append_relayed, [clock_set(grace, START + DAY)])

    assert refused.code == "identity-rejected" and "by the log's time" in refused.message


def test_a_write_that_sets_the_time_can_date_nothing_else_back(world):
    owner = named(world.owner, "user:owner")
    held = poison(world).fact_id

    smuggling = clock_set(owner, START, ev.Retracted(held, "user_deleted"))

    assert "does nothing else" in refusal(caller_of(owner).log.append_relayed, [smuggling]).message


def test_a_weaker_owner_cannot_shorten_a_stronger_facts_ttl(world):
    grace = world.enrol("user:grace", owner=True)
    poison(world, ttl="7d", authority="canonical")

    assert refusal(grace.recover).code == "authority-ceiling"
    assert world.owner.recover().clock.writes == 1


def test_a_slow_clock_that_the_file_system_contradicts_cannot_set_the_time_back(repo):
    with process_ahead(-YEAR):
        refused = repo.signed("recover")

    assert refused.code == 1 and "the file system's clock says" in refused.err


def test_recover_warns_of_the_upgrade_first_and_a_person_can_decline(home):
    repo = Repo.made(home / "shop")
    assert repo.signed("init", "--format", 1).code == 0
    with machine_ahead():
        repo.signed("assert", *FREEZE, "no deploys")
    assert "[fail] clock" in " ".join(repo("doctor").out.split())

    with mock.patch("dent8.cli.backups.why_no_person", lambda: None):
        declined = repo.signed("recover", stdin="n\n")
    assert "must upgrade" in declined.err and repo("verify").code == 1
    assert "log format 1" in repo("doctor").out

    done = repo.signed("recover")
    assert "must upgrade" in done.err and "time is set back" in done.out
    assert "now in log format 2" in done.out
    assert repo("verify").code == 0


def test_a_receipt_and_a_backup_hold_across_a_recovery(repo, home):
    with dent8.open(repo.key, cwd=repo.path) as owner:
        key = dent8.keys.KeySigner.generate()
        with machine_ahead():
            owner.grant("user:grace", key.public_key)
        owner.recover()
        fact = owner.signing_with(key).assert_fact(*FREEZE, "no deploys").fact_id

    assert repo("prove", fact, home / "receipt").code == 0
    assert repo("verify", "--proof", home / "receipt", "--project", repo.project).code == 0
    assert repo("backup", home / "backup").code == 0
    assert repo("restore", home / "backup").code == 0


def test_teammates_hear_of_a_clock_and_not_of_a_forgery_and_recover_together(tmp_path):
    team = Team(tmp_path).shared()
    team.ada.enrols(team.cai, expires_at="+90d")
    with machine_ahead():
        team.bob.decides("cache", "redis")

    synced = team.ada("sync")
    assert synced.code == 0 and "user:bob" in synced.out and "dent8 recover" in synced.out
    assert "redis" in team.ada.brief() and team.ada.alarms() == []
    assert "dent8 recover" in team.cai.signs("assert", *BUILD, "green")["message"]

    assert team.ada.signs("recover")["clock"]["source"] == "user:bob"

    team.cai.decides("queue", "sqs")
    assert "sqs" in team.converges()
    for member in (*team.members, team.joined("dee")):
        assert member("verify").code == 0 and member.alarms() == []


def test_a_recovery_that_arrives_late_leaves_the_notes_of_those_days_alone(world):
    owner = named(world.owner, "user:owner")
    poison(world)
    signed_then = clock_set(owner, world.now)
    world.wait("5d")
    note = world.agent.assert_fact(*BUILD, "green").fact_id
    world.wait("1d")

    caller_of(owner).log.append_relayed([signed_then])

    assert world.agent.explain(note).recorded_at == START + 5 * DAY


def test_a_log_that_is_ahead_moves_to_a_database_and_recovers_there(repo, home, database):
    with machine_ahead():
        repo.signed("assert", *FREEZE, "no deploys", "--ttl", "1h")
    repo("backup", home / "backup")
    assert repo("restore", home / "backup", "--store", database).code == 0

    assert repo.signed("recover").code == 0

    assert "no deploys" not in repo("context", "--valid-at", "+2h").out
    assert repo("verify").code == 0


def test_notes_dated_ahead_hide_no_later_history(world):
    with ahead(world):
        for number in range(4):
            world.agent.remember(f"Note {number}, written while the clock was wrong")
    fact = world.owner.assert_fact(*FREEZE, "no deploys").fact_id

    moments = timeline(caller_of(world.agent), fact, as_of=START).moments

    assert [moment.kind for moment in moments] == ["fact.asserted"]
