"""All of one log that an agent can be told, as numbered entries in the brief's order.

An entry is one decision, or one section of an imported file. A hook loads the whole catalog and
then looks at a few entries, if any. So a catalog is a few long strings and lists of bytes, which
load at once, and an entry is unpacked when it is wanted.
"""

import marshal

from dent8.core.grouped_lines import Line

Globs = tuple[str, ...]
# A scope's paths and branches, and the numbers of the entries that have it.
ScopedNumbers = tuple[Globs, Globs, list[int]]
# Where a decision applies, if not everywhere, and how to say it by itself.
Standing = tuple[str, str]
# How to name a decision that no longer holds, its successor's id, and whether that says the same.
Gone = tuple[str, str, bool]
# When a client loads a rule by itself: at a start in this folder ("/" for none, which sorts after
# the root's ""), and at these uses of a file that the rule applies to.
Load = tuple[str, tuple[str, ...]]
NO_FOLDER = "/"
NOTES = "notes"  # as the log and the reader of the one catalog that has notes, and no decisions

_ID_DIGITS = 12
_MOST_WORDS = 255


class Entry:
    __slots__ = ("facts", "heading", "id", "lines", "loaded", "topic", "where")

    def __init__(
        self,
        id: str,
        lines: list[Line],
        facts: tuple[str, ...],
        where: str,
        heading: str,
        topic: tuple[str, ...],
        loaded: dict[str, Load],
    ) -> None:
        self.id = id
        self.lines = lines  # a section's begin with the opening words of those around it
        self.facts = facts  # the short ids of its own decisions
        self.where = where  # its paths and branches in words, if it has any
        self.heading = heading
        self.topic = topic
        self.loaded = loaded  # by short id

    def packed(self) -> bytes:
        lines = [(x.fact, x.text, x.wording, x.alone, x.place, x.over) for x in self.lines]
        return marshal.dumps((lines, self.facts, self.where, self.heading, self.topic, self.loaded))


class Contents:
    """A catalog's entries, and the index of each decision's words."""

    __slots__ = (
        "_entries",
        "_entry_numbers",
        "_facts",
        "_ids",
        "_index",
        "_states",
        "_word_counts",
    )

    def __init__(
        self,
        ids: str,
        entries: list[bytes],
        facts: str,
        entry_numbers: list[int],
        word_counts: bytes,
        index: dict[str, str],
        states: bytes,
    ) -> None:
        self._ids = ids
        self._entries = entries
        self._facts = facts  # this and the next two are by decision
        self._entry_numbers = entry_numbers
        self._word_counts = word_counts
        self._index = index  # by a stem's first two letters: lines of a stem and its decisions
        self._states = states

    @classmethod
    def of(
        cls,
        entries: list[Entry],
        stems: list[tuple[str, int, list[str]]],
        standing: dict[str, Standing],
        gone: dict[str, Gone],
    ) -> "Contents":
        """`stems` has, for each decision, its short id, the number of its entry and its words."""
        decisions: dict[str, list[str]] = {}
        for decision, (_, _, own) in enumerate(stems):
            for stem in own:
                decisions.setdefault(stem, []).append(str(decision))
        lines: dict[str, list[str]] = {}
        for stem, having in decisions.items():
            lines.setdefault(stem[:2], []).append(f"\n{stem} {' '.join(having)}")
        return cls(
            "".join(entry.id for entry in entries),
            [entry.packed() for entry in entries],
            " ".join(name for name, _, _ in stems),
            [number for _, number, _ in stems],
            bytes(min(len(own), _MOST_WORDS) for _, _, own in stems),
            {start: "".join(group) + "\n" for start, group in lines.items()},
            marshal.dumps((standing, gone)),
        )

    def packed(self) -> tuple[str, list[bytes], str, list[int], bytes, dict[str, str], bytes]:
        index = self._facts, self._entry_numbers, self._word_counts, self._index
        return self._ids, self._entries, *index, self._states

    def __len__(self) -> int:
        return len(self._entries)

    def id_of(self, number: int) -> str:
        return self._ids[number * _ID_DIGITS : (number + 1) * _ID_DIGITS]

    def entry(self, number: int) -> Entry:
        lines, *fields = marshal.loads(self._entries[number])
        return Entry(self.id_of(number), [Line(*line) for line in lines], *fields)

    def states(self) -> tuple[dict[str, Standing], dict[str, Gone]]:
        """The decisions that hold and those that have lately gone, by short id."""
        standing, gone = marshal.loads(self._states)
        return standing, gone

    def having(self, stem: str) -> list[int]:
        """The decisions that have a word."""
        lines = self._index.get(stem[:2], "")
        start = lines.find(f"\n{stem} ")
        if start < 0:
            return []
        numbers = lines[start + len(stem) + 2 : lines.index("\n", start + 1)]
        return list(map(int, numbers.split()))

    def decision_ids(self) -> list[str]:
        return self._facts.split()

    def word_count(self, decision: int) -> int:
        return self._word_counts[decision]

    def entry_number(self, decision: int) -> int:
        return self._entry_numbers[decision]


class Catalog:
    __slots__ = ("contents", "first", "log", "opening", "own", "scopes", "version")

    def __init__(
        self,
        contents: Contents,
        log: str,
        version: str,
        own: bool,
        opening: str,
        first: int,
        scopes: list[ScopedNumbers],
    ) -> None:
        self.contents = contents
        self.log = log  # the project's id
        self.version = version  # differs whenever anything else may
        self.own = own  # it is the person's own memory, and not the team's
        self.opening = opening  # the brief's first section, less what the client loads itself
        self.first = first  # how many of the entries that section has
        self.scopes = scopes

    def packed(self) -> bytes:
        fields = self.log, self.version, self.own, self.opening, self.first, self.scopes
        return marshal.dumps((self.contents.packed(), *fields))

    @classmethod
    def unpacked(cls, data: bytes) -> "Catalog":
        contents, *fields = marshal.loads(data)
        return cls(Contents(*contents), *fields)

    @property
    def has_overflow(self) -> bool:
        """Whether a decision that applies everywhere is missing from the first section."""
        return len(self.contents) > self.first + sum(len(numbers) for *_, numbers in self.scopes)
