"""Cascades, quarantines and erasures as plain text: what each would reach, and what it did."""

from collections.abc import Iterator, Sequence

from dent8.core.events import EDIT
from dent8.core.fact import short
from dent8.core.fact_text import show_scope
from dent8.core.hidden import visible
from dent8.core.times import show_time
from dent8.memory.erasure.erase import Erasure
from dent8.memory.results import FactNames, Summary
from dent8.memory.review.cascade import Cascade, Isolated
from dent8.memory.review.withdrawing import Withdrawn
from dent8.render.facts import counted, ids, in_passing, line, quoted_text, statement
from dent8.render.review import named_with_source, proposed_edit
from dent8.shell_quoting import shell

_SPELT_OUT = 20
_LISTED = 50
_OUTRANK = "Flagged for review, as this writer may not withdraw them"
_WHAT_STAYS = (
    "Backups and exports that were moved or copied keep it. "
    "Its subject, predicate and writer stay in the log."
)
_NOT_SEARCHED = (
    "Notes and files that quote the text may remain here: it is gone, so they were not looked for. "
    "To find such notes, run `dent8 facts --all --limit 100000 | grep -i WORD`, and read the "
    "proposals in `dent8 review --list`. `dent8 erase ID` removes one, with a member's key."
)


def cascade(result: Cascade) -> str:
    facts = counted(len(result.retracted), "fact")
    if result.status == "accepted":
        names = {node.fact.fact_id: _said(node.fact) for node in result.graph.nodes}
        lines = [f"Retracted {facts}: {in_passing(result.retracted, names)}"]
        if result.flagged:
            lines.append(f"{_OUTRANK}: {in_passing(result.flagged, names)}")
        return "\n".join([*lines, *result.remarks])
    by_fate = {
        fate: [node.fact for node in result.graph.nodes if node.fate == fate]
        for fate in ("retracted", "flagged")
    }
    lead = f"At {result.graph.authority}, this retracts {facts}:"
    lines = [*_section(lead, by_fate["retracted"], len(result.retracted))]
    lead = "It only flags these, which this writer may not retract:"
    return "\n".join([*lines, *_section(lead, by_fate["flagged"], len(result.flagged))])


def _said(fact: Summary) -> str:
    return statement(fact.subject, fact.predicate, fact.stored)


def isolated(result: Isolated) -> str:
    below = [name for name in result.quarantined if name != result.fact_id]
    lines = [f"Quarantined {line(result.fact).partition(' ')[2]}"]
    if below:
        lines.append(
            f"With {counted(len(below), 'dependant')}: {in_passing(below, result.fact_names)}"
        )
    if result.flagged:
        lines.append(f"{_OUTRANK}: {in_passing(result.flagged, result.fact_names)}")
    lines += result.remarks
    lines += _section("These decisions came from it, and still stand:", result.decisions)
    if result.decisions:
        lines.append("`dent8 retract ID` withdraws one.")
    return "\n".join(
        [*lines, "They wait in `dent8 review`." if below else "It waits in `dent8 review`."]
    )


def withdrawn(result: Withdrawn, will_ask: bool = False) -> str:
    """With `will_ask`, questions follow, so the advice is left for the answer."""
    tense = "would be" if result.status == "ok" else "are"
    lines = [_taken(result)]
    if result.decisions and not (result.retracted or will_ask):
        lines.append("With --retract, this withdraws those too.")
    lines += _section(f"These {tense} out of the brief:", result.leaving)
    lines += _section(f"These {tense} in the brief in their place:", result.entering)
    if not will_ask:
        lines += _written_since(result)
    return "\n".join(lines)


def _written_since(result: Withdrawn) -> Iterator[str]:
    later = result.written_since
    if not later:
        return
    yield "Agents could read some of this, and may have repeated it. Check what they wrote since:"
    yield from (f"  {_record(one, result.fact_names)}" for one in later[:_SPELT_OUT])
    if later[_SPELT_OUT:]:
        more = len(later) - _SPELT_OUT + result.more_written_since
        listing = ("dent8", "facts", "--only", "note", "--since", show_time(later[0].recorded_at))
        yield f"  and {more:,} more. See `dent8 review --list`, and: {shell(*listing)}"
    if any(one.label == "proposal" for one in later):
        yield "`dent8 review` shows each proposal whole, with its reason."
    yield "Those are left as they are. `dent8 reject ID` turns one down."


def _what_it_takes(result: Withdrawn) -> str:
    proposals = sum(record.label == "proposal" for record in result.notes)
    notes = len(result.notes) - proposals
    put, close = ("It would put", "It would close") if result.status == "ok" else ("Put", "Closed")
    said = []
    if notes:
        said.append(f"{put} {counted(notes, 'note')} in quarantine.")
    if proposals:
        said.append(f"{close} {counted(proposals, 'proposal')}.")
    return " ".join(said) or "No note from there is in use."


def _taken(result: Withdrawn) -> str:
    preview, lines = result.status == "ok", [_what_it_takes(result)]
    lines += (f"  {_record(note, result.fact_names)}" for note in result.notes[:_LISTED])
    if result.notes[_LISTED:]:
        lines.append(f"  and {len(result.notes) - _LISTED:,} more. `--output json` lists them.")
    if not result.decisions:
        return "\n".join(lines)
    decisions = counted(len(result.decisions), "decision")
    if result.retracted:
        lines.append(f"{'It would retract' if preview else 'Retracted'} {decisions} from there:")
    else:
        lines.append(f"Approved or derived from there, and still in force: {decisions}.")
    lines += (f"  {named_with_source(fact)}" for fact in result.decisions)
    return "\n".join(lines)


def _record(record: Summary, names: FactNames) -> str:
    """As `line`, and also for a proposal whose value is missing or not meant for reading."""
    if record.predicate == EDIT and not record.erased:
        what = proposed_edit(record.stored)
    elif record.is_request:
        what = names.get(record.fact_id, "a proposal to withdraw a fact")
    else:
        return line(record)
    return f"[{record.label}] {what} ({record.source}, {short(record.fact_id)})"


def erasure(result: Erasure) -> str:
    records, preview = counted(len(result.erased), "record"), result.status == "ok"
    if not result.erased:
        scrub = "Erasing again scrubs the store" if preview else "The store is scrubbed again"
        lines = [f"{short(result.fact_id)} is erased already. {scrub}."]
    elif preview:
        lines = [*_section(f"This erases {records}, for good:", result.facts, len(result.erased))]
    else:
        lines = [f"Erased {records} ({ids(result.erased, _SPELT_OUT)}) from the log, for good."]
    taken_out = "It takes the text out of" if preview else "Took the text out of"
    lines += (f"{taken_out} {visible(path)}." for path in result.cleared)
    lines += _in_files(result, preview)
    lines += result.remarks
    lines += _shared_words(result)
    lines += _section("These rest on it, and may say the same:", result.dependants)
    lines += _copies(result, preview)
    if not result.in_files:
        lines += (f"It was imported from {visible(file)}." for file in result.imported_from)
    if len(result.dependants) > _SPELT_OUT:
        lines.append("`--output json` lists up to 100 of the facts that rest on it.")
    lines += (
        f"Its scope stays in the log, like a name: {show_scope(scope)}."
        for scope in result.scopes[:_SPELT_OUT]
    )
    if result.damaged:
        lines.append(
            "Its stored text is damaged, so copies cannot be found. "
            "Look for them by hand, and erase each."
        )
    if result.erased_before:
        lines.append(_NOT_SEARCHED)
    if result.erased:
        lines.append("dent8 cannot recognise an erased text, so an agent can write it again.")
    if not preview:
        lines.append(_WHAT_STAYS)
    return "\n".join(lines)


def _in_files(result: Erasure, preview: bool) -> Iterator[str]:
    """Once the rule is erased, its lines are not printed."""
    for one in result.in_files:
        where = f"{one.name}, line {one.lines[0][0]}"
        if one.path in result.deleted_from and not preview:
            yield f"Deleted the rule from {where}."
        elif one.path in result.deleted_from:
            yield f"It deletes this from {one.name}, and erases the seals that hold it:"
        elif not one.can_go:
            yield f"It stands in {where}. Edit that by hand, as other rules would change."
        elif preview:
            yield f"It stands in {one.name}. --from-file deletes this:"
        elif one.is_sealed and not result.from_file:
            again = f"dent8 erase {short(result.fact_id)} --from-file"
            yield f"It still stands in {where}. To delete it there, with its seals: {again}"
        else:
            yield f"It still stands in {where}. Delete it there."
        if preview and one.can_go:
            yield from (f"  {number:>4}  {visible(text)}" for number, text in one.lines)


def _shared_words(result: Erasure) -> Iterator[str]:
    for shared in result.shared_words:
        words = quoted_text(shared.text)
        yield f"{words} stands over it, and stays in {counted(len(shared.fact_ids), 'other rule')}:"
        yield from (f"  {line(fact)}" for fact in shared.facts)
        if shared.fact_ids[len(shared.facts) :]:
            yield f"  and {ids(shared.fact_ids[len(shared.facts) :], _SPELT_OUT)}"
    if result.shared_words:
        yield "If those words must go too, erase each of these rules."


def _copies(result: Erasure, preview: bool) -> Iterator[str]:
    """Once the text is erased, nothing can search for it again. So then the list is whole."""
    if not result.copies:
        if result.erased and not (preview or result.damaged or result.erased_before):
            yield "dent8 knows of no other copy of the whole text. It did not look for parts."
        return
    yield (
        "It leaves these:"
        if preview
        else "These are left. Each command removes one; run them in order."
    )
    facts = {fact.fact_id: fact for fact in (*result.mentions, *result.versions)}
    shown = result.copies[:_SPELT_OUT] if preview else result.copies
    for copy in shown:
        detail = visible(copy.detail)
        if copy.kind == "fact" and copy.place in facts:
            detail = detail.replace(short(copy.place), line(facts[copy.place]), 1)
        yield f"  {detail}"
        if copy.command and not preview:
            yield f"    $ {copy.command}"
    if len(shown) < len(result.copies):
        yield f"  and {len(result.copies) - len(shown):,} more"


def _section(lead: str, facts: Sequence[Summary], total: int = 0) -> Iterator[str]:
    shown, total = facts[:_SPELT_OUT], total or len(facts)
    if total:
        yield lead
        yield from (f"  {_record(fact, {})}" for fact in shown)
    if total > len(shown):
        yield f"  and {total - len(shown):,} more"
