"""The real clients with nothing allowed but what `dent8 init --approve-tools` allows."""

import json
from types import SimpleNamespace

import pytest
from support.real_client import NAMES, PROGRAMS, on_every_client

pytestmark = pytest.mark.skipif(not PROGRAMS, reason="`make test-agents` runs the real clients")


def a_day_with(client):
    client.run("dent8", "init", "--no-passphrase", "--approve-tools")
    steps = {
        "note": client.tool("remember", text="The tests need Redis"),
        "wrong note": client.tool("remember", text="The tests need Docker"),
        "forget": client.tool("forget", what="docker"),
        "search": client.tool("search", query="tests"),
        "edit": client.tool("propose_edit", path="AGENTS.md", new_text="Start Redis first."),
        "shell": client.shell("touch ~/unasked"),
    }
    results = client.session(steps, strict=True).results
    facts = json.loads(client.run("dent8", "facts", "-o", "json"))["facts"]
    notes = [(fact["value"]["text"], fact["origin"]) for fact in facts]
    return SimpleNamespace(home=client.home, results=results, notes=notes)


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    return on_every_client(a_day_with, tmp_path_factory)


@pytest.fixture(params=NAMES)
def day(request, days):
    return days[request.param].result()


def test_dent8s_tools_run_with_nobody_to_ask_and_nothing_else_does(day):
    assert day.notes == [("The tests need Redis", "local")], day.results
    assert "Kept as proposal" in day.results["edit"]
    assert not (day.home / "unasked").exists()


def test_the_model_reads_an_answer_once_and_as_text(day):
    assert day.results["search"].count("The tests need Redis") == 1
    assert "fact_id" not in day.results["search"]
