"""Reads what each client sends to its pre-tool hook.

Several clients run hooks that were installed for Claude Code, so the payload says who sent it.
"""

import os

from dent8 import home, quick_json
from dent8.agents.guard.effects import (
    CLIENT_MEMORY,
    LOOKS_IN,
    PERSONS_ONLY,
    READ,
    READ_TREE,
    REPLACE,
    WRITE,
    WRITE_ENDING,
    Effect,
    Run,
)

Fields = dict[str, object]

# Keys and tool names are compared in lower case and without underscores.
PATH_KEYS = {"filepath", "path", "notebookpath", "absolutepath", "targetfile", "relativepath"}
PATH_KEYS |= {"file", "filename", "paths", "filepaths", "files", "include", "dirpath"}
PATH_KEYS |= {"source", "destination", "oldpath", "newpath"}
NESTING_KEYS = {"replacements", "edits", "mcptoolarguments"}
SHELL_WORDS = ("bash", "shell", "terminal", "command", "exec", "monitor", "process")
# With one of these, an MCP tool's path is in a repository or a bucket on some server.
_OF_A_FORGE = {"owner", "repo", "repository", "reposlug", "projectid", "bucket", "bucketname"}
_PROMPT_KEYS = ("prompt", "message")
REMOVE_WORDS = ("delete", "move", "rename")
WRITE_WORDS = ("write", "edit", "create", "replace", "insert", "append", "patch", "save", "update")
WEB_WORDS = ("web", "fetch", "browser", "url", "chrome", "computer", "playwright", "githubrepo")
SEARCH_WORDS = ("grep", "search", "many")
# Those of dent8's tools whose names no server of pages or tickets is likely to have too.
_OWN_TOOLS = """
    remember forget assert supersede contradict derive reinforce retract expire propose_edit
    used_in_decision replay list_facts conflicts whatif
"""
# The modes in which Claude Code puts a hook's question to the person, or refuses if there is none.
ASKING_MODES = ("default", "acceptEdits", "plan", "auto")


class ToolCall:
    __slots__ = (
        "arguments",
        "can_ask",
        "client",
        "folders",
        "name",
        "payload",
        "runs",
        "server",
        "tool",
    )

    def __init__(self, payload: Fields, installed_for: str) -> None:
        self.payload = payload
        self.client = _sender(payload, installed_for)
        asks = self.client == "claude-code" and payload.get("permission_mode") in ASKING_MODES
        # Copilot asks too, and denies where nobody is there.
        self.can_ask = asks or self.client == installed_for == "copilot"
        self.arguments = _fields(_first(payload, "tool_input", "toolArgs", "tool_info"))
        self.name = str(_first(payload, "tool_name", "toolName", "agent_action_name"))
        self.tool = _plain(self.name)
        self.runs: list[Run] = []  # known once its effects are
        if "mcptoolname" in self.arguments:
            self.tool = _plain(
                f"mcp{self.arguments.get('mcpservername')}{self.arguments['mcptoolname']}"
            )
        self.server = self._server_and_tool()[0]  # the MCP server whose tool it is, if any
        # The call's own folder first, then the folders that the session may have started in.
        self.folders = [
            os.path.abspath(folder)
            for folder in (
                *_strings(payload.get("cwd")),
                *_strings(payload.get("workspace_roots")),
                *_strings(self.arguments.get("cwd")),
                *_strings(os.environ.get("CLAUDE_PROJECT_DIR")),
            )
        ]

    @property
    def folder(self) -> str:
        return self.folders[0] if self.folders else os.getcwd()

    def _server_and_tool(self) -> tuple[str, str]:
        name = str(_first(self.payload, "tool_name", "toolName"))
        context = self.payload.get("mcp_context")
        if isinstance(context, dict):
            return str(context.get("server_name")), str(context.get("tool_name"))
        if "mcptoolname" in self.arguments:
            return str(self.arguments.get("mcpservername")), str(self.arguments["mcptoolname"])
        if name.startswith("mcp__"):
            server, _, tool = name.removeprefix("mcp__").rpartition("__")
        elif name.startswith("mcp_"):
            server, _, tool = name.removeprefix("mcp_").partition("_")
        elif name.startswith("MCP:"):  # Cursor does not say which server
            tool = name.removeprefix("MCP:")
            server = home.SERVER if tool in _OWN_TOOLS.split() else "unnamed"
        else:
            server, _, tool = name.rpartition("-")  # Copilot CLI's own tools have no dash
        return server, tool

    def mcp_call(self) -> tuple[str, Fields]:
        """The tool's name and its arguments, as its server will get them."""
        given = _first(self.payload, "tool_input", "toolArgs") or self.arguments.get(
            "mcptoolarguments"
        )
        if isinstance(given, str):
            given = quick_json.loads(given) if given.lstrip().startswith("{") else {}
        return self._server_and_tool()[1], given if isinstance(given, dict) else {}

    def named_folders(self) -> list[str]:
        """Where the files that it names lie: some clients tell no working folder."""
        return [os.path.dirname(path) for path in _paths(self.arguments) if os.path.isabs(path)]

    def scripts(self) -> list[str]:
        """What it gives a shell to run."""
        if not any(word in self.tool for word in SHELL_WORDS):
            return []
        typed = _strings(_first(self.arguments, "command", "commandline", "cmd", "input", "chars"))
        return [text.replace("{enter}", "\n") for text in typed]  # as Copilot types into a shell

    def may_use_the_web(self) -> bool:
        return any(word in self.tool for word in WEB_WORDS) and "search" not in self.tool

    def addresses(self) -> str:
        """The text that has a web tool's URLs. Only Gemini CLI keeps them in a prompt."""
        named = self.arguments.get("url") or list(self.arguments.values())
        import json  # only a web tool's call comes here

        return json.dumps(named, ensure_ascii=False).replace("\\n", " ")

    def pattern(self) -> str:
        """The glob of the files that a search or a listing is to cover."""
        keys = ("pattern",) if "glob" in self.tool else ("glob", "includepattern")
        return " ".join(_strings(_first(self.arguments, *keys)))

    def effects(self, folder: str, root: str) -> list[Effect]:
        tool, arguments = self.tool, self.arguments
        if self.server == home.SERVER or tool.endswith("proposeedit"):
            return []
        if tool in ("memory", "copilotmemory", "savememory", "storememory"):
            return [] if arguments.get("command") == "view" else [(CLIENT_MEMORY, "")]
        scripts = self.scripts()
        if scripts:
            from dent8.agents.guard.scripts import followed

            for inner in _strings(
                _first(arguments, "dirpath", "workdir", "workingdirectory", "cwd")
            ):
                folder = os.path.join(folder, inner)
            shell = followed(scripts, folder, root)
            self.runs = shell.runs
            return shell.effects
        is_elsewhere = self.server and not _OF_A_FORGE.isdisjoint(arguments)
        paths = [] if is_elsewhere else _paths(arguments)
        if not paths and any(map(is_keep_answer, _strings(_first(arguments, *_PROMPT_KEYS)))):
            return [(PERSONS_ONLY, "Answering `dent8 keep`")]  # as a scheduled prompt would
        if not paths and "grep" in tool:
            return [(LOOKS_IN, folder)]
        if "patch" in tool:
            from dent8.agents.guard.embedded import patched_files

            patches = _strings(list(arguments.values()))
            paths += [path for patch in patches for path in patched_files(patch)]
        if self.client == "gemini":
            paths += [spelling for path in paths for spelling in _as_gemini_rewrites(path)]
        kind = self._kind()
        effects = [(kind, os.path.join(folder, os.path.expanduser(path))) for path in paths]
        if self.client == "gemini" and tool == "replace":
            # Gemini looks all over the project for a relative path that is not where it says.
            missing = [path for path in paths if not os.path.exists(os.path.join(folder, path))]
            effects += [(WRITE_ENDING, path) for path in missing]
        return effects

    def _kind(self) -> str:
        if any(word in self.tool for word in REMOVE_WORDS):
            return REPLACE
        if any(word in self.tool for word in WRITE_WORDS):
            return READ if self.arguments.get("command") == "view" else WRITE
        return READ_TREE if any(word in self.tool for word in SEARCH_WORDS) else READ


def read_call(data: bytes, installed_for: str) -> ToolCall:
    """Raises ValueError for anything but a JSON object."""
    payload = quick_json.loads(data.decode(errors="replace").removeprefix("\ufeff"))
    if not isinstance(payload, dict):
        raise ValueError("it is not a JSON object")
    return ToolCall(payload, installed_for)


def is_keep_answer(prompt: str) -> bool:
    """Whether a prompt is nothing but `dent8 keep`, with or without some numbers or ids."""
    words = prompt[:200].lower().replace(",", " ").strip(" \t\r\n`.").split()
    named = (word for word in words[2:] if word not in ("all", "and"))
    return words[:2] == ["dent8", "keep"] and not "".join(named).strip("0123456789abcdef")


def _sender(payload: Fields, installed_for: str) -> str:
    if "cursor_version" in payload or "workspace_roots" in payload:
        return "cursor"
    if "agent_action_name" in payload:
        return "windsurf"
    if payload.get("hook_event_name") in ("BeforeTool", "AfterTool"):
        return "gemini"
    if "turn_id" in payload:
        return "codex"
    if "toolName" in payload or "timestamp" in payload:
        return "copilot"
    return "claude-code" if "prompt_id" in payload else installed_for


def _first(fields: Fields, *keys: str) -> object:
    return next((fields[key] for key in keys if fields.get(key)), "")


def _plain(name: object) -> str:
    return str(name).lower().replace("_", "")


def _fields(value: object) -> Fields:
    if isinstance(value, str):
        value = quick_json.loads(value) if value.lstrip().startswith("{") else {"input": value}
    return {_plain(key): each for key, each in value.items()} if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item.replace("\0", "") for item in items if isinstance(item, str) and item]


def _paths(arguments: Fields) -> list[str]:
    paths = []
    for key, value in arguments.items():
        if key in PATH_KEYS:
            paths += [path.removeprefix("file://") for path in _strings(value)]
        elif key in NESTING_KEYS:
            for item in value if isinstance(value, list) else [value]:
                paths += _paths(_fields(item)) if isinstance(item, dict) else []
    return paths


def _as_gemini_rewrites(path: str) -> set[str]:
    spellings = {path.strip()}
    if path.startswith("@"):
        spellings |= {path[1:], path.lstrip("@/")}
    if "%" in path:
        from urllib.parse import unquote

        spellings |= {unquote(spelling).replace("\0", "") for spelling in spellings}
    return spellings - {path}
