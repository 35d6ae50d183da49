"""What one agent should hear at one moment. Nothing is told twice.

At a start it is given the team's first section, then the decisions for its folder and branch, then
the person's own. At each later moment it is given, as far as one hook has room:

1. A line for each decision that it was told, and that has since been withdrawn or changed.
2. Decisions that a start would now give, and that it has not heard.
3. Decisions for the paths that the prompt or the call is about.
4. A few decisions that did not fit the brief, and are related to the prompt or the call.
5. As many `local` notes as those have left room for (`notes.py`).

A decision for a path is never told for its words alone. An imported rule is told with its section,
and not at all if another file has given it, or if the client loads that very wording by itself.
"""

from dent8.core.grouped_lines import GroupedLines, Line, size, unknown
from dent8.core.topics import topics_within
from dent8.delivery import related
from dent8.delivery.catalog import NO_FOLDER, NOTES, Catalog, Entry, Standing
from dent8.delivery.place import Place, Touched, first_match

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    StemsIn = Callable[[Catalog], list[str]]
    NearTo = Callable[[str], dict[str, float] | None]  # see `nearby.py`

HOOK_BYTES = 9900  # clients cut a hook's text at 10,000
LATER_BYTES = 3000  # that the brief's later sections share
WARNING_BYTES = 300  # of those, kept for warnings
HERE = "\n## Here\nTeam decisions for this folder and branch. Follow these too.\n"
YOURS = "\n## Yours\nYour user's own decisions, for their agents alone. A team decision wins.\n"
NOW = "## Team decisions that apply now (dent8)\n"
YOURS_NOW = "## Your user's own decisions that apply now (dent8)\nA team decision wins.\n"
_START, _PROMPT = "start", "prompt"  # beside the uses of a file, which are "read" and "write"
_RELATED_TO_A_PROMPT = 5
_RELATED_TO_A_CALL = 3
_YOURS_AT_LEAST = 1300  # bytes that the decisions for a folder cannot take from the person's own
_LEFT_BYTES = 220
_LONGEST_PROMPT = 100_000  # characters that are searched for paths

_SECTION = "="  # how the ids of sections begin, on record
_WORDING = "~"  # and those of wordings

Due = tuple[Entry, str]  # with the reason for telling it


class Heard:
    """What one agent has been told from one log."""

    __slots__ = ("told", "version")

    def __init__(self, version: str, told: dict[str, str]) -> None:
        self.version = version  # of the catalog that `told` was last held against
        self.told = told  # by short id, where each was said to apply


class Telling:
    def __init__(
        self, catalogs: list[Catalog], place: Place, heard: dict[str, Heard], session: str = ""
    ) -> None:
        """The team's catalog comes first. `heard` is by log, and is kept up to date."""
        self._catalogs = [catalog for catalog in catalogs if catalog.log != NOTES]
        self.notes = next((catalog for catalog in catalogs if catalog.log == NOTES), None)
        self.notes_said: list[str] = []  # their short ids
        self._session = session
        self._place = place
        self._heard = heard
        self.reasons: dict[str, str] = {}  # by the text of a decision, or of a section's last rule
        self.lines: dict[str, str] = {}  # by short id, the text that each was told in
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
            self._note(first, entry, entry.lines, reason)
        return first.opening

    def sections(self, room: int) -> str:
        """The sections "Here" and "Yours"."""
        due = {one: self._not_loaded(one, self._for_a_start(one), _START) for one in self._catalogs}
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

    def at_prompt(
        self, prompt: str, room: int = HOOK_BYTES, near_to: "NearTo | None" = None
    ) -> str:
        has_more = any(catalog.has_overflow for catalog in self._catalogs)
        near = None
        if near_to and prompt.strip() and (has_more or (self.notes and len(self.notes.contents))):
            near = near_to(prompt)
        touched = self._place.touched(self._place.named_in(prompt[:_LONGEST_PROMPT]))

        def stems_in(catalog: Catalog) -> list[str]:
            from dent8.delivery.stems import telling_stems  # it loads the stemmer

            return telling_stems(prompt)

        return self._moment(touched, stems_in, _PROMPT, room, near or {})

    def at_call(self, paths: list[str], command: str, use: str = "", room: int = HOOK_BYTES) -> str:
        """`paths` are the files that a tool call reads or changes, and `command` its script.

        `use` is "read" or "write" for a file tool, after which a client may load rules itself.
        """
        named = self._place.named_in(command[: related.LONGEST_TEXT])
        touched = self._place.touched([*paths, *named])
        text = command or " ".join(path for path, _, _ in touched)

        def stems_in(catalog: Catalog) -> list[str]:
            return related.stems_of_call(text, catalog)

        return self._moment(touched, stems_in, use, room, {})

    def news(self, room: int = HOOK_BYTES) -> str:
        """For a session that is resumed, and still has all that it was told."""
        return self._moment([], lambda catalog: [], "", room, {})

    def _moment(
        self,
        touched: list[Touched],
        stems_in: "StemsIn",
        use: str,
        room: int,
        near: dict[str, float],
    ) -> str:
        text, least, most = "", related.FOR_A_CALL, _RELATED_TO_A_CALL
        if use == _PROMPT:
            least, most = related.FOR_A_PROMPT, _RELATED_TO_A_PROMPT
        for catalog in self._catalogs:
            self._heard.setdefault(catalog.log, Heard(catalog.version, {}))
            changes = self._changes(catalog, (room - size(text)) // 2)
            due = self._for_everywhere(catalog) + self._for_paths(catalog, touched)
            due = self._not_loaded(catalog, due, use)
            if catalog.has_overflow:
                ranked = related.ranked(catalog, stems_in(catalog), least, near)
                chosen = self._related(catalog, ranked, most)
                most -= len(chosen)
                due += chosen
            title = YOURS_NOW if catalog.own else NOW
            text += self._section(catalog, title, changes, due, room - size(text))
        if self.notes and len(self.notes.contents):
            from dent8.delivery.notes import notes_due

            due_notes = notes_due(self.notes, touched, stems_in(self.notes), least, near)
            text += self._notes_section(self.notes, due_notes, most, room - size(text))
        return text

    def _notes_section(
        self, catalog: Catalog, due: list[tuple[int, str]], most: int, room: int
    ) -> str:
        from dent8.delivery.notes import HEADING, tell_notes

        told = self._heard.setdefault(NOTES, Heard("", {})).told
        chosen = tell_notes(catalog, due, told, self._session, most, room)
        self.notes_said += chosen
        self.reasons.update(chosen.values())
        self.lines.update((name, line) for name, (line, _) in chosen.items())
        return "".join([HEADING, *(line for line, _ in chosen.values())]) if chosen else ""

    def _for_everywhere(self, catalog: Catalog) -> list[Due]:
        due = self._untold(catalog, range(catalog.first), "it applies everywhere, and fits")
        for at, (entry, _) in enumerate(due):
            if entry.heading.startswith("Always"):
                due[at] = entry, "it is told always"
        return due

    def _for_paths(self, catalog: Catalog, touched: list[Touched]) -> list[Due]:
        due = []
        for paths, branches, numbers in catalog.scopes:
            if not paths and self._place.is_on(branches):
                due += self._untold(catalog, numbers, self._reason_for_place(False, True))
                continue
            path = first_match(paths, branches, touched)
            if path is not None:
                reason = (
                    f"its path matches {path}" if paths else "the work is in its branch's worktree"
                )
                due += self._untold(catalog, numbers, reason)
        return due

    def _related(self, catalog: Catalog, ranked: list[tuple[int, str]], most: int) -> list[Due]:
        due: list[Due] = []
        for number, why in ranked:
            if len(due) == most:
                break
            if number >= catalog.first and not catalog.contents.entry(number).where:
                reason = f"it is not in the brief, and {why}"
                due += self._not_loaded(catalog, self._untold(catalog, [number], reason), "")
        return due

    def _changes(self, catalog: Catalog, room: int) -> list[str]:
        """What does not fit stays on record as told, so that the next moment says it."""
        heard = self._heard[catalog.log]
        if heard.version == catalog.version:
            return []
        standing, gone = catalog.contents.states()
        lines: list[str] = []
        for name, where in list(heard.told.items()):
            if name.startswith((_SECTION, _WORDING)):
                if name[1:] not in standing:
                    del heard.told[name]
                continue
            old, successor, same = gone.get(name, (f"the decision {name}", "", False))
            if name in standing:
                successor, same = name, True
            line = _change(old, where, standing.get(successor), same)
            if lines and size(line) > room:
                return lines
            room -= size(line)
            del heard.told[name]
            if successor in standing:
                heard.told[successor] = standing[successor][0]
            if line and line not in lines:
                lines.append(line)
        heard.version = catalog.version
        return lines

    # For both

    def _untold(self, catalog: Catalog, numbers: "list[int] | range", reason: str) -> list[Due]:
        told, contents = self._heard[catalog.log].told, catalog.contents
        due = []
        for entry in (contents.entry(at) for at in numbers if contents.id_of(at) not in told):
            if all(name in told for name in entry.facts):
                told[entry.id] = ""  # a section that has only lost a rule
            else:
                due.append((entry, reason))
        return due

    def _not_loaded(self, catalog: Catalog, due: list[Due], use: str) -> list[Due]:
        """Takes out of each entry what the client has by itself. That counts as told."""
        kept = []
        for entry, reason in due:
            if entry.loaded:
                loaded = {name for name in entry.loaded if self._is_loaded(entry, name, use)}
                lines = _without(entry.lines, loaded)
                # A prompt only names a file. The client loads its rules once the file is read.
                if not lines and use != _PROMPT:
                    self._note(catalog, entry, [], reason)
                entry.lines = lines
            if entry.lines:
                kept.append((entry, reason))
        return kept

    def _is_loaded(self, entry: Entry, name: str, use: str) -> bool:
        folder, uses = entry.loaded[name]
        if not folder or use in uses or (use == _PROMPT and uses):
            return True
        inside = f"{self._place.folder}/".startswith(f"{folder}/")
        return use == _START and folder != NO_FOLDER and inside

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
        laid_out = GroupedLines(room - size(lead))
        left = []
        for entry, reason in due:
            lines = self._unsaid(catalog, entry)
            if laid_out.fits(entry.heading, lines):
                laid_out.add(entry.heading, lines)
                self._note(catalog, entry, lines, reason)
            else:
                left.append(entry)
        text = laid_out.text() + _left_line(left)
        if not changes and (not text or room < size(lead)):
            return ""
        return lead + text

    def _unsaid(self, catalog: Catalog, entry: Entry) -> list[Line]:
        """Without the opening words that it has heard, and the rules that another file gave it."""
        told = self._heard[catalog.log].told
        lines = [line for line in entry.lines if line.fact in entry.facts or line.fact not in told]
        return unknown(
            lines, lambda line: line.fact not in told and _WORDING + line.wording in told
        )

    def _note(self, catalog: Catalog, entry: Entry, lines: list[Line], reason: str) -> None:
        """`lines` are those that were really given."""
        told = self._heard[catalog.log].told
        rules = [line for line in lines if line.fact]
        for name in (*entry.facts, *(line.fact for line in rules)):
            told.setdefault(name, entry.where)
        told.setdefault(entry.id, "")
        told.update((_WORDING + line.wording, "") for line in rules if line.wording)
        self.said += ((catalog, line.fact) for line in rules)
        self.lines.update((line.fact, line.text) for line in rules)
        for line in rules[-1:] if rules and rules[-1].place else rules:
            self.reasons[line.text] = reason


def _without(lines: list[Line], facts: set[str]) -> list[Line]:
    return unknown(lines, lambda line: line.fact in facts)


def _change(old: str, where: str, new: Standing | None, same: bool) -> str:
    if new is None:
        return f"Withdrawn or expired, so do not follow it any more: {old}\n"
    new_where, said = new
    if same and new_where == where:
        return ""
    if same:
        return f"From now on this applies {new_where or 'everywhere'}: {said}\n"
    return f"Replaced: {old}. Now, {new_where or 'everywhere'}: {said}\n"


def _size_of(title: str, entries: list[Entry]) -> int:
    if not entries:
        return 0
    laid_out = GroupedLines(0)
    for entry in entries:
        laid_out.add(entry.heading, entry.lines)
    return size(title) - laid_out.room


def _left_line(left: list[Entry]) -> str:
    if not left:
        return ""
    line = f"Left out for space: {len(left):,}. They come as you work, and `search` finds them"
    words = topics_within([entry.topic for entry in left], _LEFT_BYTES - size(line) - 7)
    if words:
        line += f" by: {words}"
    return line + ".\n"
