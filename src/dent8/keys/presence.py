"""Telling that a coding agent started this process."""

from collections.abc import Mapping

# Only what a client sets for its children. Settings that people export themselves, such as
# CODEX_HOME, say nothing about who is typing. Nor does OpenCode's AGENT, which CI systems use too.
MARKERS = (
    "CLAUDECODE",  # Claude Code's IDE extensions may set this one in a person's terminal too
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_ENTRYPOINT",
    "CODEX_THREAD_ID",
    "CODEX_SESSION_ID",
    "CODEX_TOOL_CALL_ID",
    "CODEX_CI",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_MANAGED_BY_NPM",
    "GEMINI_CLI",
    "GEMINI_CLI_IN_SHELL",
    "GEMINI_SESSION_ID",
    "GEMINI_PROJECT_DIR",
    "CURSOR_AGENT",
    "CURSOR_PROJECT_DIR",
    "COPILOT_CLI",
    "COPILOT_AGENT",
    "COPILOT_AGENT_SESSION_ID",
    "DEVIN_PROJECT_DIR",
    "OPENCODE",
    # Several clients set these two, so they come after the ones that name a client.
    "CLAUDE_PROJECT_DIR",
    "AI_AGENT",
)


def agent_marker(environ: Mapping[str, str]) -> str | None:
    """The name of a marker that is set. None proves nothing: an agent's shell can unset them."""
    return next((name for name in MARKERS if environ.get(name)), None)
