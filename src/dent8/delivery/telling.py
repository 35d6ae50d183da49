"""What one agent should hear at one moment. Nothing is told twice.

At a start it is given the team's first section, then the decisions for its folder and branch, then
the person's own. At each later moment it is given, as far as one hook has room:

1. A line for each decision that it was told, and that has since been withdrawn or changed.
2. Decisions that a start would now give, and that it has not heard.
3. Decisions for the paths that the prompt or the call is about.
4. A few decisions that did not fit the brief, and share words with the prompt or the call.

A decision for a path is never told for its words alone.
"""

from dent8.core.grouped_lines import GroupedLines, size
from dent8.core.topics import topics_within
from dent8.delivery import related
from dent8.delivery.catalog import Catalog, Entry
from dent8.delivery.place import Place, Touched, first_match

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    StemsIn = Callable[[Catalog], list[str]]

HOOK_BYTES = 9900  # clients cut a hook's text at 10,000
LATER_BYTES = 3000  # that the brief's later sections share
WARNING_BYTES = 300  # of those, kept for warnings
HERE = "\n## Here\nTeam decisions for this folder and branch. Follow these too.\n"
YOURS = "\n## Yours\nYour user's own decisions, for their agents alone. A team decision wins.\n"
NOW = "## Team decisions that apply now (dent8)\n"
YOURS_NOW = "## Your user's own decisions that apply now (dent8)\nA team decision wins.\n"
_RELATED_TO_A_PROMPT = 5
_RELATED_TO_A_CALL = 3
_YOURS_AT_LEAST = 1300  # bytes that the decisions for a folder cannot take from the person's own
_LEFT_BYTES = 220
_LONGEST_PROMPT = 100_000  # characters that are searched for paths

Due = tuple[Entry, str]  # with the reason for telling it


class Heard:
    """What one agent has been told from one log."""

    __slots__ = ("told", "version")

    def __init__(self, version: str, told: dict[str, str]) -> None:
        self.version = version  # of the catalog that `told` was last held against
        self.told = told  # by short id, where each was said to apply


class Telling:
    def __init__(self, catalogs: list[Catalog], place: Place, heard: dict[str, Heard]) -> None:
        """The team's catalog comes first. `heard` is by log, and is kept up to date."""
        self._catalogs = catalogs
        self._place = place
        self._heard = heard
        self.reasons: dict[str, str] = {}  # for each line that was told
        self.said: list[tuple[Catalog, str]] = []  # the short id of each decision, in order

    def has_started(self) -> bool:
        return all(catalog.log in self._heard for catalog in self._catalogs[:1])

    # At a start

    def start(self, room: int | None = None) -> str:
        """All that is signed of a brief, within `room` bytes but for the first section."""
        team = next((catalog for catalog in self._catalogs if not catalog.own), None)
        text = self.opening(team)
        later = LATER_BYTES - WARNING_BYTES
        if room is not None:
            later = min(later, room - size(text))
        text += self.sections(later)
        return text.removeprefix("\n") + "\n" if text else ""

    def opening(self, first: Catalog | None) -> str:
        """Starts afresh, with the first section of one catalog. That is made elsewhere."""
        for catalog in self._catalogs:
            self._heard[catalog.log] = Heard(catalog.version, {})
        if first is None:
            return ""
        for entry, reason in self._for_everywhere(first):
            self._note(first, entry, reason)
        return first.opening

    def sections(self, room: int) -> str:
        """The sections "Here" and "Yours"."""
        due = {catalog: self._for_a_start(catalog) for catalog in self._catalogs}
        yours = [entry for catalog in due if catalog.own for entry, _ in due[catalog]]
        kept_for_yours = min(_size_of(YOURS, yours), _YOURS_AT_LEAST)
        text = ""
        for catalog in self._catalogs:
            if catalog.own:
                text += self._section(catalog, YOURS, [], due[catalog], room - size(text))
            else:
                text += self._section(catalog, HERE, [], due[catalog], room - kept_for_yours)
        return text

    def _for_a_start(self, catalog: Catalog) -> list[Due]:
        due = self._for_everywhere(catalog)
        for paths, branches, numbers in catalog.scopes:
            if self._place.is_on(branches) and self._place.is_in(paths):
                reason = self._reason_for_place(bool(paths), bool(branches))
                due += self._untold(catalog, numbers, reason)
        return due

    # Later

    def at_prompt(self, prompt: str, room: int = HOOK_BYTES) -> str:
        touched = self._place.touched(self._place.named_in(prompt[:_LONGEST_PROMPT]))

        def stems_in(catalog: Catalog) -> list[str]:
            from dent8.delivery.stems import telling_stems  # it loads the stemmer

            return telling_stems(prompt)

        return self._moment(touched, stems_in, related.FOR_A_PROMPT, _RELATED_TO_A_PROMPT, room)

    def at_call(self, paths: list[str], command: str, room: int = HOOK_BYTES) -> str:
        """`paths` are the files that a tool call reads or changes, and `command` its script."""
        named = self._place.named_in(command[: related.LONGEST_TEXT])
        touched = self._place.touched([*paths, *named])
        text = command or " ".join(path for path, _ in touched)

        def stems_in(catalog: Catalog) -> list[str]:
            return related.stems_of_call(text, catalog)

        return self._moment(touched, stems_in, related.FOR_A_CALL, _RELATED_TO_A_CALL, room)

    def news(self, room: int = HOOK_BYTES) -> str:
        """For a session that is resumed, and still has all that it was told."""
        return self._moment([], lambda catalog: [], 1, 0, room)

    def _moment(
        self, touched: list[Touched], stems_in: "StemsIn", least: float, most: int, room: int
    ) -> str:
        text = ""
        for catalog in self._catalogs:
            self._heard.setdefault(catalog.log, Heard(catalog.version, {}))
            changes = self._changes(catalog, (room - size(text)) // 2)
            due = self._for_everywhere(catalog) + self._for_paths(catalog, touched)
            if catalog.has_overflow:
                near = self._related(catalog, stems_in(catalog), least)[:most]
                most -= len(near)
                due += near
            title = YOURS_NOW if catalog.own else NOW
            text += self._section(catalog, title, changes, due, room - size(text))
        return text

    def _for_everywhere(self, catalog: Catalog) -> list[Due]:
        due = self._untold(catalog, range(catalog.first), "it applies everywhere, and fits")
        for at, (entry, _) in enumerate(due):
            if entry.heading.startswith("Always"):
                due[at] = entry, "it is told always"
        return due

    def _for_paths(self, catalog: Catalog, touched: list[Touched]) -> list[Due]:
        due = []
        for paths, branches, numbers in catalog.scopes:
            if not self._place.is_on(branches):
                continue
            if not paths:
                due += self._untold(catalog, numbers, self._reason_for_place(False, True))
                continue
            path = first_match(paths, touched)
            if path:
                due += self._untold(catalog, numbers, f"its path matches {path}")
        return due

    def _related(self, catalog: Catalog, stems: list[str], least: float) -> list[Due]:
        due = []
        for number, shared in related.ranked(catalog, stems, least):
            if number >= catalog.first and not catalog.contents.entry(number).where:
                reason = f"it did not fit the brief, and shares the words: {', '.join(shared)}"
                due += self._untold(catalog, [number], reason)
        return due

    def _changes(self, catalog: Catalog, room: int) -> list[str]:
        """What does not fit stays on record as told, so that the next moment says it."""
        heard = self._heard[catalog.log]
        if heard.version == catalog.version:
            return []
        numbers = {
            catalog.contents.id_of(number): number for number in range(len(catalog.contents))
        }
        lines: list[str] = []
        for name, where in list(heard.told.items()):
            old, successor, same = catalog.gone.get(name, (f"the decision {name}", "", False))
            if name in numbers:
                successor, same = name, True
            new = catalog.contents.entry(numbers[successor]) if successor in numbers else None
            line = _change(old, where, new, same)
            if lines and size(line) > room:
                return lines
            room -= size(line)
            del heard.told[name]
            if new:
                heard.told[new.id] = new.where
            if line:
                lines.append(line)
        heard.version = catalog.version
        return lines

    # For both

    def _untold(self, catalog: Catalog, numbers: "list[int] | range", reason: str) -> list[Due]:
        told, contents = self._heard[catalog.log].told, catalog.contents
        return [(contents.entry(at), reason) for at in numbers if contents.id_of(at) not in told]

    def _reason_for_place(self, by_path: bool, by_branch: bool) -> str:
        parts = []
        if by_path:
            parts.append(f"in {self._place.folder}")
        if by_branch:
            parts.append(f"on branch {self._place.branch}")
        return f"the session is {' and '.join(parts)}"

    def _section(
        self, catalog: Catalog, title: str, changes: list[str], due: list[Due], room: int
    ) -> str:
        lead = title + "".join(changes)
        if _size_of(lead, [entry for entry, _ in due]) > room:
            room -= _LEFT_BYTES
        lines = GroupedLines(room - size(lead))
        left = []
        for entry, reason in due:
            if lines.fits(entry.heading, entry.line):
                lines.add(entry.heading, entry.line)
                self._note(catalog, entry, reason)
            else:
                left.append(entry)
        if not (changes or due) or (room < size(lead) and not changes):
            return ""
        return lead + lines.text() + _left_line(left)

    def _note(self, catalog: Catalog, entry: Entry, reason: str) -> None:
        self._heard[catalog.log].told[entry.id] = entry.where
        self.reasons[entry.line] = reason
        self.said.append((catalog, entry.id))


def _change(old: str, where: str, new: Entry | None, same: bool) -> str:
    if new is None:
        return f"Withdrawn, so do not follow it any more: {old}\n"
    said = new.line.removeprefix("- ")
    if same and new.where == where:
        return ""
    if same:
        return f"From now on this applies {new.where or 'everywhere'}: {said}"
    return f"Replaced: {old}. Now, {new.where or 'everywhere'}: {said}"


def _size_of(title: str, entries: list[Entry]) -> int:
    if not entries:
        return 0
    headings = {entry.heading for entry in entries}
    return size(title) + sum(map(size, headings)) + sum(size(entry.line) for entry in entries)


def _left_line(left: list[Entry]) -> str:
    if not left:
        return ""
    line = f"Left out for space: {len(left):,}. They come as you work, and `search` finds them"
    words = topics_within([entry.topic for entry in left], _LEFT_BYTES - size(line) - 7)
    if words:
        line += f" by: {words}"
    return line + ".\n"
