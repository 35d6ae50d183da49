"""Globs as people and agents type them. One that cannot mean what its writer meant is refused."""

import re
from collections.abc import Sequence

from dent8.core import limits
from dent8.core.errors import Refused, invalid
from dent8.core.hidden import visible
from dent8.core.quoting import quoted

Typed = str | Sequence[str] | None

_ESCAPE = r"\\[^A-Za-z0-9]"
_CHOICE = r"\[[!^]?\]?[^\]/]*\]"


def path_globs(typed: Typed, root: str | None = None) -> tuple[str, ...]:
    """`root` is the repository's folder, so that a full path inside it can be given too."""
    globs = tuple(dict.fromkeys(_path_glob(glob, root) for glob in _listed(typed, "path")))
    if globs and globs[0].startswith("!"):
        raise _bad("path", globs[0], "only leaves files out. Put a glob before it that takes some")
    return globs


def branch_globs(typed: Typed) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_branch_glob, _listed(typed, "branch"))))


def _listed(typed: Typed, what: str) -> list[str]:
    given = [typed] if isinstance(typed, str) else typed or []
    if not isinstance(given, list | tuple) or not all(isinstance(glob, str) for glob in given):
        raise invalid(f"`{what}` is a glob, or a list of them.")
    if len(given) > limits.GLOBS_PER_SCOPE:
        raise invalid(f"A scope has {limits.GLOBS_PER_SCOPE} {what} globs at most. Use wider ones.")
    return [glob.strip() for glob in given]


def _path_glob(typed: str, root: str | None) -> str:
    sign = "!" if typed.startswith("!") else ""
    glob = typed.removeprefix("!")
    if root and glob.startswith(f"{root}/"):
        glob = glob.removeprefix(root)
    if glob.startswith("./"):
        glob = glob.removeprefix(".")
    _check_syntax("path", typed, glob)
    names = glob.removeprefix("/").removesuffix("/").split("/")
    if names in ([""], ["."]):
        raise _bad("path", typed, "is the whole repository. For that, give no path")
    if ".." in names or names[0] == "~":
        raise _bad("path", typed, "leaves the repository. Start it at the repository's root")
    if "" in names or "." in names:
        raise _bad("path", typed, "has an empty step. Take out the extra `/` or `./`")
    if glob.startswith("#"):
        raise _bad("path", typed, "would be a comment in gitignore. Start it with `/`")
    return sign + glob


def _branch_glob(typed: str) -> str:
    glob = typed.removeprefix("refs/heads/")
    _check_syntax("branch", typed, glob)
    outside_choices = re.sub(_CHOICE, "x", glob)
    if re.search(r"[ ~^:\\]|\.\.|//|^[/!-]|/$", outside_choices):
        raise _bad("branch", typed, "can match no name that git allows. Try one like release/*")
    return glob


def _check_syntax(what: str, typed: str, glob: str) -> None:
    if not glob:
        raise _bad(what, typed, "is empty. Give one, or leave it out")
    if len(typed) > limits.GLOB_CHARACTERS:
        raise _bad(what, typed, f"is over {limits.GLOB_CHARACTERS} characters. Shorten it")
    if visible(glob) != glob or re.search("[\ud800-\udfff]", glob):
        raise _bad(what, typed, "has a character that does not show. Type it again")
    plain = re.sub(_ESCAPE, "x", glob)
    if "\\" in plain:
        raise _bad(what, typed, "has a stray backslash. Folders are parted by `/`")
    if "[:" in plain:
        raise _bad(what, typed, "names a class of characters. Spell it out, as in [0-9]")
    plain = re.sub(_CHOICE, "x", plain.replace("[]", "["))
    if "[" in plain:
        raise _bad(what, typed, "has a `[` that is not closed. Close it, or write `\\[`")
    if re.search(r"\{.*,", plain) or re.search(r",\s*\*|\*,|/,", plain):
        raise _bad(what, typed, f"is a list. Give each {what} on its own")


def _bad(what: str, typed: str, fault: str) -> Refused:
    return invalid(f"The {what} glob {quoted(typed)} {fault}.")
