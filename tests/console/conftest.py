"""The real `dent8 ui` as a process, and Chromium to drive it."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

import dent8


# Playwright keeps an event loop running, which would stop the async tests of other modules.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        missing = pytest.fail if os.environ.get("PYTEST_NEED_BROWSER") else pytest.skip
        missing("Chromium is not installed: apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def ada(repo):
    with dent8.open(repo.key, cwd=repo.path) as memory:
        memory.assert_fact("repo:shop", "database", "postgres")
        yield memory


@pytest.fixture
def agent(ada):
    return ada.signing_with(None)


@pytest.fixture
def start(repo):
    """Starts a command that opens a console, and gives its link."""

    @contextmanager
    def started(*arguments):
        command = ["dent8", *arguments, "--no-open", "--output", "json"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=repo.path, **pipes) as process:
            try:
                yield json.loads(process.stdout.readline())["url"]
            finally:
                process.terminate()
        assert process.returncode == 0

    return started


@pytest.fixture
def tab(browser):
    with browser.new_context() as context:
        context.set_default_timeout(15_000)
        yield context.new_page()


@pytest.fixture
def page(tab, start, repo, ada):
    """A tab that has been let in to a console with the owner's key."""
    with start("ui", "--key", repo.key) as link:
        tab.goto(link)
        tab.wait_for_selector("header")
        tab.home = tab.url
        yield tab
