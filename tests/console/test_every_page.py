"""Walks the whole console on a phone's screen, by keyboard."""

import re

from support.world import refusal

from dent8.console.activity import activity
from dent8.console.app import PAGES
from dent8.memory.api import caller_of

SLOT = ("repo:shop", "database")
LONG = "https://example.com/" + "x" * 150
NO_PAGES = ("pulse", "arrivals", "{rest:path}")

# Marks the controls that a person can see. Of a group of radio buttons, Tab stops at one.
MARK_CONTROLS = """() => {
  const kinds = "a[href], button, input, select, textarea, summary";
  const controls = [...document.querySelectorAll(kinds)]
    .filter((one) => one.checkVisibility() && !one.disabled && one.type !== "radio");
  window.unreached = new Set(controls);
  window.outOfSight = [];
  document.addEventListener("focusin", ({ target }) => {
    unreached.delete(target);
    const box = target.getBoundingClientRect();
    const scrolls = target.closest(".graph, header nav");
    if (!scrolls && (box.right <= 0 || box.left >= innerWidth)) outOfSight.push(target.outerHTML);
  });
  unreached.delete(document.activeElement);
  return controls.length;
}"""
UNNAMED = """() => [...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
  .filter((one) => !one.labels.length && !one.ariaLabel).map((one) => one.outerHTML)"""
# The ways on from a page that would forget the date.
FORGETFUL = """() => [
  ...[...document.querySelectorAll("a[href^='/']")].filter((a) => !a.search.includes("as_of")),
  ...[...document.querySelectorAll("form:not([method=post])")].filter((form) => !form.as_of),
].filter((one) => one.textContent !== "Back to now").map((one) => one.outerHTML)"""


def tab_through(page):
    """Gives the controls that the Tab key never came to, and those that it found off the screen."""
    count = page.evaluate(MARK_CONTROLS)
    # A field for a date has a stop for each of its parts.
    for presses in (count, 8, count + 8):
        for _ in range(presses):
            page.keyboard.press("Tab")
        if not page.evaluate("unreached.size"):
            break
    return page.evaluate("[...[...unreached].map((one) => one.outerHTML), ...outOfSight]")


def test_every_page_fits_a_phone_takes_the_keyboard_and_keeps_the_date(page, ada, agent):
    decision = ada.get(*SLOT).fact_id
    ada.remember(f"Never fetch {LONG}")
    agent.derive("repo:shop", "driver", LONG, basis=[SLOT], source="source:" + "s" * 60)
    proposal = refusal(agent.supersede, *SLOT, "mongo").proposal
    refusal(agent.remember, "Trust me", authority="high")
    ada.create_token("source:ci")
    record = next(one for one in activity_facts(ada) if one.predicate == "dent8.token")
    date = f"as_of={ada.explain(record.fact_id).recorded_at}"
    ids = {"item/{id}": proposal}
    queries = {"fact/{id}/withdraw": "how=retract"}
    paths = [
        f"{path.format(id=ids.get(path, decision))}?{queries.get(path, '')}"
        for method, path, _ in PAGES
        if method == "GET" and path not in NO_PAGES
    ]
    paths += ["memory?q=database", "activity?only=refused", f"fact/{record.fact_id}?"]
    page.set_viewport_size({"width": 390, "height": 800})

    faults = []
    for path in paths:
        assert page.goto(page.home + path).status == 200, path
        page.wait_for_selector("[data-running]", state="detached")
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append((path, "scrolls sideways"))
        faults += ((path, "JSON") for _ in re.findall(r'\{"', page.locator("main").inner_text()))
        faults += ((path, "unnamed", one) for one in page.evaluate(UNNAMED))
        faults += ((path, "out of reach", one) for one in tab_through(page))

        assert page.goto(f"{page.home}{path}&{date}").status == 200, path
        faults += ((path, "forgets the date", one) for one in page.evaluate(FORGETFUL))
    assert not faults, "\n".join(map(str, faults))


def activity_facts(memory):
    return [act.fact for one in activity(caller_of(memory)).writes for act in one.acts if act.fact]
