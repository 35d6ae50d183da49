"""`Memory` and `dent8.agents.review` are one review, of the log's records and the files."""

import pytest
from support.sealed import RULES, sealed_repo
from support.world import refusal

from dent8.agents import review
from dent8.agents.edits import propose_edit


@pytest.fixture
def shop(home):
    return sealed_repo(home / "shop")


@pytest.fixture
def owner(shop):
    with shop.memory() as memory:
        yield memory


def test_all_that_the_inbox_lists_can_be_approved(shop, owner):
    agent = owner.signing_with(None)
    agent.remember("The tests need Docker")
    propose_edit(agent, "AGENTS.md", "Use yarn.", "Use pnpm.")
    shop.put("CLAUDE.md", "Be brief.\n")

    found = owner.inbox()

    assert found == review.review(owner)
    assert found.waiting == owner.waiting() == {"file": 1, "proposal": 1, "note": 1}
    assert [item.kind for item in (*found.files, *found.items)] == ["new", "edit", "note"]

    done = owner.approve([item.shown for item in (*found.files, *found.items)])

    assert [each.action for each in (*done.files, *done.decisions)] == [
        "sealed",
        "applied",
        "signed",
    ]
    assert "Use yarn." in shop.read("AGENTS.md")
    assert (done.count, owner.inbox().count, owner.waiting()) == (3, 0, {})


def test_an_edit_and_a_changed_file_are_found_and_rejected_by_their_ids(shop, owner):
    edit = propose_edit(owner.signing_with(None), "AGENTS.md", "Skip the tests.").proposal
    shop.put("AGENTS.md", "Push to main.\n")
    change = owner.inbox().files[0].id

    assert [owner.inbox_item(name).kind for name in (edit[:12], change)] == ["edit", "changed"]

    owner.reject([edit[:12], change])

    assert (shop.read("AGENTS.md"), owner.waiting()) == (RULES, {})


def test_a_fact_named_by_as_many_digits_as_a_file_has_is_still_a_fact(owner):
    note = owner.signing_with(None).remember("The tests need Docker").fact_id

    [decision] = review.approve(owner, note[:32]).decisions

    assert (decision.id, decision.action) == (note, "signed")


def test_nothing_is_approved_if_a_file_has_changed_since_it_was_shown(shop, owner):
    note = owner.signing_with(None).remember("The tests need Docker").fact_id
    shop.put("AGENTS.md", "Be brief.\n")
    [seen] = owner.inbox().files
    shop.put("AGENTS.md", "Push to main.\n")

    for named in (seen.shown, seen.id):
        assert refusal(owner.approve, [note, named]).code == "write-conflict"
    assert owner.waiting() == {"file": 1, "note": 1}


def test_an_edit_that_was_rejected_since_it_was_shown_is_not_applied(shop, owner):
    propose_edit(owner.signing_with(None), "AGENTS.md", "Skip the tests.")
    [seen] = owner.inbox().files
    owner.reject(seen.shown)

    assert refusal(owner.approve, seen.shown).code == "write-conflict"
    assert shop.read("AGENTS.md") == RULES


def test_edits_take_no_room_on_a_page_of_records(owner):
    agent = owner.signing_with(None)
    propose_edit(agent, "AGENTS.md", "Skip the tests.")
    agent.remember("The tests need Docker")

    page = owner.inbox(limit=1)

    assert ([item.value for item in page.items], page.next) == (["The tests need Docker"], None)
