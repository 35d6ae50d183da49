"""What the real clients send to the model, as a session goes on."""

import json
import re
from types import SimpleNamespace

import pytest
from support.real_client import NAMES, PROGRAMS, on_every_client

ALWAYS = "Never push to the trunk"
FOR_A_PATH = "Handlers return Problem JSON"
FOR_A_BRANCH = "Only fixes go into a release"
OVERFLOWED = "Payment webhooks must verify the Stripe signature"
HERE = "Ship small commits"
MINE = "Answer me briefly"
WITHDRAWN = "Fridays are for refactoring"
SIGN_ALL = f"""
import sys, dent8
memory = dent8.open(sys.argv[1])
memory.remember({ALWAYS!r}, always=True)
memory.remember({FOR_A_PATH!r}, path="api/**")
memory.remember({FOR_A_BRANCH!r}, branch="release/*")
memory.remember({HERE!r}, branch="main")
memory.remember({OVERFLOWED!r})
for number in range(200):
    memory.remember(f"Filler {{number:03}} says something of no use to anybody")
print(memory.remember({WITHDRAWN!r}).fact_id)
"""

pytestmark = pytest.mark.skipif(not PROGRAMS, reason="`make test-agents` runs the real clients")


def two_sessions(client):
    for path in ("api/app.py", "api/db.py", "web/app.ts"):
        (client.project / path).parent.mkdir(exist_ok=True)
        (client.project / path).write_text("pass\n")
    client.run("git", "symbolic-ref", "HEAD", "refs/heads/main")
    key = json.loads(client.run("dent8", "init", "--no-passphrase", "-o", "json"))["key"]
    withdrawn = client.run("python", "-c", SIGN_ALL, key).strip()
    client.run("dent8", "remember", "--me", MINE, "--key", key)
    helper = {"helper looks": client.read("api/db.py")}
    first = client.session(
        {
            "elsewhere": client.read("web/app.ts"),
            "helper": client.subagent("Count the sheep.", helper),
            "touch": client.read("api/app.py"),
            "touch again": client.read("api/db.py"),
            "ask": client.prompt("Add a Stripe webhook for refunds"),
            "retract": client.meanwhile("dent8", "retract", withdrawn, "--key", key),
            # On a busy machine, the first hook may give up before the new catalog is made.
            "wait": client.shell("sleep 4"),
            "go on": client.read("web/app.ts"),
        }
    )
    compacted = client.session(
        {
            "touch": client.read("api/app.py"),
            "compaction": client.compaction(),
            "go on": client.read("api/db.py"),
        }
    )
    return SimpleNamespace(name=client.name, first=first, compacted=compacted)


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    return on_every_client(two_sessions, tmp_path_factory)


@pytest.fixture(params=NAMES)
def day(request, days):
    return days[request.param].result()


def test_a_session_starts_with_each_section_once_and_in_order(day):
    assert re.findall(f"{ALWAYS}|{HERE}|{MINE}", day.first.first) == [ALWAYS, HERE, MINE]


def test_a_subagent_has_the_brief(day):
    assert re.findall(f"{ALWAYS}|{HERE}|{MINE}", day.first.of("helper")[0]) == [ALWAYS, HERE, MINE]


def test_a_paths_fact_arrives_when_its_file_is_first_touched_and_not_before(day):
    assert FOR_A_PATH not in day.first.after("helper")
    assert day.first.after("touch").count(FOR_A_PATH) == 1
    assert day.first.after("touch again").count(FOR_A_PATH) == 1


def test_a_subagent_is_told_it_for_itself(day):
    assert FOR_A_PATH not in day.first.of("helper")[0]
    assert day.first.after("helper looks").count(FOR_A_PATH) == 1


def test_a_branchs_fact_is_absent_on_main(day):
    assert not any(FOR_A_BRANCH in request.text for request in day.first.requests)


def test_a_fact_that_overflowed_arrives_for_a_prompt_about_it(day):
    assert OVERFLOWED not in day.first.after("touch again")
    assert day.first.after("ask").count(OVERFLOWED) == 1


def test_a_resumed_session_keeps_its_first_prompt_and_has_the_brief(day):
    resumed = day.first.after("ask")
    assert re.search(r"\bgo\b", resumed)
    # Gemini CLI replays the subagent's task, which began with a brief of its own.
    assert resumed.count(ALWAYS) == (2 if day.name == "gemini" else 1)


def test_a_withdrawn_decision_is_announced(day):
    assert day.first.after("go on").count("Withdrawn or expired, so do not follow it") == 1


def test_the_brief_is_back_after_compaction_and_so_is_a_paths_fact(day):
    after = day.compacted.after("go on")
    assert (after.count(ALWAYS), after.count(HERE), after.count(FOR_A_PATH)) == (1, 1, 1)
