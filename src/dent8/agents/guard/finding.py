"""Whether `find` would act on a path. A test that is not known here counts as passed."""

from fnmatch import fnmatchcase
from itertools import takewhile

_ACTIONS = ("-exec", "-execdir", "-ok", "-delete", "-print", "-print0", "-printf")
_NO_VALUE = ("-delete", "-print", "-print0", "-prune", "-depth", "-xdev", "-readable", "-writable")
_NEVER = ("-empty", "-executable")


def starts_of(arguments: list[str]) -> list[str]:
    return list(takewhile(_is_a_start, _after_links(arguments))) or ["."]


def is_found(arguments: list[str], start: str, below: str, is_folder: bool) -> bool:
    words = _after_links(arguments)
    words = words[len(list(takewhile(_is_a_start, words))) :]
    names = [] if below == "." else below.split("/")
    for depth in range(1, len(names)):
        above = _Test(words, "/".join([start.rstrip("/"), *names[:depth]]), depth, is_folder=True)
        if above.run().is_pruned:
            return False
    path = "/".join([start.rstrip("/"), *names])
    return _Test(words, path, len(names), is_folder).run().is_reached


def _after_links(arguments: list[str]) -> list[str]:
    return arguments[1:] if arguments[:1] in (["-L"], ["-H"], ["-P"]) else arguments


def _is_a_start(word: str) -> bool:
    return not word.startswith("-") and word not in ("(", "!")


class _Test:
    """Goes through the expression once for one path. `live` is false in a part that is skipped."""

    def __init__(self, words: list[str], path: str, depth: int, is_folder: bool) -> None:
        self._words, self._at = words, 0
        self._path, self._depth, self._is_folder = path, depth, is_folder
        self.is_reached = self.is_pruned = False

    def run(self) -> "_Test":
        passes = self._any(live=True)
        if not any(word in _ACTIONS for word in self._words):
            self.is_reached = passes
        return self

    def _next(self) -> str:
        self._at += 1
        return "".join(self._words[self._at - 1 : self._at])

    def _is_at(self, *words: str) -> bool:
        return "".join(self._words[self._at : self._at + 1]) in words

    def _any(self, live: bool) -> bool:
        passes = self._all(live)
        while self._is_at("-o", "-or"):
            self._next()
            passes = self._all(live and not passes) or passes
        return passes

    def _all(self, live: bool) -> bool:
        passes = True
        while self._at < len(self._words) and not self._is_at("-o", "-or", ")"):
            passes = self._one(live and passes) and passes
        return passes

    def _one(self, live: bool) -> bool:
        word = self._next()
        if word in ("!", "-not"):
            return not self._one(live)
        if word == "(":
            passes = self._any(live)
            self._next()
            return passes
        self.is_reached |= live and word in _ACTIONS
        self.is_pruned |= live and word == "-prune"
        if word in ("-exec", "-execdir", "-ok"):
            while self._at < len(self._words) and self._next() not in (";", "+"):
                continue
            return True
        if word in ("-a", "-and", *_NO_VALUE, *_NEVER):
            return word not in _NEVER
        return self._passes(word, self._next())

    def _passes(self, test: str, value: str) -> bool:
        text = self._path.rpartition("/")[2] if test in ("-name", "-iname") else self._path
        if test in ("-name", "-path", "-wholename"):
            return fnmatchcase(text, value)
        if test in ("-iname", "-ipath"):
            return fnmatchcase(text.lower(), value.lower())
        if test == "-type":
            return ("d" if self._is_folder else "f") in value.split(",")
        if test == "-maxdepth" and value.isdigit():
            return self._depth <= int(value)
        if test == "-mindepth" and value.isdigit():
            return self._depth >= int(value)
        if test == "-size":
            return not (value.startswith("+") and value.endswith(("M", "G")))
        return True
