"""dent8 as a user gets it: from a wheel or a git URL, with no extra, outside the checkout."""

import http.cookiejar
import json
import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path
from urllib.parse import urljoin

import pytest

ROOT, UV = Path(__file__).parents[2], Path(sys.executable).with_name("uv")
INSTALLING = dict(os.environ)  # it may name a package index, which the tests' own would drop


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")

    def uv(*arguments):
        subprocess.run([UV, "--quiet", *arguments], check=True, cwd=folder, env=INSTALLING)

    if not (source := INSTALLING.get("PYTEST_FROM")):
        uv("build", ROOT, "--out-dir", folder)
        [source] = folder.glob("*.whl")
    uv("venv", "--python", INSTALLING.get("PYTEST_ON") or sys.executable, "venv")
    uv("pip", "install", "--python", "venv/bin/python", "-c", ROOT / "constraints.txt", source)
    return folder / "venv" / "bin"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def test_it_ships_its_types(programs):
    [package] = programs.parent.glob("lib/*/site-packages/dent8")

    assert (package / "py.typed").exists()


@pytest.mark.parametrize(("command", "said"), [("demo", "unchanged"), ("eval", "No regression")])
def test_the_demo_and_the_evaluation_run(programs, command, said):
    done = run(programs / "dent8", command)

    assert (done.returncode, done.stderr) == (0, "")
    assert said in done.stdout


@pytest.mark.parametrize("command", ["ui", "demo --ui"])
def test_the_console_serves_its_pages_and_their_files(programs, home, command):
    (shop := home / "shop").mkdir()
    os.chdir(shop)
    assert run(programs / "dent8", "init", "--no-passphrase", "--agent", "none").returncode == 0
    cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
    browser = urllib.request.build_opener(cookies)
    arguments = [programs / "dent8", *command.split(), "--no-open", "--output", "json"]

    with subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as console:
        try:
            link = json.loads(console.stdout.readline())["url"]
            inbox = urljoin(link, re.search(r"url=([^\"]+)", browser.open(link).read().decode())[1])
            named = set(re.findall(r'(?:href|src)="(/[^"]*)"', browser.open(inbox).read().decode()))
            statuses = {
                browser.open(urljoin(link, path.replace("&amp;", "&"))).status for path in named
            }
        finally:
            console.terminate()

    assert statuses == {200}
    assert {"/static/console.css", "/static/console.js"} <= named


@pytest.mark.parametrize(("extra", "package"), [("langgraph", "langgraph"), ("mem0", "mem0ai")])
def test_a_missing_extra_gives_the_command_that_installs_it(programs, extra, package):
    done = run(programs / "python", "-c", f"import dent8.adapters.{extra}")

    assert re.search(f"pip install .*{package}", done.stderr)
