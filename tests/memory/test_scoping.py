"""Where a decision applies: signing it, inheriting it, changing it, and who may."""

import pytest
from support.world import World, refusal

from dent8.core.scope import EVERYWHERE, Scope

DB = ("repo:shop", "database")
API = Scope(paths=("api/**",))


def scope_of(world, *target):
    return world.agent.explain(*target).scope


def test_a_scope_changes_and_the_decision_keeps_its_id_and_its_past(world):
    decision = world.owner.assert_fact(*DB, "postgres", path="api/**").fact_id
    world.wait("1d")

    changed = world.owner.scope(decision, branch="release/*")

    assert (changed.count, changed.facts[0].fact_id) == (1, decision)
    assert scope_of(world, *DB) == Scope(paths=("api/**",), branches=("release/*",))
    assert world.agent.explain(*DB, as_of="-1h").scope == API
    assert world.history() == ["fact.asserted", "fact.scoped"]
    assert world.owner.scope(decision, branch="release/*").count == 0
    assert world.owner.verify().ok


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        ({}, Scope(paths=("api/**",), branches=("main",))),
        ({"path": "web/**"}, Scope(paths=("web/**",), branches=("main",))),
        ({"everywhere": True, "path": "web/**"}, Scope(paths=("web/**",))),
        ({"everywhere": True}, EVERYWHERE),
        ({"always": True}, Scope(always=True)),
    ],
)
@pytest.mark.parametrize("value", ["postgres", "mongo"])
@pytest.mark.parametrize("verb", ["supersede", "assert_fact"])
def test_a_replacement_keeps_each_part_that_it_does_not_name(world, verb, value, named, expected):
    world.owner.assert_fact(*DB, "postgres", path="api/**", branch="main", ttl="1d")
    world.wait("2d")

    written = getattr(world.owner, verb)(*DB, value, **named)

    assert written.scope == scope_of(world, *DB) == expected


def test_a_scope_makes_no_second_slot(world):
    world.owner.assert_fact(*DB, "postgres", path="api/**")

    assert refusal(world.owner.assert_fact, *DB, "mongo", path="web/**").code == (
        "uniqueness-violation"
    )


def test_a_rival_that_takes_over_applies_where_the_holder_did(world):
    holder = world.owner.assert_fact(*DB, "postgres", path="api/**").fact_id
    world.enrol("user:bob").contradict(*DB, "mongo")

    world.owner.retract(holder)

    assert (world.believes(*DB), scope_of(world, *DB)) == ("mongo", API)


def test_changing_a_scope_takes_the_authority_to_retract(world):
    decision = world.owner.assert_fact(*DB, "postgres").fact_id
    weaker, elsewhere = world.enrol("ci:bot", "medium"), world.enrol("user:bob", scope=["team:*"])

    assert refusal(world.agent.scope, decision, path="x").code == "unauthenticated-write"
    assert refusal(weaker.scope, decision, path="x").code == "insufficient-authority"
    assert refusal(weaker.assert_fact, *DB, "postgres", path="x").code == "insufficient-authority"
    assert refusal(elsewhere.scope, decision, path="x").code == "scope-violation"
    assert world.agent.assert_fact(*DB, "postgres", path="x").scope == EVERYWHERE
    assert scope_of(world, *DB) == EVERYWHERE


def test_the_gate_stops_a_newcomer_from_narrowing_and_not_from_widening(world):
    world.owner.set_policy("entrenchment_gate", "on")
    decision = world.owner.assert_fact(*DB, "postgres", path="api/**").fact_id
    world.enrol("user:bob").reinforce(decision)
    newcomer = world.enrol("user:cat")

    assert refusal(newcomer.scope, decision, path="none").code == "weaker-entrenchment"
    assert newcomer.scope(decision, path=["api/**", "web/**"]).count == 1


def test_a_thiefs_narrowing_is_undone_with_their_key(world):
    decision = world.owner.assert_fact(*DB, "postgres").fact_id
    world.owner.scope(decision, always=True)
    bob = world.enrol("user:bob")
    last_good = bob.remember("Use pnpm").fact_id
    bob.scope(decision, path="nowhere")

    world.owner.revoke("user:bob", compromised=True, last_good=last_good)

    assert scope_of(world, *DB) == Scope(always=True)


def test_a_note_lends_its_scope_only_through_an_approval(world):
    note = world.agent.assert_fact(*DB, "postgres", path="api/**")
    world.agent.assert_fact("repo:shop", "cache", "redis", path="nowhere")

    assert world.owner.assert_fact("repo:shop", "cache", "redis").scope == EVERYWHERE
    assert world.owner.inbox_item(note.fact_id).scope == API
    assert world.owner.approve(note.fact_id).decisions[0].scope == API


def test_a_note_that_suggests_another_scope_is_another_note(world):
    first = world.agent.remember("Use pnpm")
    shown = world.owner.inbox_item(first.fact_id).shown

    second = world.agent.remember("Use pnpm", path="nowhere")

    assert second.fact_id != first.fact_id
    assert refusal(world.owner.approve, shown).code == "write-conflict"


def test_an_approved_proposal_takes_the_scope_that_the_holder_has_by_then(world):
    holder = world.owner.assert_fact(*DB, "postgres", path="api/**").fact_id
    proposal = refusal(world.agent.supersede, *DB, "mongo").proposal
    world.owner.scope(holder, always=True)

    world.owner.approve(proposal)

    assert (world.believes(*DB), scope_of(world, *DB)) == ("mongo", Scope(always=True))


def test_a_proposal_that_would_narrow_says_so(repo):
    repo.signed("assert", *DB, "postgres", "--always")
    proposal = repo.json("supersede", *DB, "postgres 17", "--path", "docs/**")["proposal"]

    assert 'Narrows     from always to in "docs/**"' in repo("review").out
    said = repo.signed("approve", proposal).out
    assert said.index('Narrows repo:shop database = "postgres"') < said.index("Signed ")


def test_always_goes_with_no_path_or_branch(world):
    assert "one or the other" in refusal(world.owner.remember, "x", always=True, path="a").message


def test_a_secret_in_a_glob_is_refused_like_one_in_a_name(world):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"

    assert refusal(world.owner.remember, "Use pnpm", branch=token).code == "content-rejected"


def test_a_project_in_format_1_needs_an_upgrade_and_keeps_an_agents_note():
    world = World(format=1)

    assert "dent8 upgrade" in refusal(world.owner.remember, "Use pnpm", always=True).message
    note = world.agent.remember("Tests need Docker", path="api/**")
    assert (note.scope, "was not kept" in note.remarks[0]) == (EVERYWHERE, True)


def test_a_glob_that_matches_nothing_says_so(repo):
    (repo.path / "api").mkdir()
    (repo.path / "api/app.py").touch()

    said = repo.signed("remember", "Use pnpm", "--path", "api", "--path", "aip", "--branch", "v*")

    assert "'aip' matches no file" in said.out and "'api' matches" not in said.out
    assert "'v*' matches none" in said.out


def test_a_path_with_a_leading_dot_is_from_the_current_folder(repo):
    folder = repo.path / "app/[id]"
    folder.mkdir(parents=True)
    (folder / "page.tsx").touch()

    type(repo)(folder, repo.key).signed("remember", "Pages are async", "--path", ".")

    assert "Pages are async" in repo("context", "--path", "app/[id]/page.tsx").out
    assert "Pages are async" not in repo("context", "--path", "app/i/page.tsx").out
