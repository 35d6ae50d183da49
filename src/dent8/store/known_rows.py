"""What one transaction has learnt of the index, so that it need not ask a distant store again."""

from collections.abc import Iterable

from dent8.core.rows import Row, SortedRows


class KnownRows(SortedRows):
    """All the rows under some prefixes. Of any other key, it says nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.prefixes: set[str] = set()
        self._lengths: set[int] = set()

    def learn(self, prefix: str, rows: Iterable[Row]) -> None:
        """`rows` are all that the store has under the prefix."""
        self.prefixes.add(prefix)
        self._lengths.add(len(prefix))
        for key, value in rows:
            self.set(key, value)

    def covers(self, start: str, stop: str | None = None) -> bool:
        """Whether it can answer for a key, or for a range."""
        for length in self._lengths:
            prefix = start[:length]
            if prefix in self.prefixes and (stop is None or stop.startswith(prefix)):
                return True
        return False
