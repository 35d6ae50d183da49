"""Lines under shared headings, within a limit of bytes. Every part of a brief is laid out so."""


class GroupedLines:
    """Each heading is said once. Groups keep the order in which they were first added to."""

    def __init__(self, room: int) -> None:
        self.room = room  # the bytes that are left
        self._groups: dict[str, list[str]] = {}

    def cost(self, heading: str, line: str) -> int:
        if heading in self._groups:
            return size(line)
        return size(heading) + size(line)

    def add(self, heading: str, line: str) -> bool:
        """Adds the line if it fits, and says whether it did."""
        fits = self.cost(heading, line) <= self.room
        if fits:
            self.add_anyway(heading, line)
        return fits

    def add_anyway(self, heading: str, line: str) -> None:
        self.room -= self.cost(heading, line)
        self._groups.setdefault(heading, []).append(line)

    def lines(self) -> list[str]:
        return [line for lines in self._groups.values() for line in lines]

    def text(self) -> str:
        return "".join(heading + "".join(lines) for heading, lines in self._groups.items())


def size(text: str) -> int:
    return len(text.encode())
