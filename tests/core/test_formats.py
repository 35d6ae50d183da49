"""What each format holds, and what a reader says of bytes from another."""

from pathlib import Path

import apsw
import msgspec
import pytest
from golden.wire_names import wire_names
from support.forging import Forgery
from support.world import World, refusal

from dent8.core import events as ev
from dent8.core import formats
from dent8.core.entry import Entry, Stamp, write_id_in
from dent8.memory.api import caller_of
from dent8.proof.canonical import commitment, entry_hash

RELEASED = set((Path(__file__).parents[1] / "golden/format_1.txt").read_text().split())
LATER = {name for version in formats.KNOWN[1:] for name in formats.ADDED[version]}
SALT = bytes(32)


def unnamed(*types):
    """What the types hold that no format does. A new kind of event brings its own fields."""
    named = RELEASED | LATER
    return {
        name
        for name, kind in wire_names(*types)
        if not (name in named or kind in LATER or name.partition("=")[0] in LATER)
    }


def test_the_table_names_every_kind_field_and_word_of_the_wire_types():
    assert unnamed() == set()


def test_a_field_that_the_table_lacked_would_be_named():
    grown = msgspec.defstruct("Stamp", [("colour", str, "")], bases=(Stamp,), frozen=True)

    assert unnamed(grown) == {"Stamp.colour"}


def test_format_1_has_lost_nothing_and_the_table_names_nothing_twice_or_in_vain():
    present = wire_names()
    names = {name for name, _ in present}

    assert names >= RELEASED | LATER
    assert RELEASED.isdisjoint(LATER)
    assert set(formats.ADDED[1]) == {kind for _, kind in present if kind in RELEASED}
    assert list(formats.ADDED) == list(formats.KNOWN)


def test_a_format_1_write_cannot_hold_an_event_of_format_2():
    world = World(format=1)
    envelope = Forgery(world.owner, "user:owner", "high").add(ev.ClockSet()).envelope()

    refused = refusal(caller_of(world.owner).log.submit, envelope, caller_of(world.owner).door)

    assert refused.code == "invalid-event"
    assert "project.clock_set needs log format 2" in refused.message
    assert "dent8 upgrade" in refused.message


@pytest.mark.parametrize(
    ("line", "use"),
    [
        ("Term.ttl", lambda owner: owner.assert_fact("repo:shop", "freeze", "on", ttl="1d")),
        ("Policy.guard=watch", lambda owner: owner.set_policy("guard", "watch")),
        (
            "Rule.many_valued",
            lambda owner: owner.set_policy("many_valued", "true", predicate="tag"),
        ),
        ("Stamp.hidden_text", lambda owner: owner.signing_with(None).remember("a\u202eb")),
        ("Body.reason", lambda owner: owner.assert_fact("repo:shop", "ci", "on", reason="why")),
    ],
)
def test_one_line_of_the_table_keeps_a_field_or_word_out_of_format_1(monkeypatch, line, use):
    world = World(format=1)
    monkeypatch.setitem(formats.ADDED, 2, (*formats.ADDED[2], line))
    world.agent.assert_fact("repo:shop", "says", f"watch, ttl and {line}")
    entries = world.entries()

    assert f"{line} needs log format 2" in refusal(use, world.owner).message
    assert world.entries() == entries

    world.owner.upgrade()
    use(world.owner)
    assert world.entries() == entries + 2 and world.owner.verify().ok


def founding(world):
    with caller_of(world.owner).log.snapshot() as snapshot:
        return snapshot.reader.entries(0, 1)[0].data


@pytest.mark.parametrize(
    ("old", "new", "in_format_1"),
    [
        (b"project.policy_set", b"project.renamed", "upgrade-required"),
        (b'"roots":', b'"motto":"","roots":', "invalid-event"),
        (b'"quorum":', b'"quirk":1,"quorum":', "invalid-event"),
        (b'"guard":"ask"', b'"guard":"shout"', "invalid-event"),
        (b'"role":"owner"', b'"role":"auditor"', "invalid-event"),
        (b'"door":', b'"colour":"red","door":', "invalid-event"),
        (b'"stamp":', b'"signatures":[],"stamp":', "invalid-event"),
    ],
)
def test_what_a_later_release_could_add_asks_for_an_upgrade(old, new, in_format_1):
    def code(format):
        return refusal(Entry.parse, founding(World(format=format)).replace(old, new)).code

    assert (code(1), code(2)) == (in_format_1, "upgrade-required")


def test_a_wrong_type_is_damage_in_every_format(world):
    damaged = founding(world).replace(b'"guard":"ask"', b'"guard":7')

    assert refusal(Entry.parse, damaged).code == "invalid-event"


def test_an_entry_is_in_the_format_of_its_write(world):
    mixed = founding(world).replace(b'"v":2,"verdict"', b'"v":1,"verdict"')

    assert "another format" in refusal(Entry.parse, mixed).message


@pytest.mark.parametrize(("format", "code"), [(1, "invalid-event"), (2, "upgrade-required")])
def test_a_body_with_an_unknown_field_is_judged_by_the_format_of_its_write(format, code):
    world = World(format=format)
    write = Forgery(world.agent, "source:agent", "low")
    write.asserts("redis", "cache")
    write.bodies[0] = write.bodies[0].replace(b'{"evidence"', b'{"aside":"","evidence"')
    write.events[0] = msgspec.structs.replace(write.events[0], body=commitment(write.bodies[0]))

    assert write.send() == code


def test_a_note_in_an_unknown_format_withholds_no_decision(repo):
    repo.signed("remember", "Never push to main")
    repo("remember", "The tests need Docker")
    database = apsw.Connection(str(repo.database))
    (_, previous, _), (position, _, data) = database.execute(
        "SELECT position, hash, data FROM entries ORDER BY position"
    ).fetchall()[-2:]
    later = data.replace(b'"v":2', b'"v":3')
    database.execute(
        "UPDATE entries SET data = ?, hash = ? WHERE position = ?; DELETE FROM rows",
        (later, entry_hash(later, previous), position),
    )
    database.close()

    assert "Never push to main" in repo("context").out
    assert repo.json("verify")["code"] == "upgrade-required"


@pytest.mark.parametrize(("whole", "code"), [(True, "upgrade-required"), (False, "chain-broken")])
def test_a_trusted_write_of_a_later_release_is_told_from_a_flipped_bit(repo, whole, code):
    repo.signed("remember", "Never push to main")
    database = apsw.Connection(str(repo.database))
    position, write_id, data = database.execute(
        "SELECT position, write_id, data FROM entries ORDER BY position"
    ).fetchall()[-1]
    data = data.replace(b'"confidence"', b'"confidenca"')
    if whole:
        write_id = bytes.fromhex(write_id_in(data))
    database.execute(
        "UPDATE entries SET data = ?, write_id = ? WHERE position = ?", (data, write_id, position)
    )
    database.close()

    assert repo.json("context")["code"] == code
