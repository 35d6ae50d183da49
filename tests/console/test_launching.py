"""`dent8 ui` at a terminal starts a browser, and nobody else learns the link by that."""

import json
import os
import pty
import re
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from dent8.console.launching import PAGE_SECONDS, Launcher
from dent8.home import config_folder

RECORDS_ITS_START = """
import json, os, sys
with open(sys.argv[0] + ".partial", "w") as file:
    json.dump({"arguments": sys.argv[1:], "environment": dict(os.environ)}, file)
os.rename(file.name, sys.argv[0] + ".json")
"""


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It never happened.")


@pytest.fixture
def program(home, monkeypatch):
    """Stands where the user's browser would, and records how it was started."""
    path = home / "browser"
    path.write_text(f"#!{sys.executable}{RECORDS_ITS_START}")
    path.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(path))
    return path


def start_of(program):
    record = program.with_suffix(".json")
    wait_until(record.exists)
    return json.loads(record.read_text())


@contextmanager
def console_at_a_terminal(repo):
    """Gives the link that it prints, and the rest of the screen."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    command = ["dent8", "ui", "--key", repo.key]
    with subprocess.Popen(command, cwd=repo.path, **streams) as process, open(ours) as screen:
        os.close(theirs)
        try:
            line = next(line for line in screen if "/enter/" in line)
            yield re.search(r"http://[\w./:-]+", line)[0], screen
        finally:
            process.terminate()
            process.wait()


def test_the_browser_gets_in_by_a_private_file_which_is_then_removed(repo, agent, program, tab):
    agent.remember("The tests need Docker")

    with console_at_a_terminal(repo) as (link, _):
        started = start_of(program)
        [address] = started["arguments"]
        page = Path(urlsplit(address).path)
        assert link.rpartition("/")[2] not in json.dumps(started)
        assert stat.S_IMODE(page.stat().st_mode) == 0o600

        tab.goto(address, wait_until="commit")
        tab.get_by_role("button", name="Approve", exact=True).click()

        expect(tab.locator("article")).to_have_count(0)
        assert "The tests need Docker" in agent.context().trusted_text
        wait_until(lambda: not page.exists())


def test_a_file_that_no_browser_opened_is_removed_when_the_console_ends(repo, program):
    with console_at_a_terminal(repo):
        page = Path(urlsplit(start_of(program)["arguments"][0]).path)
        assert page.exists()

    assert not page.exists()


def test_the_file_waits_a_minute_for_a_slow_browser_and_no_longer(program):
    now = 1000.0
    launcher = Launcher(lambda: now)
    launcher.open("http://127.0.0.1:1/enter/link", os.environ)
    start_of(program)

    now += PAGE_SECONDS - 1
    launcher.tidy(used=False)
    assert launcher.page.exists()

    now += 1
    launcher.tidy(used=False)
    assert not launcher.page.exists()


def test_the_browser_is_not_given_the_users_token(repo, program, monkeypatch):
    monkeypatch.setenv("DENT8_TOKEN", "a token")

    with console_at_a_terminal(repo):
        assert "DENT8_TOKEN" not in start_of(program)["environment"]


def test_with_nowhere_to_put_the_file_the_printed_link_still_works(repo, program, tab):
    Path(config_folder()).parent.mkdir(exist_ok=True)
    Path(config_folder()).write_text("not a folder")

    with console_at_a_terminal(repo) as (link, screen):
        assert any("Paste the link" in line for line in screen)
        tab.goto(link)

        expect(tab.locator("header").first).to_be_visible()
