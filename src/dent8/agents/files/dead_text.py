"""Text of an instruction file that its author does not mean: comments, and a merge's conflicts."""

import re
from collections.abc import Iterator

from dent8.core.errors import invalid
from dent8.memory.transfer.import_source import Skipped

_FENCE = r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?(`{3,}(?!.*`)|~{3,})"
_LINK_COMMENT = r" {0,3}\[(?://|comment)\]: *(?:#|<>)"
_CONFLICT = r"(?:<{7}|>{7}|\|{7})(?: |\Z)"


def refuse_conflicts(lines: list[str], name: str) -> None:
    """Even in a code block, since git writes its markers wherever two sides differ."""
    for number, line in enumerate(lines, 1):
        if re.match(_CONFLICT, line):
            raise invalid(
                f"{name} has a merge conflict (line {number}), so nothing was imported. "
                "Settle it first. If that line is only an example, indent it."
            )


def blank_comments(lines: list[str]) -> Iterator[Skipped]:
    """Takes the comments out of `lines`, which keep their numbers. One left open has no end."""
    fences = _Fences()
    opened = None  # the line on which the open comment began
    for number, line in enumerate(lines):
        if opened is None and fences.is_code(line):
            continue
        if opened is None and re.match(_LINK_COMMENT, line):
            lines[number] = ""
            yield Skipped(number + 1, number + 1, "It is a comment.")
        elif opened is not None or "<!--" in line:
            lines[number], closed, is_open = _without_comments(line, in_comment=opened is not None)
            first = number if opened is None else opened
            if closed:
                yield Skipped(first + 1, number + 1, "It is an HTML comment.")
                first = number
            opened = first if is_open else None
    if opened is not None:
        yield Skipped(opened + 1, len(lines), "It is in an HTML comment that is never closed.")


def comments_on(line: str, in_comment: bool) -> list[str]:
    """The comments of a line, as they are spelt. The first may have begun on an earlier one."""
    found = []
    if in_comment:
        inside, end, line = line.partition("-->")
        found.append(inside + end)
    while (start := _without_spans(line).find("<!--")) >= 0:
        inside, end, line = line[start + len("<!") :].partition("-->")
        found.append("<!" + inside + end)
    return found


def outside_code(text: str) -> str:
    """The text without its code blocks and code spans."""
    fences = _Fences()
    return "\n".join(_without_spans(line) for line in text.split("\n") if not fences.is_code(line))


class _Fences:
    """Is shown a file's lines in order."""

    def __init__(self) -> None:
        self._open = ""

    def is_code(self, line: str) -> bool:
        found = re.match(_FENCE, line)
        if not self._open:
            self._open = found[1] if found else ""
            return bool(found)
        if found and found[1].startswith(self._open) and not line[found.end() :].strip():
            self._open = ""
        return True


def _without_comments(line: str, in_comment: bool) -> tuple[str, bool, bool]:
    """What is left of a line, whether a comment ends on it, and whether one stays open."""
    indent = "" if in_comment else line[: len(line) - len(line.lstrip())]
    prose, kept, at, closed = _without_spans(line), [], 0, False
    while True:
        found = line.find("-->", at) if in_comment else prose.find("<!--", at)
        if not in_comment:
            kept.append(line[at:] if found < 0 else line[at:found])
        if found < 0:
            break
        closed |= in_comment
        at = found + (len("-->") if in_comment else len("<!"))
        in_comment = not in_comment
    if not (closed or in_comment):
        return line, False, False
    words = " ".join(filter(None, map(str.strip, kept)))
    return words and indent + words, closed, in_comment


def _without_spans(line: str) -> str:
    """Each span's characters become spaces, so that the others keep their places."""
    runs = [(match.start(), match.end()) for match in re.finditer("`+", line)]
    later: dict[int, list[int]] = {}
    for number in reversed(range(len(runs))):
        later.setdefault(runs[number][1] - runs[number][0], []).append(number)
    chars, reached = list(line), -1
    for number, (start, end) in enumerate(runs):
        alike = later[end - start]
        alike.pop()
        if number > reached and alike:
            reached = alike[-1]
            chars[start : runs[reached][1]] = " " * (runs[reached][1] - start)
    return "".join(chars)
