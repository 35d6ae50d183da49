"""Takes a person's `dent8 keep`, typed as a prompt. It covers only what was last shown."""

import re

from dent8.agents.keeping.offering import Opener
from dent8.agents.keeping.shown import last_shown
from dent8.agents.sessions.events import Event
from dent8.core.errors import Refused
from dent8.core.limits import SHORT_ID
from dent8.core.origins import NoteOrigin
from dent8.memory.caller import Caller
from dent8.memory.review.keeping import keep_shown
from dent8.render.facts import counted

_NOTHING = "Nothing was kept, since no note has been shown here. `dent8 review` lists what is held."


def answer(event: Event, open_memory: Opener) -> str:
    """What to tell the person. It repeats no note, since a client may pass it to the model."""
    shown = last_shown(event)
    if not shown:
        return _NOTHING
    named = re.findall(r"\b[0-9a-f]+\b", event.text("prompt").lower())
    chosen = [_meant(word, shown) for word in named] or shown
    if not all(chosen):
        return "Nothing was kept. Give the number or the id of a note that was last shown."
    try:
        with open_memory() as caller:
            waiting = [name for name in chosen if _is_still_held(caller, name)]
            if not waiting:
                return "Nothing more was kept, since that is no longer held."
            kept = keep_shown(caller, waiting)
    except Refused as error:
        return f"Nothing was kept ({error.code}). `dent8 review` has what is still held."
    replaced = f", in place of {len(kept.closed)}" if kept.closed else ""
    ending = " ".join(kept.remarks) or "Later sessions are given what you keep."
    return f"Kept {counted(kept.count, 'note')}{replaced}. {ending}"


def _meant(word: str, shown: list[str]) -> str:
    numbered = {str(number): name for number, name in enumerate(shown, 1)}
    by_id = (name for name in shown if len(word) >= SHORT_ID and name.startswith(word))
    return numbered.get(word) or next(by_id, "")


def _is_still_held(caller: Caller, name: str) -> bool:
    with caller.log.snapshot() as snapshot:
        record = snapshot.require_fact(name)
    return record.open and caller.log.links.origin_of(record) is NoteOrigin.OUTSIDE
