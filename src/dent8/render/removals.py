"""Cascades, quarantines and erasures as plain text: what each would reach, and what it did."""

from collections.abc import Iterator, Sequence

from dent8.core.fact import short
from dent8.core.hidden import visible
from dent8.memory.erasing import Erasure
from dent8.memory.results import Summary
from dent8.memory.subtrees import Cascade, Isolated
from dent8.render.facts import counted, ids, line

_SPELT_OUT = 20
_OUTRANK = "Flagged for review, as they are beyond this writer"


def cascade(result: Cascade) -> str:
    facts = counted(len(result.retracted), "fact")
    if result.status == "accepted":
        flagged = [f"{_OUTRANK}: {ids(result.flagged)}"] if result.flagged else []
        return "\n".join([f"Retracted {facts}: {ids(result.retracted)}", *flagged])
    by_fate = {
        fate: [node.fact for node in result.graph.nodes if node.fate == fate]
        for fate in ("retracted", "flagged")
    }
    lead = f"At {result.graph.authority}, this retracts {facts}:"
    lines = [*_section(lead, by_fate["retracted"], len(result.retracted))]
    lead = "It only flags these, which are beyond this writer:"
    return "\n".join([*lines, *_section(lead, by_fate["flagged"], len(result.flagged))])


def isolated(result: Isolated) -> str:
    below = [name for name in result.quarantined if name != result.fact_id]
    lines = [f"Quarantined {line(result.fact).partition(' ')[2]}"]
    if below:
        lines.append(f"With {counted(len(below), 'dependant')}: {ids(below)}")
    if result.flagged:
        lines.append(f"{_OUTRANK}: {ids(result.flagged)}")
    return "\n".join(
        [*lines, "They wait in `dent8 review`." if below else "It waits in `dent8 review`."]
    )


def erasure(result: Erasure) -> str:
    records, preview = counted(len(result.erased), "record"), result.status == "ok"
    if not result.erased:
        scrub = "Erasing again scrubs the store" if preview else "The store is scrubbed again"
        lines = [f"{short(result.fact_id)} is erased already. {scrub}."]
    elif preview:
        lines = [*_section(f"This erases {records}, for good:", result.facts, len(result.erased))]
    else:
        lines = [f"Erased {records}: {ids(result.erased)}"]
    lines += _section("These rest on it, and may say the same:", result.dependants)
    lines += _section("These are not erased, and hold the text too:", result.mentions)
    lines += (
        f"It was imported from {visible(file)}. Take it out of that file. If the file is sealed, "
        "its seals hold the text too, until you run `dent8 erase --sealed` on it."
        for file in result.imported_from
    )
    if result.truncated or max(len(result.dependants), len(result.mentions)) > _SPELT_OUT:
        lines.append("`--output json` lists up to 100 of each.")
    if result.damaged:
        lines.append("Its stored text is damaged, so copies cannot be found. Erase its slot too.")
    if result.in_git_history and not preview:
        lines.append("Git history still holds the text. An owner drops it: `dent8 sync --purge`.")
    if not preview:
        lines.append("Backups, exports and earlier stores keep their copies. Names are permanent.")
    return "\n".join(lines)


def _section(lead: str, facts: Sequence[Summary], total: int = 0) -> Iterator[str]:
    shown, total = facts[:_SPELT_OUT], total or len(facts)
    if total:
        yield lead
        yield from (f"  {line(fact)}" for fact in shown)
    if total > len(shown):
        yield f"  and {total - len(shown):,} more"
