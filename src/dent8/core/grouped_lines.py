"""Lines under shared headings, within a limit of bytes. Every part of a brief is laid out so."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

Piece = tuple[str, str]  # where a text stands in its file, in a form that sorts, and the text


class Line:
    """One decision as it is told. A rule from a file may take several lines of text."""

    __slots__ = ("alone", "fact", "over", "place", "text", "wording")

    def __init__(
        self,
        fact: str,
        text: str,
        wording: str = "",
        alone: bool = True,
        place: str = "",
        over: tuple[Piece, ...] = (),
    ) -> None:
        self.fact = fact  # its short id. Empty where the text only marks a gap.
        self.text = text
        self.wording = wording  # of an imported rule: the same in every file that has the rule
        self.alone = alone  # the rest of its section makes sense without it
        self.place = place  # in its file
        self.over = over  # the headings and lead-ins that it stands under there


class GroupedLines:
    """Each heading is said once, and a file's lines are in the file's order."""

    def __init__(self, room: int) -> None:
        self.room = room  # the bytes that are left
        self._groups: dict[str, dict[str, str]] = {}

    def fits(self, heading: str, lines: "Sequence[Line]") -> bool:
        return not lines or self._cost(heading, self._new(heading, lines)) <= self.room

    def add(self, heading: str, lines: "Sequence[Line]") -> None:
        """If they do not fit, `room` goes below zero."""
        if lines:
            new = self._new(heading, lines)
            self.room -= self._cost(heading, new)
            self._groups.setdefault(heading, {}).update(new)

    def text(self) -> str:
        return "".join(
            heading + "".join(pieces[place] for place in sorted(pieces))
            for heading, pieces in self._groups.items()
        )

    def _new(self, heading: str, lines: "Sequence[Line]") -> dict[str, str]:
        held = self._groups.get(heading, {})
        new: dict[str, str] = {}
        for line in lines:
            new.update(piece for piece in line.over if piece[0] not in held)
            place = line.place or f"{len(held) + len(new):08}"
            if place not in held:
                new[place] = line.text
        return new

    def _cost(self, heading: str, new: dict[str, str]) -> int:
        cost = sum(map(size, new.values()))
        if heading in self._groups:
            return cost
        return size(heading) + cost


def unknown(lines: "Sequence[Line]", is_known: "Callable[[Line], bool]") -> "list[Line]":
    """A section without what its reader has already. A step or a paragraph goes only with all."""
    if all(is_known(line) for line in lines if line.fact):
        return []
    return [line for line in lines if not (line.fact and line.alone and is_known(line))]


def size_together(heading: str, lines: "Sequence[Line]") -> int:
    laid_out = GroupedLines(0)
    laid_out.add(heading, lines)
    return -laid_out.room


def size(text: str) -> int:
    return len(text.encode())
