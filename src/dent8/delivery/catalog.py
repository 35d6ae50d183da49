"""Every decision of one log that an agent can be told. It holds only built-in types."""

Globs = tuple[str, ...]
# The arguments of `Entry`. Rows stay tuples until one is wanted, since few ever are.
Row = tuple[str, str, str, str, tuple[str, ...], int]
# A scope's paths and branches, and the numbers of the rows that have it.
ScopedRows = tuple[Globs, Globs, list[int]]
# How to name a decision that no longer holds, its successor's id, and whether that says the same.
Gone = tuple[str, str, bool]


class Entry:
    __slots__ = ("heading", "id", "line", "topic", "where", "words")

    def __init__(
        self, id: str, where: str, heading: str, line: str, topic: tuple[str, ...], words: int
    ) -> None:
        self.id = id  # the short one
        self.where = where  # its paths and branches in words, if it has any
        self.heading = heading
        self.line = line
        self.topic = topic
        self.words = words  # how many of its words are in the index


class Catalog:
    __slots__ = ("first", "gone", "index", "log", "opening", "own", "rows", "scopes", "version")

    def __init__(
        self,
        log: str,
        version: str,
        own: bool,
        opening: str,
        rows: list[Row],
        first: int,
        scopes: list[ScopedRows],
        index: dict[str, list[int]],
        gone: dict[str, Gone],
    ) -> None:
        self.log = log  # the project's id
        self.version = version  # differs whenever anything else may
        self.own = own  # it is the person's own memory, and not the team's
        self.opening = opening  # the brief's first section
        self.rows = rows  # in the brief's order
        self.first = first  # how many of the rows are told at every start
        self.scopes = scopes
        self.index = index  # the rows that have each stem
        self.gone = gone  # by short id

    def entry(self, number: int) -> Entry:
        return Entry(*self.rows[number])

    def fields(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__slots__}
