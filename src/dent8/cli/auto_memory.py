"""What `dent8 init` says of the agents' own memory, and its offer to bring that in."""

from dent8.agents.auto_memory import Remembered, auto_memory, bring_in
from dent8.cli.output import remark
from dent8.cli.signing import confirm, opened, why_no_person
from dent8.core.body import Value
from dent8.core.errors import Refused
from dent8.core.fact_text import show_value
from dent8.render.facts import counted

_TAKES_ITS_PLACE = (
    "dent8 takes the place of your agents' auto-memory here. What they learn from the repository "
    "comes back as notes, and what they write after reading outside waits for you."
)
_SHOWN = 20
_EXCERPT = 150


def said_of_auto_memory(root: str, wanted: bool | None) -> list[str]:
    found = [] if wanted is False else auto_memory(root)
    if not found:
        return [_TAKES_ITS_PLACE]
    if wanted is None and not _agrees(found):
        return [_TAKES_ITS_PLACE, "To bring in what it holds: dent8 init --auto-memory"]
    try:
        brought = bring_in(opened(), found)
    except Refused as error:
        return [_TAKES_ITS_PLACE, f"Nothing was brought in from it. {error.message}"]
    said = f"Brought in {counted(brought.notes, 'note')} from it. Its files stay as they are."
    return [_TAKES_ITS_PLACE, said, *brought.refusals]


def _agrees(found: list[Remembered]) -> bool:
    if why_no_person():
        return False
    lines = [f"  {_excerpt(one.text)}" for one in found[:_SHOWN]]
    if found[_SHOWN:]:
        lines.append(f"  and {len(found) - _SHOWN:,} more")
    remark("\n".join(["Your agents' auto-memory holds this for the project:", *lines]))
    return confirm("Bring it in as notes, which whoever shares this store can read?", default=True)


def _excerpt(text: str) -> str:
    return show_value(Value("text", text[:_EXCERPT] + "…" * (len(text) > _EXCERPT)))
