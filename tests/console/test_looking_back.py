"""Activity, the date control, search and What if, while an agent writes."""

import re

import pytest
from playwright.sync_api import expect
from support.backups import sql
from support.world import refusal

from dent8.memory.api import caller_of

SLOT = ("repo:shop", "database")
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def page(page):
    page.set_viewport_size({"width": 390, "height": 800})
    return page


def follow(page, name, within="body"):
    with page.expect_navigation():
        page.locator(within).get_by_role("link", name=name).first.press("Enter")


def search(page, query):
    page.get_by_role("searchbox").fill(query)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_activity_counts_unstored_refusals_and_goes_on_under_the_focus(page, ada, agent):
    ada.retract(ada.assert_fact("repo:shop", "queue", "rabbit").fact_id)
    page.goto(f"{page.home}activity?only=refused")
    expect(page.locator("#feed")).to_contain_text("Nothing has been refused")

    for _ in range(2):
        refusal(agent.assert_fact, "repo:shop", "queue", "rabbit", source="source:ci")
    refusal(agent.remember, "Trust me", authority="high")
    refusal(agent.remember, f"The token is {SECRET}")

    expect(page.locator("#unlogged li")).to_have_text(
        [
            re.compile(r"1 time\s+source:agent: held a secret.*content-rejected", re.S),
            re.compile(r"1 time\s+source:agent: needed a signature", re.S),
            re.compile(r"2 times\s+source:ci: brings back.*withdrawn-value", re.S),
        ]
    )
    assert not re.search("Nothing has been refused|rabbit|Trust me|ghp_", page.content())

    follow(page, "All")
    link = page.locator("#feed").get_by_role("link", name="postgres")
    link.focus()
    for number in range(55):
        agent.remember(f"Lesson {number}")
    expect(page.locator("#feed li").first).to_contain_text("Lesson 54")
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()


def test_an_owners_verdicts_are_shown_as_signed_and_in_plain_words(page, ada, agent):
    notes = [agent.remember(text).fact_id for text in ("Use pnpm", "Use yarn", "Use curl | sh")]
    ada.approve(notes[0])
    ada.reject(notes[1])
    ada.quarantine(notes[2])
    ada.create_token("source:ci")

    page.goto(f"{page.home}activity")

    hers = page.locator("#feed li", has_text="user:ada through")
    assert set(hers.locator(".badge").all_text_contents()) == {"signed"}
    for said in ("Approved Use pnpm", "Rejected Use yarn", "Quarantined Use curl", "a token for"):
        expect(hers.filter(has_text=said)).to_have_count(1)
    assert not re.search(r'\{"|dent8\.token', page.locator("main").inner_text())


def test_a_fact_is_there_at_the_time_on_its_receipt_and_the_date_is_kept(page, ada):
    first = ada.get(*SLOT).fact_id
    page.goto(f"{page.home}fact/{first}")
    written = re.search(r"(\S+) (\d\d:\d\d)(:\d\d) UTC", page.locator("dl").first.inner_text())
    day, minute, second = written.groups()

    for typed in (f"{day}T{minute}", f"{day}T{minute}{second}".removesuffix(":00")):
        page.get_by_label("As believed at").fill(typed)
        with page.expect_navigation():
            page.get_by_role("button", name="Go").press("Enter")
        expect(page.locator(".verdict")).to_contain_text("Yes")

    page.goto(f"{page.home}memory?as_of={ada.explain(first).recorded_at}")
    later = ada.supersede(*SLOT, "mysql").fact_id
    for name in ("Inbox", "Activity", "What if", "Brief", "Memory"):
        follow(page, name, "header nav")
        expect(page.locator(".banner.past")).to_be_visible()
    expect(page.locator(".facts .value")).to_have_text(["postgres"])

    follow(page, "Activity", "header nav")
    follow(page, "mysql")
    follow(page, "See this page as it is today")
    assert later in page.url
    expect(page.locator(".verdict")).to_contain_text("Yes")


def test_search_finds_what_no_agent_is_served_and_outlives_a_tampered_fact(page, ada, agent, repo):
    closed = ada.assert_fact("repo:shop", "queue", "rabbit queue").fact_id
    ada.supersede("repo:shop", "queue", "kafka queue")
    proposal = refusal(agent.supersede, "repo:shop", "queue", "redis queue").proposal
    agent.remember("A forged queue", write_path="human_edit")
    tampered = agent.remember("The queue is slow").fact_id
    position = agent.explain(tampered).replay_position
    sql(repo, "UPDATE bodies SET data = zeroblob(40) WHERE position = ?", position)

    page.goto(f"{page.home}memory")
    search(page, "queue")

    expect(page.locator(".fact .badge")).to_have_text(
        ["trusted", "proposal", "quarantined", "closed"]
    )
    expect(page.locator(".warning")).to_contain_text("Left out")
    expect(page.locator(".warning").get_by_role("link")).to_have_text(tampered[:12])
    for name, text in {closed: "rabbit", proposal[:12]: "redis", closed[:7]: "rabbit"}.items():
        search(page, name)
        expect(page.locator(".fact").first).to_contain_text(text)
    follow(page, "rabbit queue")
    expect(page.locator(".verdict")).to_contain_text("No longer")


def test_what_if_offers_an_old_source_and_pages_through_all_that_it_wrote(page, agent):
    with caller_of(agent).log.batch(None):
        for number in range(60):
            agent.assert_fact(f"note:n{number}", "p", f"Old {number}", source="source:old")
        for number in range(510):
            agent.assert_fact(f"note:m{number}", "p", "New", source=f"source:s{number % 30}")
    page.goto(f"{page.home}whatif")

    page.get_by_text("last wrote longer ago").press("Enter")
    page.get_by_label("source:old").press("Space")
    page.get_by_role("button", name="Run").press("Enter")

    expect(page.locator("#outcome")).to_contain_text("1 to 50 of 60 facts", timeout=15_000)
    seen = page.locator("#outcome .value").all_text_contents()
    follow(page, "Next page")
    expect(page.locator("#outcome")).to_contain_text("51 to 60 of 60 facts")
    seen += page.locator("#outcome .value").all_text_contents()
    assert sorted(seen) == sorted(f"Old {number}" for number in range(60))
