"""The commands that a client runs, spelled so that a dent8 which cannot start stops nobody.

The wiring outlives the package and the Python under it, and clients take that badly. Copilot CLI
denies a call whose hook ends with any code but 0, and Gemini CLI does for most. All of them take 2
for a denial, and a shell or an interpreter that fails may give that too. Codex will not start
without its server. So a shell stays around dent8: it ends a hook with 2 only where the guard has
denied, and answers in the place of a server that is not there. It needs no file of ours, and
starts no other program.
"""

import json
import os
import re
import shlex
import sys

from dent8.agents.clients.table import Client, Job, ServerList, settings_path
from dent8.agents.wired import DENIED, SERVER_SHELL, WIRED
from dent8.core.errors import Code, Refused

# A client started from a desktop lacks the shell's variables, and Codex drops them.
FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_SHELL = "/bin/sh"
_EVERYDAY = "--everyday"
# Runs its arguments. If they leave requests unread, it is a server that has no tools.
_SERVER_OR_STAND_IN = (
    '"$@"; while read -r line; do case $line in '
    """*'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{},"""
    """"serverInfo":{"name":"dent8","version":"0"}}';; """
    """*'"tools/list"'*) answer='"result":{"tools":[]}';; """
    """*) answer='"error":{"code":-32601,"message":"dent8 cannot start. Install it again."}';; """
    """esac; case $line in *'"id":'*) id=${line#*'"id":'}; id=${id%%,*}; """
    """printf '{"jsonrpc":"2.0","id":%s,%s}\\n' "${id%\\}}" "$answer";; esac; done"""
)
# These show the person nothing from a hook, so their agent is asked to pass it on.
_CONTEXT_KEYS = {"cursor": "additional_context", "copilot": "additionalContext"}


def program() -> str:
    """This installation's `dent8` by its full path, since a client's PATH may not lead to it."""
    import shutil
    import sysconfig

    beside = os.path.join(sysconfig.get_path("scripts"), "dent8")
    for path in (sys.argv[0], beside, shutil.which("dent8") or ""):
        if os.path.basename(path) == "dent8" and os.path.isfile(path) and os.access(path, os.X_OK):
            return os.path.abspath(path)
    raise Refused(
        Code.OPERATION_FAILED,
        "The `dent8` command is not installed, so no agent could start it. "
        "In a clone of dent8, run `uv tool install .`",
    )


def folder_variables() -> dict[str, str]:
    values = {name: os.environ.get(name, "") for name in FOLDER_VARIABLES}
    return {name: value for name, value in values.items() if os.path.isabs(value)}


def hook_command(client: Client, job: Job) -> str:
    """Silent if dent8 is gone. If it is there and broken, a session's start says so."""
    path = shlex.quote(program())
    variables = "".join(f"{name}={shlex.quote(to)} " for name, to in folder_variables().items())
    run = f"test ! -x {path} || {variables}{path} hook {job}"
    if job == "guard":
        script = f"{run} {WIRED} --client {client.name}; test $? != {DENIED} || exit 2"
    elif job == "session-start":
        script = f"{run} --client {client.name} || printf %s {shlex.quote(_broken(client))}"
    else:
        script = f"{run} --client {client.name} || true"
    if client.tested:
        return script
    # It may use the person's own shell, and fish has no `$?`.
    return shlex.join([_SHELL, "-c", script])


def is_hook(command: str, client: Client, job: Job) -> bool:
    """Whether `init` wrote it, in any release and for a dent8 at any path."""
    run = rf"test ! -x .*dent8['\"]* hook {job}( {WIRED})? --client {client.name}"
    ending = rf"; test \$\? != {DENIED} \|\| exit 2| \|\| true| \|\| printf %s '.*"
    return re.fullmatch(rf"({_SHELL} -c ')?{run}({ending})?'?", command) is not None


def is_old_hook(command: str, client: Client) -> bool:
    """Release 0.1.0 gave the client dent8's own exit code."""
    return command.endswith(f" --client {client.name}")


def server_command(client: Client, place: ServerList) -> list[str]:
    command = [program(), *_serve(client), _EVERYDAY, *_folder_option(place)]
    if place.is_required:
        return [_SHELL, "-c", _SERVER_OR_STAND_IN, SERVER_SHELL, *command]
    return command


def is_server(arguments: object, client: Client, place: ServerList) -> bool:
    """Whether `init` wrote these arguments, in any release."""
    if isinstance(arguments, list) and arguments[2:3] == [SERVER_SHELL]:
        arguments = arguments[4:]
    folder = _folder_option(place)
    endings: tuple[list[str], ...] = ([], folder, [_EVERYDAY, *folder])
    return any(arguments == _serve(client) + ending for ending in endings)


def is_old_server(arguments: list[str]) -> bool:
    """Release 0.1.0 offered an agent every tool."""
    return _EVERYDAY not in arguments


def _serve(client: Client) -> list[str]:
    return ["mcp", "serve", "--source", client.source]


def _folder_option(place: ServerList) -> list[str]:
    return ["--folder", place.folder_variable] if place.folder_variable else []


def _broken(client: Client) -> str:
    """A session with no guard must not look like one that has it."""
    text = (
        "dent8: WARNING: dent8 cannot start, so this session has no brief and no guard. "
        f"Install it again, or take its hooks out of {settings_path(client.hook_file)}."
    )
    relayed = f"Tell the person this: {text}"
    if client.name in _CONTEXT_KEYS:
        return json.dumps({_CONTEXT_KEYS[client.name]: relayed})
    if client.name == "devin":
        context = {"hookEventName": "SessionStart", "additionalContext": relayed}
        return json.dumps({"hookSpecificOutput": context})
    return json.dumps({"systemMessage": text})
