"""What a person is shown beside an item, with no model. `tests/semantic` has the model's part."""

from support.hooked import Hooked
from support.world import refusal

from dent8.render import review

PNPM, NPM = "Use pnpm, never npm", "Use npm, never pnpm"


def test_an_opposite_is_shown_with_its_diff_and_is_never_one_of_many(world):
    world.owner.remember(PNPM)
    world.owner.remember("Never use tabs")

    written = world.agent.remember(NPM, related=True)

    (item,) = world.owner.inbox().items
    assert [other.fact.value for other in item.related] == [PNPM]
    assert written.related == item.related
    assert "Use [-pnpm,-] {+npm,+} never [-npm-] {+pnpm+}" in review.card(item)
    assert review.row(item) is None
    assert world.agent.context().count == 2


def test_related_notes_follow_one_another(world):
    texts = ["Docker runs the suite", "Logs rotate weekly", "The suite hangs without Docker"]
    for text in texts:
        world.agent.remember(text)

    assert [item.value for item in world.owner.inbox(grouped=True).items] == [
        texts[0],
        texts[2],
        texts[1],
    ]


def test_a_note_can_take_the_place_and_the_scope_of_a_decision(world):
    old = world.owner.remember(PNPM, path="web/**").fact_id
    note = world.agent.remember(NPM).fact_id

    (decision,) = world.owner.approve(note, replaces=old).decisions

    assert (decision.replaced.value, decision.scope.paths) == (PNPM, ("web/**",))
    assert world.agent.explain(old).superseded_by == decision.fact_id
    assert [fact.value for fact in world.agent.facts().facts] == [NPM]
    assert world.owner.verify().ok


def test_a_named_fact_that_a_sentence_replaces_only_ends(world):
    old = world.owner.assert_fact("repo:shop", "database", "postgres").fact_id

    world.owner.approve(world.agent.remember("The database is MySQL").fact_id, replaces=old)

    assert [fact.value for fact in world.agent.facts().facts] == ["The database is MySQL"]
    assert world.believes("repo:shop", "database") is None


def test_only_a_decision_within_reach_and_in_force_is_replaced(world):
    old = world.owner.remember(PNPM).fact_id
    note = world.agent.remember(NPM).fact_id
    junior = world.enrol("user:bob", "medium")

    assert refusal(junior.approve, note, replaces=old).code == "insufficient-authority"
    world.owner.retract(old)
    assert refusal(world.owner.approve, note, replaces=old).code == "write-conflict"
    assert world.agent.explain(note).label == "note"


def test_a_proposal_says_what_it_would_replace(world):
    world.owner.assert_fact("repo:shop", "database", "postgres")
    refusal(world.agent.supersede, "repo:shop", "database", "mongo")

    (item,) = world.owner.inbox().items

    assert 'Approving replaces "postgres" with "mongo"' in review.heading(item)


def test_the_closest_decisions_are_listed_and_left_alone(repo):
    for text in (PNPM, "Logs rotate weekly", NPM):
        repo.signed("remember", text)

    (pair,) = repo.json("conflicts", "--related")["pairs"]

    assert (pair["older"]["value"]["text"], pair["newer"]["value"]["text"]) == (PNPM, NPM)
    assert "conflicts --related" in repo("conflicts").out


def test_cited_lines_are_shown_to_a_person_unless_git_ignores_them(repo):
    (repo.path / ".gitignore").write_text(".env\n")
    (repo.path / ".env").write_text("PIN=4711\n")
    (repo.path / "app.py").write_text("POOL = 5 \x1b[2J\n")
    cites = "--cite", repo.path / "app.py:1", "--cite", repo.path / ".env:1"
    repo("remember", "Five at most", *cites)
    (repo.path / "app.py").write_text("import os\nPOOL = 5 \x1b[2J\n")

    shown = repo("review", "--list").out

    assert "2 > POOL = 5" in shown
    assert "\x1b" not in shown and "4711" not in shown
    assert "POOL" not in Hooked(repo).dent8("review", "--list").out
