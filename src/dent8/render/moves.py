"""A move between a project's memory and personal memory, as text."""

from dent8.core.fact import short
from dent8.memory.moves import Move, Moved
from dent8.render import facts


def moved(result: Moved) -> str:
    return "\n".join(f"{facts.written(move.written)}\n{_left(move)}" for move in result.moves)


def _left(move: Move) -> str:
    old = short(move.old_id)
    if not move.written.personal:
        return f"It is now the team's, and has left your personal memory ({old})."
    if move.was_note:
        return f"The note is closed. The project's log holds its text until `dent8 erase {old}`."
    return (
        "It has left the team's brief. The team's history still holds the text, until "
        f"`dent8 erase {old}`."
    )
