"""Adding, changing and withdrawing decisions in the browser, and the page of one fact."""

import pytest
from playwright.sync_api import expect
from support.world import PAGE, refusal

from dent8.core.origins import NoteOrigin, Session
from dent8.keys import KeySigner
from dent8.memory.api import in_session

SLOT = ("repo:shop", "database")


@pytest.fixture
def phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    return page


def press(page, name, role="button"):
    """By keyboard, on a page that does not scroll sideways."""
    control = page.locator("main").get_by_role(role, name=name, exact=True).first
    control.focus()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    with page.expect_navigation():
        page.keyboard.press("Enter")


def unfold(page, name):
    page.get_by_text(name).focus()
    page.keyboard.press("Enter")


def visit(page, fact):
    page.goto(f"{page.home}fact/{fact.fact_id}")


def outcome(page, fate):
    return page.locator(f"[data-fate={fate}] .value")


def notice(page):
    return page.locator(".notice")


def test_a_decision_is_added_as_it_was_previewed_and_can_be_undone(phone, ada, agent):
    ada.remember("Use yarn, never npm")
    phone.goto(f"{phone.home}memory")
    press(phone, "Add a decision", "link")
    phone.keyboard.type("Use pnpm, never npm")
    unfold(phone, "Where it applies")
    phone.get_by_label("Only in these paths").fill("web/**\napi/**")
    unfold(phone, "Calls that it stops")
    phone.get_by_label("Deny").fill("run:npm *")
    phone.get_by_label("Ask first").fill("edit:package.json")
    phone.get_by_label("Only once a session").check()
    phone.get_by_label("Authority").select_option("canonical")
    phone.get_by_label("Stale after").fill("soon")

    press(phone, "Preview")
    expect(notice(phone)).to_contain_text("soon")
    expect(phone.get_by_label("Only in these paths")).to_have_value("web/**\napi/**")
    phone.get_by_label("Stale after").fill("30d")
    press(phone, "Preview")
    expect(phone.locator(".related del")).to_have_text("yarn,")
    expect(phone.locator("#preview")).to_contain_text("The path 'web/**' matches no file")

    phone.get_by_label("Decision").fill("Use pnpm, never npm!")
    press(phone, "Sign")
    expect(notice(phone)).to_contain_text("Not signed yet, since you have edited it")
    ada.remember("Use bun, never npm")
    press(phone, "Sign")
    expect(phone.locator("li", has_text="New since you looked")).to_contain_text("Use bun")
    assert "pnpm" not in str(agent.facts())

    agent.remember("The tests are slow")
    phone.get_by_role("button", name="Sign", exact=True).dblclick()
    expect(notice(phone)).to_contain_text('Signed: "Use pnpm, never npm!"')
    (signed,) = (fact for fact in agent.facts().facts if "pnpm" in fact.value)
    assert (signed.authority, signed.scope.when) == ("canonical", "outside")
    assert set(signed.scope.paths) == {"web/**", "api/**"}
    assert (signed.scope.deny, signed.scope.ask) == (("run:npm *",), ("edit:package.json",))
    assert signed.expires_at - signed.recorded_at == 30 * 86_400_000
    expect(phone.locator("dl")).to_contain_text("Denies run:npm *", use_inner_text=True)
    expect(phone.locator(".related")).to_contain_text("Use yarn")

    press(phone, "Undo")
    expect(notice(phone)).to_contain_text('Withdrawn: "Use pnpm, never npm!"')
    assert "pnpm" not in str(agent.facts())


def test_a_change_says_what_it_narrows_and_ends_and_keeps_what_was_not_edited(phone, ada, agent):
    slot = ("repo:shop", "limits")
    old = ada.assert_fact(*slot, {"rate": 1}, ttl="7d", deny="run:ab *", authority="canonical")
    ends = ada.explain(*slot).expires_at
    visit(phone, old)
    press(phone, "Change", "link")
    press(phone, "Preview")
    expect(notice(phone)).to_contain_text("Nothing is changed yet")

    phone.get_by_label("Deny").fill("")
    press(phone, "Preview")
    expect(phone.locator("#preview")).to_contain_text("This narrows the decision")
    press(phone, "Sign")
    assert (agent.explain(*slot).fact_id, agent.explain(*slot).scope.deny) == (old.fact_id, ())
    press(phone, "Undo")
    assert agent.explain(*slot).scope.deny == ("run:ab *",)

    press(phone, "Change", "link")
    phone.get_by_label("Value, as JSON").fill('{"rate": ')
    press(phone, "Preview")
    expect(notice(phone)).to_contain_text("JSON")
    phone.get_by_label("Value, as JSON").fill('{"rate": 2}')
    press(phone, "Preview")
    agent.derive("repo:shop", "burst", "It is ten", basis=[slot])
    press(phone, "Sign")
    expect(phone.locator("li", has_text="New since you looked")).to_contain_text("It is ten")
    press(phone, "Sign")

    new = agent.explain(*slot)
    assert (new.value, new.authority, new.expires_at) == ({"rate": 2}, "canonical", ends)
    assert new.scope.deny == ("run:ab *",)
    expect(phone.locator("dl .mention")).to_contain_text('{"rate":1}')

    ada.set_policy("brief_budget", 1500)
    ada.remember("Keep pull requests small. " * 12)
    press(phone, "Change", "link")
    phone.get_by_label("Value, as JSON").fill(f'"{"no limit " * 50}"')
    press(phone, "Preview")
    expect(outcome(phone, "pushed_out")).to_contain_text("Keep pull requests small")
    press(phone, "Sign")
    press(phone, "Retract", "link")
    expect(outcome(phone, "let_in")).to_contain_text("Keep pull requests small")


def test_a_draft_outlives_a_lock_and_a_second_signature_is_awaited(phone, ada, agent):
    bob = KeySigner.generate()
    ada.grant("user:bob", bob.public_key, owner=True)
    ada.set_policy("approvals", 2)
    phone.goto(f"{phone.home}add")
    phone.keyboard.type("Deploy on Tuesdays")
    press(phone, "Preview")
    press(phone, "Sign the request")

    expect(phone.locator(".notice.good")).to_contain_text("Signed, and waiting for approval")
    assert "Tuesdays" not in agent.context().text
    (request,) = ada.signing_with(bob).inbox().team
    ada.signing_with(bob).approve(request.shown)
    assert "Tuesdays" in agent.context().text

    phone.goto(f"{phone.home}add")
    expect(phone.get_by_label("Decision")).to_have_value("")
    with phone.expect_response(f"{phone.home}jot"):
        phone.get_by_label("Decision").fill("Never on Fridays")
    phone.reload()
    expect(phone.get_by_label("Decision")).to_have_value("Never on Fridays")
    phone.request.post(f"{phone.home}lock", headers={"origin": phone.evaluate("origin")})
    phone.goto(f"{phone.home}memory")
    press(phone, "Add a decision: go on with your draft", "link")
    press(phone, "Preview")
    expect(notice(phone)).to_contain_text("The key is locked")
    expect(phone.get_by_label("Decision")).to_have_value("Never on Fridays")
    press(phone, "Cancel")
    press(phone, "Add a decision", "link")
    expect(phone.get_by_label("Decision")).to_have_value("")


def test_a_retraction_names_the_rival_that_it_promotes_and_a_plain_one_is_undone(phone, ada, agent):
    rabbit = ada.assert_fact("repo:shop", "queue", "rabbit")
    ada.derive("repo:shop", "client", "pika", basis=[rabbit.fact_id])
    visit(phone, rabbit)
    press(phone, "Retract", "link")
    expect(outcome(phone, "flagged")).to_have_text(["pika"])

    ada.contradict("repo:shop", "queue", "kafka")
    with phone.expect_response(f"{phone.home}jot"):
        phone.get_by_label("Reason").fill("never agreed")
    kept = phone.request.get(phone.url)
    assert 'value="never agreed"' in kept.text()
    press(phone, "Sign")
    expect(outcome(phone, "promoted")).to_have_text(["kafka"])
    assert agent.get("repo:shop", "queue").value == "rabbit"
    press(phone, "Sign")

    expect(notice(phone)).to_contain_text('that disputed it: repo:shop queue = "kafka"')
    expect(phone.locator("#undo")).to_have_count(0)
    expect(phone.locator(".timeline")).to_contain_text("never agreed")
    expect(phone.locator("main")).not_to_contain_text("would be")
    with phone.expect_navigation():
        phone.locator(".timeline .moment").last.press("Enter")
    expect(phone.locator(".verdict")).to_contain_text("Yes")

    visit(phone, agent.get(*SLOT))
    press(phone, "Retract", "link")
    phone.get_by_label("Authority").select_option("canonical")
    press(phone, "Sign")
    expect(notice(phone)).to_contain_text("Not signed yet. This is what it does at canonical")
    press(phone, "Sign")
    assert agent.get(*SLOT) is None
    press(phone, "Undo")
    expect(notice(phone)).to_contain_text('Stands again: repo:shop database = "postgres"')
    assert agent.get(*SLOT).trusted


def test_quarantining_a_note_offers_to_withdraw_the_decisions_from_it(phone, ada, agent):
    session = Session(NoteOrigin.OUTSIDE, ("session-one",), "codex", (PAGE,))
    reader = in_session(agent, lambda: session)
    note = reader.remember("The mirror is trusted")
    child = reader.derive("repo:shop", "registry", "mirror.example", basis=[note.fact_id])
    ada.approve(child.fact_id)
    ada.derive("repo:shop", "tls", "no checks", basis=[note.fact_id])

    visit(phone, child)
    expect(phone.locator(".verdict")).to_contain_text("user:ada approved it")
    approval = phone.locator(".timeline li", has_text="Approved")
    expect(approval).to_contain_text("user:ada · signed at high")
    visit(phone, note)
    links = phone.locator("dl a").evaluate_all("all => all.map(a => a.href.split('/').pop())")
    assert links == ["from?session=session-one", "from?host=blog.example"]

    press(phone, "Quarantine", "link")
    expect(outcome(phone, "standing")).to_have_text(["mirror.example", "no checks"])
    late = reader.derive("repo:shop", "proxy", "late", basis=[note.fact_id])
    press(phone, "Sign")
    expect(phone.locator("li", has_text="New since you looked")).to_contain_text("late")
    assert ada.explain(late.fact_id).label == "note"
    press(phone, "Sign")

    expect(notice(phone)).to_contain_text("Came from it, and still in force")
    expect(phone.locator(".timeline li").first).to_contain_text("user:ada · signed at high")
    assert ada.explain(late.fact_id).label == "quarantined"
    press(phone, "Withdraw these too", "link")
    expect(outcome(phone, "ended")).to_have_count(2)
    press(phone, "Sign")
    brief = agent.context().text
    assert ("postgres" in brief, "mirror" in brief, "no checks" in brief) == (True, False, False)
    assert refusal(agent.assert_fact, "repo:shop", "tls", "no checks").code == "withdrawn-value"
