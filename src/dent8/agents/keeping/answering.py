"""Takes a person's `dent8 keep`, typed as a prompt. It covers only what was last shown."""

import re

from dent8.agents.keeping.offering import Opener
from dent8.agents.keeping.shown import last_shown
from dent8.agents.sessions.events import Event
from dent8.core.errors import Refused
from dent8.memory.review.keeping import keep_shown
from dent8.render.facts import counted

_NOTHING = "Nothing was kept, since no note has been shown here. `dent8 review` lists what is held."


def answer(event: Event, open_memory: Opener) -> str:
    """What to tell the person. It repeats no note, since a client may pass it to the model."""
    shown = last_shown(event)
    numbers = [int(number[:9]) for number in re.findall(r"\b\d+", event.text("prompt"))]
    if not shown:
        return _NOTHING
    if not all(1 <= number <= len(shown) for number in numbers):
        return f"Nothing was kept. The notes that were shown are numbered up to {len(shown)}."
    try:
        with open_memory() as caller:
            kept = keep_shown(caller, [shown[number - 1] for number in numbers] or shown)
    except Refused as error:
        return f"Nothing was kept ({error.code}). `dent8 review` has what is still held."
    ending = " ".join(kept.remarks) or "Later sessions will be given that."
    return f"Kept {counted(kept.count, 'note')}. {ending}"
