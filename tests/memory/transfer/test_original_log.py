import io
import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from support.world import START, refusal

from dent8.agents.importing import import_file
from dent8.core.times import DAY
from dent8.memory.transfer.original_log import fold_log, read_log, tainted


def event(fact, text=None, level="high", kind="Asserted", **fields):
    """`fact` is a predicate and a number."""
    who = {"source": "source:ada", "actor": "actor:cli", "recorded_at": START - DAY}
    seen = {"id": "e", "kind": "UserStatement", "locator": "cli", "digest": None, "summary": None}
    return {
        "fact_id": fact,
        "kind": kind,
        "subject": {"kind": "repo", "key": "shop"},
        "predicate": fact.rstrip("0123456789"),
        "value": {"Text": text} if text else None,
        "confidence": 900,
        "authority": {"level": level, "issuer": None, "scope": None},
        "ttl": "Never",
        "provenance": {**who, "tool": None, "run_id": None, "input_digest": None},
        "evidence": [seen],
        "observed_at": None,
        "valid_from": None,
        **fields,
    }


def as_lines(events):
    records = ({"event_id": f"event:{n}", **fields} for n, fields in enumerate(events))
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@pytest.fixture
def log(home):
    def written(*events):
        (path := home / "memory.jsonl").write_text(as_lines(events))
        return path

    return written


def held(world):
    return {f.predicate: (f.value, f.authority) for f in world.agent.facts().facts}


LEVELS = [event(f"{level}1", "x", level) for level in ("canonical", "high", "medium", "low")]
RETRACTED = {"Retracted": {"reason": "UserDeleted"}}


def replaced_by(fact):
    return {"Superseded": {"by": fact, "reason": "UserCorrection"}}


def test_unsigned_everything_comes_in_as_notes(world, log):
    import_file(world.agent, log(*LEVELS))

    assert [authority for _, authority in held(world).values()] == ["low"] * 4


def test_signed_nothing_rises_above_what_it_had_or_what_the_signer_gives(world, log):
    import_file(world.owner, log(*LEVELS))

    levels = {name: authority for name, (_, authority) in held(world).items()}
    assert levels == {"canonical": "high", "high": "high", "medium": "medium", "low": "low"}
    assert import_file(world.owner, log(*LEVELS)).counts == {"unchanged": 4}


def test_only_what_is_believed_comes_in(world, log):
    rests = [{"id": "e", "kind": "DerivedFrom", "locator": "gone1"}]
    path = log(
        event("db1", "sqlite"),
        event("db2", "postgres\u2028 17"),
        event("db1", kind=replaced_by("db2")),
        event("db3", "mongo", "low"),
        event("db2", kind=replaced_by("db3")),
        event("gone1", "x"),
        event("child1", "x", evidence=rests),
        event("gone1", kind=RETRACTED),
        event("stale1", "x", ttl={"DurationMillis": 1000}),
        event("timed1", value={"Json": '{"a":1.0}'}, ttl={"DurationMillis": 200 * DAY}),
        event("erased1", value="Redacted"),
        event("dent8.write_check1", "probe"),
    )

    done = import_file(world.owner, path)

    assert held(world) == {"db": ("postgres\u2028 17", "high"), "timed": ({"a": 1.0}, "high")}
    assert world.agent.explain("repo:shop", "timed").expires_at == START + 199 * DAY
    assert [e.first_line for e in done.entries if e.action == "left_out"] == [4, 5, 7, 9, 11]


def test_a_log_that_has_grown_changes_what_it_brought_and_nothing_else(world, log):
    world.owner.assert_fact("repo:shop", "ours", "kept")
    first = [event("db1", "sqlite"), event("ci1", "travis"), event("ours1", "theirs")]
    import_file(world.owner, log(*first))

    later = [
        event("db2", "pg"),
        event("db1", kind=replaced_by("db2")),
        event("ci1", kind=RETRACTED),
    ]
    import_file(world.owner, log(*first, *later))

    assert held(world) == {"db": ("pg", "high"), "ours": ("kept", "high")}


def test_a_damaged_line_or_another_head_stops_the_whole_import(world, log):
    path = log(event("db1", "sqlite"), event("db1", kind=RETRACTED))
    head = import_file(world.owner, path, dry_run=True).chain_head
    first, second = path.read_text().splitlines(keepends=True)

    for text, said in (
        (first + second[:50], "Line 2"),
        (first * 2, "repeats"),
        (first + second.replace("shop", "Shop"), "fits no fact"),
        (first, "ends in"),
    ):
        path.write_text(text)
        assert said in refusal(import_file, world.owner, path, head=head).message
    assert world.entries() == 1


def test_an_event_must_be_what_its_writer_signed(world, log):
    key, signed = Ed25519PrivateKey.generate(), event("db1", "pöstgres", event_id="event:0")
    data = json.dumps(signed, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    signed["provenance"]["attestation"] = {
        "algorithm": "ed25519",
        "public_key": key.public_key().public_bytes_raw().hex(),
        "signature": key.sign(b"dent8.event-attestation.v1\0" + len(data).to_bytes(8) + data).hex(),
    }

    edited = refusal(import_file, world.owner, log({**signed, "value": {"Text": "mongo"}}))

    assert "not what its writer signed" in edited.message
    assert import_file(world.owner, log(signed)).counts == {"added": 1}


def fixtures(shared_data, folder):
    paths = sorted((shared_data / "original-logs" / folder).glob("*.events.jsonl"))
    assert len(paths) >= 7
    for path in paths:
        expected = path.with_name(path.name.replace("events.jsonl", "expected.json")).read_text()
        yield [json.loads(line) for line in path.read_text().splitlines()], json.loads(expected)


def opened(events):
    return io.BytesIO(as_lines(events).encode())


def test_the_originals_golden_streams_give_its_chain_and_its_fold(shared_data):
    for events, expected in fixtures(shared_data, "golden"):
        # Each is one fact's stream, so its successor, if it names one, is not in the file.
        backing = {**events[0], "event_id": "event:x", "fact_id": "fact:replacement"}
        fact = fold_log(opened([backing, *events])).facts[events[0]["fact_id"]]

        assert fold_log(opened(events)).chain_head == expected["chain_head"]
        assert (fact.lifecycle, fact.superseded_by, fact.authority) == (
            expected["lifecycle"],
            expected["superseded_by"],
            expected["authority"].lower(),
        )
        believed = expected["lifecycle"] in ("Active", "Contested")
        assert len(read_log(opened(events), now=0).items) == believed


def test_the_originals_scenarios_give_its_verdicts_and_its_chain(shared_data):
    for events, expected in fixtures(shared_data, "scenarios"):
        folded = fold_log(opened(events))
        refused = {
            events[event.origin.position - 1]["event_id"]: refusal.code.title().replace("-", "")
            for event, refusal in folded.refused
        }
        admitted = [event for event in events if event["event_id"] not in refused]

        assert refused == {r["event_id"]: r["reason"].split("::")[-1] for r in expected["rejected"]}
        assert {name: fact.lifecycle for name, fact in folded.facts.items()} == {
            fact["fact_id"]: fact["lifecycle"] for fact in expected["facts"]
        }
        assert list(tainted(folded.facts)) == [taint["fact"] for taint in expected["tainted"]]
        assert fold_log(opened(admitted)).chain_head == expected["chain_head"]
