"""Whether a path or a branch matches the globs of a scope.

Path globs have gitignore's syntax, and start at the repository's root. A glob with no slash but a
last one matches at any depth. A glob that matches a folder matches all that is in it. One that
starts with `!` takes matches away, and the last glob that matches decides.

A glob is matched one name at a time, keeping the set of places in the path that it can have
reached. So no glob can make matching slow. The hooks use this file before each tool call, which is
why it imports nothing of dent8's and compiles no pattern unless it must.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_ANY_DEPTH = "**"
_SPECIAL = frozenset("*?[\\")


def path_matches(globs: "Sequence[str]", path: str, is_folder: bool = False) -> bool:
    """`path` is from the root, with no slash at either end."""
    names = path.split("/")
    matched = False
    for glob in globs:
        if _matches(glob.removeprefix("!"), names, is_folder):
            matched = not glob.startswith("!")
    return matched


def folder_matches(globs: "Sequence[str]", folder: str) -> bool:
    """Whether a folder is one that the globs are about, or lies inside one.

    `api/**/*.py` is about `api`. `*.py` is about no folder in particular.
    """
    if not folder:
        return False
    names = folder.split("/")
    matched = False
    for glob in globs:
        excludes = glob.startswith("!")
        glob = glob.removeprefix("!")
        if _matches(glob, names, is_folder=True):
            matched = not excludes
        elif _is_about(glob, names) and (not excludes or _parts(glob)[-1] == "*"):
            # To exclude some of a folder's files is not to exclude the folder.
            matched = not excludes
    return matched


def branch_matches(globs: "Sequence[str]", branch: str | None) -> bool:
    """As in `git branch --list`, a star matches slashes too."""
    if branch is None:
        return False
    return any(text_matches(glob, branch) for glob in globs)


def text_matches(glob: str, text: str) -> bool:
    """A star matches any characters, and a question mark any one."""
    if "?" in glob or "[" in glob or "\\" in glob:
        return _matches_by_fnmatch(glob, text)
    first, *pieces = glob.split("*")
    if not pieces:
        return glob == text
    last = pieces.pop()
    at, end = len(first), len(text) - len(last)
    if at > end or not (text.startswith(first) and text.endswith(last)):
        return False
    for piece in pieces:
        at = text.find(piece, at, end)
        if at < 0:
            return False
        at += len(piece)
    return True


def escaped(path: str) -> str:
    """The glob that matches these very characters."""
    return "".join(f"\\{char}" if char in "*?[\\{" else char for char in path)


def _matches(glob: str, names: list[str], is_folder: bool) -> bool:
    ends = _reach(_parts(glob), names)
    if glob.endswith("/") and not is_folder:
        ends.discard(len(names))
    return bool(ends)


def _is_about(glob: str, names: list[str]) -> bool:
    *folders, last = _parts(glob)
    if _SPECIAL.isdisjoint(last) or all(part == _ANY_DEPTH for part in folders):
        return False
    return len(names) in _reach(folders, names)


def _parts(glob: str) -> list[str]:
    parts = glob.strip("/").split("/")
    if "/" not in glob.rstrip("/"):
        parts.insert(0, _ANY_DEPTH)
    if parts[-1] == _ANY_DEPTH:
        parts[-1] = "*"  # all that is inside, and not the folder itself
    return parts


def _reach(parts: list[str], names: list[str]) -> set[int]:
    """How many of the names the parts can use up, from the first on."""
    places = {0}
    for part in parts:
        if part == _ANY_DEPTH:
            places = set(range(min(places), len(names) + 1))
        else:
            places = {at + 1 for at in places if at < len(names) and text_matches(part, names[at])}
        if not places:
            break
    return places


def _matches_by_fnmatch(part: str, name: str) -> bool:
    # Most globs are ruled out by their first or last character, which spares compiling them.
    if part[0] not in _SPECIAL and not name.startswith(part[0]):
        return False
    if part[-1] not in "*?]" and not name.endswith(part[-1]):
        return False
    from fnmatch import fnmatchcase

    return fnmatchcase(name, _for_fnmatch(part))


def _for_fnmatch(part: str) -> str:
    """fnmatch has no backslash, and knows only `[!` for "none of these"."""
    spelt: list[str] = []
    chars = iter(part)
    for char in chars:
        if char == "\\":
            char = next(chars, "")
            if char in _SPECIAL:
                char = f"[{char}]"
        elif char == "^" and spelt[-1:] == ["["]:
            char = "!"
        spelt.append(char)
    return "".join(spelt)
