import pytest

from dent8.keys import agent_marker


@pytest.mark.parametrize(
    "name",
    ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "CURSOR_AGENT", "COPILOT_CLI", "OPENCODE"],
)
def test_a_clients_own_marker_is_named_before_a_shared_one(name):
    assert agent_marker({"AI_AGENT": "some", "CLAUDE_PROJECT_DIR": "/shop", name: "1"}) == name


def test_a_persons_own_settings_are_no_marker():
    settings = ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_API_KEY", "SSH_AGENT_PID", "AGENT", "CI")

    assert agent_marker(dict.fromkeys(settings, "1") | {"CLAUDECODE": ""}) is None
