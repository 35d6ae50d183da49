"""A JSON number is served as it was written, whichever door it came in by."""

import copy
import json
import pickle
import subprocess
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.forging import set_policy
from support.world import refusal

from dent8.core import json_text
from dent8.core.body import Value
from dent8.core.policy import Rule

NUMBERS = "[3.10,1e3,1E+2,1.0,-0,-0.0,1e+16,123456789012345678901234567890,0.1000000000000000055]"
PYTHON = ("repo:shop", "python")
OLD, NEW = Value("json", "3.1"), Value("json", "3.10")
ARGUMENTS = f'{{"subject": "repo:shop", "predicate": "python", "value": {NUMBERS}}}'
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}
# Written out, since a client's library would turn these numbers into floats.
MESSAGES = [
    json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}),
    '{"jsonrpc": "2.0", "method": "notifications/initialized"}',
    '{"jsonrpc": "2.0", "id": 2, "method": "tools/call", '
    f'"params": {{"name": "assert", "arguments": {ARGUMENTS}}}}}',
]


def stored(repo):
    return repo.json("explain", *PYTHON)["value"]["json"]


def test_every_read_of_the_command_line_shows_them_as_written(repo):
    repo.signed("assert", *PYTHON, NUMBERS, "--json")

    for read in (["context"], ["facts"], ["search", "python"], ["explain", *PYTHON]):
        assert f"json:{NUMBERS}" in repo(*read).out
        assert f"json:{NUMBERS}" in repo(*read, "--output", "json").out
    assert f"json:{NUMBERS}" in repo("replay", *PYTHON).out
    (repo.path / "AGENTS.md").write_text("# Rules\n")
    repo("export", "--target", "AGENTS.md")
    assert NUMBERS in (repo.path / "AGENTS.md").read_text()


def test_capture_keeps_them(repo):
    repo("capture", stdin=ARGUMENTS.replace(",", ", "))

    assert stored(repo) == NUMBERS


def test_mcp_over_standard_input_keeps_them(repo):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["dent8", "mcp", "serve"], cwd=repo.path, **pipes) as server:
        for message in MESSAGES:
            print(message, file=server.stdin, flush=True)
            if '"id"' in message:
                answer = server.stdout.readline()

    assert f"json:{NUMBERS}" in answer
    assert stored(repo) == NUMBERS


def test_mcp_over_http_keeps_them(hosted):
    headers = {
        "authorization": f"Bearer {hosted.token()}",
        "accept": "application/json, text/event-stream",
        "content-type": "application/json",
    }
    link = hosted.server.connect()
    for message in MESSAGES:
        link.request("POST", f"{hosted.path}/mcp", message, headers)
        response = link.getresponse()
        answer = response.read().decode()
        headers.setdefault("mcp-session-id", response.getheader("mcp-session-id"))
    link.close()

    assert f"json:{NUMBERS}" in answer
    assert stored(hosted.repo) == NUMBERS


def test_http_keeps_them(hosted):
    path = f"{hosted.path}/assert"

    _, answer = hosted.server.ask("POST", path, ARGUMENTS.encode(), hosted.token())

    assert answer["value"] == {"kind": "json", "json": NUMBERS, "display": f"json:{NUMBERS}"}
    assert stored(hosted.repo) == NUMBERS


def test_the_library_gives_floats_that_print_as_written_and_takes_them_back(world):
    world.owner.assert_fact(*PYTHON, Value("json", NUMBERS))

    value = world.agent.get(*PYTHON).value

    assert value == json.loads(NUMBERS)
    assert f"Python {value[0]}" == "Python 3.10"
    for same in (value, copy.deepcopy(value), pickle.loads(pickle.dumps(value))):
        assert world.agent.assert_fact("repo:shop", "copy", same).stored.text == NUMBERS


def test_the_library_takes_a_decimal(world):
    assert world.owner.assert_fact(*PYTHON, [Decimal("3.10")]).stored.text == "[3.10]"
    assert refusal(world.owner.assert_fact, *PYTHON, Decimal("NaN")).code == "invalid-argument"


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e300, 1e300),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(_JSON)
def test_ordinary_values_are_written_as_pythons_json_writes_them(value):
    expected = json.dumps(value, ensure_ascii=False, separators=(",", ":"))

    assert json_text.write(value) == expected
    assert json_text.write(json_text.parse(expected)) == expected
    assert json_text.compact(json.dumps(value, indent=2)) == expected


@pytest.mark.parametrize("value", ['{"a": 1, "a": 2}', "1e999", '["\\ud800"]', "[" * 99 + "]" * 99])
def test_capture_refuses_json_that_it_could_not_serve_whole(repo, value):
    done = repo.json("capture", stdin=ARGUMENTS.replace(NUMBERS, value))

    assert (done["invalid"], done["code"]) == (1, "invalid-argument")


def test_3_10_does_not_pass_for_a_repeat_of_3_1(world):
    world.owner.assert_fact(*PYTHON, OLD)

    assert refusal(world.owner.assert_fact, *PYTHON, NEW).code == "uniqueness-violation"
    assert refusal(world.agent.assert_fact, *PYTHON, NEW).code == "insufficient-authority"
    assert world.owner.assert_fact(*PYTHON, Value("json", " 3.1 ")).action == "reinforced"


@pytest.mark.parametrize("writer", ["owner", "agent"])
def test_3_10_disputes_and_replaces_3_1(world, writer):
    memory = getattr(world, writer)
    memory.assert_fact(*PYTHON, OLD)

    assert memory.contradict(*PYTHON, NEW).status == "contested"
    assert memory.supersede(*PYTHON, NEW).action == "superseded"

    assert memory.get(*PYTHON).stored == NEW
    assert memory.conflicts().count == 0 and memory.verify().ok


def test_each_spelling_is_a_proposal_of_its_own_and_is_signed_as_shown(world):
    world.owner.assert_fact(*PYTHON, Value("json", "3.100"))
    proposals = [refusal(world.agent.supersede, *PYTHON, value).proposal for value in (OLD, NEW)]

    assert [item.stored for item in world.owner.inbox().items] == [OLD, NEW]
    assert "exclude each other" in refusal(world.owner.approve, proposals).message
    world.owner.approve(proposals[1])

    assert "json:3.10 " in world.agent.context().trusted_text


def test_a_rejected_note_of_3_1_does_not_bar_3_10(world):
    world.owner.reject(world.agent.assert_fact(*PYTHON, OLD).fact_id)

    assert refusal(world.agent.assert_fact, *PYTHON, OLD).code == "withdrawn-value"
    assert world.agent.assert_fact(*PYTHON, NEW).accepted


def test_an_owner_who_retracts_3_1_can_state_3_10(world):
    world.owner.assert_fact(*PYTHON, OLD)
    world.owner.retract(*PYTHON)

    world.owner.assert_fact(*PYTHON, NEW)

    assert world.agent.get(*PYTHON).stored == NEW and world.agent.verify().ok


def test_a_slot_with_many_values_holds_both(world):
    set_policy(world, Rule("python", many_valued=True))
    note = world.agent.assert_fact(*PYTHON, NEW)

    world.owner.assert_fact(*PYTHON, OLD)
    assert world.agent.explain(note.fact_id).label == "note"
    world.owner.approve(note.fact_id)

    assert {fact.stored for fact in world.agent.context().facts} == {OLD, NEW}


def test_erasing_3_1_leaves_3_10(world):
    old = world.owner.assert_fact(*PYTHON, OLD)
    world.owner.supersede(*PYTHON, NEW)

    world.owner.erase(old.fact_id)

    assert world.agent.get(*PYTHON).stored == NEW
