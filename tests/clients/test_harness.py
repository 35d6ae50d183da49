"""Each step of a scripted session does what it says, on every real client, without dent8."""

import pytest
from support.real_client import NAMES, PROGRAMS, on_every_client
from support.scripted_model import SUMMARY

PROMPT = "Find out why checkout is slow."
TASK = "Count the open orders."
CODE = 'CURRENCY = "kr\N{LATIN SMALL LETTER O WITH ACUTE}na"'

pytestmark = pytest.mark.skipif(not PROGRAMS, reason="`make test-agents` runs the real clients")


def a_long_session(client):
    (client.project / "api").mkdir()
    (client.project / "api/money.py").write_text(f"{CODE}\n")
    steps = {
        "where": client.shell("pwd"),
        "read": client.read("api/money.py"),
        "helper": client.subagent(TASK, {"count": client.shell("echo $((6 * 7)) orders")}),
        "person": client.meanwhile("touch", "api/left-by-the-person"),
        "list": client.shell("ls"),
        "second prompt": client.prompt("Now look at refunds."),
        "compaction": client.compaction(),
        "go on": client.shell("echo $((3 * 3)) refunds"),
    }
    return client.session(steps, prompt=PROMPT, folder="api")


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    return on_every_client(a_long_session, tmp_path_factory)


@pytest.fixture(params=NAMES)
def session(request, sessions):
    return sessions[request.param].result()


def test_the_prompt_reaches_the_model(session):
    assert PROMPT in session.first


def test_a_session_starts_in_a_subfolder(session):
    assert "/shop/api" in session.results["where"]


def test_a_file_arrives_as_it_is_written_once_it_is_read(session):
    assert CODE not in session.after("where")
    assert CODE in session.after("read")


def test_a_subagent_makes_calls_in_a_conversation_of_its_own(session):
    start, after_its_call = session.of("helper")

    assert TASK in start
    assert PROMPT not in start
    assert "42 orders" in after_its_call
    assert not any("42 orders" in text for text in session.of("main"))


def test_the_person_acts_between_two_calls(session):
    assert "left-by-the-person" in session.results["list"]


def test_a_further_prompt_goes_to_the_same_conversation(session):
    assert "Now look at refunds." in session.after("second prompt")
    assert CODE in session.after("second prompt")


def test_compaction_swaps_the_conversation_for_a_summary_and_work_goes_on(session):
    assert SUMMARY in session.after("compaction")
    assert CODE not in session.after("compaction")
    assert "9 refunds" in session.after("go on")


def test_requests_are_in_the_order_of_the_steps(session):
    labels = [request.after for request in session.requests if request.after]

    assert labels[:5] == ["first prompt", "where", "read", "count", "helper"]
    assert labels[5:] == ["list", "second prompt", "compaction", "go on"]
