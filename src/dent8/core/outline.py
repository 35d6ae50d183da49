"""How the rules of an imported file fit together, so that they can be told as they were written.

Each rule is a fact of its own, whose value starts with the headings and lead-ins over it:
`Git: Never do these: force-push`. So it can be found, cited and retracted alone. An *outline* is
one more signed record for the file. It lists those facts in the file's order, and says which part
of each value is a heading, a lead-in or the rule. It holds no text and no digest of any, so an
erased rule leaves nothing in it but its place.
"""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from dent8.core.body import Value
from dent8.core.scope import EVERYWHERE, Scope

OUTLINE = "dent8.outline"  # the predicate, under the subject of the file's rules
NONE = -1
LEAD_IN = 0  # as a level

# "related": only when the work shares its words. "asked": only to an agent that searches.
Told = Literal["as usual", "related", "asked"]
_Number = Annotated[int, Meta(ge=NONE)]


class Node(Struct, frozen=True, array_like=True):
    """A heading or a lead-in. Its text is this span of the value of any rule below it."""

    parent: _Number
    level: Annotated[int, Meta(ge=LEAD_IN, le=6)]
    start: _Number
    end: _Number
    is_title: bool = False  # of the whole file


class Row(Struct, frozen=True, array_like=True):
    fact: str  # its short id, or empty for a rule that was left out
    node: _Number
    section: Annotated[int, Meta(ge=0)]
    start: _Number  # of the rule's own text, in its value
    mark: Annotated[str, Meta(pattern=r"\A(|- |[0-9]{1,10}\. |#{1,6} )\Z")]


class Outline(Struct, frozen=True, omit_defaults=True):
    name: str  # from the repository's root
    rows: tuple[Row, ...] = ()
    nodes: tuple[Node, ...] = ()
    # For each section, the one whose opening words it needs. A section is told whole or not at all.
    sections: tuple[_Number, ...] = ()
    scope: Scope = EVERYWHERE  # of its rules, but for those that a person has changed
    paths: tuple[str, ...] = ()  # that the file itself names
    told: Told = "as usual"
    keeps_removed: bool = False
    included_by: str | None = None  # the file through which alone it is imported
    includes: tuple[str, ...] = ()
    former_names: tuple[str, ...] = ()

    @classmethod
    def read(cls, value: Value | None) -> "Outline | None":
        """None for a value that is no sound outline. Its rules are then told one by one."""
        try:
            outline = msgspec.json.decode(value.text if value else "", type=cls)
        except msgspec.DecodeError:
            return None
        parents = [node.parent for node in outline.nodes], outline.sections
        if any(parent >= own for listed in parents for own, parent in enumerate(listed)):
            return None
        nodes, sections = map(len, parents)
        if any(row.node >= nodes or row.section >= sections for row in outline.rows):
            return None
        return outline

    def value(self) -> Value:
        return Value("json", msgspec.json.encode(self).decode())

    def nodes_over(self, row: Row) -> list[int]:
        """Outermost first."""
        found, number = [], row.node
        while number != NONE:
            found.append(number)
            number = self.nodes[number].parent
        return found[::-1]

    def sections_over(self, section: int) -> list[int]:
        found = []
        while self.sections[section] != NONE:
            section = self.sections[section]
            found.append(section)
        return found[::-1]


def wording(text: str, nodes: Iterable[Node], start: int) -> str:
    """What a rule's value has in common with the same rule in another file, under another title."""
    parts = [text[node.start : node.end] for node in nodes if not node.is_title]
    return "\n".join(" ".join(part.split()) for part in (*parts, text[start:]))
