"""Scopes in the browser: wherever a fact is shown, and in review."""

from playwright.sync_api import expect
from support.world import refusal

SLOT = ("repo:shop", "database")


def card(page, text):
    return page.locator("article", has_text=text)


def test_a_scope_is_shown_wherever_its_fact_is(page, ada):
    fact = ada.explain(*SLOT).fact_id
    ada.scope(fact, always=True)
    ada.scope(fact, path="<b>api/**")
    ada.derive("repo:shop", "driver", "psycopg", basis=[fact], branch="cart")
    mark = 'only in "<b>api/**"'

    for place in ("memory", "memory?q=postgres"):
        page.goto(page.home + place)
        expect(page.locator(".fact", has_text="postgres")).to_contain_text(mark)
    page.goto(f"{page.home}fact/{fact}")
    expect(page.locator(".node", has_text="psycopg")).to_contain_text('only on branch "cart"')
    expect(page.locator("dl")).to_contain_text('in "<b>api/**"')
    changes = ['to apply in "<b>api/**"', "to apply always"]
    expect(page.locator(".timeline li", has_text="Scoped").locator(".tag")).to_have_text(changes)
    page.goto(f"{page.home}activity")
    expect(page.locator(".feed p", has_text="the scope").locator(".tag")).to_have_text(changes)
    expect(page.locator(".feed p", has_text="psycopg")).to_contain_text('only on branch "cart"')


def test_a_card_shows_a_suggested_scope_and_a_narrowing_and_approving_signs_them(page, agent):
    refusal(agent.supersede, *SLOT, "mongo", path="api/**")
    agent.remember("Only fixes go in", branch="release/*")
    page.reload()

    expect(card(page, "mongo").locator("dl")).to_contain_text('from everywhere to in "api/**"')
    expect(card(page, "fixes").locator("dl")).to_contain_text('on branch "release/*"')
    card(page, "mongo").get_by_role("button", name="Approve").click()

    expect(page.locator(".notice")).to_contain_text("Narrows")
    assert agent.explain(*SLOT).scope.paths == ("api/**",)


def test_what_an_approval_pushes_out_is_named_by_its_text_there_and_under_health(page, ada, agent):
    ada.set_policy("brief.budget", 2000)
    ada.remember("Never push to main " + "ever " * 150)
    agent.remember("Handlers are async " + "always " * 100)
    page.reload()

    card(page, "Handlers").get_by_role("button", name="Approve").click()

    expect(page.locator(".notice")).to_contain_text('No longer fits the brief: "Never push to main')
    page.goto(f"{page.home}health")
    check = page.locator(".checks li", has_text="brief.room")
    expect(check).to_contain_text("Never push to main", timeout=60_000)
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")


def test_a_decision_whose_branch_has_ended_is_kept_for_all_or_left(page, repo, ada):
    repo.git("commit", "-q", "--allow-empty", "-m", "Start")
    repo.git("branch", "release/1")
    kept, left = (ada.remember(text, branch="release/*") for text in ("Use uv", "Only fixes"))
    repo.git("branch", "-qd", "release/1")
    page.reload()

    expect(page.get_by_role("link", name="Branch 2")).to_be_visible()
    expect(card(page, "Use uv")).to_contain_text('"release/1" is gone')
    card(page, "Use uv").get_by_role("button", name="Approve").click()
    card(page, "Only fixes").get_by_role("button", name="Leave as it is").click()

    expect(page.get_by_text("Nothing waits here")).to_be_visible()
    assert [ada.explain(one.fact_id).scope.branches for one in (kept, left)] == [(), ("release/*",)]
