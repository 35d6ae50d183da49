"""A project and its witnesses, through the command line."""

import shutil
import socket
import subprocess
import sys
import threading

import pytest
from support.backups import notes, on_a_new_laptop, opened, rewrite, signs, sql
from support.shell import Repo
from support.witness import serving, wait_until

from dent8.core.errors import Refused
from dent8.home import project_folder
from dent8.keys import KeySigner
from dent8.memory.api import caller_of
from dent8.project import witness_sender
from dent8.proof.note import Role, VerifierKey
from dent8.trusted.pin import PinFile
from dent8.witness.client import Status, WitnessClient, WitnessReply


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """However busy the machine, a command has sent its head when it ends."""
    monkeypatch.setattr(witness_sender, "CLOSING_WAIT", 30)


@pytest.fixture
def watched(repo, served):
    """Five entries: the founding, a note, a signed fact, the witness and another signed fact."""
    notes(repo, "runtime", "node")
    signs(repo, "database", "postgres")
    served.watches(repo)
    signs(repo, "queue", "kafka")
    return repo


def reset_pin(repo):
    shutil.rmtree(project_folder(repo.project))
    PinFile(repo.project).create()


def truncate(repo, size):
    for table in ("entries", "bodies"):
        sql(repo, f"DELETE FROM {table} WHERE position >= ?", size)
    reset_pin(repo)
    repo("verify", "--repair")


def forge(repo):
    rewrite(repo, 1, b'"door":"cli"', b'"door":"mcp"')
    reset_pin(repo)


def standing(repo, *command):
    (witness,) = repo.json(*(command or ["verify"]))["witnesses"]
    return witness["status"], witness["lag"]


def some_key(name="witness.example"):
    return str(VerifierKey.of(name, Role.WITNESS, KeySigner.generate().public_key))


def alarms(repo):
    with opened(repo) as memory, caller_of(memory).view() as view:
        entries = view.snapshot.reader.entries(0, 99)
    return [entry for entry in entries if b"review.alarmed" in entry.data]


def test_two_commands_get_a_first_cosignature(repo, home):
    with serving(home / "witness", cwd=repo.path) as served:
        added = repo.signed("witness", "add", served.url, served.key)

    assert "ok, up to date (cosigned 2 entries" in added.out
    assert (repo("verify").code, standing(repo)) == (0, ("unreachable", 0))
    notes(repo, "cache", "redis")
    assert standing(repo) == standing(repo, "witness", "status", "--offline") == ("unreachable", 1)


def test_a_witness_elsewhere_says_what_its_operator_must_run(repo, served):
    added = repo.signed("witness", "add", served.url, served.key)

    assert f"dent8 witness add-log dent8/{repo.project}/" in added.out


def test_trusted_writes_and_notes_are_sent_while_the_process_lives(watched, served, monkeypatch):
    with opened(watched) as memory:
        monkeypatch.setattr(witness_sender, "NOTES_WAIT", 3600)
        memory.remember("Use pnpm")
        wait_until(lambda: served.size(watched) == 6)
        monkeypatch.setattr(witness_sender, "NOTES_WAIT", 0.01)
        memory.signing_with(None).remember("The cache is warm")
        wait_until(lambda: served.size(watched) == 7)


def test_a_process_that_cannot_wait_hands_the_sending_on(watched, served, monkeypatch):
    monkeypatch.setattr(witness_sender, "CLOSING_WAIT", 0)
    monkeypatch.setattr(witness_sender, "send_head", lambda log: threading.Event().wait(1))
    signs(watched, "cache", "redis")

    wait_until(lambda: served.size(watched) == 6)


def test_a_witness_that_hangs_holds_up_no_write(repo, monkeypatch):
    monkeypatch.setattr(WitnessClient.__init__, "__defaults__", (60,))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        repo.signed("witness", "add", f"127.0.0.1:{silent.getsockname()[1]}", some_key())
        silent.listen()
        with opened(repo) as memory:
            memory.remember("Use pnpm")
            with silent.accept()[0] as request:
                memory.remember("Use ruff")

                assert "ruff" in str(memory.context())
                request.setblocking(False)
                with pytest.raises(BlockingIOError):  # the sender is still waiting for its answer
                    while request.recv(65536):
                        pass
                silent.close()


def test_a_rewritten_and_rehashed_log_with_a_new_pin_is_tamper(watched):
    forge(watched)

    ran = watched("verify", "-o", "json")

    assert (ran.code, ran.json["status"], ran.json["findings"]) == (1, "tamper", [])
    assert watched.json("witness", "status")["status"] == "tamper"


@pytest.mark.parametrize("size", [4, 3], ids=["the last write", "the witness's own policy too"])
def test_a_truncated_log_with_a_new_pin_is_rollback(watched, size):
    truncate(watched, size)

    ran = watched("verify", "-o", "json")

    assert (ran.code, ran.json["status"], ran.json["findings"]) == (1, "rollback", [])


def test_an_index_that_still_has_the_old_roots_hides_nothing(watched):
    with opened(watched, signed=False) as memory, caller_of(memory).log.writing():
        for number in range(11):
            memory.remember(f"note {number}")
    forge(watched)

    assert watched.json("witness", "status")["status"] == "tamper"


def test_a_witness_that_shows_no_checkpoints_is_offered_one(watched, monkeypatch):
    monkeypatch.setattr(WitnessClient, "latest", lambda *_: WitnessReply(Status.UNKNOWN_LOG, ""))
    assert standing(watched) == ("ok", 0)
    forge(watched)

    assert watched.json("verify")["status"] == "tamper"


def test_the_kept_checkpoint_tells_when_the_witness_cannot(watched, monkeypatch):
    monkeypatch.setattr(WitnessClient, "latest", lambda *_: WitnessReply(Status.UNREACHABLE, ""))
    rewrite(watched, 1, b'"door":"cli"', b'"door":"mcp"')

    assert watched.json("verify")["status"] == "tamper"


def test_a_fork_met_at_write_time_raises_one_alarm_and_leaves_evidence(watched, served):
    forge(watched)
    signs(watched, "cache", "redis")
    signs(watched, "mail", "postfix")

    (alarm,) = alarms(watched)
    assert b"witness-tamper" in alarm.data and "redis" in watched("context").out
    assert any(watched.project in item["origin"] for item in served("evidence")["evidence"])


def test_an_unsigned_accusation_that_the_witnesss_own_checkpoint_refutes_is_no_alarm(
    watched, monkeypatch
):
    monkeypatch.setattr(WitnessClient, "submit", lambda *_: WitnessReply(Status.TAMPER, ""))
    signs(watched, "cache", "redis")

    assert standing(watched, "witness", "status", "--offline") == ("bad-reply", 1)
    assert not alarms(watched)


def test_a_url_from_the_log_is_contacted_only_once_accepted(watched, served, home, monkeypatch):
    watched("backup", home / "b.jsonl")
    on_a_new_laptop(monkeypatch, home)
    laptop = Repo.made(home / "clone")
    laptop("restore", home / "b.jsonl")
    contacted = []
    with monkeypatch.context() as patched:
        patched.setattr("dent8.witness.client.exchange", lambda *call: contacted.append(call))
        notes(laptop, "cache", "redis")
        assert standing(laptop) == ("not-accepted", 6)
        patched.setenv("CLAUDECODE", "1")
        assert laptop("witness", "accept", served.url).code == 1
        with opened(laptop, signed=False) as memory, pytest.raises(Refused, match="agent's shell"):
            memory.accept_witness(served.url)
        assert not contacted

    served("add-log", laptop.json("witness", "accept", served.url)["log_key"])

    laptop("witness", "send")
    assert standing(laptop) == ("ok", 0)


def test_after_recovery_the_log_is_witnessed_under_a_new_origin(watched, served, home):
    watched("backup", home / "b.jsonl")
    notes(watched, "cache", "redis")

    assert watched.json("restore", home / "b.jsonl")["needs_recovery"]
    assert watched.json("verify")["status"] == "rollback"
    served("add-log", watched.signed("recover", "-o", "json").json["log_key"])
    assert standing(watched) == ("ok", 0) and not alarms(watched)
    assert len([log for log in served("logs")["logs"] if watched.project in log["origin"]]) == 2


def test_an_owner_can_accept_a_rollback_that_only_the_witness_saw(watched):
    truncate(watched, 4)

    assert watched.signed("recover").code == 0
    assert watched.json("verify")["advisories"][0]["code"] == "history-lost"


def test_a_witnesss_key_is_rotated_with_no_gap(repo, home):
    with serving(home / "witness", cwd=repo.path) as served:
        repo.signed("witness", "add", served.url, served.key)
        new = served("rotate")["key"]
        signs(repo, "database", "postgres")
        assert standing(repo) == ("ok", 0)
        repo.signed("witness", "add", served.url, new)
        served("retire", served.key)
        signs(repo, "queue", "kafka")

        assert standing(repo) == ("ok", 0) and served("key")["keys"] == [new]


def test_a_removed_witness_hears_no_more(watched, served):
    assert watched.json("witness", "remove", served.url)["code"] == "unauthenticated-write"
    assert watched.signed("witness", "remove", served.url).code == 0
    signs(watched, "cache", "redis")

    assert served.size(watched) <= 6 and watched.json("verify")["witnesses"] == []


def test_a_bad_url_key_or_quorum_is_refused_and_logs_nothing(repo, served):
    good = served.url, served.key
    for bad in [("ftp://x", good[1]), (good[0], "nonsense"), (*good, "--quorum", "2")]:
        assert repo.signed("witness", "add", *bad).code == 2

    assert repo.json("verify")["entries"] == 1


def test_removing_a_witness_lowers_the_quorum_only_when_told_to(repo, served, home):
    repo.signed("witness", "add", served.url, served.key)
    with serving(home / "second") as second:
        repo.signed("witness", "add", second.url, second.key, "--quorum", "2")

        assert "--quorum 1" in repo.signed("witness", "remove", second.url).err
        assert repo.json("policy")["quorum"] == 2

        assert repo.signed("witness", "remove", second.url, "--quorum", "1").code == 0
    assert repo.json("policy")["quorum"] == 1


def test_a_project_with_no_witness_loads_none_of_it(repo):
    script = (
        "import dent8, sys\nwith dent8.open(sys.argv[1]) as m: m.remember('x'); m.verify()\n"
        "print([n for n in sys.modules if n.startswith(('dent8.witness', 'http', 'ssl'))])"
    )
    command = [sys.executable, "-c", script, repo.key]

    assert subprocess.check_output(command, cwd=repo.path) == b"[]\n"


@pytest.mark.parametrize("signer", ["the log's key", "a key", "a secret"])
def test_published_heads_give_the_three_verdicts(repo, home, signer):
    (home / "secret").write_text("correct horse battery staple\n")
    publish, check = {
        "the log's key": ([], []),
        "a key": (["--key", repo.key], ["--public-key", f"{repo.key}.pub"]),
        "a secret": (["--hmac-key", home / "secret"],) * 2,
    }[signer]

    def verdict(verb, options):
        ran = repo("witness", verb, home / "heads", *options, "-o", "json")
        return ran.json["status"], ran.code

    for predicate in ("runtime", "cache"):
        notes(repo, predicate, "some")
        assert verdict("publish", publish) == ("ok", 0)
    assert verdict("verify-published", check) == ("ok", 0)
    stranger = ["--public-key", KeySigner.generate().public_key]
    assert "cannot-verify" in repo("witness", "verify-published", home / "heads", *stranger).err
    truncate(repo, 2)
    assert verdict("verify-published", check) == verdict("publish", publish) == ("rollback", 1)
    forge(repo)
    assert verdict("verify-published", check) == ("tamper", 1)
