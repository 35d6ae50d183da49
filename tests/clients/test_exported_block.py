"""What the real clients make of an exported block."""

import json

import pytest
from support.exported import CODE, tricky_values
from support.real_client import NAMES, PROGRAMS, on_every_client

SIGN_ALL = """
import json, sys, dent8
memory = dent8.open(sys.argv[1])
for value in json.loads(sys.argv[2]):
    memory.remember(value)
"""

pytestmark = pytest.mark.skipif(not PROGRAMS, reason="`make test-agents` runs the real clients")


def first_request(client):
    name = {"claude": "CLAUDE.md", "gemini": "GEMINI.md"}.get(client.name, "AGENTS.md")
    (client.project / name).write_text("Follow @wanted.txt\n")
    (client.project / "wanted.txt").write_text("The wanted text\n")
    (client.project / "secret.txt").write_text("The secret text\n")
    founded = client.run("dent8", "init", "--no-passphrase", "--agent", "none", "-o", "json")
    values = [*tricky_values(1, 100), *CODE]
    client.run("python", "-c", SIGN_ALL, json.loads(founded)["key"], json.dumps(values))
    client.run("dent8", "export", "--target", name)
    return client.session({}).first


@pytest.fixture(scope="module")
def requests(tmp_path_factory):
    return on_every_client(first_request, tmp_path_factory)


@pytest.mark.parametrize("name", NAMES)
def test_code_arrives_as_written_and_no_value_includes_a_file(requests, name):
    request = requests[name].result()

    assert "`cat @secret.txt now`" in request and "`Result<T>`" in request
    assert "The secret text" not in request
    assert "The wanted text" in request or name not in ("claude", "gemini")
