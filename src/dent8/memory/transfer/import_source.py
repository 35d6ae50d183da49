"""What a file offers to an import, whatever its format."""

from typing import Literal

from msgspec import Struct

from dent8.core.authority import Authority
from dent8.core.body import Value
from dent8.core.errors import Code
from dent8.core.outline import Outline
from dent8.memory.details import Details

Slot = tuple[str, str]
REMOVED = "It is no longer in the file that it was imported from."


class OfferedFact(Struct, frozen=True):
    """One fact to be, and the lines that it comes from."""

    first: int
    last: int
    value: Value
    context: str = ""  # how the value starts: the headings and lead-ins that it stands under
    slot: Slot | None = None  # a rule has none, and gets an opaque name
    ceiling: Authority = Authority.CANONICAL
    details: Details | None = None


class Skipped(Struct, frozen=True):
    """Lines that give no fact. With a code, that is a fault for the user to mend."""

    first: int
    last: int
    reason: str
    code: Code | None = None


class Source(Struct, frozen=True):
    format: Literal["instructions", "memory_graph", "dent8_log"]
    items: list[OfferedFact]
    skipped: list[Skipped]
    slots: tuple[Slot, ...] = ()  # every slot that it speaks of, believed or not
    complete: bool = True  # every line was read, so what it lacks has been removed
    chain_head: str | None = None
    outline: Outline | None = None  # of an instruction file: a row for each item, with no fact yet
    withdrawn: bool = False  # it has no rule for agents any more, and none is to stay
