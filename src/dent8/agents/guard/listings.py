"""Which instruction files a command that lists files would print.

`git grep -l x | xargs sed -i …` names no file. So each of the project's instruction files is put
through the listing's own filters: its folders, its globs, `find`'s tests, and whether the file has
the text that is searched for. Where a filter is not understood, the file counts as listed.
"""

import os
import re
from fnmatch import fnmatchcase

from dent8 import home
from dent8.agents.files.known import known_files, read_text
from dent8.agents.guard.finding import is_found, starts_of
from dent8.agents.guard.shell import WILD, has_flag, operands, option_values, without_values

_GREPS = ("grep", "egrep", "fgrep", "rg", "ag", "ack")
_PASS_ON = ("sort", "uniq", "head", "tail", "tr", "tee", "cat", "cut")
_VALUED = "-e -g -t -T -E -A -B -C -m -d --type --type-not --glob --iglob --include --exclude "
_VALUED += "--exclude-dir --regexp --extension --max-depth"
_MARKDOWN = ("md", "markdown")
_LONGEST_REGEX = 200


class Listing:
    def __init__(self, files: list[str], starts: list[str]) -> None:
        self.files = files  # the instruction files among them, and for `find` their folders too
        self.starts = starts  # the folders that it looks in


def listing(words: list[str], given: Listing | None, folder: str, root: str) -> Listing | None:
    """None if the command lists no files. `given` is the list that is piped into it, if one is."""
    name, *arguments = [word.replace(WILD, "") for word in words] or [""]
    name = os.path.basename(name)
    if name == "xargs" and given:
        inner = (at for at, word in enumerate(arguments) if word in _GREPS)
        at = next(inner, None)
        return None if at is None else _searched(arguments[at], arguments[at + 1 :], given, folder)
    if given and name in _GREPS:
        return Listing(_by_name(arguments, given.files, folder), given.starts)
    if given and name in _PASS_ON:
        return given
    if name == "git" and arguments[:1] == ["grep"]:
        name, arguments = "git grep", arguments[1:]
    if name == "find":
        return _found(arguments, folder, root)
    if name in (*_GREPS, "git grep") and "--files" not in arguments:
        places = _plain(name, arguments)[0 if _patterns_by_option(arguments) else 1 :]
        return _searched(name, arguments, _below(places, folder, root, name), folder)
    if name in ("fd", "fdfind"):
        pattern, *places = _plain(name, arguments) or [""]
        found = _filtered(name, arguments, _below(places, folder, root, name), folder)
        by_glob = has_flag(arguments, "g", "--glob")
        matches = fnmatchcase if by_glob else _regex_finds
        files = [file for file in found.files if matches(os.path.basename(file), pattern)]
        return Listing(files, found.starts)
    if name == "rg":
        return _filtered(
            name, arguments, _below(_plain(name, arguments), folder, root, name), folder
        )
    if name == "git" and arguments[:1] == ["ls-files"] and not has_flag(arguments, "om", "--other"):
        return _below(operands(arguments[1:]), folder, root, name)
    return None


def may_be_in(text: str, regex: str, ignores_case: bool) -> bool:
    """By its plain pieces, since the agent's own regex could take any time over a whole file."""
    if ignores_case:
        text, regex = text.lower(), regex.lower()
    regex = re.sub(r"\\([.*+?$^/-])(?![*?{])", lambda escaped: f"\0{ord(escaped[1])}\0", regex)
    if re.search(r"\)\\?[*?{]|\(\?", regex):
        return True  # a group that may be absent
    for choice in regex.split("|"):
        plain = re.sub(r"\[[^\]]*\]\]?|\\?\{[^}]*\}", "*", choice)
        pieces = re.split(r"\\.|\\$|.?[*?]|[.+^$()]", re.sub(r"\\\?", "?", plain))
        needed = (re.sub("\0(\\d+)\0", lambda code: chr(int(code[1])), piece) for piece in pieces)
        if all(piece in text for piece in needed if "\0" not in piece):
            return True
    return False


def instruction_files(root: str, near: str) -> list[str]:
    place = home.locate(root)
    known = known_files(root, place.bound or place.project, near)
    return sorted(path for path in known if path.startswith(f"{root}/") and os.path.isfile(path))


def _found(arguments: list[str], folder: str, root: str) -> Listing:
    found: list[str] = []
    starts = starts_of(arguments)
    for start in starts:
        top = os.path.realpath(os.path.join(folder, start))
        inside = {os.path.relpath(path, top) for path in instruction_files(root, top)}
        inside = {path for path in inside if not path.startswith("../")}
        parts = [path.split("/") for path in inside]
        inside |= {"/".join(names[:end]) for names in parts for end in range(1, len(names))}
        found += (
            os.path.normpath(os.path.join(top, path))
            for path in sorted(inside)
            if is_found(arguments, start, path, os.path.isdir(os.path.join(top, path)))
        )
    return Listing(found, [os.path.join(folder, start) for start in starts])


def _below(places: list[str], folder: str, root: str, lister: str) -> Listing:
    """`places` are folders, files or git's pathspecs."""
    left_out = [re.sub(r"^:(!|\^|\(exclude\))", "", one) for one in places if one.startswith(":")]
    wanted = [place for place in places if not place.startswith(":")] or ["."]
    here = os.path.realpath(folder)

    def is_in(path: str, place: str) -> bool:
        whole = os.path.normpath(os.path.join(here, place))
        return f"{path}/".startswith(f"{whole.rstrip('/')}/") or fnmatchcase(path, whole)

    files = [
        path
        for path in instruction_files(root, here)
        if any(is_in(path, place) for place in wanted)
        and not any(is_in(path, place) for place in left_out)
    ]
    return Listing(files, [os.path.join(folder, place) for place in wanted])


def _searched(name: str, arguments: list[str], among: Listing, folder: str) -> Listing | None:
    is_inverted = "--files-without-match" in arguments or has_flag(arguments, "Lv", "--invert")
    names_only = "--name-only" in arguments or has_flag(arguments, "l", "--files-with")
    if not (names_only or is_inverted):
        return None
    among = _filtered(name, arguments, among, folder)
    patterns = _patterns_by_option(arguments) or _plain(name, arguments)[:1]
    ignores_case = has_flag(arguments, "iS", "--ignore-case") or name == "ag"

    def has_it(path: str) -> bool:
        text = read_text(path)
        return any(one in text or may_be_in(text, one, ignores_case) for one in patterns)

    return Listing([path for path in among.files if is_inverted or has_it(path)], among.starts)


def _filtered(name: str, arguments: list[str], among: Listing, folder: str) -> Listing:
    def values(*options: str) -> list[str]:
        pairs = zip(["", *arguments], arguments, strict=False)
        joined = (word.partition("=") for word in arguments)
        given = [word for before, word in pairs if before in options]
        return given + [value for option, _, value in joined if option in options and value]

    is_fd = name in ("fd", "fdfind")
    globs = values("--include") if is_fd else values("--include", "-g", "--glob", "--iglob")
    wanted = [glob for glob in globs if not glob.startswith("!")]
    left_out = [glob[1:] for glob in globs if glob.startswith("!")]
    left_out += values("--exclude", "--exclude-dir", *["-E"] * is_fd)
    if is_fd:
        wanted += (f"*.{ending}" for ending in values("-e", "--extension"))
    if name == "rg":
        types = values("-t", "--type") + [word[2:] for word in arguments if word.startswith("-t")]
        wanted += ("*.md" if kind in _MARKDOWN else f"*.{kind}" for kind in types if kind)
        left_out += ("*.md" for kind in values("-T", "--type-not") if kind in _MARKDOWN)
    skips_hidden = name in ("rg", "ag") or is_fd
    if skips_hidden and not has_flag(arguments, "Hu", "--hidden"):
        left_out.append(".*")

    def fits(path: str, globs: list[str], any_part: bool) -> bool:
        inside = os.path.relpath(path, os.path.realpath(folder))
        names = [inside, *(inside.split("/") if any_part else [os.path.basename(inside)])]
        spelt = (one.removeprefix("**/") for glob in globs for one in _choices(glob))
        return any(fnmatchcase(name, glob) for glob in spelt for name in names if name != "..")

    kept = (path for path in among.files if not wanted or fits(path, wanted, any_part=False))
    return Listing([path for path in kept if not fits(path, left_out, any_part=True)], among.starts)


def _choices(glob: str) -> list[str]:
    before, _, rest = glob.partition("{")
    inside, closed, after = rest.partition("}")
    return [before + choice + after for choice in inside.split(",")] if closed else [glob]


def _by_name(arguments: list[str], files: list[str], folder: str) -> list[str]:
    patterns = _patterns_by_option(arguments) or operands(arguments)[:1]
    lead = "(?i)" if has_flag(arguments, "i", "--ignore-case") else ""
    is_inverted = has_flag(arguments, "v", "--invert")

    def matches(path: str) -> bool:
        inside = os.path.relpath(path, os.path.realpath(folder))
        names = (inside, f"./{inside}")
        return any(_regex_finds(name, lead + one) for one in patterns for name in names)

    return [path for path in files if matches(path) != is_inverted]


def _regex_finds(name: str, regex: str) -> bool:
    """A name is short, and a pattern that nests its repeats is not tried."""
    if len(regex) > _LONGEST_REGEX or re.search(r"\)[*+{]", regex) or regex.count("*") > 4:
        return True
    try:
        return re.search(re.sub(r"\\([|()])", r"\1", regex), name) is not None
    except re.error:
        return True


def _patterns_by_option(arguments: list[str]) -> list[str]:
    return option_values(arguments, "-e", "--regexp")


def _plain(name: str, arguments: list[str]) -> list[str]:
    """The operands, less the values of options."""
    valued = set(_VALUED.split())
    valued -= {"-g"} if name in ("fd", "fdfind") else {"-E"}
    return operands(without_values(arguments, valued))
