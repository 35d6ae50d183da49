"""The coding agents that dent8 can be wired into, as rows of one table.

All wiring goes into the user's own settings. Those alone hold in every subfolder and in a worktree
made later, and nothing of them is committed.
"""

import os
from typing import Literal

from msgspec import Struct

from dent8.agents.files.known import user_path
from dent8.core.errors import invalid

Job = Literal[
    "session-start", "guard", "brief-rest", "prompt", "after-tool", "compaction", "turn-end"
]
Hooks = tuple[tuple[str, Job], ...]  # the client's name for an event, and what dent8 does then
HOOK_SECONDS = 30
_EVERYDAY_TOOLS = ("search", "remember", "forget", "explain", "propose_edit")
_UNASKED = "uses dent8's tools without asking"


class ServerList(Struct, frozen=True):
    """Where a client lists its MCP servers."""

    file: str  # below the user's home
    key: str = "mcpServers"
    fields: dict[str, object] = {}  # what this client wants beside the command
    optional: bool = False  # written only where the file's folder exists
    reader: str = ""  # the program that reads it, if that is not the client itself
    starts_at_home: bool = False  # and not in the project. It then gives MCP roots, or:
    folder_variable: str = ""  # what it replaces with the folder that is open

    @property
    def is_required(self) -> bool:
        """Whether the client refuses to start without the server."""
        return bool(self.fields.get("required"))


class Client(Struct, frozen=True):
    name: str
    title: str
    programs: tuple[str, ...]  # it is found by one of these on PATH,
    folder: str  # or by this folder in the user's home
    servers: tuple[ServerList, ...]
    hook_file: str
    hooks: Hooks
    hook_fields: dict[str, object]
    approval: str  # what it will still ask the person
    once_approved: str = _UNASKED  # the same, once dent8's tools are approved in its settings
    tested: bool = False
    grouped: bool = False  # whether each hook sits in a `{"hooks": [...]}` of its own
    versioned: bool = False  # whether the hook file must say `"version": 1`
    command_key: str = "command"
    shows_text_and_fields: bool = False  # of a tool's result, so that its model reads it twice

    @property
    def source(self) -> str:
        return f"source:{self.name}"

    def has_hook(self, job: Job) -> bool:
        return any(job == own for _, own in self.hooks)


_CLAUDE_HOOKS: Hooks = (
    ("SessionStart", "session-start"),
    ("PreToolUse", "guard"),
    ("SessionStart", "brief-rest"),
    ("SubagentStart", "session-start"),
    ("SubagentStart", "brief-rest"),
    ("UserPromptSubmit", "prompt"),
    ("Stop", "turn-end"),
)
_CAMEL_HOOKS: Hooks = (
    ("sessionStart", "session-start"),
    ("preToolUse", "guard"),
    ("preCompact", "compaction"),
)
# It has `${workspaceFolder}` too, but fails with an error where no folder is open, or several are.
_VS_CODE = tuple(
    ServerList(
        f"{folder}/Code/User/mcp.json",
        "servers",
        {"type": "stdio"},
        optional=True,
        reader="VS Code",
        starts_at_home=True,
    )
    for folder in (".config", "Library/Application Support")
)
# Codex starts a server with a bare environment, and does not wait for one that is not required.
_CODEX_SERVER: dict[str, object] = {
    "required": True,
    "startup_timeout_sec": 60,  # it refuses to start if a required server misses its own 10
    "env_vars": [
        "DENT8_PROJECT",
        "DENT8_STORE_URL",
        "DENT8_CONTENT_CHECK",
        "DENT8_CONTENT_CHECK_ARGV",
        "DENT8_CONTENT_CHECK_TIMEOUT_MS",
    ],
}

CLIENTS = (
    Client(
        name="claude-code",
        title="Claude Code",
        programs=("claude",),
        folder=".claude",
        servers=(ServerList(".claude.json", fields={"type": "stdio"}),),
        hook_file=".claude/settings.json",
        hooks=_CLAUDE_HOOKS,
        hook_fields={"type": "command", "timeout": HOOK_SECONDS},
        approval="asks before it first uses each dent8 tool",
        tested=True,
        grouped=True,
    ),
    Client(
        name="codex",
        title="Codex",
        programs=("codex",),
        folder=".codex",
        servers=(ServerList(".codex/config.toml", "mcp_servers", _CODEX_SERVER),),
        hook_file=".codex/hooks.json",
        hooks=(*_CLAUDE_HOOKS, ("PreCompact", "compaction")),
        hook_fields={"type": "command", "timeout": HOOK_SECONDS},
        approval="skips new hooks until you start `codex` once and trust them",
        tested=True,
        grouped=True,
    ),
    Client(
        name="gemini",
        title="Gemini CLI",
        programs=("gemini",),
        folder=".gemini",
        servers=(ServerList(".gemini/settings.json"),),
        hook_file=".gemini/settings.json",
        hooks=(
            ("SessionStart", "session-start"),
            ("BeforeTool", "guard"),
            ("BeforeAgent", "prompt"),
            ("AfterTool", "after-tool"),
            ("AfterAgent", "turn-end"),
        ),
        hook_fields={"type": "command", "timeout": HOOK_SECONDS * 1000},
        approval="asks you to trust the folder, and before it uses a dent8 tool",
        once_approved=f"asks you to trust the folder, and then {_UNASKED}",
        tested=True,
        grouped=True,
    ),
    Client(
        name="cursor",
        title="Cursor",
        programs=("cursor", "cursor-agent"),
        folder=".cursor",
        servers=(
            ServerList(
                ".cursor/mcp.json", starts_at_home=True, folder_variable="${workspaceFolder}"
            ),
        ),
        hook_file=".cursor/hooks.json",
        hooks=(*_CAMEL_HOOKS, ("postToolUse", "after-tool")),
        hook_fields={"timeout": HOOK_SECONDS},
        approval="asks you to approve the dent8 server",
        versioned=True,
    ),
    Client(
        name="copilot",
        title="GitHub Copilot",
        programs=("copilot",),
        folder=".copilot",
        servers=(
            ServerList(".copilot/mcp-config.json", fields={"type": "local", "tools": ["*"]}),
            *_VS_CODE,
        ),
        hook_file=".copilot/hooks/dent8.json",
        hooks=(
            *_CAMEL_HOOKS,
            ("subagentStart", "session-start"),
            ("userPromptSubmitted", "prompt"),
            ("agentStop", "turn-end"),
        ),
        hook_fields={"type": "command", "timeoutSec": HOOK_SECONDS},
        approval="asks you to trust the folder, and before it writes with a dent8 tool",
        once_approved=f"asks you to trust the folder, and then {_UNASKED}, except in VS Code",
        tested=True,
        versioned=True,
        command_key="bash",
        shows_text_and_fields=True,
    ),
    Client(
        name="windsurf",
        title="Windsurf",
        programs=("windsurf",),
        folder=".codeium/windsurf",
        servers=(ServerList(".codeium/windsurf/mcp_config.json"),),
        hook_file=".codeium/windsurf/hooks.json",
        hooks=(
            ("pre_write_code", "guard"),
            ("pre_run_command", "guard"),
            ("pre_read_code", "guard"),
            ("pre_mcp_tool_use", "guard"),
        ),
        hook_fields={},
        approval="has no session-start hook, so its agent gets the brief from the `context` tool",
    ),
    # Devin CLI, and the agent that follows Cascade in Devin Desktop, which was Windsurf.
    Client(
        name="devin",
        title="Devin",
        programs=("devin",),
        folder=".config/devin",
        servers=(ServerList(".config/devin/mcp_config.json"),),
        hook_file=".config/devin/config.json",
        hooks=(("SessionStart", "session-start"), ("PreToolUse", "guard")),
        hook_fields={"type": "command", "timeout": HOOK_SECONDS},
        approval="may ask before it uses a dent8 tool",
        grouped=True,
    ),
)


def client_named(name: str) -> Client:
    for client in CLIENTS:
        if client.name == name:
            return client
    known = ", ".join(client.name for client in CLIENTS)
    raise invalid(f"There is no agent called {name!r}. Choose from {known}.")


def everyday_tools(source: str | None) -> tuple[str, ...]:
    """The MCP tools that wiring offers. With no start hook, an agent must ask for the brief."""
    if any(client.source == source and client.has_hook("session-start") for client in CLIENTS):
        return _EVERYDAY_TOOLS
    return (*_EVERYDAY_TOOLS, "context")


def needs_only_text(source: str | None) -> bool:
    return any(client.source == source and client.shows_text_and_fields for client in CLIENTS)


def starts_server_in_place(source: str | None) -> bool:
    """Whether the client of this source is known to start its server in the folder it works in."""
    known = (client for client in CLIENTS if client.source == source and client.tested)
    return any(not any(place.starts_at_home for place in client.servers) for client in known)


def detect_clients(root: str) -> list[Client]:
    """The clients that this user has. A teammate's settings in `root` do not count."""
    import shutil

    return [
        client
        for client in CLIENTS
        if os.path.isdir(user_path(client.folder))
        or any(
            shutil.which(program) or shutil.which(program, path=f"{root}/node_modules/.bin")
            for program in client.programs
        )
    ]


def server_lists(client: Client) -> list[ServerList]:
    return [
        place
        for place in client.servers
        if not place.optional or os.path.isdir(os.path.dirname(settings_path(place.file)))
    ]


def settings_path(file: str) -> str:
    """Claude Code keeps `.claude.json` beside its folder, but inside one that was moved."""
    moved = file == ".claude.json" and os.environ.get("CLAUDE_CONFIG_DIR")
    return user_path(f".claude/{file}" if moved else file)
