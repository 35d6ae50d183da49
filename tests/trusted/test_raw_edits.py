"""Someone with SQL access edits the store. No wrong trusted fact is served; verify says why."""

import contextlib
import json

import apsw
import pytest
from msgspec.structs import replace

import dent8
from dent8.core.entry import Entry
from dent8.core.fact import Fact
from dent8.core.state import decode, encode

SLOT = ("repo:shop", "database")
PLANT = "INSERT INTO search_trusted (rowid, words, fact_id) SELECT rowid, words, fact_id"
READS = [("context",), ("explain", *SLOT), ("search", "database"), ("facts",), ("conflicts",)]


@pytest.fixture(params=[0, 12], ids=["folded", "cached"])
def edited(repo, request):
    """mysql at 1, replaced by postgres at 2; an agent's mongo at 3; maybe enough for a cache."""
    with dent8.open(repo.key, cwd=repo.path) as owner:
        owner.assert_fact(*SLOT, "mysql")
        owner.supersede(*SLOT, "postgres")
        owner.signing_with(None).contradict(*SLOT, "mongo")
        for number in range(request.param):
            owner.assert_fact("repo:shop", f"rule {number}", "kept")
        owner.signing_with(None).remember("A last note")
    return repo


def sql(repo, statement, *values):
    with contextlib.closing(apsw.Connection(str(repo.database))) as db:
        return db.execute(statement, values).fetchall()


def served_as_trusted(repo):
    served = set()
    for read in READS:
        answer = repo.json(*read)
        disputed = [side for slot in answer.get("conflicts", ()) for side in slot["rivals"]]
        for fact in [answer, *answer.get("facts", ()), *disputed]:
            if fact.get("trusted") or fact.get("authority") == "high":
                served.add(fact["value"]["text"])
    return served - {"kept"}


def findings(repo, *flags):
    ran = repo("verify", *flags, "-o", "json")
    assert ran.code == bool(ran.json["findings"])
    return {finding["code"] for finding in ran.json["findings"]}


def test_untouched_the_decision_is_served(edited):
    assert served_as_trusted(edited) == {"postgres"}
    assert findings(edited) == set()


@pytest.mark.parametrize(
    ("edit", "finding", "refusal"),
    [
        (
            "UPDATE bodies SET data = replace(data, 'postgres', 'mongodb!')",
            "body-tampered",
            "corrupt-event",
        ),
        (
            "UPDATE bodies SET data = (SELECT data FROM bodies WHERE position = 3)",
            "body-tampered",
            "corrupt-event",
        ),
        ("DELETE FROM bodies WHERE position = 2", "body-missing", "corrupt-event"),
        ("DELETE FROM entries WHERE position = 2", "entry-missing", "chain-broken"),
        ("DELETE FROM entries WHERE position = 1", "entry-missing", "chain-broken"),
        ("DELETE FROM entries WHERE position >= 2", "pin-rollback", "chain-broken"),
        ("DELETE FROM entries", "pin-rollback", "chain-broken"),
        ("UPDATE entries SET seq = NULL WHERE position = 2", "entry-refused", "chain-broken"),
        (
            "UPDATE entries SET data = replace(data, '\"high\"', '\"canonical\"')",
            "signature-invalid",
            "chain-broken",
        ),
        ("UPDATE entries SET data = 'junk' WHERE position = 2", "entry-malformed", "chain-broken"),
        ("UPDATE entries SET data = 7 WHERE position = 2", "hash-mismatch", "chain-broken"),
    ],
)
def test_an_edit_of_the_log_stops_trusted_reads_and_is_beyond_repair(
    edited, edit, finding, refusal
):
    sql(edited, edit)

    assert served_as_trusted(edited) == set()
    assert edited.json("context")["code"] == refusal
    assert finding in findings(edited)
    assert finding in findings(edited, "--repair")


def test_a_note_raised_to_high_in_the_log_is_not_served(edited):
    raised = 'replace(data, \'"authority":"low"\', \'"authority":"high"\')'
    sql(edited, f"UPDATE entries SET data = {raised} WHERE position = 3")

    assert served_as_trusted(edited) == {"postgres"}
    assert findings(edited) >= {"hash-mismatch", "signature-invalid"}


@pytest.mark.parametrize("forged", [{"authority": "high"}, {"authority": "high", "seq": 2}])
def test_a_note_raised_in_the_index_is_not_served(edited, forged):
    for key, data in sql(edited, "SELECT key, value FROM rows WHERE key LIKE 'f%'"):
        note = decode(data, Fact)
        raised = replace(note, origin=replace(note.origin, **forged))
        sql(edited, "UPDATE rows SET value = ? WHERE key = ?", encode(raised), key)

    assert served_as_trusted(edited) == {"postgres"}
    assert findings(edited) == {"index-mismatch"}
    assert findings(edited, "--repair") == set()


@pytest.mark.parametrize(
    ("edit", "finding"),
    [
        ("UPDATE rows SET value = 'junk' WHERE key LIKE 'l%'", "index-mismatch"),
        ("UPDATE rows SET value = x'c0'", "index-mismatch"),
        ("DELETE FROM rows WHERE key LIKE 'f%'", "index-mismatch"),
        ("DROP TABLE rows", "index-mismatch"),
        (f"{PLANT} FROM search_past", "search-mismatch"),
        (f"{PLANT} FROM search_notes", "search-mismatch"),
        ("DELETE FROM search_trusted", "search-mismatch"),
    ],
)
def test_an_edit_of_an_index_misleads_no_read_and_is_repaired(edited, edit, finding):
    sql(edited, edit)

    assert served_as_trusted(edited) == {"postgres"}
    assert finding in findings(edited)
    assert findings(edited, "--repair") == set()
    assert served_as_trusted(edited) == {"postgres"}
    assert edited("remember", "Writing works again").code == 0


def test_with_a_damaged_index_the_brief_and_the_hook_say_what_is_missing(edited):
    whole = edited.json("context")
    sql(edited, "UPDATE rows SET value = x'c1'")

    brief = edited.json("context")
    told = json.loads(edited.process("hook", "session-start", input="{}").out)

    assert (brief["trusted_text"], brief["count"]) == (whole["trusted_text"], whole["count"])
    assert "verify --repair" in brief["incomplete"]
    assert "what waits for review are missing" in brief["text"]
    assert told["hookSpecificOutput"]["additionalContext"] == brief["text"]
    assert "verify --repair" in told["systemMessage"]


def test_a_rival_does_not_pass_its_holder_by_being_moved_in_the_log(repo):
    repo.signed("assert", *SLOT, "postgres")
    repo.signed("contradict", *SLOT, "mongo")

    for position, data in sql(repo, "SELECT position, data FROM entries WHERE position > 0"):
        moved, entry = 2**40 - 2 + position, Entry.parse(data)
        data = replace(entry, stamp=replace(entry.stamp, position=moved)).encode()
        sql(
            repo,
            "UPDATE entries SET position = ?, data = ? WHERE position = ?",
            moved,
            data,
            position,
        )
        sql(repo, "UPDATE bodies SET position = ? WHERE position = ?", moved, position)

    assert served_as_trusted(repo) == {"postgres"}


def test_the_loss_of_the_newest_note_is_named(edited):
    sql(edited, "DELETE FROM entries WHERE position = (SELECT max(position) FROM entries)")

    assert "entries are gone" in edited("remember", "Another note").err
    assert findings(edited) == findings(edited, "--repair") == {"entry-missing"}
    assert edited("remember", "Writing works again").code == 0


def test_an_open_memory_notices_a_rollback(edited):
    with dent8.open(cwd=edited.path) as memory:
        assert memory.explain(*SLOT).value == "postgres"
        sql(edited, "DELETE FROM entries WHERE position >= 2")

        with pytest.raises(dent8.Refused, match="rolled back"):
            memory.explain(*SLOT)


def test_a_tampered_value_can_be_superseded(edited):
    sql(edited, "DELETE FROM bodies WHERE position = 2")

    assert edited.signed("supersede", *SLOT, "postgres").code == 0
    assert served_as_trusted(edited) == {"postgres"}


def test_a_cache_that_the_pin_does_not_vouch_for_is_not_used(edited, home):
    for cache in home.rglob("fold.cache"):
        cache.write_bytes(cache.read_bytes().replace(b"user:ada", b"user:eve"))

    assert "user:ada" in edited("context").out
    assert "user:eve" not in edited("context").out


def test_an_open_memory_sees_a_raw_edit_made_between_two_reads(edited):
    with dent8.open(cwd=edited.path) as memory:
        assert memory.get(*SLOT).value == memory.get(*SLOT).value == "postgres"

        sql(edited, "DELETE FROM entries WHERE seq = (SELECT max(seq) FROM entries)")

        with pytest.raises(dent8.Refused, match="rolled back"):
            memory.get(*SLOT)


def test_get_serves_the_holder_and_labels_a_note(edited):
    with dent8.open(cwd=edited.path) as memory:
        assert memory.get("repo:shop", "queue") is None
        memory.assert_fact("repo:shop", "queue", "redis")

        held, note = memory.get(*SLOT), memory.get("Repo:Shop", "queue")

        assert (held.value, held.trusted, held.authority) == ("postgres", True, "high")
        assert (note.value, note.trusted, note.source) == ("redis", False, "source:agent")
