"""Lines under shared headings, within a limit of bytes. Every part of a brief is laid out so."""


class GroupedLines:
    """Each heading is said once. Groups keep the order in which they were first added to."""

    def __init__(self, room: int) -> None:
        self.room = room  # the bytes that are left
        self._groups: dict[str, list[str]] = {}

    def fits(self, heading: str, line: str) -> bool:
        return self._cost(heading, line) <= self.room

    def add(self, heading: str, line: str) -> None:
        """If it does not fit, `room` goes below zero."""
        self.room -= self._cost(heading, line)
        self._groups.setdefault(heading, []).append(line)

    def text(self) -> str:
        return "".join(heading + "".join(lines) for heading, lines in self._groups.items())

    def _cost(self, heading: str, line: str) -> int:
        if heading in self._groups:
            return size(line)
        return size(heading) + size(line)


def size(text: str) -> int:
    return len(text.encode())
