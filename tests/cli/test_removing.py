import hashlib
import subprocess
import sys

import apsw
import pytest
from support.disk import files_holding

import dent8
from dent8.log.words import index_words
from dent8.memory.api import caller_of

PHONE = ("person:ada", "phone")
TEXT = "Ring Quillfeather on Zanzibarring"
TRACES = [TEXT, "quillfeather", *index_words("Zanzibarring")]
TRACES.append(hashlib.sha256(b"t" + TEXT.encode()).hexdigest()[:32])
HOLDS_IT_OPEN = """
import dent8, sys
memory = dent8.open()
for line in sys.stdin:
    print(memory.search("Quillfeather").count, flush=True)
"""


def test_any_value_can_be_erased_from_every_file_and_the_log_still_verifies(repo, home):
    with dent8.open(repo.key, cwd=repo.path) as owner, caller_of(owner).log.writing():
        agent = owner.signing_with(None)
        note = agent.assert_fact(*PHONE, TEXT).fact_id
        for number in range(300):
            agent.remember(f"Filler {number}, so that pages split and merge")
    signed = repo.signed("approve", note, "-o", "json").json["fact_id"]
    repo("assert", *PHONE, TEXT)
    repo.signed("supersede", *PHONE, "unlisted")
    repo("contradict", *PHONE, TEXT)
    assert repo("verify", "--repair").code == 0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", HOLDS_IT_OPEN], cwd=repo.path, **pipes) as other:

        def found_by_the_other():
            other.stdin.write("\n")
            return int(other.stdout.readline())

        assert found_by_the_other() == 1
        assert all(files_holding(home, trace) for trace in TRACES)

        erased = repo.signed("erase", signed[:12])

        assert (erased.code, "Erased 3 records" in erased.out) == (0, True)
        assert files_holding(home, *TRACES) == []
        assert found_by_the_other() == 0
    assert repo("verify").code == repo("verify", "--repair").code == 0
    assert files_holding(home, *TRACES) == []
    assert "unlisted" in repo("context").out


def test_a_reader_that_blocks_the_scrub_is_reported_and_a_second_run_finishes(
    repo, home, monkeypatch
):
    monkeypatch.setattr("dent8.store.sqlite.WAIT_SECONDS", 0)
    note = repo.json("remember", TEXT)["fact_id"]
    with dent8.open(cwd=repo.path) as other, caller_of(other).view():
        blocked = repo.signed("erase", note)
    assert (blocked.code, "run again" in blocked.err) == (1, True)

    with dent8.open(cwd=repo.path):
        again = repo.signed("erase", note)

        assert (again.code, "scrubbed again" in again.out) == (0, True)
        assert files_holding(home, *TRACES) == []


@pytest.mark.parametrize("signs", [True, False])
def test_a_tampered_fact_can_be_seen_in_review_and_erased(repo, home, signs):
    fact = (repo.signed if signs else repo)("remember", TEXT, "-o", "json").json["fact_id"]
    database = apsw.Connection(str(repo.database))
    database.execute("UPDATE bodies SET data = CAST(replace(data, 'Ring', 'Call') AS BLOB)")
    database.close()
    assert repo("verify").code == 1
    assert [item["damaged"] for item in repo.json("review")["items"]] == [True] * (not signs)

    erased = repo.signed("erase", fact)

    assert (erased.code, "damaged" in erased.out) == (0, True)
    assert files_holding(home, *TRACES) == []
    assert repo("verify").code == 0


def test_without_a_key_nothing_is_erased_or_quarantined(repo):
    note = repo.json("remember", TEXT)["fact_id"]

    for verb in ("erase", "quarantine", "approve"):
        assert repo.json(verb, note)["code"] == "unauthenticated-write"
    assert TEXT in repo("erase", note, "--dry-run").out
    assert repo.json("facts")["count"] == 1


def test_a_cascade_is_previewed_and_then_done(repo):
    repo.signed("assert", *PHONE, "555")
    repo("derive", "person:ada", "country", "US", "--basis", *PHONE)

    preview = repo("retract", *PHONE, "--cascade", "--dry-run")
    assert repo("retract", *PHONE, "--dry-run").code == 2
    assert ("retracts 2 facts" in preview.out, '"US"' in preview.out) == (True, True)
    assert repo.json("facts")["count"] == 2

    assert "Retracted 2 facts" in repo.signed("retract", *PHONE, "--cascade").out
    assert repo.json("facts")["count"] == 0


def test_quarantine_says_what_it_took(repo):
    root = repo.json("assert", *PHONE, "555")["fact_id"]
    repo("derive", "person:ada", "country", "US", "--basis", *PHONE)

    assert "With 1 dependant" in repo.signed("quarantine", root).out
    assert [item["kind"] for item in repo.json("review")["items"]] == ["quarantine"] * 2
