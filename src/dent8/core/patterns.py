"""Patterns, by which a decision stops a call: what each kind matches, given the call as text.

A pattern is `KIND:GLOB`, such as `run:pip install*`. The guard reads a call, and gives this file
its commands, hosts and tool names in each spelling that a pattern may use
(`agents/guard/rules.py`). Paths are matched as a scope's are (`globs.py`). No glob takes longer
than its own length times that of the text. The guard imports this, so it needs only the standard
library.
"""

from dent8.core.globs import text_matches

RUN, EDIT, READ, FETCH, TOOL = KINDS = ("run", "edit", "read", "fetch", "tool")
DENY, ASK = "deny", "ask"

_LONGEST_BUNDLE = 4  # letters, as in `-rfv`. A longer word is one option, as in `find -delete`.
# A pattern names a tool as Claude Code does. These are the other clients' names for the same.
_TOOLS = {
    "Bash": "shell runshellcommand execcommand shellcommand localshell runinterminal powershell "
    "preruncommand",
    "Read": "readfile readmanyfiles view prereadcode",
    "Edit": "multiedit notebookedit replace applypatch strreplace strreplaceeditor prewritecode "
    "replacestringinfile multireplacestringinfile inserteditintofile",
    "Write": "writefile create createfile",
    "Grep": "grepsearch searchfilecontent rg",
    "Glob": "filesearch",
    "WebFetch": "fetch fetchwebpage",
    "WebSearch": "googlewebsearch",
    "Agent": "task subagent spawnagent invokeagent runsubagent",
}


def tool_name(name: str) -> str:
    """The one spelling of a client's own tool. One that is not known here keeps its name."""
    plain = name.lower().replace("_", "")
    for known, others in _TOOLS.items():
        if plain == known.lower() or plain in others.split():
            return known
    return name


def tool_matches(glob: str, name: str) -> bool:
    """Clients differ in case, and in whether a server's name keeps its dashes."""
    return text_matches(glob.lower().replace("-", "_"), name.lower().replace("-", "_"))


def command_matches(glob: str, command: str) -> bool:
    """`command` is a program's name and its arguments, with one space between two words."""
    # With the space, `yarn *` takes `yarn` alone too.
    if text_matches(glob, command) or text_matches(glob, f"{command} "):
        return True
    lead, options = _closing_options(glob)
    if not (options and text_matches(f"{lead} *", command)):
        return False
    given = [word for word in command.partition(" -- ")[0].split(" ") if word.startswith("-")]
    return all(_is_given(option, given) for option in options)


def _closing_options(glob: str) -> tuple[str, list[str]]:
    """The options that come last in a glob that ends in a star may stand anywhere."""
    if not glob.endswith("*"):
        return glob, []
    words = glob.removesuffix(" *").split(" ")
    options = []
    while len(words) > 1 and words[-1].startswith("-"):
        options.append(words.pop())
    return " ".join(words), options


def _is_given(option: str, given: list[str]) -> bool:
    if any(text_matches(option, word) for word in given):
        return True
    letters = "".join(map(_bundled_letters, given))
    wanted = _bundled_letters(option.removesuffix("*"))
    return bool(wanted) and all(letter in letters for letter in wanted)


def _bundled_letters(option: str) -> str:
    """Up to a value that is joined to the last, as in `-sd@file`."""
    letters = ""
    for char in option[1 : _LONGEST_BUNDLE + 2]:
        if not char.isalpha():
            break
        letters += char
    return letters if len(letters) <= _LONGEST_BUNDLE else ""


def plain_pieces(glob: str) -> list[str]:
    """The runs of characters that stand for themselves, up to the first class or escape."""
    certain = glob.partition("[")[0].partition("\\")[0]
    return certain.replace("?", "*").split("*")


def clue(pattern: str) -> str:
    """Text that whatever a pattern matches must contain. To look for it rules most patterns out."""
    kind, _, glob = pattern.partition(":")
    if kind == TOOL:
        return ""
    if kind == RUN:
        glob = _closing_options(glob)[0].strip(" *")
    pieces = plain_pieces(glob.removeprefix("~/"))
    if kind in (EDIT, READ):
        pieces = [name.lower() for piece in pieces for name in piece.split("/")]
    return max(pieces, key=len).strip()


def matches_every_call(pattern: str) -> bool:
    """Of its kind, that is: every command, every file, every host or every tool."""
    kind, _, glob = pattern.partition(":")
    if kind == TOOL:
        return tool_matches(glob, "Bash")
    if kind == RUN:
        return all(command_matches(glob, f"{name} x") for name in ("ls", "git", "make"))
    return not glob.strip("*?/.")
