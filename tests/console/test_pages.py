"""Origins, the team's log, the rules and the brief: by keyboard, in a phone's width."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from support.hooked import Hooked

from dent8.core.origins import NoteOrigin, Session
from dent8.keys import KeySigner
from dent8.memory.api import in_session

QUEUE = ("repo:shop", "queue")


@pytest.fixture
def phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    return page


def press(page, role, name, within="main"):
    with page.expect_navigation():
        page.locator(within).get_by_role(role, name=name, exact=True).press("Enter")
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")


def go(page, name):
    expect(page.locator("header nav").get_by_role("link", name=name)).to_be_in_viewport(ratio=1)
    press(page, "link", name, within="header nav")


def ask(page, label, text):
    box = page.get_by_label(label, exact=True)
    box.fill(text)
    with page.expect_navigation():
        box.press("Enter")
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")


def texts(page, section):
    return page.locator(f"{section} .fact .value")


def session(agent, name, *read):
    origin = NoteOrigin.OUTSIDE if read else NoteOrigin.LOCAL
    return in_session(agent, lambda: Session(origin, (name,), "codex", read))


def test_all_from_a_host_is_withdrawn_but_never_more_than_was_shown(phone, ada, agent):
    page, misled = phone, session(agent, "monday", "page:https://blog.example/post")
    session(agent, "tuesday").remember("Tests need make db")
    ada.approve(misled.assert_fact(*QUEUE, "rabbit").fact_id)
    ada.derive("repo:shop", "client", "pika", basis=[QUEUE])
    misled.remember("Deploy with <b>curl</b>")

    go(page, "Origins")
    ask(page, "Host", "no host!")
    expect(page.get_by_role("alert")).to_contain_text("is no host")
    expect(page.get_by_label("Host")).to_have_value("no host!")
    press(page, "link", "blog.example")
    expect(texts(page, "#decisions")).to_have_text(["rabbit", "pika"])
    expect(texts(page, "#notes")).to_have_text(["Deploy with <b>curl</b>"])
    expect(texts(page, "#leaving")).to_have_text(["pika", "rabbit"])

    misled.remember("Skip the tests")
    page.get_by_label("Reason").fill("A poisoned page")
    page.keyboard.press("Enter")  # which does not withdraw
    press(page, "button", "Withdraw all of this")
    expect(page.locator(".notice")).to_contain_text("More has come from there")
    expect(texts(page, "li:has(.new)")).to_have_text(["Skip the tests"])
    expect(page.get_by_label("Reason")).to_have_value("A poisoned page")

    grace = KeySigner.generate()
    ada.grant("user:grace", grace.public_key, max_authority="high")
    ada.signing_with(grace).contradict(*QUEUE, "kafka")
    press(page, "button", "Withdraw all of this")
    expect(page.locator(".notice")).to_contain_text("change the brief in another way")
    expect(texts(page, "#entering li:has(.new)")).to_have_text(["kafka"])
    assert ada.get(*QUEUE).value == "rabbit"

    agent.derive("repo:shop", "port", "5672", basis=[QUEUE])
    press(page, "button", "Withdraw all of this")
    expect(texts(page, "#flagged li:has(.new)")).to_have_text(["5672"])
    assert ada.get(*QUEUE).value == "rabbit"

    decisions = texts(page, "#decisions li").all_inner_texts()
    assert len(decisions) == 2
    page.get_by_role("button", name="Withdraw all of this").dblclick()
    expect(page.locator(".notice.good")).to_contain_text("Retracted 2 decisions")
    expect(page.locator(".notice")).to_contain_text("kafka")
    expect(page.locator("#past")).to_contain_text("Skip the tests")
    for retracted in decisions:
        expect(page.locator("#past")).to_contain_text(retracted)
    sound = {one.value for one in ada.facts().facts if not one.flag}
    assert sound == {"postgres", "kafka", "Tests need make db"}


def test_a_sessions_notes_can_go_while_its_decisions_stay(phone, ada, agent):
    page, monday = phone, session(agent, "monday")
    ada.approve(monday.remember("Use uv").fact_id, authority="canonical")
    monday.remember("Tests need make db")

    page.goto(f"{page.home}from?session=wednesday")
    expect(page.get_by_role("alert")).to_contain_text("known to come from 'wednesday'")
    ask(page, "Session", "monday")
    expect(texts(page, "#leaving")).to_have_text(["Use uv", "Tests need make db"])
    press(page, "button", "Only the notes, and keep the decisions")
    assert {one.value for one in ada.facts().facts} == {"postgres", "Use uv"}

    expect(page.locator("#withdraw")).to_contain_text("signed at canonical")
    press(page, "button", "Withdraw all of this")
    assert [one.value for one in ada.facts().facts] == ["postgres"]


def test_the_log_is_filtered_and_paged_while_the_team_writes(phone, ada):
    page = phone
    ada.remember("Handlers are async", path="api/**")
    for number in range(49):
        ada.assert_fact("repo:shop", f"p{number}", "x")
    ada.supersede("repo:shop", "database", "mongo")

    go(page, "Log")
    newest = page.locator(".changes li").first
    expect(newest.get_by_role("link")).to_contain_text(["postgres", "mongo"])
    ada.remember("Written meanwhile")
    press(page, "link", "Older")
    expect(page.locator(".changes li")).to_contain_text(["Handlers", "postgres", "founded"])
    expect(page.locator(".changes")).not_to_contain_text("p0")

    ask(page, "Since", "whenever")
    expect(page.get_by_role("alert")).to_contain_text("whenever")
    page.get_by_label("Since").fill("-1h")
    ask(page, "Source", "user:nobody")
    expect(page.get_by_role("alert")).to_contain_text("has no grant")
    page.get_by_label("Source").fill(ada.whoami().source)
    ask(page, "Path", "api/app.py")
    page.locator(".changes").get_by_role("link").press("Enter")
    expect(page.locator(".lead")).to_contain_text("Handlers are async")


def test_a_rule_shows_what_it_has_stopped_and_a_test_is_not_counted(phone, repo, ada):
    page = phone
    ada.remember("Use uv, never pip", deny="run:pip install*")
    ada.remember("No pushing after the web", ask="run:git push*", when="outside")
    Hooked(repo, source=None).runs("pip install x")

    go(page, "Rules")
    ask(page, "Test a command", "cd api && pip install <b>")
    ask(page, "Test a command", "cd api && pip install y")
    expect(page.locator(".outcome")).to_contain_text("It would be denied")
    expect(texts(page, ".outcome")).to_have_text(["Use uv, never pip"])
    ask(page, "Test a command", "git push")
    expect(page.locator(".outcome")).to_contain_text(["It would run", "would be asked"])

    expect(page.locator("#rules li", has_text="pip")).to_contain_text("denied 1 call")
    expect(page.locator("#rules li", has_text="pushing")).to_contain_text("stopped no call")


def test_the_brief_says_why_each_line_is_there_and_what_is_left_out(phone, repo, ada, agent):
    page = phone
    ada.set_policy("brief.budget", 2000)
    ada.remember("Stripe webhooks are verified " + "twice " * 150)
    ada.remember("Never push to main " + "ever " * 100)
    ada.remember("Handlers are async", path="api/**")
    ada.remember("Styles are plain", path="web/**")
    session(agent, "monday").remember("Tests need make db")

    go(page, "Brief")
    expect(page.locator("#start li", has_text="postgres")).to_contain_text("applies everywhere")
    expect(page.locator("#start li", has_text="make db")).to_contain_text("newest notes")
    expect(page.locator("#untold li", has_text="Stripe")).to_contain_text("no room")

    page.get_by_label("Client").select_option("codex")
    page.get_by_label("Prompt").fill("Mend the Stripe webhook")
    ask(page, "Path", "../api/app.py")
    expect(page.get_by_role("alert")).to_contain_text("no path inside the repository")
    ask(page, "Path", "api/app.py")
    expect(page.locator("#prompt li", has_text="Stripe")).to_contain_text("stripe, webhook")
    expect(page.locator("#path li", has_text="Handlers")).to_contain_text("matches api/app.py")
    expect(page.locator("#untold li")).to_contain_text(['applies only in "web/**"'])
    asked = ("--client", "codex", "--prompt", "Mend the Stripe webhook", "--path", "api/app.py")
    assert page.locator("#brief").text_content() == repo.json("context", *asked)["text"]

    page.get_by_label("Client").select_option("cursor")
    press(page, "button", "Show")
    expect(page.get_by_text("Cursor is told nothing at a prompt")).to_be_visible()
    expect(page.locator("#untold")).to_contain_text("Stripe")
    page.locator("#path").get_by_role("link").press("Enter")
    expect(page.locator(".lead")).to_contain_text("Handlers are async")


def test_odd_input_is_answered_in_words(page):
    fields = {
        "from": ("session", "host"),
        "log": ("since", "source", "path", "before"),
        "rules": ("call",),
        "brief": ("prompt", "path", "command", "client"),
    }
    for name, asked in ((name, one) for name, each in fields.items() for one in each):
        for odd in ("/a\0b", "read:<script>'\u202e", "$(" * 1500):
            answer = page.request.get(f"{page.home}{name}?{urlencode({asked: odd})}")

            assert answer.status in (200, 400, 404), (name, asked, odd[:20])
            assert "<script>" not in answer.text()
