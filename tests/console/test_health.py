"""Health, against a real witness and a real git remote."""

import re

import pytest
from playwright.sync_api import expect
from support.backups import sql
from support.team import git
from support.witness import serving

from dent8.memory.api import caller_of
from dent8.sync.layout import BRANCH

SLOW = {"timeout": 20_000}
CHECKED = re.compile(r"Checked at \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC")


@pytest.fixture
def page(page):
    page.set_viewport_size({"width": 390, "height": 800})
    return page


def press(page, button):
    with page.expect_navigation():
        page.get_by_role("button", name=button).press("Enter")
    expect(page.locator("[data-running]")).to_have_count(0, **SLOW)


def test_a_witness_is_seen_to_keep_up_to_lag_and_to_be_gone(page, repo, agent, tmp_path):
    row = page.locator("#witnesses li")
    with serving(tmp_path / "witness") as witness:
        witness.watches(repo)
        page.goto(f"{page.home}health")
        expect(row).to_contain_text(re.compile(r"ok.*up to date \(cosigned 3 entries at", re.S))

        with caller_of(agent).log.unobserved():
            agent.remember("Written meanwhile")
        page.reload()
        expect(row).to_contain_text(re.compile("1 behind.*Next: dent8 witness send", re.S))

    press(page, "Verify")
    expect(row).to_contain_text(re.compile("unreachable.*Next: dent8 witness status", re.S))
    expect(page.locator("#verify")).to_contain_text(CHECKED)
    agent.remember("Written since")
    page.reload()
    expect(page.locator("#verify")).to_contain_text("Since then: 1 write")


def test_a_branch_that_was_cut_back_and_a_tampered_note_each_lead_somewhere(
    page, repo, agent, tmp_path
):
    remote = tmp_path / "shop.git"
    git(tmp_path, "init", "--quiet", "--bare", "--template=", remote)
    repo.git("remote", "add", "origin", str(remote))
    assert repo("sync", "--yes").code == 0
    assert repo.signed("assert", "repo:shop", "queue", "kafka").code == 0
    note = agent.remember("The queue is slow").fact_id
    sync = page.locator("#doctor li", has=page.locator(".slot", has_text="sync"))

    page.goto(f"{page.home}health")
    expect(sync).to_contain_text("origin held every signed write", **SLOW)
    expect(page.locator("#doctor")).to_contain_text(CHECKED)

    git(remote, "update-ref", f"refs/heads/{BRANCH}", f"{BRANCH}~1")
    repo.git("fetch", "--quiet", "--force", "origin")
    press(page, "Check again")
    expect(sync).to_contain_text(re.compile("fail.*Next: Run dent8 sync", re.S))
    sync.get_by_role("link", name="Open the inbox").press("Enter")
    expect(page.locator("article.card").first).to_contain_text("branch")

    position = agent.explain(note).replay_position
    sql(repo, "UPDATE bodies SET data = zeroblob(40) WHERE position = ?", position)
    page.goto(f"{page.home}health")
    press(page, "Verify")
    finding = page.locator("#verify li", has_text="body-tampered")
    expect(finding).to_contain_text("Next: Write the fact again")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    finding.get_by_role("link", name=f"See entry {position}").press("Enter")
    expect(page.locator("#feed li").first).to_contain_text(f"entry {position}")
