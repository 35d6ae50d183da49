"""What a verdict would do to the brief, and holding the verdict to what was said of that.

The verdict is given by a memory that cannot sign, and stopped when its first write is announced.
A form carries a mark of each line that this gave. The real verdict is stopped in the same way if it
would do anything else.

`memory/rehearsal.py` holds an action to every fact that it would end, flag or let into the brief.
A card shows only the lines about the brief, for twenty items at once, so it is held to those alone.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from dent8.console.tickets import mark_of
from dent8.core.errors import Refused
from dent8.log.refusals import only_trying
from dent8.memory.api import Memory
from dent8.memory.results import Effects
from dent8.render.effects import effects


class Foreseen(NamedTuple):
    lines: tuple[str, ...] = ()
    obstacle: str | None = None  # why the verdict would be refused

    @property
    def told(self) -> str | None:
        return ".".join(map(mark_of, self.lines)) or None


class Untold(Exception):
    """Stops a write before it is signed."""

    def __init__(self, lines: list[str]) -> None:
        super().__init__()
        self.lines = lines


def foresee(unable_to_sign: Memory, verdict: Callable[[Memory], object]) -> Foreseen:
    def stop(foreseen: Effects) -> None:
        raise Untold(effects(foreseen))

    try:
        with only_trying():
            verdict(unable_to_sign.announcing(stop, stop))
    except Untold as stopped:
        return Foreseen(tuple(stopped.lines))
    except Refused as error:
        return Foreseen(obstacle=error.message)
    return Foreseen()


def held_to(memory: Memory, told: Collection[str] | None, said: list[str]) -> Memory:
    """It adds to `said` what its writes do. Unless `told` is None, they may do nothing else."""

    def check(foreseen: Effects) -> None:
        lines = effects(foreseen)
        if told is not None and any(mark_of(line) not in told for line in lines):
            raise Untold(lines)
        # A write that lost a race is foreseen more than once.
        said.extend(line for line in lines if line not in said)

    return memory.announcing(check)
