"""The pages that read."""

import time

import apsw
from playwright.sync_api import expect
from support.world import refusal

SLOT = ("repo:shop", "database")


def go(page, name):
    page.locator("header nav").get_by_role("link", name=name).click()


def test_the_demo_can_be_seen_as_it_was_believed_ten_days_ago(tab, start):
    with start("demo", "--ui") as link:
        tab.goto(link)
        go(tab, "Memory")
        expect(tab.locator(".facts")).to_contain_text("postgres 17")

        then = time.strftime("%Y-%m-%dT%H:%M", time.gmtime(time.time() - 10 * 86_400))
        tab.get_by_label("As believed at").fill(then)
        tab.get_by_role("button", name="Go").click()

        expect(tab.get_by_text("This is the past")).to_be_visible()
        expect(tab.locator(".facts")).to_contain_text("postgres 16")
        expect(tab.locator(".facts")).not_to_contain_text("postgres 17")
        tab.locator(".fact", has_text="postgres 16").get_by_role("link", name="postgres").click()
        expect(tab.locator(".verdict")).to_contain_text("Yes")
        tab.get_by_role("link", name="Back to now").click()
        expect(tab.locator(".verdict")).to_contain_text("No longer")


def test_labels_are_kept_apart_and_the_brief_is_the_agents_own(page, agent):
    agent.remember("The database is slow")
    agent.remember("The database is forged", write_path="human_edit")

    go(page, "Memory")
    for name, text in {"Notes": "slow", "Quarantine": "forged", "Decisions": "postgres"}.items():
        page.get_by_role("link", name=name).click()
        expect(page.locator(".fact .value")).to_contain_text(text)
    page.keyboard.press("/")
    page.keyboard.type("which database?\n")
    expect(page.locator(".fact .badge")).to_have_text(["trusted", "note", "quarantined"])

    go(page, "Brief")
    assert page.locator("#brief").text_content() == agent.context().text


def test_a_wide_graph_is_folded_and_a_cascade_takes_what_it_showed(page, agent):
    for number in range(12):
        agent.derive("repo:shop", f"p{number}", "It follows", basis=[SLOT])

    page.goto(f"{page.home}fact/{agent.get(*SLOT).fact_id}")

    expect(page.locator("a.node.fact")).to_have_count(4)
    expect(page.locator(".node.fold")).to_have_text("9 more")
    page.locator(".node.fold").press("Enter")
    expect(page.locator(".facts .fact")).to_have_count(12)
    page.go_back()
    page.get_by_role("link", name="Retract with 12 dependants").click()
    expect(page.locator("[data-fate=ended] .fact")).to_have_count(13)
    page.get_by_role("button", name="Sign").click()
    expect(page.locator(".timeline li").first).to_contain_text("Retracted")
    assert agent.facts().count == 0


def test_activity_shows_refusals_and_alarms_as_they_happen(page, agent):
    go(page, "Activity")

    refusal(agent.supersede, *SLOT, "mongo")
    for number in range(4):
        agent.remember(f"Forgery {number}", write_path="human_edit")

    expect(page.locator("#feed")).to_contain_text("insufficient-authority", timeout=15_000)
    expect(page.locator("#feed .banner")).to_contain_text("4 forged", timeout=15_000)


def test_a_what_if_switches_a_source_off_and_changes_nothing(page, agent):
    agent.derive("repo:shop", "driver", "psycopg", basis=[SLOT])
    go(page, "What if")

    page.get_by_label("user:ada").check()
    page.get_by_role("button", name="Run").click()

    expect(page.locator(".figures li").first).to_have_text("1 decisions lost", timeout=15_000)
    expect(page.locator("#outcome .fact .value")).to_have_text(["postgres", "psycopg"])
    assert agent.facts().count == 2


def test_health_still_answers_when_the_log_has_been_edited(page, repo):
    go(page, "Health")
    page.get_by_role("button", name="Verify").click()
    expect(page.locator("#verify")).to_contain_text("Verified 2 entries", timeout=15_000)
    expect(page.locator("#doctor")).to_contain_text("only owner", timeout=15_000)

    apsw.Connection(str(repo.database)).execute("DELETE FROM entries WHERE position = 1")
    page.get_by_role("button", name="Verify").click()

    expect(page.locator("#verify")).to_contain_text("pin-rollback", timeout=15_000)
    go(page, "Brief")
    expect(page.get_by_role("heading", name="That did not happen")).to_be_visible()
