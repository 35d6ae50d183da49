"""Every decision of one log that an agent can be told, by its number in the brief's order.

A hook loads the whole catalog and then looks at a few decisions, if any. So a catalog is a few
long strings and lists of bytes, which load at once, and a decision is unpacked when it is wanted.
"""

import marshal

Globs = tuple[str, ...]
# A scope's paths and branches, and the numbers of the decisions that have it.
ScopedNumbers = tuple[Globs, Globs, list[int]]
# How to name a decision that no longer holds, its successor's id, and whether that says the same.
Gone = tuple[str, str, bool]

_ID_DIGITS = 12
_MOST_WORDS = 255


class Entry:
    __slots__ = ("heading", "id", "line", "topic", "where")

    def __init__(
        self, id: str, where: str, heading: str, line: str, topic: tuple[str, ...]
    ) -> None:
        self.id = id  # the short one
        self.where = where  # its paths and branches in words, if it has any
        self.heading = heading
        self.line = line
        self.topic = topic


class Contents:
    """A catalog's decisions and the index of their words, packed."""

    __slots__ = ("_entries", "_ids", "_index", "_word_counts")

    def __init__(
        self, ids: str, entries: list[bytes], word_counts: bytes, index: dict[str, str]
    ) -> None:
        self._ids = ids
        self._entries = entries
        self._word_counts = word_counts
        self._index = index  # by a stem's first two letters: lines of a stem and its numbers

    @classmethod
    def of(cls, entries: list[Entry], stems: list[list[str]]) -> "Contents":
        numbers: dict[str, list[str]] = {}
        for number, own in enumerate(stems):
            for stem in own:
                numbers.setdefault(stem, []).append(str(number))
        lines: dict[str, list[str]] = {}
        for stem, having in numbers.items():
            lines.setdefault(stem[:2], []).append(f"\n{stem} {' '.join(having)}")
        return cls(
            "".join(entry.id for entry in entries),
            [marshal.dumps((one.where, one.heading, one.line, one.topic)) for one in entries],
            bytes(min(len(own), _MOST_WORDS) for own in stems),
            {start: "".join(group) + "\n" for start, group in lines.items()},
        )

    def packed(self) -> tuple[str, list[bytes], bytes, dict[str, str]]:
        return self._ids, self._entries, self._word_counts, self._index

    def __len__(self) -> int:
        return len(self._entries)

    def id_of(self, number: int) -> str:
        return self._ids[number * _ID_DIGITS : (number + 1) * _ID_DIGITS]

    def entry(self, number: int) -> Entry:
        return Entry(self.id_of(number), *marshal.loads(self._entries[number]))

    def word_count(self, number: int) -> int:
        return self._word_counts[number]

    def having(self, stem: str) -> list[int]:
        lines = self._index.get(stem[:2], "")
        start = lines.find(f"\n{stem} ")
        if start < 0:
            return []
        numbers = lines[start + len(stem) + 2 : lines.index("\n", start + 1)]
        return list(map(int, numbers.split()))


class Catalog:
    __slots__ = ("contents", "first", "gone", "log", "opening", "own", "scopes", "version")

    def __init__(
        self,
        contents: Contents,
        log: str,
        version: str,
        own: bool,
        opening: str,
        first: int,
        scopes: list[ScopedNumbers],
        gone: dict[str, Gone],
    ) -> None:
        self.contents = contents
        self.log = log  # the project's id
        self.version = version  # differs whenever anything else may
        self.own = own  # it is the person's own memory, and not the team's
        self.opening = opening  # the brief's first section
        self.first = first  # how many of the decisions that section has
        self.scopes = scopes
        self.gone = gone  # by short id

    def packed(self) -> bytes:
        fields = (
            self.log,
            self.version,
            self.own,
            self.opening,
            self.first,
            self.scopes,
            self.gone,
        )
        return marshal.dumps((self.contents.packed(), *fields))

    @classmethod
    def unpacked(cls, data: bytes) -> "Catalog":
        contents, *fields = marshal.loads(data)
        return cls(Contents(*contents), *fields)

    @property
    def has_overflow(self) -> bool:
        """Whether a decision that applies everywhere is missing from the first section."""
        return len(self.contents) > self.first + sum(len(numbers) for *_, numbers in self.scopes)
