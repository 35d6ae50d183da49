"""Patterns as people and agents type them. One that could never match is refused by name."""

import re

from dent8.core import limits, patterns
from dent8.core.errors import Refused, invalid
from dent8.core.hidden import visible
from dent8.core.quoting import quoted
from dent8.core.typed_globs import Typed, path_globs

_EXAMPLES = "run:pip install*, edit:db/**, read:.env, fetch:*.example.com or tool:WebSearch"
_KIND_MEANT = {"bash": "run", "shell": "run", "command": "run", "write": "edit", "url": "fetch"}


def typed_patterns(typed: Typed, root: str | None = None) -> tuple[str, ...]:
    """`root` is the repository's folder, so that a full path inside it can be given too."""
    given = [typed] if isinstance(typed, str) else typed or []
    if not isinstance(given, list | tuple) or not all(isinstance(one, str) for one in given):
        raise invalid("`deny` and `ask` each take a pattern, or a list of them.")
    if len(given) > limits.PATTERNS_PER_LIST:
        most = limits.PATTERNS_PER_LIST
        raise invalid(f"A decision denies {most} patterns at most, and asks for as many. Split it.")
    return tuple(dict.fromkeys(_pattern(one.strip(), root) for one in given))


def _pattern(typed: str, root: str | None) -> str:
    if len(typed) > limits.GLOB_CHARACTERS:
        raise _bad(typed, f"is over {limits.GLOB_CHARACTERS} characters. Shorten it")
    if visible(typed) != typed or re.search("[\ud800-\udfff]", typed):
        raise _bad(typed, "has a character that does not show. Type it again")
    kind, colon, glob = typed.partition(":")
    kind, glob = kind.strip().lower(), glob.strip()
    if colon and kind in _KIND_MEANT:
        raise _bad(typed, f"has no such kind. Start it with `{_KIND_MEANT[kind]}:`")
    if not colon or kind not in patterns.KINDS:
        raise _bad(typed, f"does not start with its kind. Write it like {_EXAMPLES}")
    if not glob:
        raise _bad(typed, "has nothing after its kind. Say what it matches")
    if glob.startswith("!"):
        raise _bad(typed, "makes an exception, which no pattern can. Name only what it stops")
    if kind in (patterns.EDIT, patterns.READ):
        return f"{kind}:{_path(typed, glob, root)}"
    if "[" in re.sub(r"\\.|\[[!^]?\]?[^\]]*\]", "", glob) or re.search(r"(?<!\\)\\$", glob):
        raise _bad(typed, "has a `[` that is not closed, or a `\\` at its end. Write `\\[` for one")
    if re.search(r"\{[^}]*,", glob):
        raise _bad(typed, "is a list. Give each pattern on its own")
    spelt = {patterns.RUN: _command, patterns.FETCH: _host, patterns.TOOL: _tool}[kind]
    return f"{kind}:{spelt(typed, glob)}"


def _path(typed: str, glob: str, root: str | None) -> str:
    home = "~" if glob.startswith("~/") else ""
    if re.match(r"\$\{?[A-Z]", glob):
        raise _bad(typed, "starts with a variable. For the home folder, write `~/`")
    if glob in (".", "./", "/", "~", "~/"):
        raise _bad(typed, "names no file. For every file in it, end it with `**`")
    try:
        return home + path_globs(glob.removeprefix(home), root)[0]
    except Refused as error:
        raise _bad(typed, f"has a bad path. {error.message.removesuffix('.')}") from None


def _command(typed: str, glob: str) -> str:
    program, *arguments = glob.split()
    if not {"|", "||", "&&", ";", "&", ">", ">>", "<"}.isdisjoint(arguments) or "|" in program:
        raise _bad(typed, "has a shell's operator, and each command is matched alone. Name one")
    if re.search(r"(?:^| )['\"]|['\"]\*?(?: |$)", glob):
        raise _bad(typed, "has quotes, which the shell takes away before a match. Leave them out")
    if re.fullmatch(r"[\w. -]+:\*", glob) and arguments[:1] != ["run"]:
        meant = f"{glob.removesuffix(':*')} *"
        raise _bad(typed, f"ends as Claude Code's permissions do. For any arguments: `{meant}`")
    if re.match(r"\w+=", program):
        raise _bad(typed, "starts with a variable. Start it with the program's name")
    name, star, rest = program.partition("*")
    program = name.rpartition("/")[2].lower() + star + rest
    if not program:
        raise _bad(typed, "names a folder. Start it with the program's name")
    if program.rstrip("*") == "dent8":
        raise _bad(typed, "is for dent8's own commands, which no pattern stops. Leave it out")
    return " ".join([program, *arguments])


def _host(typed: str, glob: str) -> str:
    if re.search(r"[/:@ ,]", glob):
        raise _bad(typed, "is not a host. Give the host alone, as in fetch:*.example.com")
    if re.fullmatch(r"(?:.+\.)?localhost|127\.[\d.*]+", glob.lower()):
        raise _bad(typed, "is this machine, which counts as no fetch. Use a `run:` pattern")
    return glob.lower().rstrip(".")


def _tool(typed: str, glob: str) -> str:
    if re.search(r"[ (/,:]", glob):
        raise _bad(typed, "is not a tool's name. Write it like tool:WebSearch or tool:mcp__jira__*")
    if glob.lower().startswith("mcp__dent8__"):
        raise _bad(typed, "is for dent8's own tools, which no pattern stops. Leave it out")
    if re.fullmatch(r"(?i)mcp__(?:(?!__)[\w-])+", glob):
        return f"{glob}__*"  # in Claude Code's settings, a server's name stands for its tools
    if re.match(r"(?i)mcp_[^_*]", glob):
        raise _bad(typed, "is spelt as one client does. Write it like tool:mcp__SERVER__TOOL")
    return patterns.tool_name(glob)


def _bad(typed: str, fault: str) -> Refused:
    return invalid(f"The pattern {quoted(typed)} {fault}.")
