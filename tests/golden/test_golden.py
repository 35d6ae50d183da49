"""A log that is kept as it was written, and that every release must open to the same answers."""

import json

import msgspec
import pytest
from golden.answers import ANSWERS, LOG, RECEIPT, answers, entries, opened
from msgspec import inspect

import dent8
from dent8.core.authority import WritePath
from dent8.core.body import Body
from dent8.core.custody import Cause
from dent8.core.entry import Entry, Stamp, Verdict
from dent8.core.events import Write
from dent8.core.fact import Freshness, Kind, Lifecycle
from dent8.core.state import Waiting
from dent8.home import locate
from dent8.memory.witnessed.prove import verify_proof
from dent8.project.restore import restore_backup
from dent8.proof import sshkeys

EXPECTED = json.loads(ANSWERS.read_text())
FORMAT_1 = set(LOG.with_name("format_1.txt").read_text().split())
FACTS = [answer for question, answer in EXPECTED.items() if question.startswith("fact ")]


def test_its_entries_alone_give_the_same_answers():
    assert answers(opened()) == EXPECTED


@pytest.mark.parametrize("scheme", ["sqlite", "file"])
def test_restored_it_gives_the_same_answers_and_the_same_backup(home, scheme):
    restore_backup(locate(), str(LOG), f"{scheme}:{home}/store")

    with dent8.open() as memory:
        assert answers(memory) == EXPECTED
        memory.backup("again.jsonl")
    assert (home / "again.jsonl").read_bytes() == LOG.read_bytes()


def test_its_receipt_still_proves_its_fact():
    proved = verify_proof(RECEIPT, EXPECTED["project"])

    assert proved.value == EXPECTED[f"fact {proved.fact_id}"]["value"]


def possible(kind, place=""):
    """Each field and fixed word of a type in format 1. An enum's words count once."""
    match kind:
        case inspect.StructType():
            for field in kind.fields:
                place = f"{kind.cls.__name__}.{field.name}"
                if place in FORMAT_1:
                    yield place
                    yield from possible(field.type, place)
        case inspect.UnionType():
            yield from (one for member in kind.types for one in possible(member, place))
        case inspect.VarTupleType():
            yield from possible(kind.item_type, place)
        case inspect.LiteralType():
            yield from {f"{place}={word}" for word in kind.values} & FORMAT_1
        case inspect.EnumType():
            yield from (repr(word) for word in kind.cls if f"{place}={word}" in FORMAT_1)


def present(value, place=""):
    yield from (f"{place}={value}", repr(value))
    if isinstance(value, msgspec.Struct):
        for field in msgspec.structs.fields(value):
            if (inner := getattr(value, field.name)) != field.default:
                yield (place := f"{type(value).__name__}.{field.name}")
                yield from present(inner, place)
    elif isinstance(value, tuple):
        yield from (one for item in value for one in present(item, place))


def missing_from(stored):
    found = set()
    for link, bodies in stored:
        entry = Entry.parse(link.data)
        parts = entry.message.write, entry.stamp, entry.verdict, *map(Body.parse, bodies.values())
        found.update(present(parts))
    kinds = inspect.multi_type_info([Write, Stamp, Verdict, Body])
    return {one for kind in kinds for one in possible(kind)} - found


def test_it_holds_every_kind_of_event_every_field_and_every_fixed_word():
    assert missing_from(entries()) == set()


def test_a_kind_of_event_that_it_lacked_would_be_named():
    others = [entry for entry in entries() if b"identity.rotated" not in entry[0].data]

    assert missing_from(others) == {"Rotated.source", "Rotated.key"}


def test_it_holds_a_signature_by_every_type_of_key_and_a_write_on_every_path():
    parsed = [Entry.parse(link.data) for link, _ in entries()]
    signers = {entry.message.write.source for entry in parsed if entry.message.signature}
    events = [event for entry in parsed for event in entry.message.write.events]

    kinds = {e.key.split()[0] for e in events if hasattr(e, "key") and e.source in signers}

    assert kinds == {sshkeys.ED25519, sshkeys.P256, sshkeys.FIDO_ED25519, sshkeys.FIDO_P256}
    assert {entry.stamp.path for entry in parsed} == set(WritePath)


def test_its_answers_hold_every_state_that_a_fact_can_be_in():
    assert {kind for fact in FACTS for kind, _ in fact["stream"]} == set(Kind) - {
        Kind.SCOPED,
        Kind.KEPT,
        Kind.RESTORED,
    }
    assert {fact["lifecycle"] for fact in FACTS} == set(Lifecycle)
    assert {fact["freshness"] for fact in FACTS} == set(Freshness)
    assert {fact["held"] for fact in FACTS} >= set(Cause)
    assert {kind for kind, _ in EXPECTED["inbox"]} == set(Waiting) - {Waiting.BRANCH}
