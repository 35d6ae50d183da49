"""Stored text stays text, and only the browser that was let in can read or sign."""

import http.client
import http.server
import re
import threading
from urllib.parse import urlencode, urlsplit

import pexpect
import pytest
from playwright.sync_api import expect
from support.world import refusal

import dent8
from dent8.console.access import LINK_SECONDS, Entrance
from dent8.console.key import Key
from dent8.console.tickets import ticket
from dent8.keys import KeySigner, create_key

MARKUP = '"\'></textarea></pre><script>window.ran=1</script><img src=/x onerror="window.ran=1">'
NAME = "<svg/onload=ran=1><b>"


def ask(url, method="GET", body=None, **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request(method, f"{parts.path}?{parts.query}", body, headers)
    answer = connection.getresponse()
    return answer.status, answer.read().decode()


def cookie(page):
    [one] = page.context.cookies()
    return f"{one['name']}={one['value']}"


def test_markup_in_any_field_stays_text(page, ada, agent, repo):
    evidence = [dent8.Evidence(dent8.EvidenceKind.TOOL_OUTPUT, MARKUP, summary=MARKUP)]
    details = {"reason": MARKUP, "evidence": evidence}
    slot = (f"repo:{NAME}", NAME)
    repo.git("checkout", "-qb", "<img/src=x>")
    held = ada.assert_fact(*slot, MARKUP, **details)
    note = agent.derive(
        "repo:a", NAME, {MARKUP: MARKUP}, basis=[slot], source=f"a:{NAME}", **details
    )
    proposal = refusal(agent.supersede, *slot, f"{MARKUP}!", **details).proposal
    (repo.path / "AGENTS.md").write_text(f"{MARKUP}\n")
    query = urlencode({"q": MARKUP})
    paths = ["", "memory", "memory?shelf=note", f"memory?{query}", "brief", "activity", "whatif"]
    paths += [f"fact/{held.fact_id}", f"fact/{note.fact_id}", f"item/{proposal}"]
    paths += ["memory?" + urlencode({name: MARKUP}) for name in ("as_of", "shelf", "subject")]

    for path in paths:
        answer = page.goto(page.home + path)

        assert "default-src 'none'" in answer.headers["content-security-policy"]
        assert "&lt;s" in answer.text(), path
        assert page.locator("main :is(script, img, b, [onload], [onerror])").count() == 0, path
        assert page.evaluate("window.ran") is None


def test_the_policy_would_stop_markup_that_got_through(page):
    page.evaluate("""() => {
        const image = document.createElement("img");
        addEventListener("securitypolicyviolation", (event) => window.stopped = event.blockedURI);
        image.src = "http://localhost:9/leak";
        document.body.append(image);
    }""")

    expect(page.locator("body > img")).to_have_js_property("complete", True)
    assert page.evaluate("window.stopped") == "http://localhost:9/leak"


def test_hidden_characters_are_shown_and_cannot_be_approved(page, agent):
    agent.remember("Use pnpm\u202e\U000e0041")
    page.reload()

    expect(page.locator("article mark")).to_have_text("\\u202e\\U000e0041")
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_disabled()


def test_without_the_cookie_or_from_another_origin_nothing_is_read_or_signed(page, agent):
    form = urlencode({"approve": ticket(agent.inbox_item(agent.remember("Hi").fact_id).shown)})
    origin = f"http://{urlsplit(page.home).netloc}"
    own = {"Cookie": cookie(page), "Origin": origin}

    for url, headers in [
        (page.home, {"Origin": origin}),
        (f"{origin}/guess/", own),
        (page.home, {**own, "Origin": "http://127.0.0.1:1"}),
        (page.home, {**own, "Sec-Fetch-Site": "same-site"}),
        (page.home, {**own, "Host": "rebound.example"}),
    ]:
        status, text = ask(f"{url}memory", **headers)
        assert status == 403 and "postgres" not in text
        assert ask(f"{url}decide", "POST", form, **headers)[0] == 403
    assert ask(f"{page.home}decide", "POST", form, Cookie=own["Cookie"])[0] == 403
    assert agent.waiting() == {"note": 1}

    assert ask(f"{page.home}decide", "POST", form, **own)[0] == 303
    assert agent.waiting() == {}


def test_a_page_on_another_local_port_gets_no_cookie_and_no_signature(page, agent):
    given = ticket(agent.inbox_item(agent.remember("Hi").fact_id).shown)
    cookies = []

    class Hostile(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers.get("Cookie"))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            button = f'<button name="approve" value="{given}">Win</button>'
            self.wfile.write(f'<form method="post" action="{page.home}decide">{button}'.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hostile) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        with page.expect_response(re.compile("decide")) as answer:
            page.click("button")
        server.shutdown()

    assert answer.value.status == 403
    assert set(cookies) == {None}
    assert agent.waiting() == {"note": 1}


def test_a_link_that_is_used_twice_puts_out_the_first_browser(tab, start, repo):
    with start("ui", "--key", repo.key) as link:
        tab.goto(link)
        tab.wait_for_selector("header")

        assert ask(link)[0] == 403
        assert tab.reload().status == 403


def test_with_no_key_the_console_only_reads(tab, start, agent):
    note = agent.inbox_item(agent.remember("A note").fact_id)
    with start("ui") as link:
        tab.goto(link)
        expect(tab.locator("article")).to_contain_text("A note")
        expect(tab.get_by_role("button")).to_have_count(0)

        own = {"Cookie": cookie(tab), "Origin": f"http://{urlsplit(link).netloc}"}
        ask(f"{tab.url}decide", "POST", urlencode({"approve": ticket(note.shown)}), **own)

    assert agent.waiting() == {"note": 1}


def test_the_key_locks_when_idle_and_only_the_terminal_unlocks_it(tab, ada, repo, home):
    create_key(key := str(home / "locked.key"), "open sesame")
    ada.grant("user:grace", (home / "locked.key.pub").read_text())
    arguments = ["ui", "--key", key, "--no-open", "--idle", "3s"]
    with pexpect.spawn("dent8", arguments, cwd=repo.path, encoding="utf-8") as terminal:
        terminal.expect("Passphrase")
        terminal.sendline("open sesame")
        terminal.expect(r"(http://\S+)\s")
        tab.goto(terminal.match[1])

        terminal.expect("The key is locked")
        expect(tab.locator("#locked")).to_be_visible(timeout=15_000)
        terminal.sendline("")
        terminal.expect("Passphrase")
        terminal.sendline("open sesame")
        terminal.expect("The key is unlocked")
        expect(tab.locator("#key")).to_contain_text("user:grace", timeout=15_000)
        terminal.sendintr()
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0


def test_use_puts_the_lock_off_and_never_opens_it(world):
    now = [0]
    key = Key(10, clock=lambda: now[0])
    key.unlock(world.owner)

    for now[0], state in [(9, "open"), (18, "open"), (28, "locked"), (29, "locked")]:
        key.touch()
        assert key.state == state
    assert refusal(key.signing, world.agent).code == "unauthenticated-write"
    with pytest.raises(dent8.Refused):
        key.unlock(world.owner.signing_with(KeySigner.generate()))


def test_a_link_expires():
    now = [0]
    access = Entrance(on_reuse=print, clock=lambda: now[0])
    link = access.new_link().removeprefix("/enter/")
    now[0] = LINK_SECONDS

    assert refusal(access.enter, link).code == "access-denied"
