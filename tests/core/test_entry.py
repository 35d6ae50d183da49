from support.world import refusal

from dent8.core import events as ev
from dent8.core import limits
from dent8.core.entry import Entry, Message
from dent8.memory.api import caller_of


def first_entry(world):
    with caller_of(world.agent).view() as view:
        return view.snapshot.reader.last().data


def test_a_write_may_reach_its_limit_and_not_pass_it(world, monkeypatch):
    message = Entry.parse(first_entry(world)).message

    monkeypatch.setattr(limits, "WRITE_BYTES", len(message.data))
    assert Message.parse(message.data, message.signature) == message
    monkeypatch.setattr(limits, "WRITE_BYTES", len(message.data) - 1)
    assert "over" in refusal(Message.parse, message.data, None).message


def test_an_entry_of_a_later_version_or_of_no_json_is_refused_by_name(world):
    later = first_entry(world).replace(b'"v":2,"verdict"', b'"v":3,"verdict"')

    assert refusal(Entry.parse, later).code == "upgrade-required"
    assert "not valid JSON" in refusal(Entry.parse, b"{").message


def test_a_seal_goes_unscanned_and_a_proposed_edit_does_not():
    seal, edit = (
        ev.Asserted("a:b", name, "", 0, (), ev.FOREVER) for name in ("dent8.seal", ev.EDIT)
    )

    assert ev.is_unscanned(seal) and not ev.is_unscanned(edit)
